"""`masks`: a model's segments against the true masks, as DINOSAUR and SPOT score them.

A slot model has its own segments. Any other model's come from k-means, which is simple on purpose:
it is meant to measure a model, not to find objects as well as possible.
"""

import math

import numpy as np
from torch import Tensor

from objlens.backbones.maps import Slots
from objlens.config.scores import METRICS
from objlens.datasets.masks.truth import MASK_SIZE
from objlens.discovery.clusters import lloyd, starting_points
from objlens.metrics.paired import Tally
from objlens.metrics.segmentation import mask_scores
from objlens.representations.segments import segments
from objlens.scores import scorer
from objlens.scores.batch import Batch
from objlens.scores.models import Fixed, Seen
from objlens.scores.places import likeness, no_finer, shares

RESTARTS, ROUNDS = 3, 15
FAR = -4.0  # below the nearness of any two vectors of at most unit length


class Scorer(scorer.Scorer):
    def add(self, seen: Seen, batch: Batch) -> None:
        setup, grid = self.setup, self.setup.settings.grid
        if isinstance(seen, Fixed | Slots):
            soft = shares(seen.masks)
        else:
            count = setup.settings.segments or setup.data.segments
            soft = clusters(likeness(no_finer(seen, grid), grid), count)
        found = zip(segments(soft, (MASK_SIZE, MASK_SIZE)), batch.masks, strict=True)
        scores = (mask_scores(true.objects, labels, true.classes) for labels, true in found)
        setup.shelf("values").add([[each[m] for m in METRICS["masks"]] for each in scores])
        setup.shelf("segments").add(segments(soft, (grid, grid)).astype(np.uint8))

    def tallies(self) -> dict[str, Tally]:
        columns = self.setup.shelf("values")[:].T
        return dict(zip(METRICS["masks"], map(Tally.of, columns), strict=True))


def clusters(cosines: Tensor, count: int) -> Tensor:
    """Soft masks (batch, count, grid, grid) by k-means, from (batch, places, places) cosines."""
    ones = cosines.new_ones(cosines.shape[:2])
    starts = starting_points(cosines, ones, count, RESTARTS, seed=0)
    near = lloyd(cosines, ones, starts, ROUNDS, FAR)
    return near.unflatten(-1, (math.isqrt(near.shape[-1]), -1))
