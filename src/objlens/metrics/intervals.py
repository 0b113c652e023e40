"""95% intervals, in the units of the values, and the one bootstrap behind all that resample."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

TAILS = (0.025, 0.975)
RESAMPLES = 4000
_DRAWS_AT_ONCE = 1 << 20

Array = NDArray[np.float64]
Ends = tuple[float, float] | tuple[None, None]


def resampled_sums(
    terms: Array,
    random: np.random.Generator,
    copies: NDArray[np.integer] | None = None,
) -> Array:
    """The bootstrap: sums over as many images as there are, drawn whole and with replacement.

    Args:
        terms: (images, kinds). Every column meets the same draws, which is what pairs two models.
        copies: (images,) how many equal images each row stands for. With it, the cost does not
            grow with their number.

    Returns:
        (RESAMPLES, kinds).
    """
    rows = len(terms)
    batch, sums = max(_DRAWS_AT_ONCE // rows, 1), []
    for start in range(0, RESAMPLES, batch):
        count = min(batch, RESAMPLES - start)
        if copies is None:
            drawn = random.integers(rows, size=(count, rows)) + rows * np.arange(count)[:, None]
            times = np.bincount(drawn.ravel(), minlength=count * rows).reshape(count, rows)
        else:
            times = random.multinomial(copies.sum(), copies / copies.sum(), count)
        sums.append(times.astype(np.float64) @ terms)
    return np.vstack(sums)


def bootstrap_interval(values: ArrayLike, seed: int = 0) -> tuple[float, float]:
    """The percentile bootstrap of a mean of many samples. Their order does not matter."""
    sample = np.sort(_sample(values))
    levels, counts = np.unique(sample, return_counts=True)
    terms, copies = (levels, counts) if 8 * len(levels) < len(sample) else (sample, None)
    sums = resampled_sums(terms[:, None], np.random.default_rng(seed), copies=copies)
    low, high = np.quantile(sums / len(sample), TAILS)
    return float(low), float(high)


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """Wilson's interval in percent. Unlike a bootstrap's, it has width even if trials agree."""
    square = 1.959963984540054**2
    centre = (hits + square / 2) / (trials + square)
    half = np.sqrt(square * (hits * (trials - hits) / trials + square / 4)) / (trials + square)
    low, high = centre - half if hits else 0, centre + half if hits < trials else 1
    return float(100 * low), float(100 * high)


def t_interval(values: ArrayLike) -> tuple[float, float] | None:
    """Student's t interval, for a few runs such as seeds. One value has none."""
    from scipy.special import stdtrit

    sample = _sample(values)
    if len(sample) == 1:
        return None
    half = stdtrit(len(sample) - 1, TAILS[1]) * sample.std(ddof=1) / np.sqrt(len(sample))
    return float(sample.mean() - half), float(sample.mean() + half)


def _sample(values: ArrayLike) -> Array:
    sample = np.asarray(values, np.float64).ravel()
    if not len(sample) or not np.isfinite(sample).all():
        raise ValueError("An interval needs at least one value, and all of them finite.")
    return sample


def accuracy_interval(right: ArrayLike, image: ArrayLike) -> Ends:
    """In percent. Both arguments are (samples,): whether it was right, and its image's number."""
    return _over_images(np.asarray(right, float)[:, None], image, lambda means: means[:, 0])


def r2_interval(truth: NDArray, guess: NDArray, image: ArrayLike) -> Ends:
    """In percent, of the mean R² over the columns of (samples, columns) values."""

    def r2(means: NDArray) -> NDArray:
        error, mean, square = np.split(means, 3, axis=1)
        return (1 - error / np.maximum(square - mean**2, 1e-12)).mean(axis=1)

    truth = truth.astype(float)
    return _over_images(np.hstack([(truth - guess) ** 2, truth, truth**2]), image, r2)


def _over_images(terms: NDArray, image: ArrayLike, score: Callable[[NDArray], NDArray]) -> Ends:
    """The percentile bootstrap of a function of the terms' means. One image has no interval.

    The questions or objects of one image tend to succeed and fail together, so resampling them
    singly would make the interval too narrow.
    """
    distinct, owner = np.unique(image, return_inverse=True)
    if len(distinct) < 2:
        return None, None
    sums = np.stack([np.bincount(owner), *(np.bincount(owner, term) for term in terms.T)], axis=1)
    totals = resampled_sums(sums, np.random.default_rng(0))
    low, high = 100 * np.quantile(score(totals[:, 1:] / totals[:, :1]), TAILS)
    return float(low), float(high)
