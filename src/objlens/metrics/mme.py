"""MME's score (Fu et al., 2023): per subtask, accuracy plus the share of images with no mistake."""

from collections.abc import Sequence

import numpy as np

from objlens.metrics.markup import meaning
from objlens.metrics.tally import Array, percent


def reading(answer: str) -> bool | None:
    """Yes or no, from the first four characters, as the official scorer has it. None is wrong."""
    start = answer[:4].lower()
    return True if "yes" in start else False if "no" in start else None


def counts(answers: Sequence[tuple[str, bool]], subtask: str, subtasks: Sequence[str]) -> Array:
    """One image's answers with their labels, as counts in its subtask's place, read both ways."""
    sums = np.zeros((2, len(subtasks), 4))
    for row, read in zip(sums, (meaning, reading), strict=True):
        right = [read(answer) == label for answer, label in answers]
        row[subtasks.index(subtask)] = len(right), sum(right), 1, all(right)
    return sums.ravel()


def formula(subtasks: Sequence[str], sums: Array) -> dict[str, Array]:
    """Each subtask's score, which is at most 200."""
    questions, right, images, perfect = (sums[kind::4] for kind in range(4))
    scores = percent(right, questions) + percent(perfect, images)
    return {**dict(zip(subtasks, scores, strict=True)), "total": scores.sum(axis=0)}
