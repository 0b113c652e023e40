"""Any frozen image model, as a function from pixels to its last tokens or feature map."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from objlens.backbones.build import build
from objlens.backbones.factory import explain
from objlens.backbones.families import ENCODERS, dissect
from objlens.backbones.layout import Grid
from objlens.backbones.libraries import library
from objlens.backbones.maps import TokenMaps
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError


class Encoder:
    """A model for square images of one `size`. `seed` is that of any weights left random."""

    def __init__(self, backbone: Backbone, size: int, device: torch.device, seed: int = 0) -> None:
        module, self.normalisation = build(backbone, size, seed)
        self.module: Any = module.eval().requires_grad_(False).to(device)
        self.name, self.size, self.device = backbone.source, size, device
        self._forward: Callable[[Tensor], Any] | None = None
        self._is_map = False

    @torch.no_grad()
    def __call__(self, pixels: Tensor) -> tuple[Tensor, Grid | None]:
        """As `flatten`, for normalised (batch, 3, size, size) pixels."""
        pixels = pixels.to(self.device)
        try:
            self._forward = self._forward or self._choose_forward(pixels[:1])
            output = self._forward(pixels)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.name} failed on pixels of shape {list(pixels.shape)}: {explain(error)}. "
                "Check that it is an image model, and takes this image_size."
            ) from None
        if not isinstance(output, Tensor) or not output.ndim or len(output) != len(pixels):
            gave = (
                list(output.shape) if isinstance(output, Tensor) else f"a {type(output).__name__}"
            )
            raise InputError(
                f"{self.name} gave {gave} for {len(pixels)} images. It should give one tensor, "
                "with the batch first."
            )
        if self._is_map:
            return output.flatten(2).mT, (output.shape[2], output.shape[3])
        return flatten(output, self.name)

    def _choose_forward(self, sample: Tensor) -> Callable[[Tensor], Any]:
        module = self.module
        if library(module) == "transformers":
            return self._hidden_states()
        if library(module) != "timm":
            given = module(sample.clone())
            shape = getattr(given, "shape", None)
            # One tensor of tokens is taken whole, as is a square map whose shape shows its width.
            self._is_map = not shape or (len(shape) == 4 and shape[1::2].count(shape[2]) != 1)
            return TokenMaps(module, self.name).own_map if self._is_map else module
        features = module.forward_features(sample)
        if getattr(features, "ndim", None) == 4:
            return module.forward_features
        if hasattr(module, "forward_intermediates"):  # it knows where the patches lie
            options = {"indices": 1, "norm": True, "intermediates_only": True}
            return lambda pixels: module.forward_intermediates(pixels, **options)[-1]
        return module.forward_features

    def _hidden_states(self) -> Callable[[Tensor], Tensor]:
        module, patch = self.module, getattr(self.module.config, "patch_size", None)
        known = module.config.model_type in ENCODERS
        anatomy = dissect(module, self.name) if known else None

        def forward(pixels: Tensor) -> Tensor:
            tokens = anatomy.forward(pixels) if anatomy else module(pixels).last_hidden_state
            if tokens.ndim != 3 or not isinstance(patch, int):
                return tokens
            # Patches follow a few class tokens, unless later stages have merged them.
            count = tokens.shape[1]
            side = min(self.size // patch, math.isqrt(count))
            spare = count - side**2
            if not (anatomy or spare == 0 or (side == self.size // patch and spare < side)):
                return tokens
            return tokens[:, spare:].mT.unflatten(-1, (side, side))

        return forward


def flatten(features: Tensor, name: str) -> tuple[Tensor, Grid | None]:
    """The features as (batch, tokens, width), and their grid if they were a map (row by row).

    A map is square, and so its shape tells whether the channels come first or last.
    """
    match features.shape[1:]:
        case (width,) if width:
            return features[:, None], None
        case (count, width) if count and width:
            return features, None
        case (_, rows, columns) if rows == columns and features.numel():
            return features.flatten(2).mT, (rows, columns)
        case (rows, columns, _) if rows == columns and features.numel():
            return features.flatten(1, 2), (rows, columns)
    raise InputError(
        f"{name} has features of shape {list(features.shape[1:])} for an image. They should be "
        "[tokens, width], or a square map: [width, side, side] or [side, side, width]."
    )
