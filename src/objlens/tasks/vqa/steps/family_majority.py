"""The baseline that gives each test question the commonest training answer of its family."""

from pathlib import Path

from objlens.datasets.questionset import QuestionSet
from objlens.questions.blind import family_answers
from objlens.store import hdf5
from objlens.tasks.vqa.splits import checked_splits


def run(out: Path, *, questions: Path) -> None:
    asked = QuestionSet(questions)
    checked_splits(asked)
    with hdf5.create(out, "answers") as file:
        file["predicted"] = family_answers(asked)
