"""Candidate objects in one image's attention, their costs and their boxes.

`attention` is (patches, patches): row i says where patch i looks, and sums to 1. Regions are
(regions, rows, columns) boolean. Everything here runs on the CPU, in float32.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from torch import Tensor
from torch.nn.functional import normalize

from objlens.discovery.method import Grid

MERGES = 30  # the clustering's last merges; earlier ones only join parts of objects
SMALLEST = 1 / 64  # of the grid
TRIM = 0.01  # of a region's weight, on each side of its box


def propose(attention: Tensor, grid: Grid) -> Tensor:
    """The distinct connected pieces of the largest clusters of patches that attend alike."""
    # The root keeps a patch's few strongest links from deciding its likeness to others.
    profiles = (attention + attention.T).sqrt()
    profiles = normalize(profiles - profiles.mean(0), dim=1)
    return pieces(tree(profiles @ profiles.T), grid)


def tree(likeness: Tensor) -> NDArray[np.float64]:
    """SciPy's linkage matrix: average linkage of patches whose distance is 1 less `likeness`."""
    return linkage(squareform((1 - likeness).clamp(min=0).numpy(), checks=False), "average")


def pieces(linked: NDArray[np.float64], grid: Grid) -> Tensor:
    """The distinct connected pieces of the clusters at the top of a `tree`."""
    patches, merges = len(linked) + 1, linked[:, :2].astype(int)
    clusters = list(np.eye(patches, dtype=bool))
    for left, right in merges:
        clusters.append(clusters[left] | clusters[right])

    found = {}
    for cluster in merges[-MERGES:].ravel():
        labels, _ = ndimage.label(clusters[cluster].reshape(grid))
        sizes = np.bincount(labels.ravel())[1:]
        for label in np.flatnonzero(sizes >= SMALLEST * patches) + 1:
            piece = labels == label
            found[piece.tobytes()] = piece
    return torch.from_numpy(np.array(list(found.values()), dtype=bool).reshape(-1, *grid))


def costs(regions: Tensor, attention: Tensor, border: float) -> Tensor:
    """How unlike an object each region is: log(normalised cut) + border × contact.

    The cut adds the share of a region's attention that leaves it to the share of the other
    patches' attention that enters it. Sky and floor have low cuts too, but run into the image's
    edge: contact is a region's patches on that edge over the root of its area.
    """
    inside = regions.flatten(1).float()
    outside = 1 - inside
    area = inside.sum(1)
    leaving = (inside @ attention * outside).sum(1) / area
    entering = (outside @ attention * inside).sum(1) / outside.sum(1)
    contact = (area - regions[:, 1:-1, 1:-1].sum((1, 2))) / area.sqrt()
    return (leaving + entering).clamp(min=1e-6).log() + border * contact


def distinct(ranked: Tensor, most_overlap: float) -> list[int]:
    """Indices of the regions to keep: each overlaps no better kept one by over `most_overlap`."""
    inside = ranked.flatten(1).float()
    shared, area = inside @ inside.T, inside.sum(1)
    alike = shared > most_overlap * (area[:, None] + area - shared)
    kept: list[int] = []
    for region in range(len(ranked)):
        if not alike[region, kept].any():
            kept.append(region)
    return kept


def tight_boxes(regions: Tensor, attention: Tensor) -> Tensor:
    """(regions, 4) `x0 y0 x1 y1`, as shares of the grid, to a fraction of a patch.

    A region takes in a rim of background patches that look at the object, but which the object
    does not look at. So a patch weighs the square of the attention that it receives from its
    region, and the box leaves out a little of that weight on each side.
    """
    inside = regions.flatten(1).float()
    weights = ((inside @ attention).square().clamp(min=1e-12) * inside).view(regions.shape)
    (x0, x1), (y0, y1) = _span(weights.sum(1)), _span(weights.sum(2))
    return torch.stack([x0, y0, x1, y1], dim=1)


def _span(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Where each row's running share reaches TRIM and 1 - TRIM; a weight fills its cell evenly."""
    shares = weights / weights.sum(1, keepdim=True)
    before = shares.cumsum(1) - shares

    def reach(level: float) -> Tensor:
        return ((level - before) / shares.clamp(min=1e-12)).clamp(0, 1).mean(1)

    return reach(TRIM), reach(1 - TRIM)
