"""Photographs whose masks are label images: what VOC's and a user's own have in common."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from objlens.config.masks import MaskProtocol
from objlens.datasets.images import read_image
from objlens.datasets.imageset import Box
from objlens.datasets.instances import Size
from objlens.datasets.masks.annotated import EVERY_SCORE, WITHOUT_CLASSES, Annotated, Photograph
from objlens.datasets.masks.check import store
from objlens.datasets.masks.colours import Colours
from objlens.datasets.masks.pictures import VOID, numbered, read_true_labels
from objlens.datasets.masks.source import Inspected, Note, misfit
from objlens.datasets.masks.truth import IGNORED, Labels, TrueMasks, boxes_around, resized


@dataclass(frozen=True)
class Labelled:
    """A `Source`. `objects` and `classes` give each image's PNG, by its path from `root`."""

    root: Path
    objects: Mapping[str, Path]
    classes: Mapping[str, Path]
    upright: bool | None
    published: bool = True
    unlabelled: int = 0

    @property
    def path(self) -> Path:
        return min(
            (file.parent for file in self.objects.values()), key=lambda each: len(each.parts)
        )

    def files(self) -> list[Path]:
        images = (self.root / name for name in self.objects)
        return [*images, *self.objects.values(), *self.classes.values()]

    def annotated(self, segments: int = Annotated.segments) -> Annotated:
        scores = EVERY_SCORE if self.classes else WITHOUT_CLASSES
        # The folders are listed too, since their modification times reveal added labels.
        files = [*self.files(), *{file.parent for file in self.objects.values()}]
        return Annotated(list(self.objects), self.read, scores, files, segments, source=self)

    def write(
        self, out: Path, split: str, skip_unreadable: bool = False, skipped: Iterable[str] = ()
    ) -> list[str]:
        """Store it for discovery, with a box around each mask. `skipped` is as for `store`."""
        return store(out, self, sorted(self.objects), split, skip_unreadable, skipped)

    def read(self, name: str, protocol: MaskProtocol = "spot") -> Photograph:
        image = read_image(self.root / name, upright=self.upright is not False)
        return Photograph(image, *self.labels(name, image.size, protocol))

    def labels(
        self, name: str, size: Size, protocol: MaskProtocol = "spot"
    ) -> tuple[TrueMasks, list[Box]]:
        return self._read(name, size, protocol)[:2]

    def inspect(self, name: str, size: Size) -> Inspected:
        _, boxes, recoloured = self._read(name, size, "spot")
        return Inspected(boxes, len(boxes), notes=+Counter({Note.RECOLOURED: int(recoloured)}))

    def _read(
        self, name: str, size: Size, protocol: MaskProtocol
    ) -> tuple[TrueMasks, list[Box], bool]:
        """Unlabelled pixels are background to SPOT, and ignored by DINOSAUR."""
        objects, void, recoloured = self._labels(name, size, of_classes=False)
        objects = numbered(objects, self.objects[name]) + int(objects.min() > 0)
        boxes = boxes_around(objects)
        if not boxes and void.any():
            return TrueMasks.unusable(objects.shape, bool(self.classes)), boxes, recoloured
        classes = None
        if self.classes:
            classes, no_class, also = self._labels(name, size, of_classes=True)
            void, recoloured = void | no_class, recoloured or also
        if protocol == "dinosaur":
            for labels in (objects,) if classes is None else (objects, classes):
                labels[void] = IGNORED
        return TrueMasks(objects, classes, void), boxes, recoloured

    def _labels(
        self, name: str, size: Size, of_classes: bool
    ) -> tuple[Labels, NDArray[np.bool_], bool]:
        """At the image's size. Another aspect ratio is refused: the labels would be misplaced."""
        file = (self.classes if of_classes else self.objects)[name]
        colours = self._colours[of_classes]  # users keep their own masks in VOC's layout too
        if self.published and not colours.background and colours.outline in (None, VOID):
            labels, void, recoloured = *read_true_labels(file), False
        else:
            labels, void, recoloured = colours.read(file)
        rows, columns = labels.shape
        if abs(columns * size[1] - rows * size[0]) > max(size):
            raise misfit(self.root / name, size, (columns, rows), self.upright, str(file))
        shape = size[::-1]
        return resized(labels, shape), resized(void.astype(np.int32), shape) > 0, recoloured

    @cached_property
    def _colours(self) -> list[Colours]:
        """Those of the objects' folder, and then of the classes'."""
        folders = ((self.objects, False), (self.classes, True))
        return [Colours.of(files.values(), classes) for files, classes in folders if files]
