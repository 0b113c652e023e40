"""The check that a question set can train and test a model."""

from objlens.config.errors import InputError
from objlens.datasets.questionset import QuestionSet


def checked_splits(asked: QuestionSet) -> dict[str, range]:
    for name in ("train", "val", "test"):
        if not asked.splits.get(name):
            raise InputError(f"{asked.path} has no {name} question. Give that split more images.")
    return asked.splits
