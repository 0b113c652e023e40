"""POPE's question files: the official ones, and the one without labels that LLaVA makes of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, get_args

from objlens.config.errors import InputError
from objlens.config.hallucination import PopeSplit
from objlens.datasets import records

ID_KEYS = ("question_id", "questionid", "qid", "id")
LABEL_KEYS = ("label", "gt_answer", "ground_truth", "answer")
LABELS = {"yes": True, "no": False, "true": True, "false": False, "1": True, "0": False}
SPLITS = get_args(PopeSplit)

_OBJECT = re.compile(r"is there an? (.{1,60}?)(?: in th| ?\?)")


class Question(NamedTuple):
    """`image` and `text` are empty in a file of labels alone, which is enough to score by.

    `split` is empty unless the file's `category` names one of POPE's.
    """

    image: str
    text: str
    label: bool
    split: str = ""


def read_questions(
    path: Path, labelled: Callable[[str], Path] | None = None
) -> dict[str, Question]:
    """By id, in the file's order.

    Args:
        labelled: Gives a split's file with labels, in case this one has none.
    """
    rows = records.read_records(path)
    ids = [records.identifier(each, path) for each in records.column(rows, ID_KEYS, path)]
    records.refuse_repeats(path, ids, "question ids")
    questions = {}
    for key, row in zip(ids, rows, strict=True):
        text = str(row.get("text") or row.get("question") or "").strip()
        split = str(row.get("category")).strip().lower()
        questions[key] = Question(
            str(row.get("image") or ""), text, False, split * (split in SPLITS)
        )
    if labelled and not any(key in row for row in rows for key in LABEL_KEYS):
        return _with_labels(questions, labelled, path)
    for key, label in zip(ids, records.column(rows, LABEL_KEYS, path), strict=True):
        if (yes := LABELS.get(str(label).strip().lower())) is None:
            raise InputError(f"{path}: question {key} has the label {label!r:.40}. Give yes or no.")
        questions[key] = questions[key]._replace(label=yes)
    return questions


def objects_asked(text: str) -> frozenset[str]:
    """Only objects are compared: prompts add to the wording, and some copies have "imange"."""
    return frozenset(_OBJECT.findall(" ".join(text.lower().split())))


def split_in(path: Path) -> str:
    """The split that a file is named after. Empty if it names none, or several."""
    named = {*re.findall("[a-z]+", path.stem.lower())} & {*SPLITS}
    return min(named) if len(named) == 1 else ""


def _with_labels(
    questions: Mapping[str, Question], labelled: Callable[[str], Path], path: Path
) -> dict[str, Question]:
    """Matched by image and object. Ids and order say nothing: POPE's releases differ in both."""

    def subject(question: Question) -> tuple[str, str, object]:
        about = objects_asked(question.text) or question.text.partition("\n")[0].casefold()
        return question.split, PureWindowsPath(question.image).name, about  # takes either slash

    if bare := [key for key, each in questions.items() if not (each.split and each.image)]:
        raise InputError(
            f"{path} has no labels. To find them in POPE's files, each question needs its `image` "
            f"and a `category` of {', '.join(SPLITS)}; these lack one: {records.some(bare)}."
        )
    splits = dict.fromkeys(each.split for each in questions.values())
    files, labels = {split: labelled(split) for split in splits}, defaultdict(set)
    for split, file in files.items():
        for each in read_questions(file).values():
            labels[subject(each._replace(split=split))].add(each.label)
    for key, each in questions.items():
        if len(known := labels[subject(each)]) != 1:
            raise InputError(
                f"{files[each.split]} {'labels both ways' if known else 'does not ask'} question "
                f"{key} of {path} ({each.text!r:.60} of {each.image}). Give the files that the "
                "questions were made from with --labels."
            )
    return {key: each._replace(label=min(labels[subject(each)])) for key, each in questions.items()}
