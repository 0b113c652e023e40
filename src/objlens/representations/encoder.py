"""Any frozen image model as a representation: its last tokens or feature map, row by row."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from objlens.backbones.encoder import Encoder
from objlens.config.backbones import Backbone
from objlens.config.models import EncoderModel
from objlens.representations.representation import Encoding


class LastFeatures(Encoder):
    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        """The normalisation that the weights were trained with, and in timm the interpolation."""
        usual = getattr(self.module, "pretrained_cfg", {}).get("interpolation", "bicubic")
        size, method = (self.size, self.size), Image.Resampling[usual.upper()]
        resized = np.array([image.convert("RGB").resize(size, method) for image in images])
        mean, spread = map(torch.tensor, self.normalisation)
        return ((torch.from_numpy(resized) / 255 - mean) / spread).permute(0, 3, 1, 2).contiguous()

    def encode(self, pixels: Tensor) -> Encoding:
        tokens, grid = self(pixels)
        return Encoding(tokens, grid=grid)


def load(settings: EncoderModel, device: torch.device, backbone: Backbone) -> LastFeatures:
    return LastFeatures(backbone, settings.image_size, device)
