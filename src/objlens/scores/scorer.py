"""What a score of images is to the pass that feeds it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated, Example
from objlens.metrics.paired import Tally
from objlens.scores.batch import Batch
from objlens.scores.models import Model, Seen
from objlens.store.objects import Parts
from objlens.store.shelves import Shelf


def usual(data: Annotated, name: str, model: Model, settings: Quick) -> Example:
    return data.example(name, model.size, settings)


@dataclass(frozen=True)
class Look:
    """A way to show a data set to a model. Scores that ask for equal ones share a pass.

    Attributes:
        size: The side of images in a published protocol, unless the user has chosen one.
        training: Whether it shows the training split, and not the images that are scored.
        alone: One image a batch, since their shapes differ.
    """

    read: Callable[[Annotated, str, Model, Quick], Example] = usual
    size: int | None = None
    training: bool = False
    alone: bool = False


@dataclass(frozen=True)
class Setup:
    """What one layer's scorer is given.

    Attributes:
        names: The images that are scored, in an order that looks random.
        shelf: Its own shelves, by name.
        save: For a long `tallies` to call whenever its shelves agree with each other.
        trivial: Whether the model is a baseline, whose map is finer than it needs to be, and
            whose objects' values are not kept.
    """

    data: Annotated
    settings: Quick
    names: list[str]
    shelf: Callable[[str], Shelf]
    save: Callable[[], None]
    device: torch.device
    trivial: bool


class Scorer:
    """One score of one layer. All its state lies on shelves, so that a job can go on from them.

    Attributes:
        remark: What `tallies` chose, such as a threshold, for the note of a table.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup, self.remark = setup, ""

    @staticmethod
    def looks(data: Annotated, settings: Quick) -> tuple[Look, ...]:
        """Any of the training split, and then one of the images that are scored."""
        return (Look(),)

    def learn(self, seen: Seen, batch: Batch) -> None:
        """Take a batch of the training split."""
        raise NotImplementedError

    def add(self, seen: Seen, batch: Batch) -> None:
        """Take the next images that are scored. `seen` is in float32, at the model's own grid."""
        raise NotImplementedError

    def tallies(self) -> dict[str, Tally]:
        """By metric, with a row for each image. Empty if the model has no such score."""
        raise NotImplementedError

    def parts(self, metric: str, tally: Tally) -> Parts:
        """What each object adds to one of `tallies`: as kept on its shelf, or else whole images."""
        if kept := self.setup.shelf(f"parts.{metric}"):
            return Parts.of(kept[:])
        images = np.flatnonzero(tally.whole)
        return Parts(images, tally.part[images], tally.whole[images])
