"""Every kind of data set that has boxes or masks, as the quick scores read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from objlens.config.datasets import Coco, Dataset, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.config.masks import Ade20k, Davis, MaskProtocol, OwnMasks, VocSegmentation
from objlens.config.own_data import OwnBoxes, OwnQuestions, OwnScenes
from objlens.config.scenes import Clevr
from objlens.config.scores import Score
from objlens.datasets.imageset import ImageSet
from objlens.datasets.layout import require
from objlens.datasets.masks.annotated import (
    BOXES_ALONE,
    EVERY_SCORE,
    WITHOUT_CLASSES,
    Annotated,
    Photograph,
)
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.outlined import Outlined
from objlens.datasets.masks.truth import TrueMasks, boxes_around
from objlens.datasets.own import own_boxes, own_images, own_masks
from objlens.datasets.photographs import ade20k, coco, davis, voc, voc_segmentation
from objlens.datasets.sample import sample
from objlens.datasets.sceneset import SceneSet

_SHARED: ContextVar[tuple[str, dict[tuple, Annotated]] | None] = ContextVar("shared", default=None)


def own_entry(path: Path) -> dict[str, str]:
    """The entry of `datasets:` for a COCO file, or for a folder in any layout that is known."""
    if path.is_dir():
        if found := voc_segmentation.entry(path):
            return found
        for kind, find in (("ade20k", ade20k.find), ("davis", davis.find)):
            if find(path):
                return {"kind": kind, "path": str(path)}
    labels = own_boxes.labels_in(path) if path.is_dir() else path
    return {"kind": "own_boxes", "path": str(labels)} if labels else own_masks.entry(path)


def possible_scores(settings: Dataset) -> tuple[Score, ...]:
    """What `annotated` will allow. A user's boxes are read, to see whether they have outlines."""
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
            outlined = own_boxes.read(path, own_boxes.locate(settings, path)).has_masks
            return EVERY_SCORE if outlined else BOXES_ALONE
    return WITHOUT_CLASSES


def annotated(settings: Dataset, root: Path | None, images: Path | None = None) -> Annotated:
    """Photographs, or the test images of generated scenes.

    Args:
        root: The folder that the kind's `locate` gives. None for scenes.
        images: The stored data set. Scenes lie in it; of photographs, it says which ones count.
    """
    if (shared := _SHARED.get()) is None:
        return _annotated(settings, root, images)
    folder, opened = shared
    if (key := (settings, root, images)) not in opened:
        opened[key] = replace(_annotated(*key), cache=Path(mkdtemp(dir=folder)))
    return opened[key]


@contextmanager
def decoding_once() -> Iterator[None]:
    """For jobs that run in one process: they read a data set's labels, and each image, once."""
    with TemporaryDirectory(prefix="objlens-") as folder:
        token = _SHARED.set((folder, {}))
        try:
            yield
        finally:
            _SHARED.reset(token)


def _annotated(settings: Dataset, root: Path | None, images: Path | None) -> Annotated:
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
            found = replace(voc.source(settings, root).annotated(), published="voc07")
        case OwnBoxes():
            found = own_boxes.source(settings, root).annotated()
        case _:
            raise AssertionError(settings.kind)
    stored = ImageSet(images) if images else None
    return _without(found, {*stored.skipped(), *stored.omitted()} if stored else set())


def _without(found: Annotated, left_out: set[str]) -> Annotated:
    names = [name for name in found.names if name not in left_out]
    return replace(
        found, names=names, training=found.training and _without(found.training, left_out)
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
    boxes = file.instances.boxes
    names = {path: names[path] for path in chosen if boxes(names[path]) or (root / path).is_file()}
    return Outlined(root, file, names, published=True).annotated()


def _scenes(scenes: SceneSet) -> Annotated:
    """A segment for each object that a scene may have, and one for the background."""
    rows = {scenes.name(row): row for row in scenes.splits["test"]}

    def read(name: str, _protocol: MaskProtocol) -> Photograph:
        objects = scenes.mask(rows[name]).astype(np.int32)
        boxes = boxes_around(objects)
        return Photograph(scenes.image(rows[name]), TrueMasks(objects, None, objects < 0), boxes)

    return Annotated(list(rows), read, WITHOUT_CLASSES, segments=scenes.vocabulary.max_objects + 1)
