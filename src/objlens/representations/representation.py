"""The interface of an image representation."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

import torch
from PIL import Image
from torch import Tensor

from objlens.config.models import Cnn, Model


@dataclass(frozen=True)
class Encoding:
    """A batch of images, represented.

    Attributes:
        tokens: (batch, tokens, width).
        masks: (batch, tokens, height, width), each token's share of each pixel, if it has one.
        reconstruction: (batch, 3, height, width) from 0 to 1, if the model redraws its input.
        grid: The rows and columns of the map that the last tokens form, if they do.
    """

    tokens: Tensor
    masks: Tensor | None = None
    reconstruction: Tensor | None = None
    grid: tuple[int, int] | None = None


class Representation(Protocol):
    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        """The model's own preprocessing, on the CPU. It may run in a loader's worker."""

    def encode(self, pixels: Tensor) -> Encoding: ...


def load_representation(model: Model, device: torch.device, **weights: Any) -> Representation:
    """Call `load` in the module that `model.kind` names, so that a new kind is one new file."""
    return import_module(f"objlens.representations.{model.kind}").load(model, device, **weights)


def new_encoder(model: Cnn) -> Any:
    """The untrained `Encoder` of a model that trains with the head."""
    return import_module(f"objlens.representations.{model.kind}").Encoder(model)
