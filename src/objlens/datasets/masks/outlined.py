"""Photographs whose objects have boxes, and maybe outlines."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from objlens.config.masks import MaskProtocol
from objlens.datasets.images import read_image
from objlens.datasets.imageset import Box
from objlens.datasets.instances import Size
from objlens.datasets.masks.annotated import BOXES_ALONE, EVERY_SCORE, Annotated, Photograph
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.source import Inspected, Note, misfit
from objlens.datasets.masks.truth import TrueMasks


@dataclass(frozen=True)
class Outlined:
    """A `Source`. `names` gives, for each image's path from `root`, its name in `file`."""

    root: Path
    file: CocoMasks
    names: Mapping[str, str]
    upright: bool | None = False
    published: bool = False
    unlabelled: int = 0

    @property
    def path(self) -> Path:
        return self.file.path

    def files(self) -> list[Path]:
        return [*self.file.instances.files, *(self.root / name for name in self.names)]

    def annotated(self) -> Annotated:
        scores = EVERY_SCORE if self.file.instances.has_masks else BOXES_ALONE
        names, classes = list(self.names), self.file.class_names
        return Annotated(names, self.read, scores, self.files(), source=self, classes=classes)

    def read(self, name: str, protocol: MaskProtocol = "spot") -> Photograph:
        image = read_image(self.root / name, upright=self.upright is not False)
        return Photograph(image, *self.labels(name, image.size, protocol))

    def labels(
        self, name: str, size: Size, protocol: MaskProtocol = "spot"
    ) -> tuple[TrueMasks | None, list[Box]]:
        boxes, outlined = self._boxes(name, size), self.file.instances.has_masks
        return self.file.masks(self.names[name], protocol, size) if outlined else None, boxes

    def inspect(self, name: str, size: Size) -> Inspected:
        instances, boxes, given = self.file.instances, self._boxes(name, size), self.names[name]
        items = [item for item, _ in self.file.distinct(given, size)]
        crowds = sum(each.crowd for each in items)
        notes = {
            Note.REPEATED: len(instances.items(given)) - len(items),
            Note.HOLLOW: sum(each.hollow for each in items),
            Note.BRUSHED: sum(each.brushed for each in items),
        }
        sized = instances.stated(given) is not None
        return Inspected(boxes, len(items) - crowds, crowds, sized, +Counter(notes))

    def _boxes(self, name: str, size: Size) -> list[Box]:
        if (stated := self.file.instances.stated(self.names[name])) and stated != size:
            raise misfit(self.root / name, size, stated, self.upright, "its annotation says")
        return self.file.instances.boxes(self.names[name], size)
