"""The `objlens` method: an object is a region that keeps its attention to itself.

One forward pass gives the late layers' attention between patches. Clustering it proposes regions,
which are ranked by how little attention crosses their outline and how little they touch the
image's edge. See docs/objlens-method.md.
"""

import torch
from torch import Tensor

from objlens.backbones.vit import ViT
from objlens.config.methods import Objlens, RegionEvidence
from objlens.discovery.attention import is_flat, late_attention
from objlens.discovery.method import Batch, Evidence, Found, Grid
from objlens.discovery.regions import costs, distinct, propose, tight_boxes

MOST_OVERLAP = 0.3  # IoU between two masks of one image


def extract(vit: ViT, batch: Batch, settings: RegionEvidence) -> Evidence:
    return late_attention(vit, batch.pixels)


def reduce(seen: Evidence, grid: Grid, settings: RegionEvidence) -> Evidence:
    """One image's ranked `masks`, `boxes` and `valid`, as in `Found`, and `degenerate`."""
    return rank(None if seen["blank"] else seen["attention"], grid, settings)


def locate(evidence: Evidence, grid: Grid, method: Objlens) -> Found:
    """Return the objects that `reduce` ranked, since the attention is too large to store."""
    return Found(**evidence)


def rank(attention: Tensor | None, grid: Grid, settings: RegionEvidence) -> Evidence:
    """One image's evidence. With no attention to go by, its one object is the whole grid."""
    masks = torch.zeros(settings.objects, *grid, dtype=torch.bool)
    boxes = torch.zeros(settings.objects, 4)
    if attention is not None and not is_flat(attention):
        regions = propose(attention, grid)
        ranked = regions[costs(regions, attention, settings.border).argsort(stable=True)]
        kept = ranked[distinct(ranked, MOST_OVERLAP)][: settings.objects]
        masks[: len(kept)], boxes[: len(kept)] = kept, tight_boxes(kept, attention)
    degenerate = ~masks.any()
    if degenerate:
        masks[0], boxes[0] = True, torch.tensor([0, 0, 1, 1])
    return {"masks": masks, "boxes": boxes, "valid": masks.any((1, 2)), "degenerate": degenerate}
