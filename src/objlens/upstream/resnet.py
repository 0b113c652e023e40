"""ResNet50 as a representation: a frozen network's last feature map, row by row (Appendix B.1)."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor

from objlens.backbones.weights import fetch, weights_file
from objlens.config.backbones import Backbone
from objlens.config.models import Resnet
from objlens.errors import InputError
from objlens.upstream.representation import Encoding


@dataclass(frozen=True)
class FeatureMap:
    module: Any
    settings: Resnet
    device: torch.device

    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        """The interpolation and normalisation that the weights were trained with."""
        usual, size = self.module.pretrained_cfg, (self.settings.image_size,) * 2
        method = Image.Resampling[usual["interpolation"].upper()]
        resized = np.stack([image.convert("RGB").resize(size, method) for image in images])
        mean, spread = torch.tensor(usual["mean"]), torch.tensor(usual["std"])
        return ((torch.from_numpy(resized) / 255 - mean) / spread).permute(0, 3, 1, 2)

    @torch.no_grad()
    def encode(self, pixels: Tensor) -> Encoding:
        maps = self.module.forward_features(pixels.to(self.device))
        if maps.ndim != 4 or maps.shape[1] != self.module.num_features:
            raise InputError(
                f"backbones.{self.settings.backbone} gives no convolutional feature map. Choose a "
                "ResNet, or the kind vit for a vision transformer."
            )
        return Encoding(maps.flatten(2).mT)


def load(settings: Resnet, device: torch.device, backbone: Backbone) -> FeatureMap:
    folder, options = fetch(backbone), {}
    name = backbone.source.removeprefix("timm:")
    if name == backbone.source:
        name = f"local-dir:{folder}"
    elif folder:
        options["pretrained_cfg_overlay"] = {
            "file": str(weights_file(folder)),
            "custom_load": False,
        }
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            # The classifier stays until the weights are in: without it, timm accepts missing ones.
            module = timm.create_model(name, pretrained=backbone.weights == "pretrained", **options)
    except (
        OSError,
        EOFError,
        KeyError,
        ValueError,
        RuntimeError,
        SafetensorError,
        pickle.UnpicklingError,
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"Cannot load {backbone.source} with timm: {cause}. Give timm:NAME, or a folder in "
            "timm's format whose weights are whole and hold only tensors."
        ) from None
    module.reset_classifier(0)
    return FeatureMap(module.eval().requires_grad_(False).to(device), settings, device)
