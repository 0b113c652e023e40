"""LabelMe's JSON files: one for each image, with its polygons, rectangles and circles."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError
from objlens.datasets.instances import Instances, Item, around
from objlens.datasets.layout import read_json
from objlens.datasets.own.own_images import visible
from objlens.datasets.records import Record

NO_AREA = ("point", "points", "line", "linestrip")
NO_OBJECT = ("__ignore__", "_background_")
CIRCLE_CORNERS = 64


def label_files(folder: Path) -> Iterator[Path]:
    """`shapes` comes early in such a file or, if its keys were sorted, late."""
    for file in visible(folder, "*.[jJ][sS][oO][nN]"):
        with file.open("rb") as stream:
            start = stream.read(2**12).replace(b"\0", b"")
        if b'"shapes"' in start or b'"imageData"' in start:
            yield file


def read(folder: Path, files: Mapping[str, Path]) -> Instances:
    """`files` gives each image's JSON file."""
    images, kinds, has_masks = {}, set(), False
    for name, file in files.items():
        images[name], items = _read(file)
        kinds |= {each.kind for each in items}
        has_masks |= any(each.outline for each in items)
    return Instances(
        folder, images, lambda name: _read(files[name])[1], kinds, has_masks, [*files.values()]
    )


def _read(file: Path) -> tuple[Record, list[Item]]:
    """Shapes of one label and `group_id` are parts of one object."""
    content = read_json(file)
    try:
        groups = defaultdict(list)
        for number, shape in enumerate(content["shapes"], 1):
            label, group = str(shape["label"]).strip(), shape.get("group_id")
            if shape.get("shape_type") not in NO_AREA and label not in NO_OBJECT:
                groups[label, (number,) if group is None else group].append((number, shape))
        items = [_item(label, shapes) for (label, _), shapes in groups.items()]
        return {"width": content.get("imageWidth"), "height": content.get("imageHeight")}, items
    except (LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file} cannot be read as LabelMe's ({cause}). Save it again with polygons, "
            "rectangles or circles."
        ) from None


def _item(label: str, shapes: list[tuple[int, Record]]) -> Item:
    """A rectangle gives a box, and no outline."""
    parts = [_corners(shape) for _, shape in shapes]
    if not all(math.isfinite(value) for part in parts for value in part):
        raise ValueError(f"shape {shapes[0][0]} has a corner that is no number")
    drawn = [
        part
        for part, (_, shape) in zip(parts, shapes, strict=True)
        if shape.get("shape_type") != "rectangle" and len(part) > 4
    ]
    record = {"id": shapes[0][0], "segmentation": drawn}
    return Item(around(parts), label, outline=record.copy if drawn else None)


def _corners(shape: Record) -> list[float]:
    kind = shape.get("shape_type") or "polygon"
    points: list[Any] = [(float(x), float(y)) for x, y in shape["points"]]
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        angles = (math.tau * step / CIRCLE_CORNERS for step in range(CIRCLE_CORNERS))
        points = [(x + radius * math.cos(each), y + radius * math.sin(each)) for each in angles]
    elif kind not in ("polygon", "rectangle", "rotation", "oriented_rectangle"):
        raise ValueError(f"it has a shape of the type {kind!r:.40}")
    return [value for point in points for value in point]
