"""Candidate objects in one image's attention, their soft masks and their boxes.

`attention` is (patches, patches): row i says where patch i looks, and sums to 1. Regions are
(regions, rows, columns) boolean. Everything here runs on the CPU, in float32.
"""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from torch import Tensor

from objlens.discovery.attention import overlaps
from objlens.discovery.method import Grid

# The share of a tree's merges that is searched. Earlier ones only join parts of objects.
LAST_MERGES, FEWEST_MERGES = 0.1, 20
SMALLEST = 3  # patches
TRIM = 0.01  # of a region's weight, on each side of its box


def propose(attentions: Iterable[Tensor], grid: Grid) -> Tensor:
    """The distinct connected pieces of the largest clusters of patches that attend alike."""
    clusters = np.concatenate([_top_clusters(tree(overlaps(each))) for each in attentions])
    within_each = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
    labels = ndimage.label(clusters.reshape(-1, *grid), within_each)[0].reshape(clusters.shape)
    kept = np.flatnonzero(np.bincount(labels.ravel())[1:] >= SMALLEST) + 1
    # Labels rise from one cluster to the next.
    pieces = labels[np.searchsorted(labels.max(1), kept)] == kept[:, None]
    distinct = {piece.tobytes(): place for place, piece in enumerate(pieces)}
    return torch.from_numpy(pieces[list(distinct.values())].reshape(-1, *grid))


def tree(likeness: Tensor) -> NDArray[np.float64]:
    """SciPy's linkage matrix: average linkage of patches whose distance is 1 less `likeness`."""
    return linkage(squareform((1 - likeness).clamp(min=0).numpy(), checks=False), "average")


def _top_clusters(linked: NDArray[np.float64]) -> NDArray[np.bool_]:
    """(clusters, patches): the two sides of each of a `tree`'s last merges."""
    patches, merges = len(linked) + 1, linked[:, :2].astype(int)
    clusters = list(np.eye(patches, dtype=bool))
    for left, right in merges:
        clusters.append(clusters[left] | clusters[right])
    last = max(int(LAST_MERGES * patches), FEWEST_MERGES)
    return np.array([clusters[each] for each in merges[-last:].ravel()])


def ring(regions: Tensor) -> Tensor:
    """The patches that touch each region from outside, corners included."""
    grown = ndimage.binary_dilation(regions.numpy(), np.ones((1, 3, 3), bool))
    return torch.from_numpy(grown) & ~regions


def mean_over(values: Tensor, where: Tensor) -> Tensor:
    """(regions, 1, 1) the mean of (regions or 1, rows, columns) values over each region."""
    return (values * where).sum((1, 2), keepdim=True) / where.sum((1, 2), keepdim=True).clamp(min=1)


def soften(regions: Tensor, around: Tensor, paid: Tensor, attention: Tensor) -> Tensor:
    """(regions, rows, columns) from 0 to 1: how far each patch belongs to each region.

    A region takes in a rim of background patches that look at the object, but which the object
    does not look at. So the measure is the attention that the region has `paid` to a patch, taken
    as it is and as a share of all that the patch receives. Each is scaled to be 1 on the region
    and 0 on the ring `around` it, on average.
    """

    def scaled(values: Tensor) -> Tensor:
        high, low = mean_over(values, regions), mean_over(values, around)
        return ((values - low) / (high - low).clamp(min=1e-6)).clamp(0, 1)

    shares = paid / attention.sum(0).clamp(min=1e-12).view(regions.shape[1:])
    return (scaled(paid) + scaled(shares)) / 2 * (regions | around)


def tight_boxes(regions: Tensor, paid: Tensor) -> Tensor:
    """(regions, 4) `x0 y0 x1 y1`, as shares of the grid, to a fraction of a patch.

    A patch weighs the square of the attention that its region has `paid` to it, and the box leaves
    out a little of that weight on each side.
    """
    weights = paid.square().clamp(min=1e-12) * regions
    (x0, x1), (y0, y1) = _span(weights.sum(1)), _span(weights.sum(2))
    return torch.stack([x0, y0, x1, y1], dim=1)


def _span(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Where each row's running share reaches TRIM and 1 - TRIM; a weight fills its cell evenly."""
    shares = weights / weights.sum(1, keepdim=True)
    before = shares.cumsum(1) - shares

    def reach(level: float) -> Tensor:
        return ((level - before) / shares.clamp(min=1e-12)).clamp(0, 1).mean(1)

    return reach(TRIM), reach(1 - TRIM)
