"""Count a model's parameters. Weights do not matter, so none is loaded."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from objlens.backbones.vit import load_vit
from objlens.config.backbones import Backbone
from objlens.config.models import Cnn, EncoderModel, Ldm, Model, Resnet
from objlens.config.trained import Dinosaur, Domain, Trained
from objlens.representations.representation import load_representation, new_encoder
from objlens.representations.trainable import build
from objlens.store.scores import Score, write_scores


def run(out: Path, *, model: Model, domain: Domain, backbone: Backbone | None) -> None:
    """`parameters/trained` and `parameters/frozen`, whichever the model has.

    DINOSAUR also gets the `patches`, `width` and `patch_size` of the ViT that it reads.
    """
    parts: dict[str, nn.Module] = {}
    sizes: dict[str, int] = {}
    if isinstance(model, Resnet | EncoderModel | Ldm):
        weights = {"backbone": backbone} if backbone else {}
        frozen: Any = load_representation(model, torch.device("cpu"), **weights)
        parts["frozen"] = frozen.module
    elif backbone:
        vit = load_vit(backbone)
        parts["frozen"] = vit.module
        if isinstance(model, Dinosaur):
            patches = (model.image_size // vit.patch_size) ** 2
            sizes = {"patches": patches, "width": vit.width, "patch_size": vit.patch_size}
    if reset := getattr(parts.get("frozen"), "reset_classifier", None):
        reset(0)  # timm's, which features never pass through
    if isinstance(model, Trained):
        parts["trained"] = build(model, domain, features=list(sizes.values())[:2])
    elif isinstance(model, Cnn):
        parts["trained"] = new_encoder(model)
    for name, part in parts.items():
        sizes[f"parameters/{name}"] = sum(weight.numel() for weight in part.parameters())
    write_scores(out, [Score(name, size, 1) for name, size in sizes.items()])
