"""A quick check of a frozen model, for faults that would spoil a long job without stopping it."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from objlens.backbones.layout import Grid
from objlens.config.backbones import FACTORY, Backbone
from objlens.config.errors import InputError
from objlens.config.models import BackboneModel
from objlens.representations.encoder import LastFeatures
from objlens.representations.representation import Representation, load_representation

# Of the tokens' size. Sums taken in another order, or in a GPU's TF32, differ by far less.
TOLERANCE = 0.01


@dataclass(frozen=True)
class Shape:
    tokens: int
    width: int
    grid: Grid | None


def check_backbone(model: BackboneModel, backbone: Backbone, device: torch.device) -> Shape:
    shape = check(load_representation(model, device, backbone=backbone), backbone.source)
    if backbone.source.startswith(FACTORY) and backbone.weights == "pretrained":
        # Only the factory knows what it loads, but weights that it does not load follow the seed.
        builds = (LastFeatures(backbone, model.image_size, device, seed) for seed in (0, 1))
        if _differ(*(each.encode(each.prepare(_images())).tokens for each in builds)):
            raise InputError(
                f"{backbone.source} builds another model each time, so some of its weights are "
                "random. Load them all, or set `weights: random`."
            )
    return shape


def check(model: Representation, name: str) -> Shape:
    """Tokens must be finite in float16, and depend on their image and on nothing else."""

    def tokens(images: list[Image.Image]) -> Tensor:
        return model.encode(model.prepare(images)).tokens.clone()

    images = _images()
    first, grid = tokens(images), model.encode(model.prepare(images[:1])).grid
    if not first.half().isfinite().all():
        fault = "gives tokens that are not finite in float16. Check its weights, or scale them"
    elif _differ(first, tokens(images)):
        fault = "gives other tokens each time. Switch off its dropout, masking or sampling"
    elif any(_differ(first[i : i + 1], tokens(images[i : i + 1])) for i in range(len(images))):
        fault = "gives an image other tokens in another batch. Use no statistics of the batch"
    elif torch.equal(first[0], first[1]):
        fault = "gives the same tokens for different images. Check its weights"
    else:
        return Shape(first.shape[1], first.shape[2], grid)
    raise InputError(f"{name} {fault}.")


def _images() -> list[Image.Image]:
    """Patchworks of unlike brightness, so that a batch's statistics are no image's own."""
    random = np.random.default_rng(0)
    ranges = ((0, 100), (150, 256), (0, 256))
    return [Image.fromarray(random.integers(*span, (8, 8, 3), np.uint8)) for span in ranges]


def _differ(one: Tensor, other: Tensor) -> bool:
    if one.shape != other.shape:
        return True
    return not (one.float() - other.float()).norm() <= TOLERANCE * one.float().norm()
