"""Which values of a folder of label images are no objects: background, outlines and smoothing.

One mask often cannot tell, so a sample of the folder decides. All three are read off the *runs* of
equal pixels along rows and columns, and the values on either side of each.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.datasets.masks.pictures import read_labels, without_void
from objlens.datasets.masks.truth import Labels
from objlens.datasets.sample import shuffled

SURVEYED = 24
WHITES = (255, 2**16 - 1, 2**24 - 1)
# The ends of Matplotlib's usual colours, as `read_labels` numbers them: `imsave` uses those.
LOWEST, HIGHEST = 68 | 1 << 8 | 84 << 16, (253 | 231 << 8 | 36 << 16, 253 | 231 << 8 | 37 << 16)
# The share of runs that may be blends. COCO's masks have up to 0.1, and smoothed ones about 0.45.
# Masks that were made small have more slivers, so they may have more.
BLENDS, SMALL_BLENDS, SMALL_SIDE = 0.25, 0.4, 200


class Runs(NamedTuple):
    """Those that touch no edge of the image."""

    before: Labels
    value: Labels
    after: Labels
    length: NDArray[np.intp]

    @classmethod
    def of(cls, labels: Labels) -> "Runs":
        lines = (each[:: max(len(each) // 256, 1)] for each in (labels, labels.T))
        ended = (np.pad(each, ((0, 0), (0, 1)), constant_values=-1).ravel() for each in lines)
        flat = np.concatenate([*ended])
        starts = np.flatnonzero(np.diff(flat, prepend=-2))
        values, lengths = flat[starts], np.diff(starts, append=len(flat))
        parts = values[:-2], values[1:-1], values[2:]
        inner = np.min(parts, axis=0) >= 0
        return cls(*(each[inner] for each in (*parts, lengths[1:-1])))

    @property
    def between(self) -> NDArray[np.bool_]:
        return np.sign(self.value - self.before) == np.sign(self.after - self.value)


@dataclass(frozen=True)
class Colours:
    """A folder's values for the background and, if it has them, for the outlines of objects."""

    background: int = 0
    outline: int | None = None

    @classmethod
    def of(cls, files: Iterable[Path], classes: bool = False) -> "Colours":
        """Raises if the masks were smoothed, or if their values cannot be told apart."""
        chosen = sorted(files, key=lambda file: shuffled(file.name))[:SURVEYED]
        masks = [_Mask.of(file) for file in chosen]
        background = _background(masks)
        found = cls(background, _outline(masks, background))
        if np.median([found._blending(each.runs, each.side) for each in masks]) > 0.6:
            raise _smoothed(max(masks, key=lambda m: found._blending(m.runs, m.side)).file)
        if np.mean([_rings(each.runs, background) for each in masks]) > 0.5:
            raise _smoothed(next(each.file for each in masks if _rings(each.runs, background)))
        if classes and background == LOWEST and _stretched(masks):
            raise InputError(
                f"{chosen[0].parent} holds pictures of classes, as `plt.imsave` makes: their "
                "colours stand for other classes in each image. Save the class numbers themselves."
            )
        return found

    def read(self, file: Path) -> tuple[Labels, NDArray[np.bool_], bool]:
        """Labels with 0 as background, the unlabelled pixels, and whether it was recoloured."""
        stored = read_labels(file)
        if self._blending(Runs.of(stored), max(stored.shape)) > 1:
            raise _smoothed(file)
        plain = without_void(stored)
        background = self.background
        if not (stored == background).any():
            common = _border(stored).most_common(1)[0][0]
            pictured = common == LOWEST or (common in WHITES and stored.min() > 0)
            background = common if pictured and stored.min() < stored.max() else background
        if not background and self.outline is None:
            labels, void = without_void(stored, top=WHITES[1] if stored.max() == WHITES[1] else 255)
            return labels, void, bool((void != plain[1]).any())
        void = stored == self.outline if self.outline is not None else np.zeros(stored.shape, bool)
        # Black is then a colour like any other, and takes the background's number.
        labels = np.where(stored == 0, background, stored) * ~(void | (stored == background))
        if self.outline is None and background not in WHITES:
            labels, void = without_void(labels)
        return (
            labels,
            void,
            bool(((labels > 0) != (plain[0] > 0)).any() or (void != plain[1]).any()),
        )

    def _blending(self, runs: Runs, side: int) -> float:
        """Above 1 if it was smoothed or compressed, which leaves thin runs of in-between values."""
        if len(runs.value) < 100:
            return 0.0
        real = ~np.isin(runs.value, [self.background, -1 if self.outline is None else self.outline])
        ramps = real & runs.between & (runs.length <= 4)
        blends = ramps | real & (runs.length == 1) & (runs.before != runs.after)
        if side < SMALL_SIDE:
            return float(blends.mean() / SMALL_BLENDS) + _specks(runs, ramps, 0.7)
        return float(blends.mean() / BLENDS) + _specks(runs, ramps, 0.5)


def _specks(runs: Runs, ramps: NDArray[np.bool_], most: float) -> bool:
    """JPEG's noise: most runs are specks, and unlike thin objects they have in-between values."""
    return bool(ramps.mean() > 0.04 and (runs.length <= 2).mean() > most)


def _rings(runs: Runs, background: int) -> bool:
    """JPEG overshoots: the highest value then occurs only in specks, among the next lower one."""
    top = runs.value.max(initial=0)
    own, below = runs.value == top, np.maximum(runs.before, runs.after) == top - 1
    specks = own & below & (runs.length <= 8)
    return bool(top - 1 != background and specks.sum() >= max(10, 0.9 * own.sum()))


class _Mask(NamedTuple):
    file: Path
    side: int
    values: set[int]
    border: Counter[int]
    runs: Runs

    @classmethod
    def of(cls, file: Path) -> "_Mask":
        labels = read_labels(file)
        runs, border = Runs.of(labels), _border(labels)
        return cls(file, max(labels.shape), {*runs.value.tolist(), *border}, border, runs)


def _border(labels: Labels) -> Counter[int]:
    return Counter(np.concatenate([labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()]).tolist())


def _background(masks: list[_Mask]) -> int:
    """0, unless another value holds most of the images' borders."""
    shares: Counter[int] = Counter()
    for mask in masks:
        shares.update({v: n / mask.border.total() / len(masks) for v, n in mask.border.items()})
    ((value, share),) = shares.most_common(1)
    with_zero = sum(0 in mask.values for mask in masks) / len(masks)
    everywhere = sum(value in mask.values for mask in masks) >= 0.9 * len(masks)
    if value == LOWEST or (len(masks) >= 3 and everywhere and share > 0.5 and with_zero < 0.5):
        return value
    if len(masks) >= 4 and everywhere and share > 0.7:
        return value
    own = [
        max(mask.border.values()) / mask.border.total() for mask in masks if 0 not in mask.values
    ]
    known = shares[LOWEST] + sum(shares[white] for white in WHITES)
    if len(own) >= 4 and with_zero < 0.5 and np.median(own) > 0.75 and known < 0.1:
        raise InputError(
            f"{masks[0].file.parent}: the masks have no 0, and their background seems to have "
            "another value in each. Save them with 0, or black, for the background."
        )
    return 0


def _outline(masks: list[_Mask], background: int) -> int | None:
    """The value that lies, as a thin line, between the objects and what surrounds them."""
    widths, edges = defaultdict(list), 0
    for mask in masks:
        runs = mask.runs
        leaving = (runs.before == background) | (runs.after == background)
        edges += int((leaving & (runs.value != background)).sum())
        # A small number between its neighbours comes of smoothing.
        bridges = leaving & (runs.before != runs.after) & ~(runs.between & (runs.value < 100))
        for value, length in zip(runs.value[bridges].tolist(), runs.length[bridges], strict=True):
            widths[value].append(length / max(3, mask.side / 40))
    if not widths:
        return None
    value = max(widths, key=lambda each: len(widths[each]))
    thin = np.median(widths[value]) <= 1
    return value if thin and len(widths[value]) > max(0.6 * edges, 20) else None


def _stretched(masks: list[_Mask]) -> bool:
    """Whether each image's highest class took the last colour, and there are several classes."""
    shown = [mask.values for mask in masks if len(mask.values) > 1]
    return all(each & {*HIGHEST} for each in shown) and any(len(each) > 2 for each in shown)


def _smoothed(file: Path) -> InputError:
    return InputError(
        f"{file} was smoothed, resized with interpolation, or once a JPEG: its edges have values "
        "that are no object's. Export the masks again as PNG, and resize them only to the nearest "
        "pixel."
    )
