"""Frozen models on images in memory. Names are those of the current folder's `params.yaml`, if it
has one, or else of the one that objlens ships."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray

from objlens.api.pictures import Picture, upright
from objlens.backbones.device import default_device
from objlens.backbones.patches import live_patches
from objlens.backbones.vit import ViT
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.load import default_params, load_settings
from objlens.config.methods import BackboneMethod
from objlens.config.models import EncoderModel
from objlens.config.named import method_settings, named_backbone, named_method, untested
from objlens.discovery.location import Objects
from objlens.representations.extraction import BATCH_SIZE
from objlens.representations.representation import Representation, load_representation
from objlens.tasks.discovery.photographs import find_objects


@dataclass(frozen=True)
class Found:
    """One image's objects, best first. There is at least one.

    Attributes:
        boxes: (objects, 4), `x0 y0 x1 y1` in pixels of the upright image, from 0, right and bottom
            edges exclusive.
        masks: (objects, rows, columns), at the method's resolution, over the whole image.
        degenerate: The method found nothing to go by, so the box is the whole image.
        scores: (objects,) from 0 to 1, falling. Those of `objlens-2` estimate the chance that a box
            is an object's. The other methods give 1, 1/2, 1/3 and so on.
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
) -> list[Found]:
    """Find the main objects in each image, without training, as `objlens discover` does.

    `backbone` is what `load_backbone` takes, or a module, which is left as it was.
    """
    catalogue = load_settings(default_params()).catalogue
    model: Backbone | ViT | None
    if isinstance(backbone, torch.nn.Module):
        settings, model, doubts = method_settings(method, catalogue), None, []
        if isinstance(settings, BackboneMethod):
            model = live_patches(backbone, settings.evidence)
            doubts = [untested(method, settings, model.name)]
    else:
        name = None if backbone is None else os.fspath(backbone)
        settings, model, doubts = named_method(method, name, catalogue)
    for warning in doubts:
        warnings.warn(warning, stacklevel=2)
    located = find_objects(enumerate(upright(images)), settings, model)
    found = {number: _found(objects) for number, _, _, objects in located}
    return [found[number] for number in sorted(found)]


class ImageEncoder:
    """A frozen model, as `load_backbone` returns it."""

    def __init__(self, representation: Representation) -> None:
        self._representation = representation

    def __call__(self, images: Picture | Iterable[Picture]) -> torch.Tensor:
        """(images, tokens, width) on the CPU: its last patch tokens or feature map, row by row."""
        model, pictures, parts = self._representation, upright(images), []
        while batch := list(islice(pictures, BATCH_SIZE)):
            parts.append(model.encode(model.prepare(batch)).tokens.cpu())
        if not parts:
            raise InputError("No image was given.")
        return torch.cat(parts)


def load_backbone(name: str | os.PathLike[str], *, image_size: int = 224) -> ImageEncoder:
    """A name from `params.yaml`, `timm:NAME`, `hf:REPO`, a folder, a checkpoint or a factory.

    It runs on any GPU. Images are resized to a square of `image_size`, without a crop.
    """
    name, backbone = named_backbone(os.fspath(name), load_settings(default_params()).catalogue)
    if backbone.weights == "random":
        warnings.warn(f"{name} has random weights.", stacklevel=2)
    model = EncoderModel(kind="encoder", backbone=name, image_size=image_size)
    return ImageEncoder(load_representation(model, default_device(), backbone=backbone))


def _found(objects: Objects) -> Found:
    """The masks lose the padding that a method added to the image."""
    sides = zip(objects.extent[::-1], objects.masks.shape[1:], strict=True)
    rows, columns = (max(round(share * side), 1) for share, side in sides)
    masks = objects.masks[:, :rows, :columns]
    return Found(np.array(objects.boxes), masks, objects.degenerate, np.array(objects.scores))
