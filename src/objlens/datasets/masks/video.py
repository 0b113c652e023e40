"""A video as files of frames, with masks of the objects that its first frame shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.datasets.images import read_image
from objlens.datasets.masks.pictures import read_labels, read_true_labels
from objlens.datasets.masks.truth import Labels

MOST_OBJECTS = 254


@dataclass(frozen=True)
class Video:
    """`masks` has the first frame's, and those of the frames that are scored, by their number."""

    frames: Sequence[Path]
    masks: Mapping[int, Path]

    @cached_property
    def first(self) -> Labels:
        """(height, width) labels. Unlabelled pixels are background, as to DAVIS's scorer."""
        return read_true_labels(self.masks[0])[0]

    @cached_property
    def objects(self) -> list[int]:
        """Their labels."""
        found = np.unique(self.first[self.first > 0]).tolist()
        if not 0 < len(found) <= MOST_OBJECTS:
            raise InputError(
                f"{self.masks[0]} marks {len(found)} objects. A video's first mask needs 1 to "
                f"{MOST_OBJECTS}, each in one value or colour, on a background of 0."
            )
        return found

    def frame(self, number: int) -> NDArray[np.uint8]:
        """(height, width, 3)"""
        pixels = np.array(read_image(self.frames[number], upright=False))
        self.require_size(pixels.shape[:2], self.frames[number])
        return pixels

    def labels(self, number: int) -> Labels:
        labels = read_labels(self.masks[number])
        self.require_size(labels.shape, self.masks[number])
        return labels

    def require_size(self, shape: tuple[int, ...], file: Path) -> None:
        if shape != self.first.shape:
            raise InputError(
                f"{file} and {self.masks[0]} differ in size. Give all of a video's frames and "
                "masks one size."
            )
