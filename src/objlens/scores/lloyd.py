"""k-means on the places of a batch of images, for several k at once.

`discovery.clusters` runs in float64 until no point moves, which suits a few heads. On hundreds of
places it would cost half of a ViT's pass; this takes a fixed number of rounds, in float32.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

ROUNDS = 15
FAR = -4.0  # below the nearness of any two vectors of at most unit length


def nearness(cosines: Tensor, counts: Sequence[int]) -> Tensor:
    """(batch, runs, centres, places): 1 less each place's squared distance from each centre.

    A centre that a run does not have, or that lost its places, is `FAR` from all.

    Args:
        cosines: (batch, places, places).
        counts: The number of clusters in each run.
    """
    names = torch.arange(max(counts), device=cosines.device)[:, None]
    used = names < torch.tensor(counts, device=cosines.device)[:, None, None]
    near = _seeds(cosines, len(counts), len(names)).where(used, FAR)
    for _ in range(ROUNDS):
        members = (near.max(2, keepdim=True).indices == names).float()
        sizes = members.sum(-1, keepdim=True)
        # A centre is a mean of places, so its products with them are a mean of their cosines.
        centres = members / sizes.clamp(min=1)
        products = (centres.flatten(1, 2) @ cosines).view_as(centres)
        near = (2 * products - (products * centres).sum(-1, keepdim=True)).where(sizes > 0, FAR)
    return near


def _seeds(cosines: Tensor, runs: int, count: int) -> Tensor:
    """The nearness to places drawn by k-means++. Every image uses the same random numbers."""
    images, places = cosines.shape[:2]
    image = torch.arange(images, device=cosines.device)[:, None]
    draws = np.random.default_rng(0).random((count, runs, 1), np.float32)
    odds, rows = cosines.new_ones(images, runs, places), []
    for draw in torch.from_numpy(draws).to(cosines.device):
        total = odds.cumsum(-1)
        seed = (total <= draw * total[..., -1:]).sum(-1).clamp(max=places - 1)
        rows.append(2 * cosines[image, seed] - 1)
        apart = (1 - rows[-1]).clamp(min=0)
        odds = odds.minimum(apart) if len(rows) > 1 else apart
    return torch.stack(rows, dim=2)
