"""What a discovery method is: two functions, found by name in this package.

`extract(vit, batch, method.evidence) -> Evidence`, in the module that `method.evidence.kind` names,
is the only part that runs a backbone. It is called under the study's autocast: wrap arithmetic that
needs float32 in `full_precision`. What it returns is stored as it is, at most 1 MB an image at
224 pixels.

That module may also have `reduce(one image's evidence, grid, method.evidence) -> Evidence`, for
clustering that needs the CPU. Its results are stored in place of `extract`'s. It runs without
autocast, and beside a GPU it overlaps the next batch's pass.

`locate(evidence, grid, method) -> Found`, in the module that `method.kind` names, turns a batch of
evidence into masks and ranked boxes.

`extract` and `locate` run without gradients, on a batch of images with one grid, and on the batch's
device (`locate` on the CPU in place of a Mac's GPU). Neither may let an image's result depend on
the rest of its batch.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

# Tensors whose first axis is the batch, and whose other axes depend on the grid alone.
Evidence = dict[str, Tensor]


class Grid(NamedTuple):
    """The patches of an image. They are numbered row by row."""

    rows: int
    columns: int


@dataclass(frozen=True)
class Batch:
    """Images that were fitted to the same grid.

    Attributes:
        images: Upright RGB, for a method that looks again; none has a side above 2,048 pixels.
        pixels: (batch, 3, height, width), normalised for the backbone and on its device.
    """

    images: list[Image.Image]
    pixels: Tensor
    grid: Grid


@dataclass(frozen=True)
class Found:
    """A batch's objects, best first.

    Attributes:
        masks: (batch, objects, height, width) boolean, spanning the grid at any resolution.
        boxes: (batch, objects, 4) `x0 y0 x1 y1`, as shares of the grid's width and height.
        valid: (batch, objects) boolean: which places hold an object. Each image's first must.
        degenerate: (batch,) boolean: the evidence gave nothing to go by, such as a graph with
            every edge or none.
        scores: (batch, objects) from 0 to 1, falling, if the method has any.
    """

    masks: Tensor
    boxes: Tensor
    valid: Tensor
    degenerate: Tensor
    scores: Tensor | None = None


def from_masks(masks: Tensor, degenerate: Tensor) -> Found:
    """Box each mask. Empty ones are dropped; an image that is degenerate gets the whole grid.

    Args:
        masks: (batch, objects, height, width) boolean, best first.
        degenerate: (batch,) boolean. An image whose first mask is empty counts as well.
    """
    degenerate = degenerate | ~masks[:, 0].any((1, 2))
    masks = masks & ~degenerate[:, None, None, None]
    masks[:, 0] |= degenerate[:, None, None]
    return Found(masks, bounding_boxes(masks), masks.any((2, 3)), degenerate)


def bounding_boxes(masks: Tensor) -> Tensor:
    """(..., height, width) boolean to (..., 4), as shares of the width and height."""

    def span(filled: Tensor) -> tuple[Tensor, Tensor]:
        filled, length = filled.byte(), filled.shape[-1]
        return filled.argmax(-1) / length, (length - filled.flip(-1).argmax(-1)) / length

    (x0, x1), (y0, y1) = span(masks.any(-2)), span(masks.any(-1))
    return torch.stack([x0, y0, x1, y1], -1)


def between(frames: Tensor, shares: Tensor) -> Tensor:
    """(..., 4) boxes given as `shares` of their `frames`, in the frames' own units."""
    return torch.lerp(frames[..., :2].tile(2), frames[..., 2:].tile(2), shares)


def full_precision(like: Tensor) -> torch.autocast:
    """A context in which autocast is off on the tensor's device."""
    return torch.autocast(like.device.type, enabled=False)


def where_float64_is(tensor: Tensor) -> Tensor:
    """The tensor as it is, or on the CPU if it lay on a Mac's GPU, which has no float64."""
    return tensor.cpu() if tensor.is_mps else tensor
