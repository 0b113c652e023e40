"""ResNet50 as a representation: a frozen network's last feature map, row by row (Appendix B.1)."""

from collections.abc import Sequence

import torch
from PIL import Image
from timm.data import create_transform
from torch import Tensor

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import Resnet
from objlens.representations.encoder import LastFeatures


class Cropped(LastFeatures):
    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        """As the checkpoint was evaluated: for the paper's, 256 pixels and then the central 224."""
        usual, (mean, spread) = self.module.pretrained_cfg, self.normalisation
        kept = {k: v for k, v in usual.items() if k in ("interpolation", "crop_pct", "crop_mode")}
        transform = create_transform(self.size, mean=mean, std=spread, **kept)
        return torch.stack([transform(image.convert("RGB")) for image in images])


def load(settings: Resnet, device: torch.device, backbone: Backbone) -> LastFeatures:
    model = (Cropped if settings.crop else LastFeatures)(backbone, settings.image_size, device)
    if hasattr(model.module, "cls_token") or not hasattr(model.module, "reset_classifier"):
        raise InputError(
            f"backbones.{settings.backbone} gives no convolutional feature map from timm. Choose "
            "a ResNet, or the kind encoder for any other model."
        )
    model.module.reset_classifier(0)
    return model
