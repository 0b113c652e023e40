"""Photographs whose masks give classes alone: VOC's training splits, and ADE20K."""

import filecmp
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from objlens.config.errors import InputError, nearest
from objlens.config.masks import HUMMINGBIRD, MaskProtocol
from objlens.datasets.images import read_image
from objlens.datasets.imageset import Box
from objlens.datasets.instances import Size
from objlens.datasets.layout import read_lines
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.check import report
from objlens.datasets.masks.pictures import read_labels
from objlens.datasets.masks.source import Inspected, Note
from objlens.datasets.masks.truth import IGNORED, Labels, TrueMasks

# A published split is taken as it is, with any photograph that it holds twice.
OFFICIAL_TESTS = {"voc": 1449, "ade20k": 2000}


@dataclass(frozen=True)
class Semantic:
    """A `Source`. `classes` gives each image's mask, by its path from `root`.

    `void` marks no class.
    """

    root: Path
    classes: Mapping[str, Path]
    void: tuple[int, ...]
    upright, published, unlabelled = False, True, 0

    @property
    def path(self) -> Path:
        return next(iter(self.classes.values())).parent

    def annotated(self) -> Annotated:
        files = [*(self.root / name for name in self.classes), *self.classes.values()]
        return Annotated(list(self.classes), self.read, ("knn", "linear"), files, source=self)

    def unreadable(self, skip: bool) -> list[str]:
        """Check it, and give the photographs that are skipped."""
        return report(self, self.classes, skip_unreadable=skip).named(Note.UNREADABLE)

    def training(self, test: Annotated, published: str) -> Annotated:
        """`test`, with these images as its training split."""
        if shared := sorted(self.classes.keys() & test.names):
            raise InputError(
                f"{self.root}: {len(shared)} images are listed both for training and for the test, "
                f"such as {shared[0]}. Remove them from one list."
            )
        if len(test.names) != OFFICIAL_TESTS[published] and (twins := [*self._twins(test.names)]):
            raise InputError(
                f"{self.root}: {len(twins)} test images have a copy in the training split, as "
                f"{twins[0][0]} has in {twins[0][1]}. Remove the copies from one split."
            )
        training = self.annotated()
        files = [*test.files, *training.files]
        return replace(test, training=training, published=published, files=files)

    def _twins(self, names: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Those of these other images whose bytes one of its own has, each with that one."""
        by_size = defaultdict(list)
        for name in self.classes:
            by_size[(self.root / name).stat().st_size].append(name)
        for name in names:
            for own in by_size[(self.root / name).stat().st_size]:
                if filecmp.cmp(self.root / name, self.root / own, shallow=False):
                    yield name, own
                    break

    def read(self, name: str, protocol: MaskProtocol = "spot") -> Photograph:
        image = read_image(self.root / name, upright=False)
        return Photograph(image, *self.labels(name, image.size, protocol))

    def inspect(self, name: str, size: Size) -> Inspected:
        shown = np.bincount(self.labels(name, size)[0].objects.ravel())[1:]
        return Inspected([], int(np.count_nonzero(shown)))

    def labels(
        self, name: str, size: Size, protocol: MaskProtocol = "spot"
    ) -> tuple[TrueMasks, list[Box]]:
        """Each class stands for one object."""
        file = self.classes[name]
        labels = _read_sbd(file) if file.suffix == ".mat" else read_labels(file)
        if labels.shape != size[::-1]:
            raise InputError(f"{file} and {self.root / name} differ in size. Restore both.")
        void = np.isin(labels, self.void)
        labels[void] = IGNORED if protocol == "dinosaur" else 0
        return TrueMasks(labels, labels, void), []


def find_list(split: str, folders: Sequence[Path]) -> Path:
    """`SPLIT.txt` in the first of the folders that has it."""
    if path := next((p for each in folders if (p := each / f"{split}.txt").is_file()), None):
        return path
    hint = nearest(split, sorted(file.stem for each in folders for file in each.glob("*.txt")))
    if HUMMINGBIRD.fullmatch(split):
        hint = "Copy it there from file_sets/ in github.com/vpariza/open-hummingbird-eval."
    raise InputError(f"{folders[0] / split}.txt is missing: no split '{split}'. {hint}")


def listed(path: Path) -> list[str]:
    if not (stems := list(dict.fromkeys(read_lines(path)))):
        raise InputError(f"{path} lists no image. It should hold one name a line, without .jpg.")
    return stems


def _read_sbd(path: Path) -> Labels:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        return loadmat(path)["GTcls"][0]["Segmentation"][0].astype(np.int32)
    except (MatReadError, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not one of SBD's masks ({error}). Restore it.") from None
