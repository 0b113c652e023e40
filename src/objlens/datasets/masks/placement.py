"""Whether labels lie where their objects are, when nothing in the files says so.

Their extent shows photographs that were resized. For their orientation, the edges of labels are
compared with those in the photograph. On 129 COCO images, that prefers the true orientation to a
half turn for every image with masks, and for 87% of them with boxes alone.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.config.errors import InputError
from objlens.datasets import remedies
from objlens.datasets.images import GLANCE_SIDE, SIDEWAYS, Glance
from objlens.datasets.imageset import Box
from objlens.datasets.instances import Size
from objlens.datasets.masks.source import Inspected, Source
from objlens.datasets.masks.truth import Labels, resized
from objlens.datasets.records import some

TURNS = {
    Image.Transpose.FLIP_LEFT_RIGHT: "mirrored",
    Image.Transpose.FLIP_TOP_BOTTOM: "flipped upside down",
    Image.Transpose.ROTATE_180: "turned by 180°",
    Image.Transpose.ROTATE_90: "turned by 90°",
    Image.Transpose.ROTATE_270: "turned by 90°",
    Image.Transpose.TRANSPOSE: "transposed, with x and y swapped",
    Image.Transpose.TRANSVERSE: "transposed",
}
MOST_TAGGED, MOST_TRIED, FEWEST_TRIED = 200, 24, 6
# A fit is a logarithm. The true orientation leads by 0.5 with masks, and by 0.2 with boxes.
CLEAR_LEAD, STANDARD_ERRORS, ONE_IMAGES_LEAD = 0.12, 3.5, 0.4
# Shares of an image's side: a box that ends so far out overreaches; none ending here falls short.
OVERREACH, SHORT, FEWEST_SHORT = 0.05, 0.75, 8


class Placement:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._measured = self._before = 0
        self._beyond: list[str] = []
        self._astray: list[str] = []
        self._unsized: set[Box] = set()  # each image's extent, as shares
        self._tagged: dict[str, float] = {}  # how much better the labels fit it turned than stored
        self._proven = 0  # tagged images whose labels' shape shows that they were turned
        self._fits: list[list[float]] = []  # as they are, then under each of `TURNS`

    def measure(self, name: str, size: Size, labels: Inspected) -> None:
        if not labels.boxes:
            return
        edges = np.array(labels.boxes) / (size * 2)
        extent = (*edges[:, :2].min(0).tolist(), *edges[:, 2:].max(0).tolist())
        margin = OVERREACH + 1 / min(size)
        self._measured += 1
        self._before += min(extent[:2]) < -margin
        self._beyond += [name] * (max(extent[2:]) > 1 + margin)
        if not labels.sized:
            self._unsized.add(extent)
            middles = (edges[:, :2] + edges[:, 2:]) / 2
            self._astray += [name] * bool(middles.max() > 1 + margin)

    def look(self, name: str, seen: Glance, size: Size, labels: Inspected) -> None:
        if self._source.upright is not None or not labels.boxes:
            return
        proven = labels.sized and seen.turn in SIDEWAYS and size[0] != size[1]
        self._proven += proven
        doubtful = seen.turn is not None and not proven and len(self._tagged) < MOST_TAGGED
        if not doubtful and self._is_settled():
            return
        drawn, edges = self._drawn(name, size), _edges(seen.upright())
        if not self._is_settled():
            turned = (np.array(Image.fromarray(drawn).transpose(each)) for each in TURNS)
            self._fits.append([_fit(each, edges) for each in (drawn, *turned)])
        if doubtful:
            try:
                stored = _fit(self._drawn(name, seen.size), _edges(seen.picture))
            except InputError:
                self._proven += 1
            else:
                self._tagged[name] = _fit(drawn, edges) - stored

    def judge(self) -> None:
        for fault in (*self._tags(), *self._extent(), *self._orientation()):
            raise InputError(f"{self._source.path}: {fault}")

    def _tags(self) -> Iterator[str]:
        leads = self._tagged
        against = sorted(name for name, lead in leads.items() if lead < -ONE_IMAGES_LEAD)
        if sum(leads.values()) + self._proven < 0:
            yield (
                f"{len(leads):,} photographs, such as {min(leads, key=leads.__getitem__)}, have an "
                "orientation tag that turns them, and their labels fit the stored pixels better. "
                f"If the labelling tool ignored those tags, {remedies.UPRIGHT[False]}; if it did "
                f"not, {remedies.UPRIGHT[True]}."
            )
        elif against:
            yield (
                f"the labels of {some(against, 3)} fit the stored pixels, while others fit their "
                "photographs as the orientation tags turn them. Save the first without their "
                f"tags or, if their labels are right, {remedies.UPRIGHT[True]}."
            )

    def _extent(self) -> Iterator[str]:
        """Boxes of half-hidden objects pass the left and top edges as often as the others."""
        if len(self._beyond) >= max(self._measured / 4, 3 * self._before + 1) or self._astray:
            yield (
                f"the labels of {len(self._beyond):,} of {self._measured:,} photographs, such as "
                f"{min(self._astray or self._beyond)}, reach far outside them. Either the "
                "photographs were resized after labelling, so use those of the original size, or "
                "the boxes are not x, y, width and height."
            )
        if len(self._unsized) >= max(FEWEST_SHORT, self._measured / 2):
            extents = np.array([*self._unsized])
            start, end = extents[:, :2].min(), extents[:, 2:].max()
            if end <= SHORT and start < (1 - end) / 3:
                yield (
                    f"no label reaches past {end:.0%} of its photograph's width or height, as if "
                    "the photographs had been resized after labelling. Use those of the original "
                    "size or, if the labels are right, state each image's width and height."
                )

    def _orientation(self) -> Iterator[str]:
        if len(self._fits) < FEWEST_TRIED:
            return
        fits = np.array(self._fits)
        leads = fits[:, 1:] - fits[:, :1]
        best = leads.mean(0).argmax()
        lead, error = leads[:, best].mean(), leads[:, best].std(ddof=1) / len(leads) ** 0.5
        if lead > max(CLEAR_LEAD, STANDARD_ERRORS * error):
            yield (
                "the labels are in another orientation than their photographs: they fit far "
                f"better {[*TURNS.values()][best]}. Correct them or, if they are right, "
                f"{remedies.UPRIGHT[True]}."
            )

    def _is_settled(self) -> bool:
        """Sound labels fit best as they are in most images, so a few show it."""
        wins = sum(each[0] >= max(each) for each in self._fits)
        return len(self._fits) >= MOST_TRIED or wins >= max(3, len(self._fits) / 2)

    def _drawn(self, name: str, size: Size) -> Labels:
        """The objects, or else their boxes, squeezed to the square of a glance."""
        masks, boxes = self._source.labels(name, size)
        if masks and masks.objects.max() > 0:
            return resized(masks.objects, (GLANCE_SIDE, GLANCE_SIDE))
        drawn = np.zeros((GLANCE_SIDE, GLANCE_SIDE), np.int32)
        scaled = (np.array(boxes) / (size * 2)).clip(0, 1) * GLANCE_SIDE
        for label, (x0, y0, x1, y1) in enumerate(scaled.round().astype(int), 1):
            drawn[y0:y1, x0:x1] = label
        return drawn


def is_outside(box: Box, size: Size) -> bool:
    return box[0] >= size[0] or box[1] >= size[1] or min(box[2:]) <= 0


def _edges(picture: Image.Image) -> list[NDArray[np.float32]]:
    """The contrast between each pixel and the next, down and across. A root tames the strongest."""
    pixels = np.asarray(picture, np.float32)
    return [np.sqrt(np.abs(np.diff(pixels, axis=axis)).sum(-1)) for axis in (0, 1)]


def _fit(labels: Labels, edges: list[NDArray[np.float32]]) -> float:
    along = np.concatenate([edges[axis][np.diff(labels, axis=axis) != 0] for axis in (0, 1)])
    return float(np.log(along.mean() + 0.5)) if len(along) else 0.0
