"""A model's segments and its one box, and their scores against the true masks and boxes.

The rules are simple on purpose, and the same for every model. They are meant to measure a model,
not to find objects as well as possible.
"""

import math
from collections import defaultdict

import torch
from torch import Tensor

from objlens.datasets.masks.truth import MASK_SIZE
from objlens.discovery.clusters import lloyd, starting_points
from objlens.discovery.components import largest_component
from objlens.discovery.method import bounding_boxes
from objlens.discovery.regions import SMALLEST, costs
from objlens.metrics.corloc import hits
from objlens.metrics.paired import Tally
from objlens.metrics.segmentation import mask_scores
from objlens.representations.segments import segments
from objlens.scores.batch import Batch

RESTARTS, ROUNDS = 3, 15
FAR = -4.0  # below the nearness of any two vectors of at most unit length
COARSE = (2, 3, 4)  # numbers of clusters, among which the main object is sought
# As the `objlens` method has them on a map of tokens.
TEMPERATURE, BORDER = 0.2, 0.2


class PerImage:
    """One layer's mask scores and CorLoc."""

    def __init__(self) -> None:
        self.values: dict[str, list[float]] = defaultdict(list)

    def add_masks(self, soft: Tensor, batch: Batch) -> None:
        """`soft` is (batch, segments, rows, columns), at any size."""
        found = segments(soft, (MASK_SIZE, MASK_SIZE))
        for labels, true in zip(found, batch.masks, strict=True):
            for metric, value in mask_scores(true.objects, labels, true.classes).items():
                self.values[metric].append(value)

    def add_boxes(self, boxes: Tensor, batch: Batch) -> None:
        """`boxes` is (batch, 4), as shares of the view. An image with no object has no score."""
        truths = [each.boxes for each in batch.examples]
        for hit, truth in zip(hits(boxes.tolist(), truths), truths, strict=True):
            self.values["corloc"].append(100.0 * hit if len(truth) else math.nan)

    def tallies(self) -> dict[str, Tally]:
        return {metric: Tally.of(values) for metric, values in self.values.items()}


def clusters(cosines: Tensor, count: int) -> Tensor:
    """Soft masks (batch, count, grid, grid) by k-means, from (batch, places, places) cosines."""
    ones = cosines.new_ones(cosines.shape[:2])
    starts = starting_points(cosines, ones, count, RESTARTS, seed=0)
    return _square(lloyd(cosines, ones, starts, ROUNDS, FAR))


def coarse_regions(cosines: Tensor) -> Tensor:
    """(batch, regions, grid, grid) boolean: the clusters of k-means, for each k in `COARSE`."""
    ones = cosines.new_ones(cosines.shape[:2])
    starts = starting_points(cosines, ones, max(COARSE), len(COARSE), seed=0)
    masks = []
    for run, count in enumerate(COARSE):
        labels = lloyd(cosines, ones, starts[:, [run], :count], ROUNDS, FAR).max(1).indices
        masks += [labels == name for name in range(count)]
    return _square(torch.stack(masks, dim=1))


def main_box(cosines: Tensor) -> Tensor:
    """(batch, 4) around the coarse region least like the rest, and least along the image's edge."""
    pieces = _pieces(coarse_regions(cosines))
    likely = (cosines / TEMPERATURE).softmax(-1)
    return _best_box(pieces, torch.vmap(costs, (0, 0, None))(pieces, likely, BORDER))


def slot_box(masks: Tensor) -> Tensor:
    """(batch, 4) around the largest of the slots that hold the fewest corners of the image.

    Every slot is as unlike the rest as any other, so the rule for tokens would pick at random.

    Args:
        masks: (batch, slots, grid, grid).
    """
    slots = torch.arange(masks.shape[1], device=masks.device)[:, None, None]
    pieces, last = _pieces(masks.argmax(1, keepdim=True) == slots), masks.shape[-1] - 1
    return _best_box(pieces, pieces[..., ::last, ::last].sum((2, 3)) - pieces.float().mean((2, 3)))


def _pieces(regions: Tensor) -> Tensor:
    return largest_component(regions) & regions


def _best_box(pieces: Tensor, cost: Tensor) -> Tensor:
    """As shares of the grid. If every piece is tiny or is everything, the box is the whole grid."""
    share = pieces.float().mean((2, 3))
    lowest, best = cost.where((share >= SMALLEST) & (share < 1), torch.inf).min(1)
    chosen = pieces[torch.arange(len(pieces), device=pieces.device), best]
    return bounding_boxes(chosen | lowest.isinf()[:, None, None])


def _square(values: Tensor) -> Tensor:
    return values.unflatten(-1, (math.isqrt(values.shape[-1]), -1))
