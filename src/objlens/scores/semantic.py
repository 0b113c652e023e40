"""What `knn` and `linear` share: masks of classes, folds, and the mean IoU of predicted classes."""

from collections.abc import Iterator
from itertools import pairwise, starmap

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from objlens.backbones.maps import Slots
from objlens.config.errors import InputError
from objlens.datasets.masks.annotated import Example, Photograph
from objlens.datasets.masks.truth import IGNORED, Labels, TrueMasks
from objlens.metrics.paired import Overlaps, Tally
from objlens.scores import scorer
from objlens.scores.batch import Batch
from objlens.scores.places import token_map
from objlens.store.objects import Parts

FOLDS, MOST_CLASSES = 5, 4096
# A finer map is averaged down. The first is DINO's at patches of 8, and the second a baseline's.
FINEST, FINEST_TRIVIAL = 64, 16


class Scorer(scorer.Scorer):
    """A class is known by its column: its place in the order in which classes were first met."""

    def tokens(self, seen: Tensor | Slots) -> Tensor:
        """(batch, rows, columns, width)"""
        finest = FINEST if self.setup.data.published else self.setup.settings.grid
        maps = token_map(seen, FINEST_TRIVIAL if self.setup.trivial else finest)
        return maps.permute(0, 2, 3, 1)

    def columns(self, batch: Batch, void: int = IGNORED) -> NDArray[np.int16]:
        """(batch, height, width). A pixel of no known class is taken to have the label `void`."""
        shelf, found = self.setup.shelf("classes"), []
        known = {label: column for column, label in enumerate(shelf[:].tolist())}
        for true in batch.masks:
            assert true.classes is not None
            labels = np.where(true.vague, void, true.classes).ravel()
            starts = np.flatnonzero(np.diff(labels, prepend=IGNORED - 1))  # of runs of one label
            met, runs = np.unique(labels[starts], return_inverse=True)
            shelf.add(new := [each for each in met.tolist() if each >= 0 and each not in known])
            known |= {label: len(known) + at for at, label in enumerate(new)}
            if len(known) > MOST_CLASSES:
                raise InputError(
                    f"The masks have over {MOST_CLASSES:,} classes. Give each class one value or "
                    "colour, the same in every image."
                )
            columns = np.array([known.get(each, IGNORED) for each in met.tolist()], np.int16)
            lengths = np.diff(starts, append=len(labels))
            found.append(columns[runs].repeat(lengths).reshape(true.vague.shape))
        return np.stack(found)

    @property
    def classes(self) -> int:
        return len(self.setup.shelf("classes"))

    def folds(self) -> Iterator[range]:
        """The images that are scored together.

        With a training split they are one fold. Otherwise each learns from the other folds.
        """
        images = len(self.setup.names)
        count = 1 if self.setup.data.training else min(FOLDS, images)
        return starmap(range, pairwise(images * fold // count for fold in range(count + 1)))

    @property
    def can_learn(self) -> bool:
        return self.setup.data.training is not None or len(self.setup.names) > 1

    def tally(self) -> Tally:
        return mean_iou(self.setup.shelf("overlaps")[:])

    def parts(self, metric: str, tally: Tally) -> Parts:
        """A row for each class that an image shows, or that was wrongly predicted in it."""
        shelf, rows = self.setup.shelf, []
        labels, pixels = shelf("classes")[:], np.prod(shelf("truth").shape)
        for block in shelf("overlaps").blocks():
            right, true, found = shelf("overlaps")[block].transpose(1, 0, 2)
            image, column = at = np.nonzero(union := true + found - right)
            about = labels[column], true[at] / pixels
            rows.append(Parts(block.start + image, 100 * right[at], union[at], *about).rows)
        every = np.vstack(rows)
        label, size = Parts.of(every).label, Parts.of(every).size
        return Parts.of(every[np.isin(label, label[size > 0])])


def overlaps(true: NDArray[np.int16], found: NDArray[np.integer], classes: int) -> np.ndarray:
    """(3, classes): the pixels of one image that are right, true and predicted, of those known."""
    known = true >= 0
    true, found = true[known], found[known]
    return np.array([np.bincount(x, minlength=classes) for x in (true[true == found], true, found)])


def mean_iou(counts: np.ndarray) -> Tally:
    """From each image's `overlaps`."""
    right, true, found = counts[..., counts[:, 1].any(axis=0)].transpose(1, 0, 2).astype(float)
    return Overlaps(100 * right, true + found - right, np.sign(true))


def pixels_by_token(true: NDArray[np.int16], grid: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The columns that one image has, with `IGNORED` last, and (tokens, those) counts of pixels."""
    met = np.flatnonzero(np.bincount(true.ravel() + 1))
    place = np.zeros(met[-1] + 1, int)
    met = np.roll(met, -1 if met[0] == 0 else 0)
    place[met] = range(len(met))
    row, column = tokens_of_pixels(true.shape, grid)
    cells = (row[:, None] * grid[1] + column) * len(met) + place[true + 1]
    counts = np.bincount(cells.ravel(), minlength=grid[0] * grid[1] * len(met))
    return torch.from_numpy(met - 1), torch.from_numpy(counts).view(-1, len(met))


def tokens_of_pixels(shape: tuple[int, ...], grid: tuple[int, ...]) -> list[np.ndarray]:
    """The row of tokens that holds each row of pixels, and then the same for columns."""
    return [(2 * np.arange(n) + 1) * m // (2 * n) for n, m in zip(shape, grid, strict=True)]


def whole_view(
    name: str, source: Photograph, image: Image.Image, classes: Labels, vague: np.ndarray
) -> Example:
    masks = TrueMasks(classes, classes, vague > 0)
    boxes = np.reshape(source.boxes, (-1, 4)) / np.array(source.image.size * 2)
    return Example(name, np.array(image), masks, boxes, np.array([0.0, 0, 1, 1]))
