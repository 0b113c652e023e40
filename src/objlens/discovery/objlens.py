"""The `objlens` method: an object is a region that keeps its attention to itself.

One forward pass gives the late layers' attention between patches. Clustering it proposes regions,
which are ranked by how little attention crosses their outline and how little they touch the
image's edge. See docs/objlens-method.md.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from objlens.backbones.vit import ViT
from objlens.config.methods import Objlens, RegionEvidence
from objlens.discovery.method import Batch, Evidence, Found, Grid, full_precision
from objlens.discovery.regions import costs, propose, tight_boxes

LATE_SHARE = 1 / 3  # of the layers; earlier ones attend by position and colour
MOST_OVERLAP = 0.3  # IoU between two masks of one image


def extract(vit: ViT, batch: Batch, settings: RegionEvidence) -> Evidence:
    """Each image's ranked `masks`, `boxes` and `valid`, as in `Found`, and `degenerate`.

    Images go through the backbone one at a time: a merge in the tree can turn on the last bit of
    a sum, and that bit can depend on the size of the batch.
    """
    found = []
    for pixels in batch.pixels:
        attention = late_attention(vit, pixels).cpu()
        blank = bool((pixels == pixels[:, :1, :1]).all())
        with full_precision(attention):
            found.append(rank(None if blank else attention, batch.grid, settings))
    return {
        name: torch.stack([each[name] for each in found]).to(batch.pixels.device)
        for name in found[0]
    }


def locate(evidence: Evidence, grid: Grid, method: Objlens) -> Found:
    """The objects were ranked while the attention was at hand, which is too large to store."""
    return Found(**evidence)


def late_attention(vit: ViT, pixels: Tensor) -> Tensor:
    """One image's attention between patches, averaged over the late layers and their heads.

    Returns:
        (patches, patches) float32. Each row sums to 1, the class token and registers left out.
    """
    first, total = vit.prefix_tokens, torch.zeros((), device=vit.device)

    def add(_layer: int, weights: Tensor) -> None:
        nonlocal total
        total = total + normalize(weights[0, :, first:, first:].sum(0), p=1, dim=1)

    vit.visit_attention(pixels[None], add, range(-math.ceil(vit.layers * LATE_SHARE), 0))
    return normalize(total, p=1, dim=1)


def rank(attention: Tensor | None, grid: Grid, settings: RegionEvidence) -> Evidence:
    """One image's evidence. With no attention to go by, its one object is the whole grid."""
    masks = torch.zeros(settings.objects, *grid, dtype=torch.bool)
    boxes = torch.zeros(settings.objects, 4)
    # Attention is no guide when every patch looks at the same places.
    if attention is not None and not torch.allclose(attention, attention[0], rtol=1e-4):
        regions = propose(attention, grid)
        ranked = regions[costs(regions, attention, settings.border).argsort(stable=True)]
        kept = _distinct(ranked)[: settings.objects]
        masks[: len(kept)], boxes[: len(kept)] = kept, tight_boxes(kept, attention)
    degenerate = ~masks.any()
    if degenerate:
        masks[0], boxes[0] = True, torch.tensor([0, 0, 1, 1])
    return {"masks": masks, "boxes": boxes, "valid": masks.any((1, 2)), "degenerate": degenerate}


def _distinct(ranked: Tensor) -> Tensor:
    """The regions, less each one whose IoU with a better one that was kept is too high."""
    inside = ranked.flatten(1).float()
    shared, area = inside @ inside.T, inside.sum(1)
    alike = shared > MOST_OVERLAP * (area[:, None] + area - shared)
    kept: list[int] = []
    for region in range(len(ranked)):
        if not alike[region, kept].any():
            kept.append(region)
    return ranked[kept]
