"""DINOv2, MAE and CLIP as representations: a frozen ViT's final-norm tokens (Appendix B.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from objlens.backbones.vit import ViT, load_vit
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import VitModel
from objlens.representations.representation import Encoding


@dataclass(frozen=True)
class OnVit:
    """What is made of a frozen ViT's pass over square images."""

    vit: ViT
    settings: Any

    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        return self.vit.pixels(images, (self.settings.image_size, self.settings.image_size))


class VitTokens(OnVit):
    def encode(self, pixels: Tensor) -> Encoding:
        """Patches row by row, after the class token if that is kept. Registers never are."""
        tokens, prefix = self.vit.tokens(pixels, prefix=True), self.vit.prefix_tokens
        kept = min(prefix, int(self.settings.class_token))
        tokens = torch.cat([tokens[:, :kept], tokens[:, prefix:]], dim=1)
        return Encoding(tokens, grid=self.vit.grid(pixels))


def load(settings: VitModel, device: torch.device, backbone: Backbone) -> VitTokens:
    vit = load_vit(backbone, device)
    if settings.class_token and not vit.class_token:
        raise InputError(f"{backbone.source} has no class token. Remove `class_token: true`.")
    return VitTokens(vit, settings)
