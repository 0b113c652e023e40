"""Every kind of data set that has boxes or masks, as the quick scores read it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import find_objects

from objlens.config.datasets import Coco, Dataset, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.config.masks import Ade20k, Davis, MaskProtocol, OwnMasks, VocSegmentation
from objlens.config.own_data import OwnBoxes, OwnQuestions, OwnScenes
from objlens.config.scenes import Clevr
from objlens.config.scores import METRICS, Score
from objlens.datasets.images import read_image
from objlens.datasets.imageset import ImageSet
from objlens.datasets.layout import require
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.truth import TrueMasks
from objlens.datasets.own import own_boxes, own_images, own_masks
from objlens.datasets.photographs import ade20k, coco, davis, voc, voc_segmentation
from objlens.datasets.sample import sample
from objlens.datasets.sceneset import SceneSet
from objlens.datasets.synthetic.clevr_json import stream_records

EVERY_SCORE = tuple(each for each in METRICS if each != "tracking")
WITHOUT_CLASSES: tuple[Score, ...] = ("binding", "masks", "corloc")
BOXES_ALONE: tuple[Score, ...] = ("corloc",)


def own_entry(path: Path) -> dict[str, str]:
    """The entry of `datasets:` for a COCO file, or for a folder in any layout that is known."""
    if path.is_dir():
        if found := voc_segmentation.entry(path):
            return found
        for kind, find in (("ade20k", ade20k.find), ("davis", davis.find)):
            if find(path):
                return {"kind": kind, "path": str(path)}
    if not path.is_dir() or any(path.rglob("[!.]*.[xX][mM][lL]")):
        return {"kind": "own_boxes", "path": str(path)}
    files = sorted([*path.glob("instances*.json"), *path.glob("annotations/instances*.json")])
    if len(files) > 1:
        raise InputError(f"{path} holds {files[0].name} and {files[1].name}. Give one of them.")
    return {"kind": "own_boxes", "path": str(files[0])} if files else own_masks.entry(path)


def possible_scores(settings: Dataset) -> tuple[Score, ...]:
    """What `annotated` will allow. A user's COCO file is read up to its first outline."""
    match settings:
        case VqaV2() | OwnQuestions() | OwnScenes() | Clevr():
            return ()
        case Voc():
            return BOXES_ALONE
        case Coco() | VocSegmentation():
            return EVERY_SCORE
        case Ade20k():
            return ("knn", "linear")
        case Davis():
            return ("tracking",)
        case OwnMasks():
            return EVERY_SCORE if settings.classes else WITHOUT_CLASSES
        case OwnBoxes():
            path = own_images.labels_path(settings)
            if not path.exists():  # planned from its record, so what was scored is not known
                return EVERY_SCORE
            items = stream_records(path, "annotations") if path.is_file() else ()
            return EVERY_SCORE if any(item.get("segmentation") for item in items) else BOXES_ALONE
    return WITHOUT_CLASSES


def annotated(settings: Dataset, root: Path | None, images: Path | None = None) -> Annotated:
    """Photographs, or the test images of generated scenes.

    Args:
        root: The folder that the kind's `locate` gives. None for scenes.
        images: The stored data set. Scenes lie in it; of photographs, it says which ones count.
    """
    if not possible_scores(settings):
        raise InputError(f"Data of the kind {settings.kind} has no boxes or masks to score.")
    if root is None:
        assert images is not None
        return _scenes(SceneSet(images))
    require(root)
    match settings:
        case VocSegmentation():
            found = voc_segmentation.annotated(settings, root)
        case Ade20k():
            found = ade20k.annotated(settings, root)
        case Davis():
            found = davis.annotated(settings, root)
        case OwnMasks():
            found = own_masks.annotated(settings, root)
        case Coco():
            found = _coco(settings, root, images)
        case Voc():
            truth = voc.read_truth(voc.locate(settings, root), settings.split)
            boxes = {f"JPEGImages/{name}": each for name, each in truth.items() if each}
            found = _boxes(boxes, root, False, voc.files(settings, root))
            found = replace(found, published="voc07")
        case OwnBoxes():
            found = _own_boxes(settings, root)
        case _:
            raise AssertionError(settings.kind)
    return _without(found, set(ImageSet(images).skipped() if images else ()))


def _without(found: Annotated, unreadable: set[str]) -> Annotated:
    names = [name for name in found.names if name not in unreadable]
    return replace(
        found, names=names, training=found.training and _without(found.training, unreadable)
    )


def _coco(settings: Coco, root: Path, images: Path | None) -> Annotated:
    """Images without an object stay, as in published results, unless a list says otherwise."""
    instances, folder = coco.parts(settings, root)
    file, prefix = CocoMasks(instances), folder.relative_to(root).as_posix()
    names = {f"{prefix}/{name}": name for name in file.names}
    if settings.only:
        assert images is not None
        chosen = ImageSet(images).names()
    else:
        chosen = sample(names, settings.sample)
    boxes = coco.boxes_of(file.instances)
    names = {path: names[path] for path in chosen if boxes[names[path]] or (root / path).is_file()}
    return _outlined(file, names, root, upright=False)


def _own_boxes(settings: OwnBoxes, root: Path) -> Annotated:
    """Images without an object are left out: more often than not, nobody has labelled them yet."""
    path = own_images.labels_path(settings)
    if not path.is_file():
        sources, labelled = own_boxes.read(settings, root)
        boxes = {each.name: each.boxes for each in labelled}
        return _boxes(boxes, root, settings.upright, [*sources, *(root / name for name in boxes)])
    file = CocoMasks(path)
    named = [name for name, boxes in coco.boxes_of(file.instances).items() if boxes]
    if not named:
        raise InputError(f"{path} has no object. Give a COCO file with annotations.")
    found = own_images.find(named, root, path)
    return _outlined(file, {found[name]: name for name in named}, root, settings.upright)


def _outlined(file: CocoMasks, names: Mapping[str, str], root: Path, upright: bool) -> Annotated:
    """`names` gives, for each image's path from `root`, its name in the file."""
    boxes = coco.boxes_of(file.instances)

    def read(path: str, protocol: MaskProtocol) -> Photograph:
        image, name = read_image(root / path, upright=upright), names[path]
        stated = [file.instances.images[name].get(side) for side in ("width", "height")]
        own_boxes.check_size(root / path, image.size, stated, upright)
        masks = file.masks(name, protocol, image.size) if file.has_masks else None
        return Photograph(image, masks, boxes[name])

    scores = EVERY_SCORE if file.has_masks else BOXES_ALONE
    return Annotated(list(names), read, scores, [file.path, *(root / path for path in names)])


def _boxes(boxes: Mapping[str, list], root: Path, upright: bool, files: list[Path]) -> Annotated:
    def read(name: str, _protocol: MaskProtocol) -> Photograph:
        return Photograph(read_image(root / name, upright=upright), None, boxes[name])

    return Annotated(list(boxes), read, BOXES_ALONE, files)


def _scenes(scenes: SceneSet) -> Annotated:
    """A segment for each object that a scene may have, and one for the background."""
    rows = {scenes.name(row): row for row in scenes.splits["test"]}

    def read(name: str, _protocol: MaskProtocol) -> Photograph:
        objects = scenes.mask(rows[name]).astype(np.int32)
        boxes = [(x.start, y.start, x.stop, y.stop) for y, x in filter(None, find_objects(objects))]
        return Photograph(scenes.image(rows[name]), TrueMasks(objects, None, objects < 0), boxes)

    return Annotated(list(rows), read, WITHOUT_CLASSES, segments=scenes.vocabulary.max_objects + 1)
