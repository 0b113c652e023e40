"""The `objlens-2` method: `objlens`'s regions, with more cues, a score and a mask in pixels.

To the cut and the contact with the image's edge it adds three cues. In DINOv2 with registers, an
object's patches have longer tokens, and spend less of their attention on the class token and the
registers. And a wide region is often ground, or a row of objects. See docs/objlens-method.md.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool2d, normalize

from objlens.backbones.vit import ViT
from objlens.config.methods import ObjectEvidence, Objlens2
from objlens.discovery.attention import is_flat, late_attention, overlaps, received_shares
from objlens.discovery.edges import follow_edges
from objlens.discovery.method import Batch, Evidence, Found, Grid
from objlens.discovery.regions import costs, distinct, pieces, tight_boxes, tree

MOST_OVERLAP = 0.5  # IoU between two regions of one image
COVERED = 0.15  # the cost of lying wholly within, or around, a better region
# A logistic fit to the tuning images: at this cost, half the boxes were of an object.
EVEN_ODDS, STEEPNESS = -1.15, 5.0
# The least spread of the tokens' log lengths that counts. After a final norm without weights, the
# lengths differ only by rounding.
LEAST_SPREAD = 1e-3


def extract(vit: ViT, batch: Batch, settings: ObjectEvidence) -> Evidence:
    return late_attention(vit, batch.pixels, tokens=True) | {"pixels": batch.pixels}


def reduce(seen: Evidence, grid: Grid, settings: ObjectEvidence) -> Evidence:
    """One image's `boxes`, `scores`, `valid` and `degenerate`, as in `Found`, and its `masks`.

    Those are (objects, height, bytes), at the backbone's pixels, packed along a row of `width`.
    """
    attention, pixels = seen["attention"], seen["pixels"]
    masks = torch.zeros(settings.objects, *pixels.shape[1:], dtype=torch.bool)
    boxes, scores, count = torch.zeros(settings.objects, 4), torch.zeros(settings.objects), 0
    if not seen["blank"] and not is_flat(attention):
        regions, ranked = rank(seen, grid, settings)
        if count := len(regions):
            boxes[:count], scores[:count] = tight_boxes(regions, attention), ranked
            masks[:count] = outlines(regions, attention, pixels)
    if not count:
        masks[0], boxes[0] = True, torch.tensor([0, 0, 1, 1])
    return {
        "masks": torch.from_numpy(np.packbits(masks.numpy(), axis=-1)),
        "width": torch.tensor(masks.shape[-1]),
        "boxes": boxes,
        "scores": scores,
        "valid": torch.arange(settings.objects) < max(count, 1),
        "degenerate": torch.tensor(not count),
    }


def locate(evidence: Evidence, grid: Grid, method: Objlens2) -> Found:
    """Return the objects that `reduce` ranked, since the attention is too large to store."""
    bits = np.unpackbits(evidence["masks"].cpu().numpy(), -1, int(evidence["width"][0]))
    rest = {name: evidence[name] for name in ("boxes", "valid", "degenerate", "scores")}
    return Found(torch.from_numpy(bits.view(bool)), **rest)


def rank(seen: Evidence, grid: Grid, settings: ObjectEvidence) -> tuple[Tensor, Tensor]:
    """The best (objects, rows, columns) regions, and their scores from 0 to 1, falling."""
    attention = seen["attention"]
    regions = pieces(tree(overlaps(attention)), grid)
    if not len(regions):
        return regions, torch.zeros(0)
    cost = costs(regions, attention, settings.border) + cues(regions, seen, settings)
    order = cost.argsort(stable=True)
    order = order[distinct(regions[order], MOST_OVERLAP)]

    inside = regions[order].flatten(1).float()
    area = inside.sum(1)
    covered = (inside @ inside.T / torch.minimum(area[:, None], area)).tril(-1).amax(1)
    cost, again = (cost[order] + COVERED * covered).sort(stable=True)
    scores = (STEEPNESS * (EVEN_ODDS - cost)).sigmoid()
    return regions[order[again]][: settings.objects], scores[: settings.objects]


def cues(regions: Tensor, seen: Evidence, settings: ObjectEvidence) -> Tensor:
    """(regions,) what their tokens' lengths, idle attention and shape add to their costs."""
    spread, mean = torch.std_mean(lengths := seen["tokens"].norm(dim=1).clamp(min=1e-12).log())
    lengths = (lengths - mean) / spread.clamp(min=LEAST_SPREAD)
    patches = settings.idle * (seen["idle"] - seen["idle"].mean()) - settings.length * lengths
    x0, y0, x1, y1 = tight_boxes(regions, seen["attention"]).T
    tall = (y1 - y0) / (x1 - x0) * regions.shape[1] / regions.shape[2]
    return normalize(regions.flatten(1).float(), p=1) @ patches - settings.upright * tall.log()


def outlines(regions: Tensor, attention: Tensor, pixels: Tensor) -> Tensor:
    """(regions, height, width) boolean. None is empty.

    A region's share of the attention on a patch is scaled to be 1 on its own patches and 0 on the
    ring around them, on average, and cut halfway.
    """
    inside, shares = regions.float(), received_shares(regions, attention)
    near = max_pool2d(inside, 3, stride=1, padding=1)
    high, low = (
        (shares * where).sum((1, 2), keepdim=True) / where.sum((1, 2), keepdim=True).clamp(min=1)
        for where in (inside, near - inside)
    )
    scaled = ((shares - low) / (high - low).clamp(min=1e-6)).clamp(0, 1) * near
    fine = follow_edges(scaled, pixels)
    return fine >= fine.amax((1, 2), keepdim=True) / 2
