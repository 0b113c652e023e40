"""The baseline that gives the commonest training answer to every test question."""

from pathlib import Path

import numpy as np

from objlens.datasets.questionset import QuestionSet
from objlens.store import hdf5


def run(out: Path, *, questions: Path) -> None:
    asked = QuestionSet(questions)
    splits = asked.checked_splits()
    commonest = np.bincount(asked.answer[splits["train"].start : splits["train"].stop]).argmax()
    with hdf5.create(out, "answers") as file:
        file["predicted"] = np.full(len(splits["test"]), commonest, np.int16)
