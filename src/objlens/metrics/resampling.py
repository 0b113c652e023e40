"""95% intervals over images, for scores that pool several questions or objects of each.

The questions or objects of one image tend to succeed and fail together, so resampling them singly
would make the interval too narrow.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from objlens.metrics.intervals import TAILS, resampled_sums

Interval = tuple[float, float] | tuple[None, None]


def accuracy_interval(right: ArrayLike, image: ArrayLike) -> Interval:
    """In percent. Both arguments are (samples,): whether it was right, and its image's number."""
    return _interval(np.asarray(right, float)[:, None], image, lambda means: means[:, 0])


def r2_interval(truth: NDArray, guess: NDArray, image: ArrayLike) -> Interval:
    """In percent, of the mean R² over the columns of (samples, columns) values."""

    def r2(means: NDArray) -> NDArray:
        error, mean, square = np.split(means, 3, axis=1)
        return (1 - error / np.maximum(square - mean**2, 1e-12)).mean(axis=1)

    truth = truth.astype(float)
    return _interval(np.hstack([(truth - guess) ** 2, truth, truth**2]), image, r2)


def _interval(terms: NDArray, image: ArrayLike, score: Callable[[NDArray], NDArray]) -> Interval:
    """The percentile bootstrap of a function of the terms' means. One image has no interval."""
    distinct, owner = np.unique(image, return_inverse=True)
    if len(distinct) < 2:
        return None, None
    sums = np.stack([np.bincount(owner), *(np.bincount(owner, term) for term in terms.T)], axis=1)
    totals = resampled_sums(sums, np.random.default_rng(0))
    low, high = 100 * np.quantile(score(totals[:, 1:] / totals[:, :1]), TAILS)
    return float(low), float(high)
