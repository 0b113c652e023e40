"""The masks of objects that are outlined as in COCO: polygons, RLE, panoptic PNGs and crowds.

| | SPOT's protocol | DINOSAUR's |
|---|---|---|
| A crowd | Is one object | Is background |
| Where objects overlap | Ignored | Ignored among objects; among classes the higher id wins |
"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.config.masks import MaskProtocol
from objlens.datasets.images import MAX_PIXELS
from objlens.datasets.instances import Instances, Item, Size, polygons
from objlens.datasets.masks.pictures import read_labels
from objlens.datasets.masks.truth import IGNORED, Labels, TrueMasks
from objlens.datasets.photographs.coco_file import read_instances

Runs = dict[str, Any]  # a mask, as pycocotools compresses it

# Two masks are one object at this IoU, or at the lower one if they share their class and, within
# so many pixels, their box. Exports differ that much, by rounding an outline or by filling it.
SAME, NEARLY, SLACK = 0.99, 0.7, 1


class CocoMasks:
    """No photograph is read.

    Attributes:
        names: The images' file names, in the file's order.
        class_names: By label. A class that has no name goes by its id.
    """

    def __init__(self, source: Path | Instances) -> None:
        self.instances = read_instances(source) if isinstance(source, Path) else source
        self.path, self.names = self.instances.path, list(self.instances.images)
        kinds = sorted({kind or "" for kind in self.instances.kinds}, key=lambda k: (len(k), k))
        self._classes = {kind: label for label, kind in enumerate(kinds, 1)}
        named = self.instances.categories
        self.class_names = {at: named.get(kind) or kind for kind, at in self._classes.items()}

    def size(self, name: str) -> Size:
        """The width and height that the file states."""
        if (size := self.instances.stated(name)) and size[0] * size[1] <= MAX_PIXELS:
            return size
        stated = [self.instances.images[name].get(side) for side in ("width", "height")]
        raise InputError(
            f"{self.path}: {name} has the width and height {stated}. Masks need both, in pixels."
        )

    def require_masks(self) -> None:
        if not self.instances.has_masks:
            raise InputError(
                f"{self.path} has no masks: every annotation's `segmentation` is missing or empty. "
                "Export it with polygons or RLE."
            )

    def masks(
        self, name: str, protocol: MaskProtocol = "spot", size: Size | None = None
    ) -> TrueMasks:
        """At the image's own `size`. The box of an object with no outline is ignored."""
        size = size or self.size(name)
        shape, items = size[::-1], self.distinct(name, size)
        objects, classes = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        overlap, crowds, unknown = (np.zeros(shape, bool) for _ in range(3))
        for label, (item, runs) in enumerate(items, 1):
            if runs is None:
                unknown |= _decoded(_box_runs(item, size))
                continue
            box = _window(runs)  # most objects cover a small part of the image
            inside = _decoded(runs, box)
            if item.crowd:
                crowds[box] |= inside
                if protocol == "dinosaur":
                    continue
            overlap[box] |= inside & (objects[box] > 0)
            np.copyto(objects[box], label, where=inside)
            np.maximum(classes[box], self._classes[item.kind or ""], out=classes[box], where=inside)
        unknown &= objects == 0
        objects[overlap | unknown] = IGNORED
        classes[overlap | unknown if protocol == "spot" else unknown] = IGNORED
        if items and objects.max() <= 0:
            return TrueMasks.unusable(shape)
        return TrueMasks(objects, classes, overlap | crowds | unknown)

    def distinct(self, name: str, size: Size) -> list[tuple[Item, Runs | None]]:
        """The image's annotations, each with its mask if it has one. A repeated one comes once."""
        from pycocotools import mask

        items, png = self.instances.in_pixels(name, size), cache(partial(read_labels, rgb=True))
        outlined = self.instances.has_masks
        masks = [self._runs(each, name, size, png) if outlined else None for each in items]
        drawn = [at for at, each in enumerate(masks) if each]
        plain = [at for at, each in enumerate(masks) if not each]
        coded = [masks[at] for at in drawn]
        boxes, kinds = np.array([each.box for each in items]), [each.kind for each in items]

        def twins(at: int, others: list[int], slack: float) -> NDArray[np.bool_]:
            near = (np.abs(boxes[others] - boxes[at]) <= slack).all(1)
            return near & np.array([kinds[each] == kinds[at] for each in others], bool)

        kept = []
        for place, at in enumerate(drawn):
            ious = np.ravel(mask.iou([coded[place]], coded[:place], [0] * place))
            if not ((ious >= SAME) | (ious >= NEARLY) & twins(at, drawn[:place], SLACK)).any():
                kept.append(at)
        for at in plain:
            if not twins(at, kept, SLACK / 2).any():
                kept.append(at)
        return [(items[at], masks[at]) for at in sorted(kept)]

    def _runs(
        self, item: Item, name: str, size: Size, png: Callable[[Path], Labels]
    ) -> Runs | None:
        if item.outline is None:
            return None
        record = item.outline()
        try:
            if "png" in record:
                return _segment(png(record["png"]), int(record["id"]), size)
            if isinstance(outline := record["segmentation"], dict):
                return _run_lengths(outline, *size)
            scale = size if self.instances.relative else (1, 1)
            parts = [np.asarray(part, np.float64).reshape(-1, 2) for part in polygons(outline)]
            return _polygons([part * scale for part in parts], *size)
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(
                f"{self.path}: annotation {record.get('id')} of {name} has a segmentation that "
                f"cannot be read ({cause}). Give polygons in pixels, or RLE, on the photographs "
                "that were labelled."
            ) from None


def _window(runs: Runs) -> tuple[slice, slice]:
    from pycocotools import mask

    left, top, width, height = map(int, mask.toBbox(runs))
    return np.s_[top : top + height, left : left + width]


def _decoded(runs: Runs, window: tuple[slice, slice] = np.s_[:, :]) -> NDArray[np.bool_]:
    from pycocotools import mask

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return np.ascontiguousarray(mask.decode(runs)[window], bool)


def _encoded(pixels: NDArray[np.bool_]) -> Runs:
    from pycocotools import mask

    return mask.encode(np.asfortranarray(pixels, np.uint8))


def _box_runs(item: Item, size: Size) -> Runs:
    from pycocotools import mask

    x0, y0, x1, y1 = np.clip(item.box, -max(size), 2 * max(size)).tolist()
    return mask.frPyObjects([[x0, y0, x1, y0, x1, y1, x0, y1]], size[1], size[0])[0]


def _segment(ids: Labels, wanted: int, size: Size) -> Runs:
    if ids.shape != size[::-1]:
        raise ValueError(f"its PNG is {list(ids.shape)}, and the image {list(size[::-1])}")
    if not (pixels := ids == wanted).any():
        raise ValueError("no pixel of its PNG has that id")
    return _encoded(pixels)


def _polygons(points: list[NDArray[np.float64]], width: int, height: int) -> Runs:
    from pycocotools import mask

    # pycocotools walks along every pixel of an edge.
    reach = np.abs(np.concatenate(points)).max()
    if not reach <= 4 * max(width, height):
        raise ValueError(
            f"a corner lies at {reach:g}, far outside the image, as if that had been resized"
        )
    if 0 < reach <= 1 < max(width, height) and any((each % 1).any() for each in points):
        raise ValueError("its corners are fractions of the image")
    return mask.merge(mask.frPyObjects([each.ravel().tolist() for each in points], height, width))


def _run_lengths(outline: dict[str, Any], width: int, height: int) -> Runs:
    """Runs go down the columns, and start with the background."""
    if list(outline["size"]) != [height, width]:
        raise ValueError(
            f"its size is {outline['size']}, and the image's {[height, width]}, as if that had "
            "been resized or turned"
        )
    counts = outline["counts"]
    if isinstance(counts, str):
        # If the runs are too short, pycocotools leaves the other pixels uninitialised.
        runs = _encoded(_decoded({"size": [height, width], "counts": counts}))
        if runs["counts"].decode() != counts:
            raise ValueError("its runs do not add up to the image")
        return runs
    if sum(counts) != width * height:
        raise ValueError("its runs do not add up to the image")
    return _encoded(np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T)
