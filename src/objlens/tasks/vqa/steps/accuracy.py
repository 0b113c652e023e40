"""Score stored answers to the test questions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from objlens.datasets.imageset import ImageSet
from objlens.datasets.questionset import QuestionSet
from objlens.metrics.accuracy import accuracy_by_category, over_answers
from objlens.metrics.intervals import accuracy_interval
from objlens.metrics.paired import PerImage, Tally
from objlens.store import hdf5
from objlens.store.scores import Score, write_scores


def per_image(*, questions: Path, answers: Path, images: Path) -> PerImage:
    asked = QuestionSet(questions)
    test = slice(asked.splits["test"].start, asked.splits["test"].stop)
    with hdf5.read(answers, "answers") as file:
        right = file["predicted"][:] == asked.answer[test]
    rows, image = np.unique(asked.image[test], return_inverse=True)
    names, tally = ImageSet(images).names(), Tally.by_image(100 * right, 1, image, len(rows))
    return PerImage([names[row] for row in rows], {"accuracy": tally})


def run(out: Path, *, questions: Path, answers: Path) -> None:
    asked = QuestionSet(questions)
    test = slice(asked.splits["test"].start, asked.splits["test"].stop)
    with hdf5.read(answers, "answers") as file:
        predicted, gflops = file["predicted"][:], file.attrs.get("gflops")
    truth, category = asked.answer[test], asked.category[test]
    scores = accuracy_by_category(predicted, truth, category, asked.categories)
    low, high = accuracy_interval(predicted == truth, asked.image[test])
    scores[0] = replace(scores[0], low=low, high=high)
    scores += over_answers(predicted, truth)
    if gflops is not None:  # the majority baseline computes nothing
        scores.append(Score("gflops", float(gflops), len(truth)))
    write_scores(out, scores)
