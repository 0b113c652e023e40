"""A COCO instances file, as COCO's makers or a labelling tool wrote it.

Tools write one id as `0` here and `"0"` there, quote numbers, and leave out what they do not need.
"""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from objlens.config.errors import InputError
from objlens.datasets.layout import read_json
from objlens.datasets.records import Record, identifier


class Instances(NamedTuple):
    """Images and their annotations, both by file name and in the file's order.

    Every annotation has `bbox`, four numbers; `iscrowd`, a boolean; and `category_id`, which is a
    key such as those of `categories`, or None.
    """

    images: dict[str, Record]
    annotations: dict[str, list[Record]]
    categories: dict[str, str]


class ImageIds:
    """File names by id. An exact match wins; otherwise 7, 7.0, "7" and "007" are the same id."""

    def __init__(self, images: Iterable[Record], path: Path) -> None:
        self._path, self._exact = path, {each["id"]: each["file_name"] for each in images}
        self._spelt: dict[str, list[str]] = {}
        for key, name in self._exact.items():
            self._spelt.setdefault(identifier(key, path), []).append(name)

    def __len__(self) -> int:
        return len(self._exact)

    def name(self, key: Any) -> str | None:
        if type(key) in (int, str) and key in self._exact:
            return self._exact[key]
        names = self._spelt.get(identifier(key, self._path), [None])
        if len(names) > 1:
            raise InputError(
                f"{self._path}: the image id {key!r} could be {names[0]!r} or {names[1]!r}. "
                "Give each image an id of its own."
            )
        return names[0]


def read_instances(path: Path, outlines: bool = False) -> Instances:
    """Args: outlines: Keep `segmentation`, which is most of a file and may take gigabytes."""

    def slim(record: Record) -> Record:
        if "segmentation" in record:
            if not record.get("bbox") and (box := _around(record["segmentation"])):
                record["bbox"] = box
            if not outlines:
                del record["segmentation"]
        return record

    return as_instances(read_json(path, object_hook=slim), path)


def as_instances(content: Any, path: Path) -> Instances:
    if isinstance(content, list):
        raise InputError(
            f"{path} is a list, as predictions and questions are, and not a COCO instances file. "
            "Give the file with `images` and `annotations`."
        )
    try:
        images = {each["file_name"]: each for each in content["images"]}
        if not all(isinstance(name, str) for name in images):
            raise TypeError("a file_name is not text")
        ids = ImageIds(content["images"], path)
        if not len(ids) == len(images) == len(content["images"]):
            raise InputError(f"{path}: two images have the same id or file_name. Keep one.")
        annotations: dict[str, list[Record]] = {name: [] for name in images}
        for number, item in enumerate(content["annotations"], 1):
            if (name := ids.name(item["image_id"])) is None:
                raise InputError(
                    f"{path}: annotations belong to the image id {item['image_id']!r:.60}, which "
                    "is not under `images`. Add the image, or remove them."
                )
            item["iscrowd"] = _flag(item.get("iscrowd"))
            # A crowd's box is never scored.
            if item.get("bbox") or not item["iscrowd"]:
                item["bbox"] = box_of(item, f"annotation {item.get('id', number)}")
            else:
                item["bbox"] = [0, 0, 0, 0]
            item["category_id"] = _class(item.get("category_id"), path)
            annotations[name].append(item)
        listed = (each for each in content.get("categories") or () if isinstance(each, dict))
        named = {_class(each.get("id"), path): str(each.get("name", "")) for each in listed}
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a COCO instances file ({cause}). It needs `images` with id and "
            "file_name, and `annotations` with image_id and bbox."
        ) from None
    return Instances(images, annotations, {key: name for key, name in named.items() if key})


def box_of(item: Record, what: str) -> list[float]:
    """x, y, width and height. Otherwise a `ValueError`, which calls the item `what`."""
    given = item["bbox"]
    try:
        box = [float(each) for each in given if type(each) is not bool]
    except (TypeError, ValueError):
        box = []
    whole = isinstance(given, list) and len(box) == len(given) == 4
    if not whole or not math.isfinite(sum(box)) or min(box[2:]) < 0:
        raise ValueError(
            f"{what} has the bbox {str(given)[:60]}, not the numbers x, y, width and height"
        )
    return box


def _around(outline: Any) -> list[float] | None:
    """The box of polygons, each `[x, y, x, y, ...]`. Some tools leave out the outer list."""
    try:
        points = outline if type(outline[0]) in (int, float) else [n for p in outline for n in p]
        xs, ys = points[::2], points[1::2]
        return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
    except (LookupError, TypeError, ValueError):
        return None


def _flag(value: Any) -> bool:
    words = {"": 0, "false": 0, "true": 1}
    return bool(int(words.get(value.lower(), value) if isinstance(value, str) else value or 0))


def _class(value: Any, path: Path) -> str | None:
    """None for an invalid category id. That is no error, as boxes are scored without classes."""
    try:
        return identifier(value, path)
    except InputError:
        return None
