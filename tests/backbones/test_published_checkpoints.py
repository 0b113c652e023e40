"""DINOv2's published weights, saved as users have them, through every entry that takes a model."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
import timm
import torch
from backbones.layouts import chunked, meta_dinov2, under
from own.samples import coco_file, photographs
from PIL import Image
from representations.studies import made
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from torch.nn.functional import cosine_similarity
from typer.testing import CliRunner
from workflow.folder import Folder

import objlens
from objlens.backbones.vit import ViT
from objlens.backbones.weights import fetch
from objlens.cli.main import app
from objlens.config.backbones import Backbone
from objlens.engine.targets import Plan
from objlens.tasks.shared import representations

pytestmark = [pytest.mark.workflow, pytest.mark.filterwarnings("ignore:the settings of")]
TIMM = "timm:vit_small_patch14_dinov2.lvd142m"
META, REGISTERS = "hf:facebook/dinov2-small", "hf:facebook/dinov2-with-registers-small"
IMAGE = "photos/p0.png"


def weights(source):
    return load_file(fetch(Backbone(source=source)) / "model.safetensors")


def teacher():
    head = {"dino_head.mlp.0.weight": torch.zeros(8, 384)}
    return {"teacher": under("backbone.", chunked(meta_dinov2(weights(META)))) | head}


def at_224():
    state = meta_dinov2(weights(META))
    return state | {"pos_embed": resample_abs_pos_embed(state["pos_embed"], [16, 16])}


# Each file, and the model whose tokens it must give. timm and transformers resample the plain
# model's position table differently, and a file in Meta's names is timm's to run.
FILES = {
    "timm": (lambda: weights(TIMM), TIMM),
    "meta": (lambda: meta_dinov2(weights(META)), TIMM),
    "registers": (lambda: meta_dinov2(weights(REGISTERS)), REGISTERS),
    "teacher": (teacher, TIMM),
    "at-224": (at_224, TIMM),
    "scalars": (lambda: {"model": weights(TIMM), "best": np.float64(0.5), "n": np.int64(3)}, TIMM),
}


@pytest.fixture(scope="module")
def published():
    """Each published model's tokens, computed once."""
    return {}


def from_every_entry(given, monkeypatch):
    """One image's tokens at 224 pixels. The workflow runs the study that compare wrote."""
    tokens = {"load_backbone": objlens.load_backbone(given)(IMAGE)[0]}
    attend = ViT.visit_attention

    def watched(vit, *arguments):
        tokens["discover"] = vit.tokens(vit.pixels([Image.open(IMAGE)], (224, 224)))[0]
        attend(vit, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ViT, "visit_attention", watched)
        objlens.discover(IMAGE, backbone=given)
    command = ["compare", given, "--data", "boxes.json", "--no-run"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    study = Plan().settings.study("compare")
    with h5py.File(made(representations.features(study, "boxes", given))) as file:
        return tokens | {"compare and the workflow": torch.tensor(file["tokens"][0]).float()}


@pytest.mark.parametrize("name", FILES)
def test_a_checkpoint_gives_the_published_tokens(name, published, tmp_path, monkeypatch):
    monkeypatch.chdir(Folder(tmp_path / "study").path)
    coco_file(photographs(1))
    # Time goes to trying other architectures, and to random weights that are then replaced.
    monkeypatch.setattr(timm, "list_models", partial(timm.list_models, "vit_small_patch14*"))
    monkeypatch.setattr(timm.layers.weight_init, "_trunc_normal_", lambda weight, *_: weight)
    monkeypatch.setattr(torch.nn.init, "kaiming_uniform_", lambda weight, **_: weight)
    content, source = FILES[name]
    torch.save(content(), "last.pth")
    if source not in published:
        published[source] = objlens.load_backbone(source)(IMAGE)[0]
    for entry, tokens in from_every_entry("last.pth", monkeypatch).items():
        assert cosine_similarity(tokens, published[source], dim=-1).min() > 0.99999, entry
    Path("last.pth").unlink()
