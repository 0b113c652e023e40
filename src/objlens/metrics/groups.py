"""The gap between two models within groups of objects, with errors from resampling whole images.

The resampling is the jackknife: each image is left out in turn, with all its objects. Unlike the
bootstrap's, its cost is one pass over the objects, however many groups there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import stdtrit

from objlens.metrics.intervals import Array

Whole = NDArray[np.intp]


class Terms(NamedTuple):
    """Rows, whose `part` and `whole` are summed for each `column` of each `group`.

    A group's score is the mean of part over whole, over the columns in which a row is `shown`.
    """

    group: Whole
    image: Whole
    column: Whole
    part: Array
    whole: Array
    shown: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Grouped:
    """One run's scores.

    Attributes:
        values, images: (groups,): the score, or NaN; and how many images show the group.
        shifts: (groups, images): how a score moves without an image, scaled so that the squares
            add up to its variance.
    """

    values: Array
    images: Whole
    shifts: csr_array


def grouped(terms: Terms, shape: tuple[int, int], by_image: bool) -> Grouped:
    """`shape` counts the groups and the images. With `by_image`, each image weighs the same."""
    row, (group, image, column) = _distinct(*terms[:3])
    part, whole, shown = (_sums(row, each) for each in terms[3:])
    shown = np.sign(shown)
    if by_image:
        part, whole = part / whole, np.ones(len(whole))

    cell, (owner, _) = _distinct(group, column)
    parts, wholes, shows = (_sums(cell, each) for each in (part, whole, shown))
    ratios = _ratio(parts, wholes, shows > 0)
    total, columns = (_sums(owner, each, shape[0]) for each in (ratios, shows > 0))
    values = _ratio(total, columns, columns > 0, np.nan)

    stays = shows[cell] > shown
    moved = _ratio(parts[cell] - part, wholes[cell] - whole, stays) - ratios[cell]
    pair, (group, image) = _distinct(group, image)
    left = columns[group] - _sums(pair, (shows[cell] > 0) & ~stays)
    without = _ratio(total[group] + _sums(pair, moved), left, left > 0)
    images = np.bincount(group[_sums(pair, shown) > 0], minlength=shape[0])
    scale = np.sqrt(1 - 1 / np.maximum(images, 1))[group]
    shifts = np.where(left > 0, without - values[group], 0) * scale
    return Grouped(values, images, csr_array((shifts, (group, image)), shape))


class Gaps:
    """One model less another, as means over their seeds. The first group is everything.

    Attributes:
        values: (2, groups), of each model.
        gap: (groups,)
        images: (groups,)
        variance: (groups,) of `gap`, over choices of images.
    """

    def __init__(self, ours: Sequence[Grouped], theirs: Sequence[Grouped]) -> None:
        both = ours, theirs
        self._seeds = [np.array([run.values for run in runs]) for runs in both]
        self.values = np.array([each.mean(0) for each in self._seeds])
        self.gap = (self.values[0] - self.values[1]).round(9) + 0.0
        self.images = np.min([run.images for runs in both for run in runs], axis=0)
        first, second = (sum(run.shifts for run in runs) / len(runs) for runs in both)
        shifts: csr_array = first - second
        self.variance = (shifts * shifts).sum(1)
        shared = shifts @ shifts[[0]].toarray()[0]
        self._beside_all = np.maximum(self.variance - 2 * shared + self.variance[0], 0)

    def margin(self, tail: float, more: Array | float = 0) -> Array:
        """How far above `gap` the truth lies with a chance of `tail`. `more` adds variance."""
        return self._margin(tail, self.variance + more, self._seeds)

    def excess_margin(self, tail: float, more: Array | float = 0) -> Array:
        """The same for a group's gap less that of everything."""
        seeds = [each - each[:, :1] for each in self._seeds]
        return self._margin(tail, self._beside_all + more, seeds)

    def shortfall(self, members: NDArray[np.bool_]) -> Array:
        """What each group's variance lacks of that which its images would have in all `members`.

        A few images can agree by luck, above all where most gaps are small and a rare one is large.
        Such a group must not pass for certain.
        """
        known = members & (self.images > 1)
        counts = self.images[known]
        usual = (self.variance[known] * counts**2).sum() / max(counts.sum(), 1)
        return np.maximum(usual / np.maximum(self.images, 1) - self.variance, 0) * members

    def _margin(self, tail: float, variance: Array, seeds: list[Array]) -> Array:
        """Student's over the images, and Welch's over the seeds, as independent errors."""
        over_images = -stdtrit(self.images - 1, tail) * np.sqrt(variance)
        if not (several := [each for each in seeds if len(each) > 1]):
            return over_images
        spreads = np.array([each.var(0, ddof=1) / len(each) for each in several])
        freedoms = np.array([[len(each) - 1] for each in several])
        spread = spreads.sum(0)
        freedom = _ratio(spread**2, (spreads**2 / freedoms).sum(0), spread > 1e-18, 1)
        return np.hypot(over_images, stdtrit(freedom, tail) * np.sqrt(spread))


def _distinct(*columns: Whole) -> tuple[Whole, tuple[Whole, ...]]:
    """Each row's place among the distinct rows, and their columns."""
    sizes = [each.max(initial=0) + 1 for each in columns]
    keys, places = np.unique(np.ravel_multi_index(columns, sizes), return_inverse=True)
    return places, np.unravel_index(keys, sizes)


def _sums(places: Whole, values: ArrayLike, length: int = 0) -> Array:
    return np.bincount(places, values, length).astype(float)


def _ratio(part: Array, whole: Array, where: NDArray[np.bool_], otherwise: float = 0) -> Array:
    return np.divide(part, whole, out=np.full(len(part), otherwise, float), where=where)
