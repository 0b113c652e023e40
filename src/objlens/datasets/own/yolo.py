"""YOLO's text files: one for each image, with a class and a box or a polygon on each line."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from objlens.config.errors import InputError
from objlens.datasets.instances import Instances, Item, around
from objlens.datasets.layout import read_text
from objlens.datasets.own.own_images import visible

FORM = "a class, then a box's centre x, centre y, width and height, or a polygon's corners"
# Exports let a corner stray a little past the image's edge.
STRAY = 0.1

_LABEL = re.compile(r'^[\s"]*[0-9.]+[ \t,;"]+-?[0-9.]', re.MULTILINE)


def label_files(folder: Path) -> Iterator[Path]:
    """Lists of classes or of images, and notes, have no line that starts with two numbers."""
    for file in visible(folder, "*.[tT][xX][tT]"):
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            if _LABEL.search(text.read(2**16).replace("\0", "")):
                yield file


def read(folder: Path, files: Mapping[str, Path]) -> Instances:
    """`files` gives each image's text file."""
    kinds, boxed = set(), Counter[bool]()
    for file in files.values():
        for item in _items(file):
            kinds.add(item.kind)
            if item.outline:
                boxed[_starts_with_box(*item.outline()["segmentation"][0])] += 1
    if boxed[True] >= max(3, 0.8 * boxed.total()):
        raise InputError(
            f"{folder}: its lines hold a box and then points inside it, as YOLO's keypoints do. "
            "Keep each line's first five numbers or, if the points are an outline, only the class "
            "and the points."
        )
    images: dict[str, dict] = {name: {} for name in files}
    return Instances(
        folder,
        images,
        lambda name: _items(files[name]),
        kinds,
        bool(boxed),
        [*files.values()],
        relative=True,
    )


def _starts_with_box(x: float, y: float, width: float, height: float, *rest: float) -> bool:
    """Whether the other points lie in it, and around its centre as about no corner of a polygon.

    A keypoint that is out of sight is 0, 0.
    """
    if not (points := [each for each in zip(rest[::2], rest[1::2], strict=True) if any(each)]):
        return True
    x0, y0, x1, y1 = around(points)
    inside = max(x - x0, x1 - x) <= width / 2 + 0.02 and max(y - y0, y1 - y) <= height / 2 + 0.02
    return (
        inside
        and x0 < x < x1
        and y0 < y < y1
        and max((x1 - x0) / (width or 1), (y1 - y0) / (height or 1)) > 0.4
    )


def _items(file: Path) -> list[Item]:
    items = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if words := re.findall(r'[^\s,;"]+', line.partition("#")[0]):
            try:
                items.append(_item(number, *map(float, words)))
            except ValueError as error:
                raise InputError(
                    f"{file}, line {number}: {error}. A line of YOLO's labels holds {FORM}, as "
                    "fractions of the image with decimal points."
                ) from None
    return items


def _item(number: int, kind: float, *values: float) -> Item:
    if not math.isfinite(kind) or kind % 1:
        raise ValueError(f"the class {kind:g} is no whole number")
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"{len(values)} numbers follow the class, as with scores or keypoints")
    if not all(-STRAY <= each <= 1 + STRAY for each in values):
        raise ValueError(f"{max(values, key=abs):g} is no fraction of the image")
    if len(values) > 4:
        record = {"id": number, "segmentation": [[*values]]}
        return Item(around([values]), str(int(kind)), outline=record.copy)
    x, y, width, height = values
    if min(width, height) < 0:
        raise ValueError("the box has a negative side")
    return Item((x - width / 2, y - height / 2, x + width / 2, y + height / 2), str(int(kind)))
