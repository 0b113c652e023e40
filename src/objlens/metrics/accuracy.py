"""Scores of VQA answers: exact matches over questions, and means over answers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from objlens.store.scores import Score


def accuracy_by_category(
    predicted: NDArray[np.integer],
    truth: NDArray[np.integer],
    category: NDArray[np.integer],
    names: Sequence[str],
) -> list[Score]:
    """Percentages: `accuracy` over all questions, then `accuracy/NAME` for each category.

    Args:
        predicted, truth, category: (questions,) codes. A category's code is a position in `names`.

    Returns:
        A category with no question has no value.
    """
    right = predicted == truth
    groups = {"accuracy": right}
    groups |= {f"accuracy/{name}": right[category == code] for code, name in enumerate(names)}
    return [
        Score(metric, 100 * float(hits.mean()) if len(hits) else None, len(hits))
        for metric, hits in groups.items()
    ]


def over_answers(predicted: NDArray[np.integer], truth: NDArray[np.integer]) -> list[Score]:
    """Percentages that weigh every answer alike, however rare.

    `balanced_accuracy` is the mean recall of the answers that are ever right. `f1` is the mean F1
    of those that are ever right or ever given.
    """
    size = int(max(predicted.max(), truth.max())) + 1
    given, true, hits = (
        np.bincount(codes, minlength=size)
        for codes in (predicted, truth, truth[predicted == truth])
    )
    either = given + true
    recall = hits[true > 0] / true[true > 0]
    f1 = 2 * hits[either > 0] / either[either > 0]
    return [
        Score("balanced_accuracy", 100 * float(recall.mean()), len(truth)),
        Score("f1", 100 * float(f1.mean()), len(truth)),
    ]


def error_reduction(before: ArrayLike, after: ArrayLike) -> NDArray[np.float64]:
    """The percentage by which the error falls between two accuracies, themselves percentages.

    Figures 7 and 16 show it. Negative where the error rises, and NaN where there was none.
    """
    was, now = (100 - np.asarray(accuracy, np.float64) for accuracy in (before, after))
    return np.asarray(100 * (was - now) / np.where(was > 0, was, np.nan))
