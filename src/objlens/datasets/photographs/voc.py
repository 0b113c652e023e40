"""PASCAL VOC in its official layout, at LOST's protocol: difficult and truncated objects count."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from objlens.config.datasets import Voc
from objlens.config.errors import InputError, nearest
from objlens.datasets.imageset import Box
from objlens.datasets.instances import Instances, Item
from objlens.datasets.layout import find_below, read_lines, require_files
from objlens.datasets.masks.check import store
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.outlined import Outlined
from objlens.datasets.records import Record

PARTS = ("Annotations", "ImageSets", "JPEGImages")
LAYOUT = "A VOC year's folder holds Annotations/, ImageSets/Main/ and JPEGImages/."


def locate(settings: Voc, root: Path) -> Path:
    """The year's folder, from itself, a folder in it, `VOCdevkit` or that one's parent."""
    if folder := find_year(root, settings.year):
        return folder
    raise InputError(f"{root} holds no VOC{settings.year} folder. {LAYOUT}")


def find_year(root: Path, year: int | None = None) -> Path | None:
    """With no year, the only one there is."""
    for folder in (root, root.parent) if root.name in PARTS else (root,):
        if _is_year(folder):
            name = folder.resolve().name
            if year and name in {"VOC2007", "VOC2012"} - {f"VOC{year}"}:
                raise InputError(f"{folder} is {name}, not VOC{year}. Correct `year` or `path`.")
            return folder
    return find_below(root, f"VOC{year or '*'}", _is_year, depth=2)


def files(settings: Voc, root: Path) -> list[Path]:
    folder = locate(settings, root)
    stems = _stems(folder, settings.split)
    return [
        _split_file(folder, settings.split),
        *require_files(folder / "Annotations", [f"{stem}.xml" for stem in stems], LAYOUT),
        *require_files(folder / "JPEGImages", [f"{stem}.jpg" for stem in stems], LAYOUT),
    ]


def write(settings: Voc, root: Path, out: Path) -> list[str]:
    found = source(settings, locate(settings, root))
    return store(out, found, found.names, settings.split, settings.skip_unreadable)


def source(settings: Voc, root: Path) -> Outlined:
    used, truth = files(settings, root), read_truth(locate(settings, root), settings.split)
    items = {f"JPEGImages/{name}": [*map(Item, each)] for name, each in truth.items() if each}
    images: dict[str, Record] = {name: {} for name in items}
    instances = Instances(root, images, items.__getitem__, [None], False, used, rounded=False)
    names, unlabelled = {name: name for name in items}, len(truth) - len(items)
    return Outlined(root, CocoMasks(instances), names, published=True, unlabelled=unlabelled)


def read_truth(folder: Path, split: str) -> dict[str, list[Box]]:
    """Each listed image's boxes, by file name. No image is read."""
    stems = _stems(folder, split)
    paths = require_files(folder / "Annotations", [f"{stem}.xml" for stem in stems], LAYOUT)
    return {
        f"{stem}.jpg": boxes_of(read_annotation(path), path)
        for stem, path in zip(stems, paths, strict=True)
    }


def _is_year(folder: Path) -> bool:
    return (folder / "Annotations").is_dir() and (folder / "ImageSets").is_dir()


def _split_file(folder: Path, split: str) -> Path:
    path = folder / "ImageSets" / "Main" / f"{split}.txt"
    if not path.is_file():
        splits = sorted(file.stem for file in path.parent.glob("*.txt") if "_" not in file.stem)
        raise InputError(f"{path} is missing: no split '{split}'. {nearest(split, splits)}")
    return path


def _stems(folder: Path, split: str) -> list[str]:
    path = _split_file(folder, split)
    stems = list(dict.fromkeys(read_lines(path)))
    if not stems:
        raise InputError(f"{path} lists no image. It should hold one name a line, without .jpg.")
    return stems


def read_annotation(path: Path) -> Element:
    try:
        annotation = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not valid XML ({error}). Restore it.") from None
    if annotation.tag != "annotation":
        raise InputError(f"{path} is not a VOC annotation: it should be one <annotation>.")
    return annotation


def boxes_of(annotation: Element, path: Path) -> list[Box]:
    boxes = []
    for number, item in enumerate(annotation.findall("object"), 1):
        # The object's own box: hands and heads nested in <part> have boxes too.
        texts = [item.findtext(f"bndbox/{edge}", "") for edge in ("xmin", "ymin", "xmax", "ymax")]
        try:
            x0, y0, x1, y1 = map(float, texts)
            valid = math.isfinite(x0 + y0 + x1 + y1) and x0 <= x1 and y0 <= y1
        except ValueError:
            valid = False
        if not valid:
            raise InputError(
                f"{path}: object {number} has the box {texts}. Its <bndbox> needs the numbers "
                "xmin <= xmax and ymin <= ymax."
            )
        # VOC counts pixels from 1, and includes the last.
        boxes.append((x0 - 1, y0 - 1, x1, y1))
    return boxes
