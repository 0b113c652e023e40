"""The late layers' attention between patches, which objlens's own methods read."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from objlens.backbones.vit import ViT

LATE_SHARE = 1 / 3  # of the layers; earlier ones attend by position and colour


def late_attention(vit: ViT, pixels: Tensor, *, tokens: bool = False) -> dict[str, Tensor]:
    """One pass of the backbone over (batch, 3, height, width).

    A CPU gains nothing from a batch, and takes the images one at a time: the last bit of a sum can
    depend on the size of the batch, and can change which patches the clustering merges.

    Returns:
        `attention`: (batch, patches, patches) float32, averaged over the late layers and their
        heads. Each row sums to 1, the class token and registers left out.
        `halves`: (batch, 2, patches, patches) the same for the earlier and the later half of the
        late layers, and `idle`: (batch, 2, patches) the share on the class token and registers.
        `blank`: (batch,) whether the image is of one colour.
        `tokens`, if asked for: (batch, patches, width) float32, the backbone's output.
    """
    groups = pixels.split(1 if vit.device.type == "cpu" else len(pixels))
    parts = [attend_together(vit, group, tokens) for group in groups]
    found = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
    return found | {"blank": (pixels == pixels[:, :, :1, :1]).flatten(1).all(1)}


def attend_together(vit: ViT, pixels: Tensor, tokens: bool) -> dict[str, Tensor]:
    late, first = range(-math.ceil(vit.layers * LATE_SHARE), 0), vit.prefix_tokens
    half, idle = math.ceil(len(late) / 2), []
    total = earlier = torch.zeros((), device=vit.device)

    def add(_layer: int, weights: Tensor) -> None:
        nonlocal total, earlier
        total = total + normalize(weights[:, :, first:, first:].sum(1), p=1, dim=-1)
        idle.append(weights[:, :, first:, :first].sum(-1).mean(1))
        earlier = total if len(idle) <= half else earlier

    found = {}
    if tokens:
        found["tokens"] = vit.attend(pixels, add, late).float()
    else:
        vit.visit_attention(pixels, add, late)
    later = (total - earlier).clamp(min=0) if len(late) > 1 else total
    idles = [torch.stack(part).mean(0) for part in (idle[:half], idle[half:] or idle)]
    return found | {
        "attention": normalize(total, p=1, dim=-1),
        "halves": normalize(torch.stack([earlier, later], 1), p=1, dim=-1),
        "idle": torch.stack(idles, 1),
    }


def is_flat(attention: Tensor) -> bool:
    """Whether every patch of one image attends to the same places, so none can be told apart."""
    return torch.allclose(attention, attention[0], rtol=1e-4)


def overlaps(attention: Tensor) -> Tensor:
    """(patches, patches) from 0 to 1: the likeness of each pair of patches.

    Two patches are alike if they attend to the same patches, and the same patches attend to them.
    The measure is the Bhattacharyya coefficient of their rows, averaged with that of their columns.
    """
    roots = attention.sqrt()
    both = torch.cat([roots, normalize(roots.T, dim=1)], dim=1)
    return both @ both.T / 2


def received_shares(regions: Tensor, attention: Tensor) -> Tensor:
    """(regions, rows, columns): the share of the attention on each patch that each region pays.

    The background beside an object looks at the object, and so clusters with it. The object does
    not look back, so these shares follow its outline better than the clusters do.
    """
    paid = regions.flatten(1).float() @ attention
    return (paid / attention.sum(0).clamp(min=1e-12)).view(regions.shape)
