"""The first phase of every method: fit images to a grid, batch them, and run the backbone."""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn.functional import pad

from objlens.backbones.device import autocast
from objlens.backbones.vit import ViT
from objlens.config.errors import InputError
from objlens.config.methods import EvidenceSettings, module_of
from objlens.config.threads import ahead
from objlens.discovery.method import Batch, Evidence, Grid, full_precision
from objlens.store.evidence import Stored

LONGEST_SIDE = 2048
MOST_PATCHES = 6400  # 640 pixels a side, in patches of 8
# Images that may wait for others of their shape. It keeps memory flat however many shapes come.
MOST_WAITING = 64


@dataclass(frozen=True)
class Extracted:
    """A batch and its evidence.

    Attributes:
        keys: What each image came with. Batches do not keep the order that images came in.
        frames: (batch, 4) the image's width and height, then the grid's, in the image's own
            pixels. The grid is larger where the image was padded.
    """

    keys: list[Any]
    frames: NDArray[np.float64]
    batch: Batch
    evidence: Evidence

    def stored(self) -> Stored:
        """Its keys must be rows of an image set."""
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.evidence.items()}
        return Stored(self.batch.grid, np.array(self.keys), self.frames, arrays)


class _Fitted(NamedTuple):
    key: Any
    frame: tuple[float, float, float, float]
    image: Image.Image
    pixels: torch.Tensor


def extract_evidence(
    images: Iterable[tuple[Any, Image.Image]],
    vit: ViT,
    settings: EvidenceSettings,
    precision: str = "float32",
) -> Iterator[Extracted]:
    """Stream the evidence of `(key, upright RGB image)` pairs, a batch at a time."""
    module = import_module(module_of(settings.kind))

    def passes() -> Iterator[Extracted]:
        for grid, members in _batches(images, vit, settings):
            keys, frames, pictures, pixels = map(list, zip(*members, strict=True))
            batch = Batch(pictures, torch.stack(pixels).to(vit.device), grid)
            with torch.no_grad(), autocast(vit.device, precision):
                evidence = module.extract(vit, batch, settings)
            if hasattr(module, "reduce"):
                evidence = {name: each.cpu() for name, each in evidence.items()}
            yield Extracted(keys, np.array(frames), batch, evidence)

    def reduced(done: Extracted) -> Extracted:
        seen = [image_evidence(done.evidence, place) for place in range(len(done.keys))]
        with full_precision(torch.zeros(())):
            found = [module.reduce(each, done.batch.grid, settings) for each in seen]
        stacked = {name: torch.stack([each[name] for each in found]) for name in found[0]}
        return replace(done, evidence=stacked)

    if not hasattr(module, "reduce"):
        return passes()
    if vit.device.type == "cpu":  # the backbone needs every core, so nothing runs beside it
        return map(reduced, passes())
    return ahead(ThreadPoolExecutor(1), reduced, passes(), 1)


def image_evidence(evidence: Evidence, place: int) -> Evidence:
    """One image's part of a batch's, on the CPU."""
    return {name: each[place].cpu() for name, each in evidence.items()}


def fitted_size(
    width: float, height: float, patch: int, settings: EvidenceSettings
) -> tuple[int, int]:
    """The width and height that an image is resized to: at least two patches each."""
    if settings.fit == "pad":
        scale = min(settings.size / max(width, height), 1)
        return max(round(width * scale), 2 * patch), max(round(height * scale), 2 * patch)
    side = max(round(settings.size / patch), 2)
    if settings.fit == "square":
        return side * patch, side * patch
    short = max(round(side * math.sqrt(min(width, height) / max(width, height))), 2)
    long = round(side**2 / short)
    return (long * patch, short * patch) if width > height else (short * patch, long * patch)


def batch_size(grid: Grid, device: torch.device) -> int:
    """Images per batch: 4 (CPU) or 32 (GPU) up to 256 patches, and fewer for larger grids."""
    images = 4 if device.type == "cpu" else 32
    return min(max(images * 256**2 // (grid.rows * grid.columns) ** 2, 1), images)


def _batches(
    images: Iterable[tuple[Any, Image.Image]], vit: ViT, settings: EvidenceSettings
) -> Iterator[tuple[Grid, list[_Fitted]]]:
    waiting: dict[Grid, list[_Fitted]] = {}
    for key, image in images:
        grid, fitted = _fit(key, image, vit, settings)
        waiting.setdefault(grid, []).append(fitted)
        if len(waiting[grid]) >= batch_size(grid, vit.device):
            yield grid, waiting.pop(grid)
        elif sum(map(len, waiting.values())) >= MOST_WAITING:
            fullest = max(waiting, key=lambda each: len(waiting[each]))
            yield fullest, waiting.pop(fullest)
    yield from waiting.items()


def _fit(
    key: Any, image: Image.Image, vit: ViT, settings: EvidenceSettings
) -> tuple[Grid, _Fitted]:
    patch, (width, height) = vit.patch_size, image.size
    across, down = fitted_size(width, height, patch, settings)
    grid = Grid(math.ceil(down / patch), math.ceil(across / patch))
    if grid.rows * grid.columns > MOST_PATCHES:
        raise InputError(
            f"A size of {settings.size} gives {grid.rows}×{grid.columns} patches on {vit.name}, "
            f"and the limit is {MOST_PATCHES:,}. Lower the method's `size`."
        )
    if (scale := LONGEST_SIDE / max(width, height)) < 1:
        smaller = max(round(width * scale), 1), max(round(height * scale), 1)
        image = image.resize(smaller, Image.Resampling.BICUBIC, reducing_gap=3)
    right, below = grid.columns * patch - across, grid.rows * patch - down
    pixels = pad(vit.pixels([image], (across, down))[0], (0, right, 0, below))
    frame = width, height, width * (1 + right / across), height * (1 + below / down)
    return grid, _Fitted(key, frame, image, pixels)
