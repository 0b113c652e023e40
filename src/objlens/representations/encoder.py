"""Any frozen image model as a representation: its last tokens or feature map, row by row."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from objlens.backbones.encoder import Encoder
from objlens.backbones.libraries import Normalisation
from objlens.config.backbones import Backbone
from objlens.config.models import EncoderModel
from objlens.representations.representation import Encoding


def prepared(
    images: Sequence[Image.Image], module: nn.Module, side: int, normalisation: Normalisation
) -> Tensor:
    """Squares, resized as timm's weights were trained with, or else bicubically."""
    usual = getattr(module, "pretrained_cfg", {}).get("interpolation", "bicubic")
    method = Image.Resampling[usual.upper()]
    resized = np.array([image.convert("RGB").resize((side, side), method) for image in images])
    mean, spread = map(torch.tensor, normalisation)
    return ((torch.from_numpy(resized) / 255 - mean) / spread).permute(0, 3, 1, 2).contiguous()


class LastFeatures(Encoder):
    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        return prepared(images, self.module, self.size, self.normalisation)

    def encode(self, pixels: Tensor) -> Encoding:
        tokens, grid = self(pixels)
        return Encoding(tokens, grid=grid)


def load(settings: EncoderModel, device: torch.device, backbone: Backbone) -> LastFeatures:
    return LastFeatures(backbone, settings.image_size, device)
