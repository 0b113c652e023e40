"""A user's photographs with boxes, in COCO's or VOC's format, and in any layout of folders."""

from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from objlens.config.errors import InputError
from objlens.config.own_data import OwnBoxes
from objlens.config.progress import progress
from objlens.datasets.images import SUFFIXES, read_image, readable
from objlens.datasets.imageset import Box, write_boxed_photographs
from objlens.datasets.own import own_images
from objlens.datasets.photographs import coco, voc
from objlens.datasets.photographs.coco_file import read_instances

locate = own_images.image_folder


class Labelled(NamedTuple):
    """An image as its annotation has it. `size` is its width and height, if those are stated."""

    name: str
    size: tuple[Any, Any]
    boxes: list[Box]


def files(settings: OwnBoxes, root: Path) -> list[Path]:
    sources, labelled = read(settings, root)
    return [*sources, *(root / image.name for image in labelled)]


def write(settings: OwnBoxes, root: Path, out: Path) -> None:
    truth: dict[str, list[Box]] = {}
    labelled = read(settings, root)[1]
    paths = {image.name: root / image.name for image in labelled}
    _, skipped = readable(paths, settings.skip_unreadable)
    for name, size, boxes in progress("Reading images", labelled):
        if name in skipped:
            continue
        if name in truth:
            raise InputError(f"{settings.path} annotates {name} twice. Keep one annotation.")
        width, height = read_image(root / name, upright=settings.upright).size
        check_size(root / name, (width, height), size, settings.upright)
        if boxes and max(map(max, boxes)) <= 1 < max(width, height):
            raise InputError(
                f"{settings.path}: the boxes of {name} end within a pixel. Use pixels."
            )
        truth[name] = boxes
    write_boxed_photographs(out, dict(sorted(truth.items())), "test", settings.upright, skipped)


def check_size(file: Path, size: tuple[int, int], annotated: Iterable[Any], upright: bool) -> None:
    """Refuse a size other than the annotated one, since the labels would be misplaced unnoticed."""
    stated = [str(side).strip().removesuffix(".0") for side in annotated]
    if all(side.isdecimal() and int(side) for side in stated) and stated != [*map(str, size)]:
        raise InputError(
            f"{file} is {size[0]} by {size[1]} pixels, and its annotation says "
            f"{' by '.join(stated)}. Use the images that were annotated; if the tool "
            f"turned them otherwise, set `upright: {str(not upright).lower()}`."
        )


def read(settings: OwnBoxes, root: Path) -> tuple[list[Path], list[Labelled]]:
    """The files of annotations, and the images that have an object, named from `root`."""
    path = own_images.labels_path(settings)
    if path.is_file():
        sources, instances = [path], read_instances(path)
        sizes = {k: (each.get("width"), each.get("height")) for k, each in instances.images.items()}
        truth = coco.boxes_of(instances)
        labelled = [Labelled(name, sizes[name], boxes) for name, boxes in truth.items()]
    else:
        sources = sorted(path.rglob("[!.]*.[xX][mM][lL]"))
        labelled = [_voc_file(source, path) for source in sources]
    if not (labelled := [image for image in labelled if image.boxes]):
        raise InputError(f"{path} has no box. Name a COCO file, or a folder of VOC's XML files.")
    found = own_images.find((image.name for image in labelled), root, path)
    return sources, [image._replace(name=found[image.name]) for image in labelled]


def _voc_file(path: Path, folder: Path) -> Labelled:
    """The image has the file's own name: tools leave <filename> behind when both are renamed."""
    annotation = voc.read_annotation(path)
    parts = path.relative_to(folder).with_suffix("").parts
    while labels := [part for part in parts[:-1] if part.casefold() in own_images.LABEL_FOLDERS]:
        parts = parts[parts.index(labels[0]) + 1 :]
    suffix = PureWindowsPath(annotation.findtext("filename", "").strip()).suffix
    name = "/".join(parts) + suffix * (suffix.lower() in SUFFIXES)
    size = annotation.findtext("size/width"), annotation.findtext("size/height")
    return Labelled(name, size, voc.boxes_of(annotation, path))
