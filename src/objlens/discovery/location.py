"""The second phase of every method: from evidence to boxes in each image's own pixels."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np
import torch
from numpy.typing import NDArray

from objlens.config.methods import Method, module_of
from objlens.discovery.method import Evidence, Grid, where_float64_is


@dataclass(frozen=True)
class Objects:
    """One image's objects, best first. There is at least one.

    Attributes:
        boxes: `x0 y0 x1 y1` in pixels from 0, right and bottom edges exclusive.
        masks: (objects, height, width) boolean, at the method's resolution.
        extent: The shares of a mask's width and height that the image covers; the rest is padding.
        degenerate: The method found nothing to go by, so the box is the whole image.
        scores: From 0 to 1, falling; 0 if degenerate. A method with none gives 1, 1/2, 1/3...
    """

    boxes: list[list[float]]
    masks: NDArray[np.bool_]
    extent: tuple[float, float]
    degenerate: bool
    scores: list[float]

    def count(self, min_score: float) -> int:
        """How many of the first objects reach a score. A degenerate image has none."""
        return 0 if self.degenerate else sum(score >= min_score for score in self.scores)


def locate_objects(
    evidence: Evidence, grid: Grid, frames: NDArray[np.float64], method: Method
) -> list[Objects]:
    """The objects of each image in a batch. `frames` is as in `extraction.Extracted`."""
    locate = import_module(module_of(method.kind)).locate
    with torch.no_grad():
        found = locate({k: where_float64_is(v) for k, v in evidence.items()}, grid, method)
    shares, masks, valid, degenerate = (
        each.cpu().numpy() for each in (found.boxes, found.masks, found.valid, found.degenerate)
    )
    image, canvas = np.tile(frames[:, None, :2], 2), np.tile(frames[:, None, 2:], 2)
    boxes = np.clip(shares * canvas, 0, image).round(2)
    by_rank = ~degenerate[:, None] / valid.cumsum(1)
    scores = (by_rank if found.scores is None else found.scores.cpu().double().numpy()).round(4)
    return [
        Objects(
            boxes[i, kept].tolist(),
            masks[i, kept],
            (w / across, h / down),
            bool(degenerate[i]),
            scores[i, kept].tolist(),
        )
        for i, (kept, (w, h, across, down)) in enumerate(zip(valid, frames, strict=True))
    ]
