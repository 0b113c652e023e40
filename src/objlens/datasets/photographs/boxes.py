"""Reading predicted boxes, and pairing them with a data set's images."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from objlens.config.errors import InputError
from objlens.datasets.imageset import Box
from objlens.datasets.layout import read_json
from objlens.datasets.names import Endings, Name, refuse_stand_ins
from objlens.datasets.own import own_boxes, own_masks
from objlens.datasets.own.folder import own_labels
from objlens.datasets.photographs import coco, predictions, voc
from objlens.datasets.photographs.coco_file import ImageIds, read_instances

FORM = '{"image.jpg": [x0, y0, x1, y1]}'
MAX_COORDINATE = 1e9


class Truth(NamedTuple):
    """True boxes by file name, and the images' ids if they come from a COCO file."""

    boxes: dict[str, list[Box]]
    ids: ImageIds | None = None


def read_truth(
    data: Path, split: str | None, only: Path | None, upright: bool | None = None
) -> Truth:
    """From a VOC year's folder, a COCO file or its folder, or a folder of a user's own labels.

    Args:
        only: A text file that lists the images to keep.
    """
    if not data.exists():
        raise InputError(f"{data} does not exist. Give a VOC year's folder or a COCO file.")
    if data.is_file():
        truth = _from_coco(data)
    elif folder := voc.find_year(data):
        truth = Truth(voc.read_truth(folder, split or "trainval"))
    else:
        name = f"instances_{split}.json" if split else "instances*.json"
        found = sorted([*data.glob(name), *data.glob(f"annotations*/{name}")])
        if not found and (split or not _has_labels(data)):
            raise InputError(f"{data} holds no VOC year and no COCO {name}. {voc.LAYOUT}")
        if len(found) > 1:
            raise InputError(f"{data} holds {found[0].name} and {found[1].name}. Give one of them.")
        truth = _from_coco(found[0]) if found else _from_own(data, upright)
    if only is None:
        return truth
    return Truth(
        {name: truth.boxes[name] for name in coco.listed(truth.boxes, only, data)}, truth.ids
    )


def read_boxes(path: Path, truth: Truth, ids: predictions.Ids | None = None) -> dict[str, Box]:
    """One box for each name, from a `boxes.json` or from COCO's results. Null is no box."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for name, value in pairs:
            if name in seen and seen[name] != value:
                raise InputError(f"{path} gives two boxes for {name!r}. Keep one.")
            seen[name] = value
        if "image_id" in seen:
            seen.pop("segmentation", None)
        return seen

    if not path.exists() or path.is_dir():
        raise InputError(f"{path} is not a file. Give a JSON file of the form {FORM}.")
    content = read_json(path, object_pairs_hook=unique)
    match content:
        case [*results] | {"annotations": [{}, *_] as results}:
            return _from_results(results, content, truth, path, ids)
    if not isinstance(content, dict):
        raise InputError(f"{path} should be {FORM}, or COCO's results, {predictions.FORM}.")
    return {name: _box(path, name, box) for name, box in content.items() if box is not None}


def pair(
    boxes: Mapping[str, Box], images: Collection[str], source: Path
) -> tuple[dict[str, Box], list[str]]:
    """Boxes by the data set's names, and the names that match no image.

    A name matches as it is, or with another extension. All may lack their folders or have more, so
    that boxes found in any folder of the images can be scored.
    """
    index = Endings(Name.of(image, fold=False) for image in images)
    given_as: dict[str, str] = {}
    unknown, loose = [], []
    for name in boxes:
        spelt = Name.of(name, fold=False)
        matches = [name] if name in images else [each.text for each in index.same(spelt)]
        if not matches and (matches := [each.text for each in index.loose(spelt)]):
            loose.append(name)
        if len(matches) > 1:
            raise InputError(
                f"{source}: {name!r} could be {matches[0]!r} or {matches[1]!r}. Name it in full."
            )
        if not matches:
            unknown.append(name)
        elif (other := given_as.setdefault(matches[0], name)) != name:
            raise InputError(f"{source}: {other!r} and {name!r} are one image. Keep one.")
    refuse_stand_ins({name: image for image, name in given_as.items()}, loose, source)
    return {image: boxes[name] for image, name in given_as.items()}, unknown


def _from_coco(path: Path) -> Truth:
    instances = read_instances(path)
    boxes = {name: instances.boxes(name) for name in instances.images}
    return Truth(boxes, ImageIds(instances.images.values(), path))


def _has_labels(folder: Path) -> bool:
    return bool(own_boxes.labels_in(folder)) or own_masks.has_masks(folder)


def _from_own(folder: Path, upright: bool | None) -> Truth:
    if (labels := own_boxes.labels_in(folder)) and labels.is_file():
        return _from_coco(labels)
    kept = own_labels(folder, upright)[1].kept
    return Truth({name: each.boxes for name, each in kept.items()})


def _from_results(
    results: list[Any], content: Any, truth: Truth, path: Path, ids: predictions.Ids | None
) -> dict[str, Box]:
    """A whole COCO file of predictions has ids of its own, and names its images."""
    if predictions.are_named(results):
        return predictions.best_boxes(results, path, by_name=True)
    best = predictions.best_boxes(results, path)
    match content:
        case {"images": [{"id": _, "file_name": str()}, *_] as images}:
            try:
                own = ImageIds(images, path)
            except (KeyError, TypeError):
                raise InputError(f"{path}: each of `images` needs an id and a file_name.") from None
            names = {key: str(name) for key in best if (name := own.name(key))}
        case _:
            names = predictions.name_ids(best, truth.ids, truth.boxes, path, ids)
    if len(set(names.values())) < len(names):
        raise InputError(f"{path} gives one image under two ids. Keep one.")
    return {names.get(key, f"image id {key}"): box for key, box in best.items()}


def _box(path: Path, name: str, box: Any) -> Box:
    numbers = isinstance(box, list) and len(box) == 4 and {*map(type, box)} <= {int, float}
    if not numbers or not all(abs(edge) < MAX_COORDINATE for edge in box):
        raise InputError(
            f"{path}: the box of {name!r} is {str(box)[:60]}. It must be four numbers: {FORM}."
        )
    x0, y0, x1, y1 = box
    if x1 < x0 or y1 < y0:
        raise InputError(
            f"{path}: the box of {name!r}, {box}, ends before it starts. Give two corners, "
            "[x0, y0, x1, y1], not a width and a height."
        )
    return x0, y0, x1, y1
