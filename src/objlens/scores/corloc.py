"""`corloc`: whether a model's one box hits an object."""

import math

import torch
from torch import Tensor

from objlens.backbones.maps import Slots
from objlens.discovery.clusters import lloyd, starting_points
from objlens.discovery.components import largest_component
from objlens.discovery.method import bounding_boxes
from objlens.discovery.regions import SMALLEST, costs
from objlens.metrics.corloc import hits
from objlens.metrics.paired import Tally
from objlens.scores import scorer
from objlens.scores.batch import Batch
from objlens.scores.masks import FAR, ROUNDS
from objlens.scores.models import Fixed, Seen
from objlens.scores.places import likeness, no_finer, on_grid, shares

COARSE = (2, 3, 4)  # numbers of clusters, among which the main object is sought
# As the `objlens` method has them on a map of tokens.
TEMPERATURE, BORDER = 0.2, 0.2


class Scorer(scorer.Scorer):
    def add(self, seen: Seen, batch: Batch) -> None:
        """An image with no object has no score."""
        grid = self.setup.settings.grid
        if isinstance(seen, Fixed):
            boxes = seen.boxes
        elif isinstance(seen, Slots):
            boxes = slot_box(on_grid(shares(seen.masks), grid))
        else:
            boxes = main_box(likeness(no_finer(seen, grid), grid))
        truths = [each.boxes for each in batch.examples]
        found = zip(hits(boxes.tolist(), truths), truths, strict=True)
        self.setup.shelf("hits").add(
            [100.0 * hit if len(true) else math.nan for hit, true in found]
        )

    def tallies(self) -> dict[str, Tally]:
        return {"corloc": Tally.of(self.setup.shelf("hits")[:])}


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
