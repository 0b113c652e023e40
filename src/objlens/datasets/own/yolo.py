"""YOLO's text files: one for each image, with a class and a box or a polygon on each line."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from objlens.config.errors import InputError
from objlens.datasets.instances import Instances, Item, around
from objlens.datasets.layout import read_text

FORM = "a class, then a box's centre x, centre y, width and height, or a polygon's corners"
# Exports let a corner stray a little past the image's edge.
STRAY = 0.1

_LABEL = re.compile(r"^\s*[0-9.]+[ \t,;]+-?[0-9.]", re.MULTILINE)


def label_files(folder: Path) -> Iterator[Path]:
    """Lists of classes or of images, and notes, have no line that starts with two numbers."""
    for file in folder.rglob("[!.]*.[tT][xX][tT]"):
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            if _LABEL.search(text.read(2**16).replace("\0", "")):
                yield file


def read(folder: Path, files: Mapping[str, Path]) -> Instances:
    """`files` gives each image's text file."""
    kinds, has_masks = set(), False
    for file in files.values():
        for item in _items(file):
            kinds.add(item.kind)
            has_masks |= item.outline is not None
    images: dict[str, dict] = {name: {} for name in files}
    return Instances(
        folder,
        images,
        lambda name: _items(files[name]),
        kinds,
        has_masks,
        [*files.values()],
        relative=True,
    )


def _items(file: Path) -> list[Item]:
    items = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if words := re.findall(r"[^\s,;]+", line.partition("#")[0]):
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
