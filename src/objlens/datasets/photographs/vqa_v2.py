"""VQA-v2 in its official layout, cut down to the 17 answers of the object-centric VQA study.

The official train split trains. The official val split tests, since the test answers are not
public, and a sample of the test questions validates.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from objlens.config.datasets import VqaV2
from objlens.config.errors import InputError
from objlens.datasets.images import list_images, readable
from objlens.datasets.imageset import ImageSet, write_photographs
from objlens.datasets.layout import find_below, read_json, require_files
from objlens.datasets.questionset import QuestionWriter

ANSWERS = ("yes", "no", *map(str, range(15)))
CATEGORIES = ("Number", "Yes/No")
SPLITS = {"train": "train2014", "test": "val2014"}
VALIDATION_QUESTIONS = 10_000
VALIDATION_SEED = 0

_KEPT = {
    (answer_type, answer): CATEGORIES.index(category)
    for answer_type, category, answers in [
        ("yes/no", "Yes/No", ANSWERS[:2]),
        ("number", "Number", ANSWERS[2:]),
    ]
    for answer in answers
}
LAYOUT = (
    "A VQA-v2 folder holds, for train2014 and val2014, v2_OpenEnded_mscoco_SPLIT_questions.json, "
    "v2_mscoco_SPLIT_annotations.json and the images in SPLIT/. Subfolders and links will do."
)


class Question(NamedTuple):
    """`image` is a file name; `answer` and `category` are codes."""

    image: str
    number: int
    text: str
    answer: int
    category: int


@dataclass(frozen=True)
class Split:
    """Where one official split's files lie."""

    name: str
    questions: Path
    annotations: Path
    images: Path


def files(settings: VqaV2, root: Path) -> list[Path]:
    """Every image in the folders: listing them is far cheaper than reading the annotations."""
    found = []
    for name in SPLITS.values():
        split = find_split(root, name)
        found += [split.questions, split.annotations, *list_images(split.images)]
    return found


def locate(settings: VqaV2, root: Path) -> Path:
    """The deepest folder that holds all the files."""
    splits = [find_split(root, name) for name in SPLITS.values()]
    paths = [path for s in splits for path in (s.questions, s.annotations, s.images)]
    return next(up for up in paths[0].parents if all(path.is_relative_to(up) for path in paths))


def write(settings: VqaV2, root: Path, out: Path) -> None:
    """List every image: upstream models train on those without a kept question too.

    A subset lists only the images that it asks about.
    """
    root = locate(settings, root)
    parts = {}
    for ours, official in SPLITS.items():
        split = find_split(root, official)
        used = sorted({question.image for question in read_questions(split)})
        if (limit := getattr(settings, ours) or len(used)) > len(used):
            raise InputError(
                f"a subset asks for {limit:,} images of {official}, but {split.questions} has kept "
                f"questions about only {len(used):,}. Lower its `{ours}`."
            )
        remedy = "Complete the folder from COCO's archive."
        needed = require_files(split.images, used[:limit], remedy)
        others = [] if settings.train or settings.test else list_images(split.images)
        paths = sorted({*needed, *others})
        parts[ours] = [path.relative_to(root).as_posix() for path in paths]
    listed = {name: root / name for part in parts.values() for name in part}
    names, skipped = readable(listed, settings.skip_unreadable)
    train = sum(name not in skipped for name in parts["train"])
    spans = {"train": range(train), "test": range(train, len(names))}
    write_photographs(out, names, spans, skipped=skipped)


def write_questions(root: Path, images: ImageSet, out: Path) -> None:
    """Store the kept questions about `images`, by image. `val` is the start of `test`."""
    rows = {name.rpartition("/")[2]: row for row, name in enumerate(images.names())}
    train, test = (
        [each for each in read_questions(find_split(root, name)) if each.image in rows]
        for name in SPLITS.values()
    )
    # Unlike Generator's, the stream of RandomState is frozen across numpy versions.
    chosen = np.random.RandomState(VALIDATION_SEED).permutation(len(test)) < VALIDATION_QUESTIONS
    parts = {
        ("train",): train,
        ("val", "test"): [test[index] for index in np.flatnonzero(chosen)],
        ("test",): [test[index] for index in np.flatnonzero(~chosen)],
    }
    with QuestionWriter(out, ANSWERS, CATEGORIES) as writer:
        for splits, questions in parts.items():
            if questions:
                names, _, texts, answers, categories = zip(*questions, strict=True)
                writer.append(splits, [rows[name] for name in names], texts, answers, categories)


def find_split(root: Path, name: str) -> Split:
    def find(entry: str, is_folder: bool = False) -> Path:
        # Questions and answers are often kept in folders that are named after the split too.
        accept = (lambda path: any(path.glob("COCO_*.jpg"))) if is_folder else Path.is_file
        if found := find_below(root, entry, accept):
            return found
        what = f"folder {entry}/ of images" if is_folder else entry
        raise InputError(f"{root} holds no {what}. {LAYOUT}")

    return Split(
        name,
        find(f"v2_OpenEnded_mscoco_{name}_questions.json"),
        find(f"v2_mscoco_{name}_annotations.json"),
        find(name, is_folder=True),
    )


def read_questions(split: Split) -> list[Question]:
    """The questions whose majority answer is one of the 17, in order of image."""
    asked = _records(split.questions, "questions", question=str)
    answered = _records(
        split.annotations, "annotations", answer_type=str, multiple_choice_answer=str
    )
    kept = []
    for number in asked.keys() | answered.keys():
        question, annotation = asked.get(number), answered.get(number)
        if not question or not annotation or question["image_id"] != annotation["image_id"]:
            raise InputError(
                f"{split.questions} and {split.annotations} disagree on question {number}: each "
                "needs it, on the same image. Use the two files of one release."
            )
        answer = annotation["multiple_choice_answer"]
        if (category := _KEPT.get((annotation["answer_type"], answer))) is not None:
            image = f"COCO_{split.name}_{question['image_id']:012d}.jpg"
            kept.append(
                Question(image, number, question["question"], ANSWERS.index(answer), category)
            )
    if not kept:
        raise InputError(f"{split.annotations} has no answer that is yes, no or 0 to 14.")
    return sorted(kept)


def _records(path: Path, key: str, **fields: type) -> dict[int, dict[str, Any]]:
    """The list under `key`, by question id."""
    fields |= {"question_id": int, "image_id": int}
    content = read_json(path, object_hook=_without_votes)
    records = content.get(key) if isinstance(content, dict) else None
    if not isinstance(records, list):
        raise InputError(f"{path} has no list `{key}`, as VQA-v2's file of that name has.")
    for position, record in enumerate(records, 1):
        for field, kind in fields.items():
            if not isinstance(record, dict) or not isinstance(record.get(field), kind):
                wanted = "text" if kind is str else "a whole number"
                raise InputError(f"{path}: entry {position} of `{key}` needs `{field}`, {wanted}.")
    by_id = {record["question_id"]: record for record in records}
    if len(by_id) < len(records):
        raise InputError(f"{path}: two entries have the same question_id. Keep one.")
    return by_id


def _without_votes(record: dict[str, Any]) -> dict[str, Any]:
    """The ten people's answers are most of the file, and would take gigabytes."""
    record.pop("answers", None)
    return record
