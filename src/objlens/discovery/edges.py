"""Soft masks on the patch grid, brought to the pixels and pulled onto the image's edges.

Each pixel repeatedly takes a mean of its neighbours' values, weighted by likeness of colour, as in
the pixel-adaptive refinement of Araslanov and Roth (CVPR 2020).
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, pad

REACHES = (1 / 7, 2 / 7, 4 / 7)  # how far the rings of neighbours lie, in patches
ROUNDS = 4
SOFTNESS = 0.2  # of the mean difference in colour around a pixel
NOISE = 0.004  # in normalised colour: a fifth of one step of 255


def follow_edges(masks: Tensor, pixels: Tensor, reaches: Sequence[float] = REACHES) -> Tensor:
    """(masks, rows, columns) to (masks, height, width), guided by (3, height, width) `pixels`.

    Masks that sum to 1 at each patch sum to 1 at each pixel.
    """
    patch = pixels.shape[-1] / masks.shape[-1]
    steps = [max(round(reach * patch), 1) for reach in reaches]
    masks = interpolate(masks[None], pixels.shape[-2:], mode="bilinear")[0]
    return spread(masks, pixels, steps)


def spread(masks: Tensor, pixels: Tensor, steps: Sequence[int]) -> Tensor:
    """(..., masks, height, width), pulled onto the edges of (..., 3, height, width) `pixels`.

    `steps` says how many pixels away each ring of neighbours lies.
    """
    differences = ((near - pixels).abs_() for near in _neighbours(pixels, steps))
    apart = torch.stack([each.mean(-3, keepdim=True) for each in differences])
    weights = apart.div_(-SOFTNESS * apart.mean(0) - NOISE).softmax(0)
    for _ in range(ROUNDS):
        neighbours, masks = _neighbours(masks, steps), torch.zeros_like(masks)
        for weight, near in zip(weights, neighbours, strict=True):
            masks.addcmul_(near, weight)
    # Texture and noise leave specks of a pixel along an outline.
    return avg_pool2d(masks, 3, stride=1, padding=1, count_include_pad=False)


def by_hue(pixels: Tensor) -> Tensor:
    """(..., 3, height, width), with hue counting for more than brightness, which shade changes."""
    return torch.lerp(pixels.mean(-3, keepdim=True), pixels, 3)


def _neighbours(maps: Tensor, steps: Sequence[int]) -> list[Tensor]:
    """Views of (..., height, width), shifted by each step in each of eight directions."""
    margin, (height, width) = max(steps), maps.shape[-2:]
    framed = pad(maps, (margin,) * 4, mode="replicate")
    return [
        framed.narrow(-2, margin + down * step, height).narrow(-1, margin + across * step, width)
        for step in steps
        for down in (-1, 0, 1)
        for across in (-1, 0, 1)
        if down or across
    ]
