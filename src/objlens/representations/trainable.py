"""The interface of a representation that is trained on each data set.

A model's inputs are pixels, (batch, 3, side, side) from 0 to 1, or, for DINOSAUR, a ViT's patch
tokens, (batch, patches, width).
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from objlens.config.errors import InputError
from objlens.config.trained import Domain, TrainedModel
from objlens.representations.representation import Encoding
from objlens.training.loop import Group, Optimiser, adam

# Given the shape for one image, standard normal numbers (batch, *shape) on the model's device.
Noise = Callable[..., Tensor]


class Trainable(nn.Module, ABC):
    """Subclasses give `losses` and `represent`.

    Attributes:
        settings: With no null left.
        seed: Of the initial weights, the order of batches and the noise of `encode`.
    """

    seed = 0

    def __init__(self, settings: Any, domain: Domain) -> None:
        super().__init__()
        self.settings, self.domain = settings, domain

    @abstractmethod
    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        """The terms of the loss, weighted, after `step` updates. Their sum is minimised."""

    def optimiser(self) -> Optimiser:
        """A fresh optimiser, with the model's schedule and clipping. By default, Adam."""
        return Optimiser([self.scheduled(adam(self))])

    def scheduled(self, rule: torch.optim.Optimizer, rate: float | None = None) -> Group:
        """With the settings' warm-up and decay, and by default at their `learning_rate`."""
        s = self.settings
        return Group(rule, rate or s.learning_rate, s.warmup_steps, s.half_life)

    @abstractmethod
    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        """As `encode`, with `noise` as the only source of chance."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        size = (self.settings.image_size,) * 2
        resized = [image.convert("RGB").resize(size, Image.Resampling.BILINEAR) for image in images]
        return torch.from_numpy(np.array(resized)).permute(0, 3, 1, 2) / 255

    @torch.no_grad()
    def encode(self, pixels: Tensor, decode: bool = False) -> Encoding:
        """Tokens; with `decode`, also the masks and reconstruction that the model has.

        Masks are at the model's own resolution, and sum to 1. A reconstruction lies in [0, 1].
        An image's noise is seeded by its content, so neither its batch nor its place matters.
        """

        def noise(*shape: int) -> Tensor:
            rows = np.ascontiguousarray(pixels.cpu().numpy())
            streams = (np.random.default_rng([self.seed, zlib.crc32(row)]) for row in rows)
            drawn = np.stack([stream.standard_normal(shape, np.float32) for stream in streams])
            return torch.from_numpy(drawn).to(self.device)

        return self.eval().represent(pixels.to(self.device).float(), noise, decode)


def fresh_noise(inputs: Tensor) -> Noise:
    """The noise of training, from torch's generator."""
    return lambda *shape: torch.randn(len(inputs), *shape, device=inputs.device)


def build(
    settings: TrainedModel, domain: Domain, seed: int = 0, features: Sequence[int] = ()
) -> Trainable:
    """An untrained model: the class `Model` of the module that `settings.kind` names.

    Args:
        seed: Seeds torch's generator, which training goes on to draw from.
        features: For DINOSAUR, the (patches, width) of one image's stored tokens.
    """
    try:
        settings = settings.on(domain)
    except ValueError as error:
        raise InputError(f"The model of kind {settings.kind} cannot be built: {error}.") from None
    torch.manual_seed(seed)
    model = import_module(f"objlens.representations.{settings.kind}").Model(
        settings, domain, *features
    )
    model.seed = seed
    return model
