"""Objects' masks in pixels. Each is kept in a window around it, so small ones are as sharp."""

import math

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from objlens.discovery.edges import by_hue, spread
from objlens.discovery.method import Grid

CELLS = 64  # along each side of a window
STEPS = (1, 3, 7)  # cells
DEVIATION = 58  # of a photograph's values from 0 to 255, which `edges.NOISE` takes as the unit
LEVEL = 140  # of 255, at which a mask is cut
CANVAS = 384  # the side of a square with as many pixels as a pasted mask has


def outline(masks: Tensor, windows: Tensor, image: Image.Image) -> Tensor:
    """Soft (objects, CELLS, CELLS) masks in their windows, as uint8 that follows the edges."""
    crops = [
        image.resize((CELLS, CELLS), Image.Resampling.BILINEAR, tuple(window), reducing_gap=2)
        for window in windows.tolist()
    ]
    colours = torch.from_numpy(np.array(crops)).permute(0, 3, 1, 2).contiguous() / DEVIATION
    # A few at a time stay in the processor's cache.
    parts = zip(masks[:, None].split(4), by_hue(colours).split(4), strict=True)
    fine = torch.cat([spread(*part, STEPS) for part in parts])[:, 0]
    return (255 * fine / fine.amax((1, 2), keepdim=True).clamp(min=1e-12)).round().byte()


def paste(masks: Tensor, windows: Tensor, grid: Grid) -> Tensor:
    """(..., height, width) boolean over the grid, from `outline`'s masks and windows in shares."""
    scale = CANVAS / math.sqrt(grid.rows * grid.columns)
    height, width = (round(side * scale) for side in grid)
    pasted = np.zeros((*windows.shape[:-1], height, width), bool)
    soft, exact = masks.cpu().numpy(), windows.cpu().double().numpy() * ([width, height] * 2)
    for place in np.ndindex(windows.shape[:-1]):
        start, end = np.ceil(exact[place][:2]), np.floor(exact[place][2:] + 1e-3)
        if soft[place].any() and (end > start).all():
            (x0, y0), (x1, y1) = start.astype(int), end.astype(int)
            corner, sides = exact[place][:2], exact[place][2:] - exact[place][:2]
            box = ((np.array([start, end]) - corner) / sides * CELLS).clip(0, CELLS).ravel()
            part = Image.fromarray(soft[place])
            part = part.resize((x1 - x0, y1 - y0), Image.Resampling.BILINEAR, tuple(box))
            pasted[place][y0:y1, x0:x1] = np.asarray(part) >= LEVEL
    return torch.from_numpy(pasted)
