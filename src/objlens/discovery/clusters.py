"""k-means and the Davies-Bouldin score, for a batch of point sets known by their Gram matrices.

Both need only distances, and a centre is a mean of points. So for points X with G = X Xᵀ, a centre
is a vector of weights w, and its squared distance to point i is G_ii − 2 (G w)_i + wᵀ G w. A head's
map has tens of thousands of values, and none of them is touched here.
"""

import numpy as np
import torch
from torch import Tensor

from objlens.config.errors import InputError

MOST_ROUNDS = 300


def k_means(gram: Tensor, clusters: int, restarts: int, seed: int) -> Tensor:
    """Lloyd's algorithm to convergence; of all restarts, the one with the least inertia.

    Args:
        gram: (batch, points, points).

    Returns:
        (batch, clusters, points) boolean membership.
    """
    gram = gram.double()
    starts = starting_points(gram, clusters, restarts, seed)
    gram = gram[:, None]
    centres = (starts[..., None] == torch.arange(gram.shape[-1], device=gram.device)).double()
    names = torch.arange(clusters, device=gram.device)[:, None]
    for _ in range(MOST_ROUNDS):
        distances, nearest = _squared_distances(gram, centres).min(-2, keepdim=True)
        members = nearest == names
        # A centre that has lost all its points stays where it was.
        moved = _centres(members).where(members.any(-1, keepdim=True), centres)
        # Sets that have converged are fixed points, so waiting for the others changes nothing.
        if torch.equal(moved, centres):
            break
        centres = moved
    best = distances.sum((-2, -1)).argmin(1)
    return members[torch.arange(len(best), device=gram.device), best]


def starting_points(gram: Tensor, clusters: int, restarts: int, seed: int) -> Tensor:
    """k-means++: (batch, restarts, clusters) points. Every set uses the same random draws."""
    batch, points = gram.shape[:2]
    if clusters > points:
        raise InputError(f"{points} heads cannot make {clusters} clusters. Lower `clusters`.")
    gram = gram.double()
    norms = gram.diagonal(dim1=-2, dim2=-1)
    apart = (norms[:, :, None] + norms[:, None, :] - 2 * gram).clamp(min=0)
    draws = torch.from_numpy(np.random.default_rng(seed).random((clusters, restarts, 1)))
    odds = gram.new_ones(batch, restarts, points)
    starts: list[Tensor] = []
    for draw in draws.to(gram.device):
        total = odds.cumsum(-1)
        start = (total <= draw * total[..., -1:]).sum(-1).clamp(max=points - 1)
        to_start = apart.take_along_dim(start[..., None], dim=1)
        odds = torch.minimum(odds, to_start) if starts else to_start
        starts.append(start)
    return torch.stack(starts, -1)


def davies_bouldin(gram: Tensor, members: Tensor) -> Tensor:
    """(batch,) the score of `k_means`' clusters, lower being better. Empty ones do not count."""
    gram, centres, filled = gram.double(), _centres(members), members.any(-1)
    spread = (_squared_distances(gram, centres).sqrt() * centres).sum(-1)
    products = centres @ gram @ centres.mT
    norms = products.diagonal(dim1=-2, dim2=-1)
    apart = (norms[:, :, None] + norms[:, None, :] - 2 * products).clamp(min=0).sqrt()
    pairs = filled[:, :, None] & filled[:, None, :] & (apart > 0)
    likeness = ((spread[:, :, None] + spread[:, None, :]) / apart).where(pairs, 0)
    return likeness.amax(-1).sum(-1) / filled.sum(-1)


def _centres(members: Tensor) -> Tensor:
    return members.double() / members.sum(-1, keepdim=True).clamp(min=1)


def _squared_distances(gram: Tensor, centres: Tensor) -> Tensor:
    """(..., clusters, points)."""
    # One product for all restarts: broadcasting would copy the Gram matrix for each.
    products = (centres.flatten(1, -2) @ gram.flatten(1, -2)).view_as(centres)
    norms = gram.diagonal(dim1=-2, dim2=-1)[..., None, :]
    return (norms - 2 * products + (products * centres).sum(-1, keepdim=True)).clamp(min=0)
