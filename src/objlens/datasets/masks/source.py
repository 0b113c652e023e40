"""What the check of labels needs from a format, and what it can find."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from objlens.config.errors import InputError
from objlens.config.masks import MaskProtocol
from objlens.datasets import remedies
from objlens.datasets.images import SIDEWAYS, glance
from objlens.datasets.imageset import Box
from objlens.datasets.instances import Size
from objlens.datasets.masks.truth import TrueMasks


class Note(StrEnum):
    """What is counted, as the printed line words it."""

    UNREADABLE = "unreadable photographs"
    COPIES = "copies of other photographs"
    UNLABELLED = "images with no labelled object"
    OUTSIDE = "images whose objects all lie outside them"
    REPEATED = "repeated annotations"
    HOLLOW = "empty outlines"
    BRUSHED = "brush masks marked `iscrowd`, as single objects"
    KEPT_COPIES = "copies of other photographs as further images, as the published protocol does"
    RECOLOURED = "masks by the colours of their background and outlines"


@dataclass
class Inspected:
    """One image's labels. `sized` says whether they prove its size, or at least its shape."""

    boxes: list[Box]
    objects: int
    crowds: int = 0
    sized: bool = True
    notes: Counter[Note] = field(default_factory=Counter)


class Source(Protocol):
    """Labels of photographs, by each one's path from `root`."""

    @property
    def root(self) -> Path: ...

    @property
    def path(self) -> Path:
        """The labels' file or folder, for messages."""

    @property
    def upright(self) -> bool | None:
        """Whether they were drawn on turned images. None takes them to be, and checks that."""

    @property
    def published(self) -> bool:
        """Whether a published protocol fixes which images count, and how they are turned."""

    @property
    def unlabelled(self) -> int:
        """How many further images are left out, since they have no object."""

    def inspect(self, name: str, size: Size) -> Inspected:
        """Raises if the labels cannot be read, or do not fit a photograph of that size."""

    def labels(
        self, name: str, size: Size, protocol: MaskProtocol = "spot"
    ) -> tuple[TrueMasks | None, list[Box]]: ...


def misfit(
    photograph: Path, size: Size, labelled: Size, upright: bool | None, by: str
) -> InputError:
    """The error for labels of another size, which would be misplaced unnoticed."""
    cause = "Use the photographs that were labelled, neither resized nor cropped."
    if abs(labelled[0] * size[0] - labelled[1] * size[1]) <= max(size) and size[0] != size[1]:
        cause = "One of the two lies on its side. Turn it."
        if glance(photograph).turn in SIDEWAYS:
            other = remedies.UPRIGHT[upright is False]
            cause = f"The labelling tool treated its orientation tag otherwise, so {other}."
    return InputError(
        f"{photograph} is {size[0]} by {size[1]} pixels, and {by} {labelled[0]} by {labelled[1]} "
        f"pixels. {cause}"
    )
