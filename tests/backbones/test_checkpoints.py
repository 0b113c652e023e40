"""Checkpoints as training code saves them."""

import argparse
import collections
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from backbones.layouts import chunked, meta_dinov3, open_clip, renamed, under
from backbones.tiny import TIMM, TIMM_SIZES, tiny_module
from omegaconf import OmegaConf
from safetensors.torch import load_file
from torch.testing import assert_close

from objlens.backbones.build import build
from objlens.backbones.recognise import checkpoint_entry
from objlens.backbones.saved import read_tensors
from objlens.backbones.vit import ViT, load_vit
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError

PIXELS = torch.rand(1, 3, 32, 48, generator=torch.Generator().manual_seed(0))
HEAD = {"head.mlp.0.weight": torch.zeros(4, 32)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entry(family, content, **keys):
    torch.save(content, "last.pth")
    keys = {"arguments": TIMM_SIZES} | keys
    return Backbone(source="last.pth", architecture=f"timm:{TIMM[family][0]}", **keys)


def other(state):
    return {key: value + 1 for key, value in state.items()}


class Attributes(dict):
    """As Lightning's AttributeDict."""


def dino(module, extra=None):
    state = under("backbone.", module.state_dict() | (extra or {})) | HEAD
    optimiser = torch.optim.AdamW(module.parameters()).state_dict()
    saved = {"student": under("module.", other(state)), "teacher": state, "optimizer": optimiser}
    return saved | {"args": argparse.Namespace(out=Path("runs")), "dino_loss": {"center": PIXELS}}


def dinov2(module):
    state = module.state_dict() | {"mask_token": torch.zeros(1, 32)}
    # Meta's table has a row for the class token, which timm adds to that token.
    row = torch.full((1, 1, 32), 0.25)
    state["register_tokens"], state["cls_token"] = state.pop("reg_token"), state["cls_token"] - row
    state["pos_embed"] = torch.cat([row, state["pos_embed"]], 1)
    state = under("backbone.", chunked(state, 2)) | under("dino_", HEAD)
    return {"model": under("student.", other(state)) | under("teacher.", state)}


def mae(module):
    decoder = {"mask_token": torch.zeros(1, 1, 16), "decoder_pos_embed": torch.zeros(1, 17, 16)}
    return {"model": module.state_dict() | decoder, "scaler": {"scale": 1.0}, "epoch": np.int64(3)}


def lightning(module):
    settings = Attributes(config=OmegaConf.create({"lr": [1, 2]}), backbone=module)
    callbacks = {"best": collections.defaultdict(list, {Path("a"): [np.zeros(3)]})}
    state = under("net.", module.state_dict())
    return {"state_dict": state, "hyper_parameters": settings, "callbacks": callbacks}


LAYOUTS = {
    "DINO": ("timm-dino", dino),
    "iBOT": ("timm-dino", lambda module: dino(module, {"masked_embed": torch.zeros(1, 32)})),
    "DINOv2": ("timm-dinov2-registers", dinov2),
    "DINOv3": ("timm-dinov3-qkvb", lambda m: {"teacher": under("backbone.", meta_dinov3(m))}),
    "MAE": ("timm-mae", mae),
    "OpenCLIP": ("timm-clip", lambda m: {"state_dict": under("module.", open_clip(m))}),
    "Lightning": ("timm-dino", lightning),
    "compiled": ("timm-dino", lambda m: under("module._orig_mod.", m.state_dict())),
    "compiled blocks": (
        "timm-dino",
        lambda m: renamed(m.state_dict(), [(r"^(blocks\.\d+\.)", r"\1_orig_mod.")]),
    ),
    "whole module": ("timm-dinov3", lambda module: module),
    "tuple": ("timm-dino", lambda module: (module.state_dict(), 3)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_training_codes_checkpoint_gives_the_tokens_of_the_model_that_was_saved(layout):
    family, save = LAYOUTS[layout]
    module = tiny_module(family)
    loaded = load_vit(entry(family, save(module)))
    assert_close(loaded.tokens(PIXELS, prefix=True), ViT(module).tokens(PIXELS, prefix=True))


def test_it_says_what_it_took_and_dropped_and_the_student_can_be_asked_for(capsys):
    module = tiny_module("timm-dinov2-registers")
    load_vit(entry("timm-dinov2-registers", dinov2(module)))
    said = capsys.readouterr().err
    assert "under 'model.teacher.backbone.'" in said and "converted" in said
    assert "backbone.mask_token, model.student, model.teacher.dino_head" in said
    student = load_vit(entry("timm-dinov2-registers", dinov2(module), prefix="model.student"))
    assert_close(student.module.norm.bias, module.norm.bias + 1)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float16, torch.bfloat16, torch.float8_e4m3fn]
)
def test_tensors_are_read_as_they_were_saved(dtype, zipped):
    whole = torch.randn(6, 8).to(dtype)
    saved = {"a": whole, "view": whole[2:, 1::2].T, "none": whole[:0], "n": torch.tensor(3)}
    saved["parameter"] = torch.nn.Parameter(torch.randn(2))
    torch.save(saved, "a.pt", _use_new_zipfile_serialization=zipped, pickle_protocol=2 + 2 * zipped)
    read = read_tensors(Path("a.pt"))
    assert read.keys() == saved.keys()
    for key, value in saved.items():
        assert read[key].dtype == value.dtype and torch.equal(read[key].double(), value.double())


def test_a_file_without_checksums_is_read_and_a_damaged_one_is_not():
    with torch.utils.serialization.config.patch({"save.compute_crc32": False}):
        torch.save({"a": torch.ones(1000)}, "a.pt")
    assert read_tensors(Path("a.pt"))["a"].sum() == 1000
    torch.save({"a": torch.ones(1000)}, "a.pt")
    whole = Path("a.pt").read_bytes()
    for content in (whole[:2000], whole[:2000] + b"x" + whole[2001:], b"", b"text"):
        Path("a.pt").write_bytes(content)
        with pytest.raises(InputError, match="damaged, is still being written"):
            read_tensors(Path("a.pt"))


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("zipped", [True, False])
def test_nothing_that_a_pickle_names_is_run_or_imported(zipped, monkeypatch):
    Path("my_settings.py").write_text("open('imported', 'w')\n")
    monkeypatch.syspath_prepend(Path.cwd())
    calls = [Calls(os.mkdir, "made"), Calls(open, "opened", "w"), Calls(torch.save, 1, "saved")]
    calls.append(Calls(pickle.loads, pickle.dumps(calls[0])))
    torch.save({"w": torch.ones(2), "calls": calls}, "a.pt", _use_new_zipfile_serialization=zipped)
    assert read_tensors(Path("a.pt")).keys() == {"w"}
    Path("b.pt").write_bytes(b"cmy_settings\nSettings\n)R.")
    with pytest.raises(InputError, match="no checkpoint"):
        read_tensors(Path("b.pt"))
    assert {file.name for file in Path().iterdir()} == {"a.pt", "b.pt", "my_settings.py"}


@pytest.mark.parametrize("family", ["timm-dinov2", "timm-dinov2-registers", "timm-clip"])
def test_a_position_table_of_another_size_is_resampled_once(family, capsys):
    module = tiny_module(family)
    content = open_clip(module) if family == "timm-clip" else module.state_dict()
    sizes = {key: value for key, value in TIMM_SIZES.items() if key != "img_size"}
    backbone = entry(family, content, arguments=sizes)
    assert_close(load_vit(backbone).tokens(PIXELS), ViT(module).tokens(PIXELS))
    assert "4×4 patches is resampled" in capsys.readouterr().err
    square = torch.rand(1, 3, 48, 48)
    assert_close(build(backbone, 48)[0].forward_features(square), module.forward_features(square))


@pytest.mark.parametrize("family", ["hf-dinov2-registers", "hf-dino"])
def test_a_model_of_transformers_loads_under_its_old_names_and_at_another_size(family):
    module = tiny_module(family)
    module.save_pretrained("saved")  # under the names of the hub's files
    module.config.image_size = 64
    module.config.save_pretrained("architecture")
    module.config.image_size = 32
    torch.save({"model": under("module.", load_file("saved/model.safetensors"))}, "last.pth")
    loaded = load_vit(Backbone(source="last.pth", architecture="architecture"))
    assert_close(loaded.tokens(PIXELS), ViT(module).tokens(PIXELS))


def without(state, start):
    return {key: value for key, value in state.items() if not key.startswith(start)}


@pytest.mark.parametrize(
    ("family", "change", "message"),
    [
        ("timm-dinov3-qkvb", lambda s: without(s, "blocks.2.mlp.fc1.bias"), "lacks 1 of"),
        ("timm-dinov3-qkvb", lambda s: without(s, "blocks.1.attn.qkv.bias_"), "biases that"),
        ("timm-dinov3", lambda s: s, "biases that the model lacks"),
        ("timm-dinov3-qkvb", lambda s: s | {"rope_embed.periods": torch.ones(4)}, "periods"),
        ("timm-dinov3-qkvb", lambda s: s | {"cls_norm.bias": torch.ones(32)}, "no place"),
        (
            "timm-dinov3-qkvb",
            lambda s: s | {"patch_embed.proj.weight": torch.ones(32, 3, 4, 4)},
            r"has the shape \[32, 3, 4, 4\]",
        ),
    ],
)
def test_what_timms_converter_would_pass_over_is_an_error(family, change, message):
    with pytest.raises(InputError, match=message):
        load_vit(entry(family, change(meta_dinov3(tiny_module("timm-dinov3-qkvb")))))


def shapes_of(name, **arguments):
    """Its weights, all zero and in no space."""
    with torch.device("meta"):
        state = timm.create_model(name, **arguments).state_dict()
    return {key: torch.zeros(()).expand(value.shape) for key, value in state.items()}


@pytest.fixture
def few_architectures(monkeypatch):
    """Trying all of them takes seconds, and is done once in the tests of published weights."""
    some = timm.list_models(["vit_tiny*", "deit_tiny*", "vit_small_patch14*", "resnet*18*"])
    monkeypatch.setattr(
        timm, "list_models", lambda: some + timm.models.list_models("vit_base_patch32_clip*224")
    )


IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("resnet18", {"num_classes": 3}, {}),
        ("vit_tiny_patch16_224", {}, {}),
        ("vit_tiny_patch16_224", {"num_classes": 0, "img_size": 96}, IMAGENET),
        ("vit_small_patch14_dinov2", {"patch_size": 16}, {"arguments": {"patch_size": 16}}),
    ],
)
def test_shapes_settle_the_architecture(name, arguments, expected, few_architectures):
    torch.save({"model": shapes_of(name, **arguments)}, "last.pth")
    settled = {"source": "last.pth", "architecture": f"timm:{name}"} | expected
    found = checkpoint_entry("last.pth")
    assert found.pop("assumed").startswith("a mean of") and found == settled


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            lambda: shapes_of("vit_base_patch32_clip_224"),
            "timm:vit_base_patch32_clip_224, timm:vit_base_patch32_clip_quickgelu_224",
        ),
        (lambda: without(shapes_of("resnet18"), "bn1.bias"), "fits none"),
        (
            lambda: shapes_of("resnet18") | {"gain": torch.ones(1)},
            "no place in timm:resnet18.*gain",
        ),
        (lambda: {"epoch": 3}, "holds no weights"),
    ],
)
def test_where_shapes_do_not_settle_it_the_message_says_why(content, message, few_architectures):
    torch.save(content(), "last.pth")
    with pytest.raises(InputError, match=message):
        checkpoint_entry("last.pth")
