"""Scores that are ratios of counts pooled over images, with bootstrap intervals.

A metric gives `counts`, (images, kinds of count), and a `Formula` from their sums to its scores.
Images are resampled whole, since the mentions or questions of one are not independent.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from objlens.config.hallucination import REFERENCE
from objlens.metrics.intervals import TAILS, resampled_sums
from objlens.store.scores import Score

Array = NDArray[np.float64]
# From sums, (kinds, ...), to scores by name, each (...).
Formula = Callable[[Array], dict[str, Array]]


def percent(part: Array, whole: Array) -> Array:
    """One count as a percentage of another. Zero out of zero is 0."""
    return 100 * part / np.maximum(whole, 1)


def both_ways(formula: Formula) -> Formula:
    """For counts of the replies as a person reads them, followed by the reference scorer's."""

    def both(sums: Array) -> dict[str, Array]:
        ours, theirs = map(formula, np.split(sums, 2))
        return ours | {REFERENCE + name: value for name, value in theirs.items()}

    return both


def pooled(counts: Array, formula: Formula) -> dict[str, float]:
    return {name: float(value) for name, value in formula(counts.sum(axis=0)).items()}


def with_intervals(
    counts: Array, formula: Formula, baseline: Array | None = None, strata: Sequence[str] = ()
) -> list[Score]:
    """Each score with its 95% interval; then `NAME/change`, its paired difference from a baseline.

    Args:
        baseline: Counts of the same images in the same order. Both get the same resamples.
        strata: Each image's group, if every resample should keep the groups' sizes.
    """
    both = counts if baseline is None else np.hstack([counts, baseline])
    groups = np.asarray(strata or [""] * len(counts))
    random = np.random.default_rng(0)
    parts = (both[groups == group] for group in np.unique(groups))
    resampled = sum(resampled_sums(part, random, copies=np.ones(len(part), int)) for part in parts)
    sums = np.vstack([both.sum(axis=0), resampled]).T  # the sample itself comes first
    found = formula(sums[: counts.shape[1]])
    if baseline is not None:
        others = formula(sums[counts.shape[1] :])
        found |= {f"{name}/change": found[name] - other for name, other in others.items()}
    return [
        Score(name, float(values[0]), len(counts), *np.quantile(values[1:], TAILS).tolist())
        for name, values in found.items()
    ]
