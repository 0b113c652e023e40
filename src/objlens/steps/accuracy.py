"""Score stored answers to the test questions."""

from pathlib import Path

from objlens.datasets.questionset import QuestionSet
from objlens.metrics.accuracy import accuracy_by_category
from objlens.store import hdf5
from objlens.store.scores import write_scores


def run(out: Path, *, questions: Path, answers: Path) -> None:
    asked = QuestionSet(questions)
    test = slice(asked.splits["test"].start, asked.splits["test"].stop)
    with hdf5.read(answers, "answers") as file:
        predicted = file["predicted"][:]
    truth, category = asked.answer[test], asked.category[test]
    write_scores(out, accuracy_by_category(predicted, truth, category, asked.categories))
