"""The masks in a COCO instances file: polygons, RLE and crowds.

| | SPOT's protocol | DINOSAUR's |
|---|---|---|
| A crowd | Is one object | Is background |
| Where objects overlap | Ignored | Ignored among objects; among classes the higher id wins |
"""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.config.masks import MaskProtocol
from objlens.datasets.images import MAX_PIXELS
from objlens.datasets.masks.truth import IGNORED, TrueMasks
from objlens.datasets.photographs.coco_file import read_instances


class CocoMasks:
    """An instances file. No image is read.

    Attributes:
        names: The images' file names, in the file's order.
        has_masks: Whether any object has an outline. A file of boxes has none.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give a COCO instances file.")
        self.path, self.instances = path, read_instances(path, outlines=True)
        self.names = list(self.instances.images)
        items = [item for each in self.instances.annotations.values() for item in each]
        kinds = sorted({item["category_id"] or "" for item in items}, key=lambda k: (len(k), k))
        self._classes = {kind: label for label, kind in enumerate(kinds, 1)}
        self.has_masks = any(item.get("segmentation") for item in items)

    def size(self, name: str) -> tuple[int, int]:
        """The width and height that the file states."""
        stated = [self.instances.images[name].get(side) for side in ("width", "height")]
        with suppress(TypeError, ValueError, OverflowError):
            width, height = (int(float(side)) for side in stated)  # type: ignore[arg-type]
            if min(width, height) > 0 and width * height <= MAX_PIXELS:
                return width, height
        raise InputError(
            f"{self.path}: {name} has the width and height {stated}. Masks need both, in pixels."
        )

    def require_masks(self) -> None:
        if not self.has_masks:
            raise InputError(
                f"{self.path} has no masks: no annotation has a `segmentation`. Export it with "
                "polygons or RLE."
            )

    def masks(
        self, name: str, protocol: MaskProtocol = "spot", size: tuple[int, int] | None = None
    ) -> TrueMasks:
        """At the image's own `size`. The box of an object with no outline is ignored."""
        size = size or self.size(name)
        shape = size[::-1]
        objects, classes = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        overlap, crowds, unknown = (np.zeros(shape, bool) for _ in range(3))
        for label, item in enumerate(self.instances.annotations[name], 1):
            inside, outlined = self._pixels(item, name, *size)
            if not outlined:
                unknown |= inside
                continue
            if item["iscrowd"]:
                crowds |= inside
                if protocol == "dinosaur":
                    continue
            overlap |= inside & (objects > 0)
            objects[inside] = label
            kind = self._classes[item["category_id"] or ""]
            np.maximum(classes, kind, out=classes, where=inside)
        unknown &= objects == 0
        objects[overlap | unknown] = IGNORED
        classes[overlap | unknown if protocol == "spot" else unknown] = IGNORED
        return TrueMasks(objects, classes, overlap | crowds | unknown)

    def _pixels(
        self, item: dict[str, Any], name: str, width: int, height: int
    ) -> tuple[NDArray[np.bool_], bool]:
        """An annotation's pixels, and whether they are those of its outline or else of its box."""
        try:
            if outline := item.get("segmentation"):
                if isinstance(outline, dict):
                    return _run_lengths(outline, width, height), True
                return _polygons(outline, width, height), True
            x, y, across, down = item["bbox"]
            corners = [x, y, x + across, y, x + across, y + down, x, y + down]
            return _polygons([corners], width, height), False
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(
                f"{self.path}: annotation {item.get('id')} of {name} has a segmentation that "
                f"cannot be read ({cause}). Give polygons in pixels, or RLE of the image's size."
            ) from None


def _polygons(outline: list[Any], width: int, height: int) -> NDArray[np.bool_]:
    from pycocotools import mask

    parts = outline if isinstance(outline[0], list) else [outline]
    points = [np.asarray(part, np.float64).reshape(-1, 2) for part in parts]
    # pycocotools takes four numbers for a box, and walks along every pixel of an edge.
    points = [each for each in points if len(each) > 2]
    if not points:
        return np.zeros((height, width), bool)
    reach = np.abs(np.concatenate(points)).max()
    if not reach <= 4 * max(width, height):
        raise ValueError(f"a corner lies at {reach:g}, far outside the image")
    if 0 < reach <= 1 < max(width, height) and any((each % 1).any() for each in points):
        raise ValueError("its corners are fractions of the image")
    coded = mask.merge(mask.frPyObjects([each.ravel().tolist() for each in points], height, width))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return np.ascontiguousarray(mask.decode(coded), bool)


def _run_lengths(outline: dict[str, Any], width: int, height: int) -> NDArray[np.bool_]:
    """Runs go down the columns, and start with the background."""
    from pycocotools import mask

    if list(outline["size"]) != [height, width]:
        raise ValueError(f"its size is {outline['size']}, and the image's {[height, width]}")
    counts = outline["counts"]
    if isinstance(counts, str):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pixels = mask.decode({"size": [height, width], "counts": counts})
        # If the runs are too short, pycocotools leaves the other pixels uninitialised.
        if mask.encode(pixels)["counts"].decode() != counts:
            raise ValueError("its runs do not add up to the image")
        return np.ascontiguousarray(pixels, bool)
    if sum(counts) != width * height:
        raise ValueError("its runs do not add up to the image")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T
