"""How many images and questions a job has before it. These are the `items` of a `Cost`."""

import json
import math
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from objlens.config.datasets import COCO20K, Coco, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.config.masks import VocSegmentation
from objlens.config.scenes import Splits
from objlens.engine.artifact import Artifact, Outside, resolve
from objlens.engine.manifest import MANIFESTS

# The official data sets, whose settings do not say.
VOC_TRAINVAL = {2007: 5_011, 2012: 11_540}
COCO20K_IMAGES = 19_817
VQA_V2_TRAIN, VQA_V2_TEST = 82_783, 40_504
# Bounds for the other official sets of photographs, and for a user's questions.
MOST_VOC, MOST_PHOTOGRAPHS = 12_000, 125_000
MOST_QUESTIONS_AN_IMAGE = 50


class Size(NamedTuple):
    total: int
    test: int


VQA_V2_QUESTIONS = Size(215_553 + 103_717, 103_717)


def images(job: Artifact, exact: bool) -> float:
    """How many images it covers. Infinite if it reads no data set."""
    return _covered(job, True) if exact else _bound(job)


def test_images(job: Artifact, exact: bool) -> float:
    """The same for a job that looks only at the test split."""
    bound = images(job, exact)
    return min(bound, image_set(job.arguments["images"], exact).test) if exact else bound


def questions(job: Artifact, exact: bool) -> float:
    """How many questions it makes or reads. Every one is taken to be distinct."""
    return question_set(job.arguments.get("questions", job), exact).total


def image_set(stored: Artifact, exact: bool) -> Size:
    if exact and stored.path.exists():
        return _stored(stored)
    settings = stored.arguments["settings"]
    settings = settings.value if isinstance(settings, Outside) else settings
    if isinstance(settings, Splits):
        return Size(settings.train + settings.val + settings.test, settings.test)
    if isinstance(settings, VqaV2) and (settings.train or settings.test):
        test = settings.test or VQA_V2_TEST
        return Size((settings.train or VQA_V2_TRAIN) + test, test)
    if not exact and (files := own_files(stored)):
        return Size(files, files)
    match settings:
        case VqaV2():
            return Size(VQA_V2_TRAIN + VQA_V2_TEST, 0)
        case Voc(split="trainval"):
            return Size(*[VOC_TRAINVAL[settings.year]] * 2)
        case Coco() if settings.only == COCO20K:
            return Size(COCO20K_IMAGES, COCO20K_IMAGES)
        case Coco() if settings.sample:
            return Size(settings.sample, settings.sample)
    if exact:
        raise unread(stored)
    return Size(
        *[MOST_VOC if isinstance(settings, Voc | VocSegmentation) else MOST_PHOTOGRAPHS] * 2
    )


def own_files(stored: Artifact) -> int | None:
    root = stored.arguments["root"]
    known = root.identity if root and isinstance(root.identity, dict) else {}
    return _files(known.get("sha256"), Path.cwd())


def question_set(stored: Artifact, exact: bool) -> Size:
    if exact and stored.path.exists():
        return _stored(stored)
    if exact and stored.step == "vqa_v2_questions":
        return _vqa_v2_questions(stored.arguments["images"].arguments["settings"])
    if exact and stored.step != "questions":
        raise unread(stored)
    scenes = image_set(stored.arguments["images"], exact)
    if stored.step != "questions":
        return Size(*(MOST_QUESTIONS_AN_IMAGE * count for count in scenes))
    each, unused = stored.arguments["settings"].per_image, 0
    if exact and (limit := stored.arguments["train_limit"]):
        unused = max(stored.arguments["images"].arguments["settings"].train - limit, 0)
    return Size(each * (scenes.total - unused), each * scenes.test)


def _vqa_v2_questions(settings: VqaV2) -> Size:
    """A subset's images are taken to have as many each as the rest."""
    total, test = VQA_V2_QUESTIONS
    train = (total - test) * (settings.train or VQA_V2_TRAIN) // VQA_V2_TRAIN
    test = test * (settings.test or VQA_V2_TEST) // VQA_V2_TEST
    return Size(train + test, test)


def unread(stored: Artifact) -> InputError:
    return InputError(f"The size of {stored.name} is not known until `snakemake {stored.path}`.")


def _stored(made: Artifact) -> Size:
    return _read(made.path, made.step == "images", Path.cwd(), made.path.stat().st_mtime_ns)


@cache
def _read(path: Path, of_images: bool, workdir: Path, modified: int) -> Size:
    from objlens.datasets.imageset import ImageSet
    from objlens.datasets.questionset import QuestionSet

    found = ImageSet(path) if of_images else QuestionSet(path)
    return Size(len(found), len(found.splits.get("test", range(len(found)))))


@cache
def _bound(job: Artifact) -> float:
    return _covered(job, False)


def _covered(job: Artifact, exact: bool) -> float:
    if job.step == "images":
        return image_set(job, exact).total
    limit = job.arguments.get("limit")
    counts = [images(needed, exact) for needed in job.inputs]
    return min([*counts, limit if isinstance(limit, int) else math.inf])


@cache
def _files(digest: str | None, workdir: Path) -> int | None:
    """How many files the user's own data has, by its manifest."""
    for manifest in MANIFESTS.glob("*.json") if digest else ():
        with suppress(ValueError, KeyError, TypeError):
            if (content := json.loads(manifest.read_bytes()))["sha256"] == digest:
                return int(content["files"])
    return None


def share(job: Artifact, needed: Artifact) -> float:
    """The fraction of the input `needed` that a head, or a trained model, learns from.

    That is the training images, of which a subset has only the first. The test images are read
    once, in order. Of photographs that are not listed yet, all count.
    """
    given, asked = job.arguments, job.arguments.get("questions")
    learnt = (
        (given.get("features"), given["text"]) if asked else (given["tokens"] or given["images"],)
    )
    if needed.location not in [each.location for each in learnt if each]:
        return 0
    images = (asked or job).arguments["images"]
    settings = resolve(images.arguments["settings"])
    if not isinstance(settings, Splits):
        with suppress(InputError):  # the job names the damage
            total, test = image_set(images, True) if images.path.exists() else (1, 0)
            return 1 - test / total or 1
        return 1
    train = (asked and asked.arguments.get("train_limit")) or settings.train
    # A subset has questions of its own, but shares its parent's features.
    stored = train if needed.step == "text" else settings.train
    return train / (stored + settings.val + settings.test)
