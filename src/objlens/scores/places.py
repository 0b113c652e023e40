"""The square grid of places on which every model is compared, whatever its own patches are."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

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


def directions(maps: Tensor, grid: int, usual: Tensor | float = 0) -> Tensor:
    """(batch, places, any width) unit vectors: tokens, less `usual` and less their image's mean.

    Only their cosines have a meaning. A token of which nothing is left stays zero.
    """
    floor = ROUNDING * maps.square().sum(1).sqrt().mean((1, 2))[:, None, None]
    maps = maps - usual
    if 2 * maps[0, 0].numel() <= maps.shape[1]:  # a few wide tokens span a narrow space
        maps = torch.linalg.qr(maps.flatten(2), mode="r").R.unflatten(2, maps.shape[2:])
    tokens = on_grid(maps.contiguous(memory_format=torch.channels_last), grid).flatten(2).mT
    tokens = tokens - tokens.mean(1, keepdim=True)
    lengths = tokens.norm(dim=-1, keepdim=True)
    return tokens.mul_((lengths > floor) / lengths.clamp(min=1e-30))


def samples(labels: Sequence[Labels], vague: Sequence[np.ndarray], grid: int) -> Tensor:
    """(batch, places, SAMPLES²) labels at points all over each place, its centre in the middle."""
    side = grid * SAMPLES
    known = (np.where(out, IGNORED, each) for each, out in zip(labels, vague, strict=True))
    points = torch.from_numpy(np.stack([resized(each, (side, side)) for each in known])).long()
    by_place = points.view(-1, grid, SAMPLES, grid, SAMPLES).transpose(2, 3)
    return by_place.reshape(-1, grid**2, SAMPLES**2)
