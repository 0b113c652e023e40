"""The artifacts of a data set: its stored images, and VQA-v2's questions."""

import os
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from objlens.config.datasets import COCO20K, Coco, Dataset, Photographs, Subset, Voc, VqaV2
from objlens.config.errors import InputError, nearest
from objlens.config.masks import Ade20k, VocSegmentation
from objlens.config.own_data import OwnData, OwnQuestions
from objlens.config.scenes import Clevr, OcLibrary, Splits, Sprites
from objlens.config.study import PAPER, Study
from objlens.datasets.readers import reader_module
from objlens.engine import manifest
from objlens.engine.artifact import Artifact, Outside, describe
from objlens.engine.outside import per_plan
from objlens.tasks.shared import answers, misread, official
from objlens.tasks.shared.setting_words import departure

COCO20K_FILES = ("coco_20k_filenames.txt", "coco20k.txt")
REAL_NAMES = ("clevr", "multi_dsprites", "vqa_v2")
OFFICIAL_VOC_SPLITS = ("train", "val", "trainval")
# What the names in the VQA paper's tables stand for, and each one's limit of training images.
PAPER_SCENES = {
    "clevr6": ("clevr", None),
    "clevrtex": ("clevrtex", None),
    "multi_dsprites_40k": ("multi_dsprites", 40_000),
    "multi_dsprites_80k": ("multi_dsprites", 80_000),
    "multi_dsprites_160k": ("multi_dsprites", 160_000),
    "multi_dsprites": ("multi_dsprites", None),
}


def images(study: Study, name: str) -> dict[str, Any]:
    """A step's arguments `images` and `root`, as `ImageSet` takes them.

    `root` is None where the pixels are stored. A subset of scenes gives its parent's, of which
    `train_limit` says how many count.
    """
    whole = _chain(study, name)[-1]
    stored = _images(whole, study.datasets[whole])
    if (holder := source(study, name))[0] != whole:
        stored = _image_set(*holder, stored.arguments["root"])
    photographs = isinstance(stored.arguments["settings"], Photographs)
    return {"images": stored, "root": stored.arguments["root"] if photographs else None}


def source(study: Study, name: str) -> tuple[str, Dataset]:
    """The name and settings of the entry that holds the images: a subset's parent, or itself.

    A subset of VQA-v2 holds its own, so that no other image is encoded for it.
    """
    chain = _chain(study, name)
    entries: list[Any] = [study.datasets[each] for each in chain]
    if isinstance(entries[-1], VqaV2) and len(chain) > 1:
        test = min((each.test for each in entries if each.test), default=None)
        return name, replace(entries[-1], train=entries[0].train, test=test)
    return chain[-1], entries[-1]


def shown(study: Study, name: str) -> str:
    """A data set's name in results. Generated scenes never pass under a real set's name."""
    generated = isinstance(source(study, name)[1], Sprites)
    return f"{name} (stand-in)" if generated and name.startswith(REAL_NAMES) else name


def is_vqa_v2(study: Study, name: str) -> bool:
    """Whether it is VQA-v2, or generated scenes that stand in for it."""
    entry = source(study, name)[1]
    return isinstance(entry, VqaV2) or (isinstance(entry, Sprites) and entry.questions == "vqa_v2")


def whole(study: Study, name: str) -> str:
    """The name of the data set that this one is a subset of, or else its own."""
    return _chain(study, name)[-1]


def train_limit(study: Study, name: str) -> int | None:
    """How many of the first training images a subset uses. None for a whole data set."""
    entry = study.datasets[_chain(study, name)[0]]
    return entry.train if isinstance(entry, Subset | VqaV2) else None


def vqa_v2_questions(study: Study, name: str) -> Artifact:
    parent, settings = source(study, name)
    if not isinstance(settings, VqaV2):
        raise InputError(f"datasets.{name} is not of the kind vqa_v2, so it has no such questions.")
    return Artifact("vqa_v2_questions", parent, images(study, name))


def own_questions(name: str, settings: OwnQuestions) -> Artifact:
    """A user's questions. Editing their file changes this artifact, but not the stored images."""
    whole = _image_set(name, settings, _own_questions(name, settings)[0])
    stored = _images(name, settings)
    arguments = {"settings": settings, "images": stored, "root": whole.arguments["root"]}
    return Artifact("own_questions", name, arguments)


def asks_as_the_paper(study: Study) -> bool:
    """Whether it asks questions on one of the VQA paper's data sets, or on a stand-in for one."""
    names = study.vqa.datasets if study.vqa else ()
    return study.name == PAPER or any(n in PAPER_SCENES or is_vqa_v2(study, n) for n in names)


def follows_a_paper(study: Study) -> bool:
    """A comparison of a user's own models follows none, unless it repeats a paper's experiment."""
    repeats = study.discovery or study.hallucination or asks_as_the_paper(study)
    borrows = study.vqa or study.probes or study.segmentation
    return bool(repeats or (borrows and not study.answer_for))


def off_protocol(study: Study, name: str) -> tuple[str, ...]:
    """The settings that make a data set other than the papers'."""
    parent, settings = source(study, name)
    if isinstance(settings, Sprites):
        return (f"{name} is a generated stand-in, not one of the paper's data sets.",)
    if isinstance(settings, OwnData):
        return (f"{name} is the user's own, not one of the paper's data sets.",)
    found = []
    original, limit = original_of(settings), train_limit(study, name)
    whole = None if isinstance(settings, VqaV2) else limit
    wanted, wanted_limit = PAPER_SCENES.get(name, (original, whole))
    if original != wanted:
        found.append(f"{name} holds {original}, where the paper has {wanted}.")
    if limit != wanted_limit:
        ours, papers = limit or "all", wanted_limit or "all"
        found.append(f"{name} trains on {ours} images, where the paper has {papers}.")
    if isinstance(settings, VqaV2) and settings.test:
        found.append(f"{name} tests on {settings.test} images, where the paper has all.")
    if isinstance(settings, Voc) and settings.split != "trainval":
        found.append(f"{name} is the split {settings.split}; the paper scores trainval.")
    if isinstance(settings, VocSegmentation):
        found.append(f"{name} is VOC 2012's segmentation set; the paper scores trainval.")
    if isinstance(settings, Coco) and (settings.split, settings.only) != ("train2014", COCO20K):
        part = "a listed part" if settings.only else "a sample" if settings.sample else "all"
        found.append(f"{name} is {part} of COCO's {settings.split}; the paper scores COCO20k.")
    if isinstance(settings, Clevr):
        found.append(f"{name} is CLEVR v1.0; the paper uses DeepMind's renders, with masks.")
    elif isinstance(settings, Splits):
        fixed: Any = {"dataset": settings.dataset} if isinstance(settings, OcLibrary) else {}
        usual = describe(type(settings)(**fixed))
        found += [
            departure(parent, key, value, usual[key])
            for key, value in describe(settings).items()
            if value != usual[key]
        ]
    return tuple(found)


def departures(study: Study, name: str) -> tuple[str, ...]:
    """The settings of `off_protocol`, and differences from the papers that no setting removes."""
    settings, found = source(study, name)[1], list(off_protocol(study, name))
    if getattr(settings, "path", None) is not None and not isinstance(settings, OwnData):
        found.append(f"{name} is the user's own copy, not verified as the official data set.")
    if original_of(settings) == "multi_dsprites":
        found.append("Multi-dSprites' colour names and occlusion rule are objlens's own.")
    if original_of(settings) == "clevr" and not getattr(settings, "drop_hidden", False):
        found.append(
            "The paper's crop removes an object in about 15% of CLEVR6's scenes, and questions "
            "still ask about it."
        )
    return tuple(found)


def original_of(settings: Dataset) -> str:
    """Which published data set it is, whatever the file format."""
    return getattr(settings, "dataset", settings.kind).removesuffix("_with_masks")


def _chain(study: Study, name: str) -> list[str]:
    """The entry's name, then what it is a subset of, and so on."""
    chain, place = [name], "datasets"
    while True:
        if chain[-1] not in study.datasets:
            hint = nearest(chain[-1], study.datasets)
            raise InputError(f"{place}: there is no data set '{chain[-1]}'. {hint}")
        entry = study.datasets[chain[-1]]
        if not isinstance(entry, Subset):
            return chain
        place = f"datasets.{chain[-1]}.of"
        if entry.of in chain:
            raise InputError(f"{place}: subsets form a circle, {' > '.join([*chain, entry.of])}.")
        parent = study.datasets.get(entry.of)
        if isinstance(parent, Photographs) and not isinstance(parent, VqaV2):
            raise InputError(
                f"{place}: only scene data sets and VQA-v2 have subsets. To score fewer "
                "photographs, set discovery.images."
            )
        cut = [each for each in chain if getattr(study.datasets[each], "test", None)]
        if cut and parent and not isinstance(parent, Subset | VqaV2):
            raise InputError(
                f"datasets.{cut[0]}.test: a subset of scenes keeps every test image. Remove it."
            )
        sized = isinstance(parent, Subset | Splits | VqaV2)
        if sized and entry.train > (most := getattr(parent, "train", None) or entry.train):
            raise InputError(
                f"datasets.{chain[-1]}.train is {entry.train}, but {entry.of} has only "
                f"{most} training images. Lower the one or raise the other."
            )
        chain.append(entry.of)


@per_plan
def _images(name: str, settings: Dataset) -> Artifact:
    """Planned once a plan for each study folder, since it may look at every file."""
    if isinstance(settings, OwnQuestions):
        return _image_set(name, settings, _own_questions(name, settings)[1])
    return _image_set(name, settings, _root(name, settings))


@per_plan
def _own_questions(name: str, settings: OwnQuestions) -> tuple[Outside, Outside]:
    return answers.identify(name, settings, partial(_image_set, name, settings))


def _image_set(name: str, settings: Dataset, root: Outside | None) -> Artifact:
    arguments = {"settings": settings, "root": root}
    if isinstance(settings, OcLibrary):  # its filters are the defaults of its original
        arguments["settings"] = Outside([settings, settings.original], settings)
    if isinstance(settings, OwnData) and settings.images and root:
        # Images are named from that folder, so it counts where it lies beside the labels.
        place = os.path.relpath(*map(os.path.expanduser, (settings.images, settings.path)))
        arguments["root"] = Outside([root.identity, place], root.value)
    if isinstance(settings, Coco) and settings.only and root:
        arguments["only"] = _coco_list(name, settings.only, root.value)
    stored = Artifact("images", name, arguments, modules=(reader_module(settings.kind),))
    return misread.corrected(stored)


def _root(name: str, settings: Dataset) -> Outside | None:
    if isinstance(settings, Sprites | Subset):
        return None
    if settings.path is None:
        return official.release(release_key(name, settings))

    def scan(given: Path) -> tuple[Path, list[Path]]:
        reader = import_module(reader_module(settings.kind))
        # Photographs are named from one fixed folder, whichever folder near it was given.
        root = reader.locate(settings, given) if hasattr(reader, "locate") else given
        return root, reader.files(settings, root)

    return manifest.identify(name, settings.path, describe(settings), scan)


def release_key(name: str, settings: Dataset) -> str:
    match settings:
        case Voc():
            part = str(settings.year) if settings.split in OFFICIAL_VOC_SPLITS else settings.split
        case VocSegmentation(train=None | "train" | "val" | "trainval"):
            return "voc 2012"
        case VocSegmentation() | Ade20k():
            part = str(settings.train)
        case Coco():
            # A sample that has no download of its own is drawn from the whole split's.
            alone = f"{settings.split}, {settings.sample} images"
            part = alone if f"coco {alone}" in official.RELEASES else settings.split
        case OcLibrary():
            part = settings.dataset
        case _:
            return settings.kind
    if (key := f"{settings.kind} {part}") not in official.RELEASES:
        raise InputError(
            f"datasets.{name}: there is no download of the split '{part}'. "
            "Correct `split`, or set `path` to your own copy."
        )
    return key


def _coco_list(name: str, only: str, root: Path) -> Outside:
    if only != COCO20K:
        return manifest.identify(name, only, None, lambda given: (given, [given]), key="only")
    published = official.release(COCO20K)
    for copy in (root / file for file in COCO20K_FILES):
        if copy.is_file() and manifest.sha256(copy) == official.COCO20K_SHA256:
            return Outside(published.identity, copy)
    return published
