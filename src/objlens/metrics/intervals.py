"""95% intervals of a mean, in the units of the values."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

TAILS = (0.025, 0.975)
RESAMPLES = 10_000
_DRAWS_AT_ONCE = 1 << 20


def bootstrap_interval(values: ArrayLike, seed: int = 0) -> tuple[float, float]:
    """The percentile bootstrap, for many samples such as images. Their order does not matter."""
    sample = np.sort(_sample(values))
    size = len(sample)
    levels, counts = np.unique(sample, return_counts=True)
    random = np.random.default_rng(seed)

    # Hits and misses have two levels: drawing how often each comes up is the same resampling,
    # at a cost that does not grow with the sample.
    by_level = 8 * len(levels) < size
    batch = max(_DRAWS_AT_ONCE // (len(levels) if by_level else size), 1)
    means = []
    for start in range(0, RESAMPLES, batch):
        rows = min(batch, RESAMPLES - start)
        if by_level:
            means.append(random.multinomial(size, counts / size, rows) @ levels / size)
        else:
            means.append(sample[random.integers(size, size=(rows, size))].mean(axis=1))
    low, high = np.quantile(np.concatenate(means), TAILS)
    return float(low), float(high)


def t_interval(values: ArrayLike) -> tuple[float, float] | None:
    """Student's t interval, for a few runs such as seeds. One value has none."""
    from scipy.special import stdtrit

    sample = _sample(values)
    if len(sample) == 1:
        return None
    half = stdtrit(len(sample) - 1, TAILS[1]) * sample.std(ddof=1) / np.sqrt(len(sample))
    return float(sample.mean() - half), float(sample.mean() + half)


def _sample(values: ArrayLike) -> NDArray[np.float64]:
    sample = np.asarray(values, np.float64).ravel()
    if not len(sample) or not np.isfinite(sample).all():
        raise ValueError("An interval needs at least one value, and all of them finite.")
    return sample
