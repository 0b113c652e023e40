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
    """In float64 and to convergence; of all restarts, the one with the least inertia.

    Args:
        gram: (batch, points, points).

    Returns:
        (batch, clusters, points) boolean membership.
    """
    if clusters > (points := gram.shape[1]):
        raise InputError(f"{points} heads cannot make {clusters} clusters. Lower `clusters`.")
    gram = gram.double()
    norms = gram.diagonal(dim1=-2, dim2=-1)
    near = lloyd(gram, norms, starting_points(gram, norms, clusters, restarts, seed), MOST_ROUNDS)
    return _members(near)


class Factored:
    """The Gram matrix of (batch, points, width) vectors, never formed, as narrow ones need none."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors, self.dtype = vectors, vectors.dtype

    def __getitem__(self, rows: tuple[Tensor, Tensor]) -> Tensor:
        chosen = self.vectors[rows]
        return (chosen.flatten(1, -2) @ self.vectors.mT).unflatten(1, chosen.shape[1:-1])

    def __rmatmul__(self, weights: Tensor) -> Tensor:
        return weights @ self.vectors @ self.vectors.mT


def lloyd(
    gram: Tensor | Factored, norms: Tensor, starts: Tensor, rounds: int, lost: float | None = None
) -> Tensor:
    """(batch, clusters, points): a point's squared norm, less its squared distance from a centre.

    It is that of the restart with the least inertia.

    Args:
        norms: (batch, points), squared.
        starts: (batch, restarts, clusters) points.
        lost: What a centre gives once it has lost all its points. By default it stays where it was.
    """
    image = torch.arange(len(norms), device=norms.device)
    near = 2 * gram[image[:, None, None], starts] - norms[image[:, None, None], starts][..., None]
    before = None
    for _ in range(rounds):
        members = _members(near)
        # Sets that have converged are fixed points, so waiting for the others changes nothing.
        if before is not None and torch.equal(members, before):
            break
        moved, before = _nearness(gram, _centres(members, gram)), members
        near = moved.where(members.any(-1, keepdim=True), near if lost is None else lost)
    return near[image, near.amax(2).sum(-1).argmax(1)]


def starting_points(
    gram: Tensor | Factored, norms: Tensor, clusters: int, restarts: int, seed: int
) -> Tensor:
    """k-means++: (batch, restarts, clusters) points. Every set uses the same random draws."""
    batch, points = norms.shape
    image = torch.arange(batch, device=norms.device)[:, None]
    kind = np.float64 if gram.dtype == torch.float64 else np.float32
    draws = np.random.default_rng(seed).random((clusters, restarts, 1), kind)
    odds = norms.new_ones(batch, restarts, points)
    starts: list[Tensor] = []
    for draw in torch.from_numpy(draws).to(norms.device):
        total = odds.cumsum(-1)
        start = (total <= draw * total[..., -1:]).sum(-1).clamp(max=points - 1)
        near = 2 * gram[image, start] - norms[image, start][..., None]
        apart = (norms[:, None] - near).clamp(min=0)
        odds = odds.minimum(apart) if starts else apart
        starts.append(start)
    return torch.stack(starts, -1)


def davies_bouldin(gram: Tensor, members: Tensor) -> Tensor:
    """(batch,) the score of `k_means`' clusters, lower being better. Empty ones do not count."""
    gram = gram.double()
    centres, filled = _centres(members, gram), members.any(-1)
    squared = gram.diagonal(dim1=-2, dim2=-1)[:, None] - _nearness(gram, centres)
    spread = (squared.clamp(min=0).sqrt() * centres).sum(-1)
    products = centres @ gram @ centres.mT
    norms = products.diagonal(dim1=-2, dim2=-1)
    apart = (norms[:, :, None] + norms[:, None, :] - 2 * products).clamp(min=0).sqrt()
    pairs = filled[:, :, None] & filled[:, None, :] & (apart > 0)
    likeness = ((spread[:, :, None] + spread[:, None, :]) / apart).where(pairs, 0)
    return likeness.amax(-1).sum(-1) / filled.sum(-1)


def _members(near: Tensor) -> Tensor:
    names = torch.arange(near.shape[-2], device=near.device)[:, None]
    return near.max(-2, keepdim=True).indices == names


def _centres(members: Tensor, like: Tensor | Factored) -> Tensor:
    weights = members.to(like.dtype)
    return weights / weights.sum(-1, keepdim=True).clamp(min=1)


def _nearness(gram: Tensor | Factored, centres: Tensor) -> Tensor:
    """(batch, ..., clusters, points), as `lloyd` gives it."""
    # One product for all restarts: broadcasting would copy the Gram matrix for each.
    products = (centres.flatten(1, -2) @ gram).view_as(centres)
    return 2 * products - (products * centres).sum(-1, keepdim=True)
