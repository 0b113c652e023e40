"""`masks`: a model's segments against the true masks, as DINOSAUR and SPOT score them.

A slot model has its own segments. Any other model's come from k-means, which is simple on purpose:
it is meant to measure a model, not to find objects as well as possible.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from objlens.backbones.maps import Slots
from objlens.config.scores import METRICS, Quick
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.truth import MASK_SIZE
from objlens.discovery.clusters import Factored, lloyd, starting_points
from objlens.metrics.paired import Tally
from objlens.metrics.segmentation import mask_means, mask_values
from objlens.representations.segments import segments
from objlens.scores import scorer
from objlens.scores.batch import Batch
from objlens.scores.models import Fixed, Seen
from objlens.scores.places import directions, no_finer, shares
from objlens.store.objects import Parts

RESTARTS, ROUNDS = 3, 15
FAR = -4.0  # below the nearness of any two vectors of at most unit length

# At the size of the true masks, and on the grid.
Labels = tuple[NDArray[np.uint16], NDArray[np.uint16]]


class Scorer(scorer.Scorer):
    # A baseline may give every image the same: that, and its labels.
    _constant: tuple[Tensor, Labels] | None = None

    def add(self, seen: Seen, batch: Batch) -> None:
        given = seen.masks if isinstance(seen, Fixed | Slots) else seen
        if given.stride(0):
            fine, coarse = self._labels(given, seen)
        else:
            if not (self._constant and torch.equal(self._constant[0], given[0])):
                self._constant = given[0], self._labels(given[:1], seen)
            fine, coarse = (each.repeat(len(given), 0) for each in self._constant[1])
        shelf, found = self.setup.shelf, zip(fine, batch.masks, strict=True)
        values = [mask_values(true.objects, labels, true.classes) for labels, true in found]
        if not self.setup.trivial:
            self._keep(values, batch)
        shelf("values").add(
            [[each[m] for m in METRICS["masks"]] for each in map(mask_means, values)]
        )
        shelf("segments").add(coarse.astype(np.uint8))

    def _keep(self, values: list[dict[str, np.ndarray]], batch: Batch) -> None:
        shelf = self.setup.shelf
        for metric in ("mbo_i", "miou", "mbo_c"):
            whose = (e.classes if metric == "mbo_c" else e.objects for e in batch.censuses)
            images = enumerate(zip(values, whose, strict=True), len(shelf("values")))
            rows = [Parts(at, 100 * each[metric], 1, *about).rows for at, (each, about) in images]
            shelf(f"parts.{metric}").add(np.vstack(rows))

    def _labels(self, given: Tensor, seen: Seen) -> Labels:
        setup = self.setup
        return labelled(given, isinstance(seen, Fixed | Slots), setup.settings, setup.data)

    def tallies(self) -> dict[str, Tally]:
        columns = self.setup.shelf("values")[:].T
        return dict(zip(METRICS["masks"], map(Tally.of, columns), strict=True))


def labelled(given: Tensor, are_masks: bool, settings: Quick, data: Annotated) -> Labels:
    """The segments that are scored, of a map of tokens or of a model's own masks."""
    grid, count = settings.grid, settings.segments or data.segments
    soft = shares(given) if are_masks else clusters(directions(no_finer(given, grid), grid), count)
    return segments(soft, (MASK_SIZE, MASK_SIZE)), segments(soft, (grid, grid))


def clusters(tokens: Tensor, count: int) -> Tensor:
    """Soft masks (batch, count, grid, grid) by k-means, of (batch, places, width) unit vectors."""
    ones, cosines = tokens.new_ones(tokens.shape[:2]), Factored(tokens)
    starts = starting_points(cosines, ones, count, RESTARTS, seed=0)
    near = lloyd(cosines, ones, starts, ROUNDS, FAR)
    return near.unflatten(-1, (math.isqrt(near.shape[-1]), -1))
