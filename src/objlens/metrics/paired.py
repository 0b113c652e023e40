"""The difference between two models that met the same images, with its 95% interval.

Images differ far more than models do, and a hard image is hard for both. So the interval of the
difference is much narrower than the two scores' own intervals suggest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from objlens.metrics.intervals import TAILS, Array, resampled_sums, wilson_interval

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Tally:
    """What each image adds to a score, which is the sum of `part` over the sum of `whole`.

    Attributes:
        part, whole: (images,), such as 100 times the right answers, and the questions. With
            (images, classes), the score is the mean over the classes that have any `whole`.
    """

    part: Array
    whole: Array

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """A mean over images. NaN stands for an image without a value."""
        given = np.asarray(values, np.float64)
        return cls(np.nan_to_num(given), (~np.isnan(given)).astype(np.float64))

    @classmethod
    def by_image(cls, part: ArrayLike, whole: ArrayLike, image: ArrayLike, images: int) -> Self:
        """From questions or objects, (samples,) or (samples, columns), and each one's image."""
        part, whole = np.broadcast_arrays(part, whole)
        sums = np.zeros((2, images, *part.shape[1:]))
        for total, values in zip(sums, (part, whole), strict=True):
            np.add.at(total, np.asarray(image), values)
        return cls(*sums)

    @property
    def terms(self) -> Array:
        """(images, 2 * classes)"""
        return np.column_stack([self.part, self.whole]).astype(np.float64)

    @property
    def counted(self) -> NDArray[np.bool_]:
        """(images,) whether each has a value."""
        return ~np.isnan(self.per_image)

    @property
    def images(self) -> int:
        return int(np.sum(self.counted))

    @property
    def per_image(self) -> Array:
        """(images,) each one's own score, or NaN."""
        return self.score(self.terms)

    @property
    def value(self) -> float:
        return float(self.score(self.terms.sum(axis=0, keepdims=True))[0])

    @property
    def is_share(self) -> bool:
        """Whether each image is a hit or a miss."""
        single = self.part.ndim == 1 and np.isin(self.whole, (0, 1)).all()
        return bool(single and np.isin(self.part, (0, 100)).all())

    def interval(self) -> Interval | None:
        """Wilson's for a share, and otherwise the bootstrap's. One image has none."""
        if self.images < 2:
            return None
        if self.is_share:
            return wilson_interval(int(np.count_nonzero(self.part)), self.images)
        return _percentiles(resampled([self])[0], self.images)

    def score(self, sums: Array) -> Array:
        """(n,) from n sums of `terms`."""
        part, whole = np.split(sums, 2, axis=1)
        return _mean_ratio(part, whole, whole > 0)


@dataclass(frozen=True, eq=False)
class Overlaps(Tally):
    """For the mean IoU of the classes that the images show. One that is only predicted has no IoU.

    Attributes:
        part, whole: (images, classes): 100 times the pixels in the overlap, and those in the union.
        shown: (images, classes), 1 where the image has the class.
    """

    shown: Array

    @property
    def terms(self) -> Array:
        return np.column_stack([super().terms, self.shown])

    def score(self, sums: Array) -> Array:
        part, whole, shown = np.split(sums, 3, axis=1)
        return _mean_ratio(part, whole, shown > 0)


@dataclass(frozen=True)
class PerImage:
    """The names of the images behind a file of scores, and each metric's tally of them."""

    images: Sequence[str] = ()
    tallies: Mapping[str, Tally] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        tallies = {
            name: [getattr(tally, each.name).tolist() for each in fields(tally)]
            for name, tally in self.tallies.items()
        }
        return {"images": list(self.images), "tallies": tallies}

    @classmethod
    def from_json(cls, content: Mapping[str, Any] | None) -> Self:
        if content is None:
            return cls()
        tallies = {
            name: (Tally if len(parts) == 2 else Overlaps)(*np.array(parts, float))
            for name, parts in content["tallies"].items()
        }
        return cls(content["images"], tallies)


def resampled(tallies: Sequence[Tally]) -> Array:
    """(tallies, RESAMPLES) the scores of tallies of the same images, all on the same draws."""
    terms = [each.terms for each in tallies]
    counted = np.any([each.counted for each in tallies], axis=0)
    sums = resampled_sums(np.hstack(terms)[counted], np.random.default_rng(0))
    ends = np.cumsum([each.shape[1] for each in terms])[:-1]
    parts = zip(tallies, np.split(sums, ends, axis=1), strict=True)
    return np.array([tally.score(part) for tally, part in parts])


def difference_interval(
    draws: Array, images: int, seeds: tuple[Sequence[float], Sequence[float]] = ((), ())
) -> Interval:
    """The interval of the difference between two models' scores.

    Args:
        draws: (RESAMPLES,) that difference, from `resampled`, as a mean over any seeds.
        seeds: Each model's score under each of its seeds. Their spread widens the interval, as
            an error that is independent of the choice of images.
    """
    low, high = _percentiles(draws, images)
    if not (spread := _welch_half_width(*seeds)):
        return low, high
    middle = float(np.nanmedian(draws))
    below, above = np.hypot([middle - low, high - middle], spread)
    return float(middle - below), float(middle + above)


def _mean_ratio(part: Array, whole: Array, present: NDArray[np.bool_]) -> Array:
    with np.errstate(invalid="ignore"):
        return np.where(present, part / np.where(present, whole, 1), 0).sum(1) / present.sum(1)


def _percentiles(draws: Array, images: int) -> Interval:
    """Plain percentiles are too narrow on few images. These are as wide as Student's interval."""
    from scipy.special import ndtr, stdtrit

    tail = ndtr(np.sqrt(images / (images - 1)) * stdtrit(images - 1, TAILS[0]))
    # Rounded, since equal scores can differ in their last bits and must still tie.
    low, high = np.nanquantile(draws, (tail, 1 - tail)).round(9) + 0.0
    return float(low), float(high)


def _welch_half_width(*samples: Sequence[float]) -> float:
    """Of the difference of their means. A sample of one value counts as exact."""
    from scipy.special import stdtrit

    sizes = np.array([len(each) for each in samples if len(each) > 1])
    variances = np.array([np.var(each, ddof=1) for each in samples if len(each) > 1]) / sizes
    if not variances.any():
        return 0.0
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return float(stdtrit(freedom, TAILS[1]) * np.sqrt(variances.sum()))
