"""The baseline that gives each test question the commonest training answer of its family."""

from pathlib import Path

from objlens.datasets.questionset import QuestionSet
from objlens.questions.blind import family_answers
from objlens.store import hdf5


def run(out: Path, *, questions: Path) -> None:
    asked = QuestionSet(questions)
    asked.checked_splits()
    with hdf5.create(out, "answers") as file:
        file["predicted"] = family_answers(asked)
