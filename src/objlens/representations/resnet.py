"""ResNet50 as a representation: a frozen network's last feature map, row by row (Appendix B.1)."""

import torch

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import Resnet
from objlens.representations.encoder import LastFeatures


def load(settings: Resnet, device: torch.device, backbone: Backbone) -> LastFeatures:
    model = LastFeatures(backbone, settings.image_size, device)
    if hasattr(model.module, "cls_token") or not hasattr(model.module, "reset_classifier"):
        raise InputError(
            f"backbones.{settings.backbone} gives no convolutional feature map from timm. Choose "
            "a ResNet, or the kind encoder for any other model."
        )
    model.module.reset_classifier(0)
    return model
