"""VQA accuracy: exact matches over questions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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
