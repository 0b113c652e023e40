"""MaskCut (Wang et al., CVPR 2023): cut, unlink what was found, and cut again.

Masks stay on the patch grid: the paper's dense CRF is left out. The corner rule is applied to the
side with the eigenvector's extreme, so that the solver's sign cannot matter.
"""

import torch
from torch import Tensor

from objlens.config.methods import MaskCut
from objlens.discovery.components import component_at
from objlens.discovery.cut import above_mean, is_degenerate, peak, second_eigenvector
from objlens.discovery.method import Evidence, Found, Grid, from_masks
from objlens.discovery.patch_features import feature_products

SMALLEST_SHARE = 0.01
MOST_OVERLAP = 0.5


def locate(evidence: Evidence, grid: Grid, settings: MaskCut) -> Found:
    links = feature_products(evidence, centre=settings.centre, cosine=True) > settings.threshold
    masks = [_cut(links, grid)]
    previous, free = masks[0], ~masks[0]
    for _ in range(1, settings.objects):
        mask = _cut(links & free[:, :, None] & free[:, None, :], grid)
        repeated = (mask & previous).sum(-1) > MOST_OVERLAP * (mask | previous).sum(-1)
        speck = mask.sum(-1) <= SMALLEST_SHARE * mask.shape[-1]
        previous = mask & ~(repeated | speck | is_degenerate(links, among=free))[:, None]
        masks.append(previous & free)
        free = free & ~previous
    return from_masks(torch.stack(masks, 1).unflatten(-1, grid), is_degenerate(links))


def _cut(links: Tensor, grid: Grid) -> Tensor:
    """(batch, patches): a component on the side of the cut that does not hold three corners."""
    vector = second_eigenvector(links, quick=True)
    side = above_mean(vector).unflatten(-1, grid)
    corners = side[:, :: grid.rows - 1, :: grid.columns - 1].sum((1, 2))
    vector = torch.where(corners[:, None] >= 3, -vector, vector)
    side = side ^ (corners >= 3)[:, None, None]
    return component_at(side, peak(vector)).flatten(1)
