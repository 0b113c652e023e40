"""Photographs whose masks are label images: what VOC's and a user's own have in common."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import find_objects

from objlens.config.errors import InputError
from objlens.config.masks import MaskProtocol
from objlens.config.progress import progress
from objlens.config.scores import METRICS
from objlens.datasets.images import read_image, readable
from objlens.datasets.imageset import Box, write_boxed_photographs
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.pictures import numbered, read_true_labels
from objlens.datasets.masks.truth import IGNORED, TrueMasks, resized


@dataclass(frozen=True)
class Labelled:
    """`objects` and `classes` give each image's PNG, by its path from `root`."""

    root: Path
    objects: Mapping[str, Path]
    classes: Mapping[str, Path]
    upright: bool

    def files(self) -> list[Path]:
        images = (self.root / name for name in self.objects)
        return [*images, *self.objects.values(), *self.classes.values()]

    def annotated(self, segments: int = Annotated.segments) -> Annotated:
        scores = tuple(each for each in METRICS if self.classes or each != "classes")
        # The folders are listed too, since their modification times reveal added labels.
        files = [*self.files(), *{file.parent for file in self.objects.values()}]
        return Annotated(list(self.objects), self.read, scores, files, segments)

    def write(
        self, out: Path, split: str, skip_unreadable: bool = False, others: Iterable[str] = ()
    ) -> None:
        """Store it for discovery, with a box around each mask. `others` are only checked."""
        paths = {name: self.root / name for name in (*sorted(self.objects), *others)}
        names, skipped = readable(paths, skip_unreadable)
        names = [name for name in names if name in self.objects]
        read = ((name, self.read(name)) for name in progress("Reading masks", names))
        truth = {name: np.asarray(photograph.boxes).tolist() for name, photograph in read}
        write_boxed_photographs(out, truth, split, self.upright, skipped)

    def read(self, name: str, protocol: MaskProtocol = "spot") -> Photograph:
        """Unlabelled pixels are background to SPOT, and ignored by DINOSAUR."""
        image = read_image(self.root / name, upright=self.upright)
        objects, void = self._labels(self.objects[name], name, image.size)
        objects = numbered(objects, self.objects[name]) + int(objects.min() > 0)
        boxes: list[Box] = [(x.start, y.start, x.stop, y.stop) for y, x in find_objects(objects)]
        classes = None
        if self.classes:
            classes, no_class = self._labels(self.classes[name], name, image.size)
            void |= no_class
        if protocol == "dinosaur":
            for labels in (objects,) if classes is None else (objects, classes):
                labels[void] = IGNORED
        return Photograph(image, TrueMasks(objects, classes, void), boxes)

    def _labels(
        self, file: Path, name: str, size: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """At the image's size. Another aspect ratio is refused: the labels would be misplaced."""
        labels, void = read_true_labels(file)
        rows, columns = labels.shape
        if abs(columns * size[1] - rows * size[0]) > max(size):
            raise InputError(
                f"{file} is {columns} by {rows} pixels, and {self.root / name} {size[0]} by "
                f"{size[1]}. Give labels of the whole image; if it was labelled on its side, set "
                f"`upright: {str(not self.upright).lower()}`."
            )
        return resized(labels, size[::-1]), resized(void.astype(np.int32), size[::-1]) > 0
