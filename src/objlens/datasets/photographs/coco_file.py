"""A COCO file of instances or of panoptic segments, or LVIS's, as its makers or a tool wrote it.

Tools write one id as `0` here and `"0"` there, quote numbers, and leave out what they do not need.
One pass keeps 80 bytes of each annotation, whichever order the file's keys are in.
"""

import math
from array import array
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.datasets.instances import Instances, Item, around, polygons
from objlens.datasets.json_stream import JsonFile
from objlens.datasets.layout import MAX_JSON_BYTES, refuse_over
from objlens.datasets.records import Record, identifier

# The columns that are kept. `PART` numbers a panoptic segment, and is -1 for other annotations.
IMAGE, KIND, FLAGS, START, LENGTH, PART, BOX, COLUMNS = 0, 1, 2, 3, 4, 5, slice(6, 10), 10
CROWD, POLYGON, RUNS, HOLLOW, BRUSHED, COCOS_OWN = (2**bit for bit in range(6))
# COCO numbers its crowds from here, and draws one only after ten or more objects of that class.
FIRST_CROWD_ID, COMPANIONS = 900_000_000_000, 5
# A command asks for its labels many times, so a file this large is read once in a process.
LARGE_BYTES = 4 * 10**5


class ImageIds:
    """File names by id. An exact match wins; otherwise 7, 7.0, "7" and "007" are the same id."""

    def __init__(self, images: Iterable[Record], path: Path) -> None:
        self._path, self._exact = path, {each["id"]: each["file_name"] for each in images}
        self._spelt: dict[str, list[str]] = {}
        for key, name in self._exact.items():
            self._spelt.setdefault(identifier(key, path), []).append(name)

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


def read_instances(path: Path) -> Instances:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a COCO instances file.")
    refuse_over(MAX_JSON_BYTES, path)
    about = path.stat()
    if about.st_size < LARGE_BYTES:
        return _read(path)
    return _remembered(path, about.st_ino, about.st_size, about.st_ctime_ns)


@lru_cache(maxsize=1)
def _remembered(path: Path, *_stamp: int) -> Instances:
    return _read(path)


def _read(path: Path) -> Instances:
    try:
        return _Index(path).instances()
    except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a COCO instances file ({cause}). It needs `images` with id and "
            "file_name, and `annotations` with image_id and bbox."
        ) from None


class _Index:
    def __init__(self, path: Path) -> None:
        self.path, self.file, self.rows = path, JsonFile(path), array("d")
        self.images: list[Record] = []
        self.categories: list[Record] = []
        # Each id of an image or class as annotations spell it, with its number in `rows`.
        self.keys: dict[Any, int] = {}
        self.kinds: dict[Any, int] = {}
        self.pngs: list[Path] = []
        seen = set()
        for key, value, start, length in self.file.entries():
            seen.add(key)
            _refuse_other_formats(path, key, value)
            if key == "annotations" and length:
                self._annotation(value, start, length)
            elif key == "images" and length:
                self.images.append(_image(value))
            elif key == "categories" and length and isinstance(value, dict):
                self.categories.append({k: value.get(k) for k in ("id", "name", "isthing")})
        for key in ("images", "annotations"):
            if key not in seen:
                raise KeyError(key)

    def instances(self) -> Instances:
        table = np.frombuffer(self.rows, np.float64).reshape(-1, COLUMNS)
        kinds = [_class(key, self.path) for key in self.kinds]
        listed = {_class(each["id"], self.path): each for each in self.categories}
        if self.pngs:  # what is no thing, such as sky, is background
            things = [listed.get(kind, {}).get("isthing") not in (0, "0") for kind in kinds]
            table = table[np.array(things, bool)[table[:, KIND].astype(int)]]
        images, rows = self._by_image(table)
        _unmark_brushes(table)

        def items(name: str) -> list[Item]:
            return [self._item(row, kinds) for row in table[rows[name]].tolist()]

        return Instances(
            self.path,
            images,
            items,
            {kinds[int(each)] for each in np.unique(table[:, KIND])},
            bool((table[:, FLAGS].astype(int) & (POLYGON | RUNS)).any()),
            [self.path, *self.pngs],
            {key: str(each["name"] or "") for key, each in listed.items() if key},
        )

    def _annotation(self, item: Record, start: int, length: int) -> None:
        image = self.keys.setdefault(item["image_id"], len(self.keys))
        parts: Iterable[tuple[int, Record]] = [(-1, item)]
        if "segments_info" in item:
            self.pngs.append(self._png(item))
            parts = enumerate(item["segments_info"])
        for part, each in parts:
            flags = RUNS if part >= 0 else _outline(each.get("segmentation"))
            if _flag(each.get("iscrowd")):
                own = part >= 0 or (type(each.get("id")) is int and each["id"] >= FIRST_CROWD_ID)
                flags |= CROWD | COCOS_OWN * own
            if not each.get("bbox") and (box := _around(each.get("segmentation"))):
                each["bbox"] = box
            box = [0, 0, 0, 0]  # a crowd's is never scored
            if each.get("bbox") or not flags & CROWD:
                box = box_of(each, f"annotation {each.get('id', len(self.rows) // COLUMNS + 1)}")
            kind = each.get("category_id")
            kind = self.kinds.setdefault(
                None if type(kind) in (list, dict) else kind, len(self.kinds)
            )
            self.rows.extend((image, kind, flags, start, length, part, *box))

    def _png(self, item: Record) -> Path:
        folder = self.path.with_suffix("")
        if not (png := folder / item["file_name"]).is_file():
            raise InputError(
                f"{self.path} is in COCO's panoptic format, whose masks lie in the folder "
                f"{folder}, and that lacks {item['file_name']}. Put the PNGs there."
            )
        return png

    def _by_image(self, table: NDArray[np.float64]) -> tuple[dict[str, Record], dict[str, Any]]:
        """The images and their rows. One that merged exports list twice, alike, counts once."""
        entries: dict[Any, Record] = {}
        for each in self.images:
            if entries.setdefault(each["id"], each)["file_name"] != each["file_name"]:
                raise InputError(f"{self.path}: two images have the id {each['id']!r}. Change one.")
        listed = list(entries.values())
        ids = ImageIds(listed, self.path)
        numbers = {each["id"]: number for number, each in enumerate(listed)}
        named = {each["file_name"]: number for number, each in enumerate(listed)}
        owners = []
        for key in self.keys:
            if (name := ids.name(key)) is None:
                raise InputError(
                    f"{self.path}: annotations belong to the image id {key!r:.60}, which is not "
                    "under `images`. Add the image, or remove them."
                )
            owners.append(numbers.get(key, named[name]))
        table[:, IMAGE] = np.array(owners, int)[table[:, IMAGE].astype(int)]
        order = np.argsort(table[:, IMAGE], kind="stable")
        starts = np.searchsorted(table[order, IMAGE], np.arange(len(listed) + 1))
        images: dict[str, Record] = {}
        rows: dict[str, Any] = {}
        for number, image in enumerate(listed):
            name, own = image["file_name"], order[starts[number] : starts[number + 1]]
            if not len(rows.get(name, ())):
                images[name], rows[name] = image, own
            elif len(own) and not _alike(table[own, BOX], table[rows[name], BOX]):
                raise InputError(
                    f"{self.path}: two images have the same id or file_name, {name!r}, and "
                    "different annotations. Keep one, or rename it."
                )
        return images, rows

    def _item(self, row: list[float], kinds: list[str | None]) -> Item:
        flags, (x, y, width, height) = int(row[FLAGS]), row[BOX]
        outline = partial(self._record, int(row[START]), int(row[LENGTH]), int(row[PART]))
        return Item(
            (x, y, x + width, y + height),
            kinds[int(row[KIND])],
            bool(flags & CROWD),
            outline if flags & (POLYGON | RUNS) else None,
            bool(flags & HOLLOW),
            bool(flags & BRUSHED),
        )

    def _record(self, start: int, length: int, part: int) -> Record:
        item = self.file.entry(start, length)
        return item if part < 0 else {**item["segments_info"][part], "png": self._png(item)}


def _unmark_brushes(table: NDArray[np.float64]) -> None:
    """A brush tool sets `iscrowd` on each mask that it saves as RLE, to mean just that.

    Its files have no other RLE, and most of their crowds stand among few others of their class.
    """
    flags = table[:, FLAGS].astype(int)
    runs, crowd = flags & RUNS > 0, flags & CROWD > 0
    marked = runs & crowd & (flags & COCOS_OWN == 0)
    if marked.sum() < max(2, len(table) / 20) or (runs & ~crowd).any():
        return
    group = table[:, IMAGE] * (table[:, KIND].max() + 1) + table[:, KIND]
    group = np.unique(group, return_inverse=True)[1]
    single, crowds = (np.bincount(group, each)[group[marked]] for each in (~crowd, marked))
    if ((single < COMPANIONS) | (crowds > 1)).mean() > 0.5:
        table[marked, FLAGS] += BRUSHED - CROWD


def _alike(boxes: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    return {*map(tuple, boxes.round())} == {*map(tuple, others.round())}


def _refuse_other_formats(path: Path, key: str | None, value: Any) -> None:
    if key is None and isinstance(value, list):
        raise InputError(
            f"{path} is a list, as predictions and questions are, and not a COCO instances file. "
            "Give the file with `images` and `annotations`."
        )
    if key == "shapes":
        raise InputError(f"{path} is LabelMe's file for one image. Give the folder of such files.")


def _image(record: Record) -> Record:
    """LVIS names an image only in its address."""
    if "file_name" not in record and "coco_url" in record:
        record["file_name"] = record["coco_url"].rpartition("/")[2]
    if not isinstance(record["file_name"], str):
        raise TypeError("a file_name is not text")
    sides = {side: record.get(side) for side in ("width", "height")}
    return {"id": record["id"], "file_name": record["file_name"], **sides}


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


def _outline(given: Any) -> int:
    """Its flag. What is malformed counts as an outline, and is refused once it is drawn."""
    if not given:
        return 0
    if isinstance(given, dict):
        return RUNS if given.get("counts", True) else HOLLOW
    try:
        return POLYGON if polygons(given) else HOLLOW
    except (LookupError, TypeError):
        return POLYGON


def _around(outline: Any) -> list[float] | None:
    """The `bbox` of an outline."""
    try:
        if isinstance(outline, dict):
            from pycocotools import mask

            if min(outline["size"]) < 1:
                return None
            if not isinstance(outline["counts"], str):
                outline = mask.frPyObjects(outline, *outline["size"])
            return mask.toBbox(outline).tolist()
        x0, y0, x1, y1 = around(polygons(outline))
        return [x0, y0, x1 - x0, y1 - y0]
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
