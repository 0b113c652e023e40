"""The square grid of places on which every model is compared, whatever its own patches are."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from objlens.backbones.maps import Slots
from objlens.datasets.masks.truth import IGNORED, Labels, resized

SAMPLES = 5  # along each side of a place
# If subtracting the means leaves less than this share of a token, the rest is rounding error.
ROUNDING = 1e-4


def on_grid(maps: Tensor, grid: int) -> Tensor:
    """(batch, width, rows, columns) to (batch, width, grid, grid): bilinear, or else averaged."""
    finer = max(maps.shape[2:]) > grid
    return interpolate(maps, (grid, grid), mode="area" if finer else "bilinear")


def no_finer(maps: Tensor, grid: int) -> Tensor:
    """A coarse map is left small, to be enlarged when it is used."""
    return on_grid(maps, grid) if max(maps.shape[2:]) > grid else maps


def shares(masks: Tensor) -> Tensor:
    """Apply a softmax to the masks of any image that has a negative value, as they are logits."""
    return masks.softmax(1).where((masks < 0).any((1, 2, 3), keepdim=True), masks)


def token_map(seen: Tensor | Slots, grid: int) -> Tensor:
    """No finer than the grid. A slot model's token is its slots, as its masks mix them there."""
    if isinstance(seen, Tensor):
        return no_finer(seen, grid)
    masks = no_finer(shares(seen.masks), grid)
    return (seen.vectors.mT @ masks.flatten(2)).unflatten(2, masks.shape[2:])


def likeness(maps: Tensor, grid: int, usual: Tensor | float = 0) -> Tensor:
    """(batch, places, places) cosines of tokens, less `usual` and then less their image's mean.

    A token of which nothing is left has a cosine of 0 with every other.
    """
    tokens = on_grid(maps - usual, grid).flatten(2).mT
    tokens = tokens - tokens.mean(1, keepdim=True)
    floor = ROUNDING * maps.norm(dim=1).mean((1, 2))[:, None, None]
    tokens = normalize(tokens * (tokens.norm(dim=-1, keepdim=True) > floor), dim=-1, eps=1e-30)
    return tokens @ tokens.mT


def samples(labels: Sequence[Labels], vague: Sequence[np.ndarray], grid: int) -> Tensor:
    """(batch, places, SAMPLES²) labels at points all over each place, its centre in the middle."""
    side = grid * SAMPLES
    known = (np.where(out, IGNORED, each) for each, out in zip(labels, vague, strict=True))
    points = torch.from_numpy(np.stack([resized(each, (side, side)) for each in known])).long()
    by_place = points.view(-1, grid, SAMPLES, grid, SAMPLES).transpose(2, 3)
    return by_place.reshape(-1, grid**2, SAMPLES**2)
