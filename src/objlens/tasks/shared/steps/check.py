"""Check a user's own model on a few generated images, before any job depends on it."""

from pathlib import Path

from objlens.backbones.device import default_device
from objlens.config.backbones import Backbone
from objlens.config.models import BackboneModel
from objlens.representations.check import check_backbone
from objlens.store.scores import Score, write_scores


def run(out: Path, *, model: BackboneModel, backbone: Backbone) -> None:
    shape = check_backbone(model, backbone, default_device())
    write_scores(out, [Score("tokens", shape.tokens, 1), Score("width", shape.width, 1)])
