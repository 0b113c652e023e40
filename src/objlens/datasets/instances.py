"""The objects in some photographs, in one form for every format of boxes and outlines."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from objlens.config.errors import InputError
from objlens.datasets.imageset import Box
from objlens.datasets.records import Record

Size = tuple[int, int]


class Item(NamedTuple):
    """One annotation.

    Attributes:
        box: `x0 y0 x1 y1`.
        kind: Its class, as a key of `categories`.
        outline: Reads a record with its `id`, and either COCO's `segmentation` or the `png` in
            which its pixels have that id.
        hollow: It has an outline that is empty, which counts as none.
        brushed: The file calls it a crowd, as a brush tool calls every mask.
    """

    box: Box
    kind: str | None = None
    crowd: bool = False
    outline: Callable[[], Record] | None = None
    hollow: bool = False
    brushed: bool = False


@dataclass(frozen=True)
class Instances:
    """Outlines may take gigabytes, so each is read when it is needed.

    Attributes:
        path: The file or folder, for messages.
        images: By name, in the file's order. Each may have an `id`, a `width` and a `height`.
        items: Gives an image's annotations.
        kinds: Every class that some annotation has.
        has_masks: Whether any annotation has an outline.
        files: Whatever it reads.
        relative: Boxes and outlines are in shares of the image's sides, and not in pixels.
        rounded: Corners are rounded to whole pixels, as LOST does on COCO.
    """

    path: Path
    images: dict[str, Record]
    items: Callable[[str], list[Item]]
    kinds: Collection[str | None]
    has_masks: bool
    files: Sequence[Path]
    categories: dict[str, str] = field(default_factory=dict)
    relative: bool = False
    rounded: bool = True

    @cached_property
    def boxed(self) -> list[str]:
        """The images with an object that is no crowd."""
        return [name for name in self.images if not all(each.crowd for each in self.items(name))]

    def stated(self, name: str) -> Size | None:
        """The image's width and height, if the labels give them."""
        try:
            width, height = (int(float(self.images[name][side])) for side in ("width", "height"))
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        return (width, height) if min(width, height) > 0 else None

    def in_pixels(self, name: str, size: Size | None) -> list[Item]:
        """`size` is needed only if the labels are `relative`."""
        items = self.items(name)
        if self.relative:
            assert size
            return [each._replace(box=_scaled(each.box, size)) for each in items]
        return items

    def boxes(self, name: str, size: Size | None = None) -> list[Box]:
        """Without crowds, and each once."""
        boxes = [each.box for each in self.in_pixels(name, size) if not each.crowd]
        if boxes and not self.relative and all(map(is_fraction, boxes)):
            raise InputError(
                f"{self.path}: the boxes of {name} are fractions of the image, and end within a "
                "pixel. Use pixels."
            )
        if self.rounded:
            boxes = [(round(x0), round(y0), round(x1), round(y1)) for x0, y0, x1, y1 in boxes]
        return list(dict.fromkeys(boxes))


def is_fraction(box: Box) -> bool:
    """Whether it is about a pixel at most, in the corner, with an edge that is no whole number."""
    x0, y0, x1, y1 = box
    return max(x0, y0) <= 1 and max(x1 - x0, y1 - y0) <= 2 and any(edge % 1 for edge in box)


def polygons(outline: Any) -> list[list[Any]]:
    """Each as `[x, y, x, y, ...]`, less those with under three corners.

    Some tools leave out the outer list, and some write each corner as a pair.
    """
    if not outline:
        return []
    if not isinstance(outline[0], list) or all(_is_corner(each) for each in outline):
        outline = [outline]
    flat = ([*chain(*part)] if part and isinstance(part[0], list) else part for part in outline)
    return [part for part in flat if len(part) > 4]


def around(parts: Sequence[Sequence[float]]) -> Box:
    xs, ys = ([value for part in parts for value in part[axis::2]] for axis in (0, 1))
    return min(xs), min(ys), max(xs), max(ys)


def _is_corner(part: Any) -> bool:
    return len(part) == 2 and not isinstance(part[0], list)


def _scaled(box: Box, size: Size) -> Box:
    return box[0] * size[0], box[1] * size[1], box[2] * size[0], box[3] * size[1]
