"""Frozen models on images in memory. Names are those of the current folder's `params.yaml`, if it
has one, or else of the one that objlens ships."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from objlens.api.pictures import Picture, upright
from objlens.backbones.device import default_device
from objlens.backbones.families import is_plain_vit
from objlens.backbones.libraries import library
from objlens.backbones.maps import TokenMaps
from objlens.backbones.normalisation import expected, tell
from objlens.backbones.patches import live_patches
from objlens.backbones.vit import ViT
from objlens.config.backbones import FACTORY, Backbone, normalisation, normalised
from objlens.config.errors import InputError
from objlens.config.load import default_params, load_settings
from objlens.config.methods import BackboneMethod
from objlens.config.named import method_settings, named_backbone, named_method, untested
from objlens.discovery.location import Objects
from objlens.representations.encoder import LastFeatures, prepared
from objlens.representations.extraction import BATCH_SIZE
from objlens.tasks.discovery.photographs import find_objects


@dataclass(frozen=True)
class Found:
    """One image's objects, best first. There is at least one.

    Attributes:
        boxes: (objects, 4), `x0 y0 x1 y1` in pixels of the upright image, from 0, right and bottom
            edges exclusive.
        masks: (objects, rows, columns), at the method's resolution, over the whole image.
        degenerate: The method found nothing to go by, so the box is the whole image.
        scores: (objects,) from 0 to 1, falling. Those of `objlens-2` and `objlens` estimate the
            chance that an object matches a labelled one. The others are 1, 1/2, 1/3 and so on.
    """

    boxes: NDArray[np.float64]
    masks: NDArray[np.bool_]
    degenerate: bool
    scores: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))


def discover(
    images: Picture | Iterable[Picture],
    *,
    method: str = "objlens-2",
    backbone: str | os.PathLike[str] | torch.nn.Module | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
) -> list[Found]:
    """Find the main objects in each image, without training, as `objlens discover` does.

    `backbone`, `mean` and `std` are what `load_backbone` takes.
    """
    catalogue = load_settings(default_params()).catalogue
    model: Backbone | ViT | None
    if isinstance(backbone, torch.nn.Module):
        settings, model, doubts = method_settings(method, catalogue), None, []
        if isinstance(settings, BackboneMethod):
            model = live_patches(backbone, settings.evidence, normalisation(mean, std))
            doubts = [untested(method, settings, model.name)]
    else:
        name = None if backbone is None else os.fspath(backbone)
        settings, model, doubts = named_method(method, name, catalogue)
        model = model and normalised(model, mean, std)
    for warning in doubts:
        warnings.warn(warning, stacklevel=2)
    located = find_objects(enumerate(upright(images)), settings, model)
    found = {number: _found(objects) for number, _, _, objects in located}
    return [found[number] for number in sorted(found)]


class ImageEncoder:
    """A frozen model, as `load_backbone` returns it."""

    def __init__(self, encode: Callable[[list[Image.Image]], torch.Tensor]) -> None:
        self._encode = encode

    def __call__(self, images: Picture | Iterable[Picture]) -> torch.Tensor:
        """(images, tokens, width) on the CPU: its last patch tokens or feature map, row by row."""
        pictures, parts = upright(images), []
        while batch := list(islice(pictures, BATCH_SIZE)):
            parts.append(self._encode(batch).cpu())
        if not parts:
            raise InputError("No image was given.")
        return torch.cat(parts)


def load_backbone(
    name: str | os.PathLike[str] | torch.nn.Module,
    *,
    image_size: int = 224,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
) -> ImageEncoder:
    """A name from `params.yaml`, `timm:NAME`, `hf:REPO`, a folder, a checkpoint or a factory.

    It runs on any GPU. Or a module, which stays on its device and is left as it was. Images are
    resized to a square of `image_size`, without a crop.

    Args:
        mean, std: For values from 0 to 1, in place of those that the model states.
    """
    given = normalisation(mean, std)
    if isinstance(name, torch.nn.Module):
        module, name = name, type(name).__name__
        found = expected(module, name, image_size, given)
        tell(module, name, found)
    else:
        name, backbone = named_backbone(os.fspath(name), load_settings(default_params()).catalogue)
        backbone = normalised(backbone, mean, std)
        if backbone.weights == "random":
            warnings.warn(f"{name} has random weights.", stacklevel=2)
        model = LastFeatures(backbone, image_size, default_device())
        module, found = model.module, model.normalisation
        # timm says where a model's patches lie, and transformers does not.
        is_known = library(module) == "timm" or is_plain_vit(module)
        if not backbone.builder.startswith(FACTORY) and is_known:
            return ImageEncoder(lambda batch: model.encode(model.prepare(batch)).tokens)
    maps = TokenMaps(module, name)

    def encode(batch: list[Image.Image]) -> torch.Tensor:
        return maps.own_map(prepared(batch, maps.module, image_size, found)).flatten(2).mT.float()

    return ImageEncoder(encode)


def _found(objects: Objects) -> Found:
    """The masks lose the padding that a method added to the image."""
    sides = zip(objects.extent[::-1], objects.masks.shape[1:], strict=True)
    rows, columns = (max(round(share * side), 1) for share, side in sides)
    masks = objects.masks[:, :rows, :columns]
    return Found(np.array(objects.boxes), masks, objects.degenerate, np.array(objects.scores))
