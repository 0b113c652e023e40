"""A user's own model: any timm or hub model, a checkpoint, a factory, or a file of features."""

import argparse
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import timm
import torch
import transformers
from backbones.tiny import MLP, SIZES, tiny_module
from PIL import Image
from representations.studies import made, planned
from safetensors.torch import save_file
from torch.testing import assert_close

from objlens.backbones.vit import load_vit
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import EncoderModel
from objlens.datasets.imageset import ImageSet
from objlens.engine.artifact import lineage
from objlens.engine.factory import factory_hashes
from objlens.engine.outside import look_again
from objlens.representations import encoder
from objlens.representations.check import Shape, check_backbone
from objlens.representations.features import FeatureFile
from objlens.tasks.shared import datasets, representations

CPU = torch.device("cpu")
IMAGE = Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 50, 3), dtype=np.uint8))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def settings(size):
    return EncoderModel(kind="encoder", backbone="", image_size=size)


def encoded(backbone, size):
    model = encoder.load(settings(size), CPU, backbone)
    pixels = model.prepare([IMAGE])
    return model.module, pixels, model.encode(pixels)


SWIN = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 4}


@pytest.mark.parametrize(
    ("name", "arguments", "side", "rows"),
    [
        ("test_convnext", {}, 2, lambda maps: maps.permute(0, 2, 3, 1)),
        ("test_efficientnet", {}, 2, lambda maps: maps.permute(0, 2, 3, 1)),
        ("swin_tiny_patch4_window7_224", SWIN, 8, lambda maps: maps),
        ("test_vit", {}, 4, lambda tokens: tokens[:, 1:]),
        ("test_vit3", {}, 4, lambda tokens: tokens[:, -16:]),
    ],
)
def test_a_timm_model_gives_its_last_map_row_by_row(name, arguments, side, rows):
    backbone = Backbone(source=f"timm:{name}", weights="random", arguments=arguments)
    module, pixels, encoding = encoded(backbone, 64)
    assert encoding.grid == (side, side)
    assert_close(encoding.tokens, rows(module.forward_features(pixels)).reshape(1, side**2, -1))


@pytest.mark.parametrize(
    ("name", "config", "side"),
    [
        ("ResNetForImageClassification", {"hidden_sizes": [8, 12], "depths": [1, 1]}, 4),
        ("SwinForImageClassification", {**SWIN, "image_size": 32}, 4),
        ("DeiTForImageClassification", SIZES | MLP, 4),
        ("SiglipVisionModel", SIZES | MLP, 4),
    ],
)
def test_a_transformers_folder_gives_its_last_hidden_state(name, config, side):
    kind = getattr(transformers, name)
    saved = kind(kind.config_class(**config)).eval()
    saved.save_pretrained("model")
    _, pixels, encoding = encoded(Backbone(source="model"), 32)
    state = saved.base_model(pixels).last_hidden_state
    expected = state.flatten(2).mT if state.ndim == 4 else state[:, -(side**2) :]
    assert encoding.grid == (side, side)
    assert_close(encoding.tokens, expected)


def test_a_known_vit_gives_the_same_patches_as_an_encoder():
    tiny_module("hf-dinov2-registers").save_pretrained("model")
    _, pixels, encoding = encoded(Backbone(source="model"), 16)
    assert_close(encoding.tokens, load_vit(Backbone(source="model")).tokens(pixels))


def test_a_text_model_is_refused():
    transformers.T5Config().save_pretrained("model")
    with pytest.raises(InputError, match="'t5', takes no pixels"):
        encoded(Backbone(source="model", weights="random"), 32)


def checkpoint(content, **keys):
    torch.save(content, "last.pt")
    return Backbone(source="last.pt", architecture="timm:test_vit", **keys)


def test_a_checkpoint_is_found_inside_what_a_training_script_saves(capsys):
    trained = timm.create_model("test_vit", num_classes=3, dynamic_img_size=True).eval()
    state, pixels = trained.state_dict(), torch.rand(1, 3, 32, 32)
    wrapped = {f"module.backbone.{key}": value for key, value in state.items()}
    zeros = {key: 0 * value for key, value in wrapped.items()}
    save_file(state, "last.safetensors")
    for content, keys in [
        (state, {}),
        ({"model": wrapped, "args": argparse.Namespace(lr=1), "epoch": 3}, {}),
        ({"student": zeros, "teacher": wrapped}, {"prefix": "teacher.module.backbone"}),
        (state | {"mask_token": torch.zeros(1)}, {"unused": ("mask_",)}),
        (None, {}),
    ]:
        plain = Backbone(source="last.safetensors", architecture="timm:test_vit")
        vit = load_vit(checkpoint(content, **keys) if content else plain)
        assert_close(vit.tokens(pixels, prefix=True), trained.forward_features(pixels))
        assert "other tensors are not used" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: {k: v for k, v in s.items() if k != "norm.bias"}, "norm.bias should be"),
        (lambda s: s | {"pos_embed": torch.zeros(1)}, r"pos_embed .* has the shape \[1\]"),
        (lambda s: s | {"blocks.9.norm1.bias": torch.zeros(1)}, "no place .* blocks.9"),
        (lambda s: {"ema": s, "net": s | {"norm.bias": s["norm.weight"]}}, "'ema.' and 'net.'. Ch"),
        (lambda s: [1], "lacks"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        load_vit(checkpoint(change(timm.create_model("test_vit").state_dict())))


FACTORY = """
import torch

class Net(torch.nn.Module):
    def __init__(self, patch):
        super().__init__()
        self.patch = patch
        self.scale = torch.nn.Parameter({scale})

    def forward(self, x):
        x = self.scale * torch.nn.functional.avg_pool2d(x, self.patch)
        return {result}

def build(patch=4):
    return Net(patch)
"""


def factory(result="x", scale="torch.ones(1)"):
    Path("net.py").write_text(FACTORY.format(result=result, scale=scale))
    return Backbone(source="python:net.py:build", arguments={"patch": 8})


@pytest.mark.parametrize(
    ("result", "shape"),
    [
        ("x", Shape(16, 3, (4, 4))),
        ("x.permute(0, 2, 3, 1)", Shape(16, 3, (4, 4))),
        ("x.flatten(2).mT", Shape(16, 3, None)),
        ("{'x': x.flatten(2).mT}", Shape(16, 3, (4, 4))),
        ("x.flatten(1)", Shape(1, 48, None)),
    ],
)
def test_a_factory_passes_the_check_with_its_shape(result, shape):
    assert check_backbone(settings(32), factory(result), CPU) == shape


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"result": "x + torch.rand_like(x)"}, "other tokens each time"),
        ({"result": "x - x.mean(0)"}, "in another batch"),
        ({"result": "x.flip(0)"}, "in another batch"),
        ({"result": "x * 1e6"}, "not finite"),
        ({"result": "0 * x"}, "same tokens for different images"),
        ({"result": "x[:, :, :2]"}, "drops patches"),
        ({"result": "x[:1]"}, "for 3 images"),
        ({"result": "{'x': x, 'y': x}"}, "gave {x: "),
        ({"result": "x.oops"}, r"AttributeError.*net.py, line 12"),
        ({"scale": "torch.randn(1)"}, "some of its weights are random"),
        ({"scale": "1 / 0"}, r"ZeroDivisionError.*net.py, line 8"),
    ],
)
def test_the_check_names_a_factorys_fault(fault, message):
    with pytest.raises(InputError, match=message):
        check_backbone(settings(32), factory(**fault), CPU)


def features(entry, model=None):
    look_again()
    model = model or {"kind": "encoder", "backbone": "mine", "image_size": 32}
    changes = {"backbones.mine": entry, "models.Mine": model}
    changes["datasets.sprites"] = {"kind": "sprites", "train": 4, "val": 1, "test": 2}
    study = planned(changes).settings.study("quick")
    return representations.features(study, "sprites", "Mine"), study


@pytest.mark.workflow
@pytest.mark.parametrize("source", ["python:lab/main.py:build", "python:lab.main:build"])
def test_editing_a_factory_or_what_it_imports_renews_its_features(source):
    files = {
        "lab/main.py": "import torch\nfrom parts.deep import blocks\nraise SystemExit\n",
        "parts/__init__.py": "A = 1\n",
        "parts/deep/blocks.py": "def f():\n    from ..sizes import WIDTH\n",
        "parts/sizes.py": "WIDTH = 1\n",
        "parts/other.py": "B = 1\n",
        "table.txt": "1",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(text)
    entry = {"source": source, "files": ["table.txt"]}
    artifact, study = features(entry)
    assert "check" in {needed.step for needed in artifact.inputs}

    def renews(name, added):
        Path(name).write_text(files[name] + added)
        look_again()
        path = representations.features(study, "sprites", "Mine").path
        Path(name).write_text(files[name])
        return path != artifact.path

    for name in files:
        assert renews(name, "C = 2\n") == (name != "parts/other.py"), name
        assert renews(name, "\n# A comment.\n") == (name == "table.txt"), name
    assert features(entry | {"arguments": {"a": 1}})[0].path != artifact.path
    assert features(entry | {"source": source + "2"})[0].path != artifact.path
    with pytest.raises(InputError, match="there is no lab"):
        features({"source": source.replace("main", "mian")})


def test_code_that_a_factory_reaches_through_sys_path_is_hashed_or_refused(monkeypatch):
    Path("repo").mkdir()
    Path("repo/my_layers.py").write_text("A = 1\n")
    Path("net.py").write_text("import sys, torch\nsys.path.append('repo')\nimport my_layers\n")
    with pytest.raises(InputError, match=r"finds my_layers through sys\.path"):
        factory_hashes("python:net.py:build")
    monkeypatch.syspath_prepend(Path("repo").absolute())
    assert "my_layers:build" in factory_hashes("python:net.py:build")


@pytest.mark.workflow
@pytest.mark.parametrize("name", ["model.pth", "last.pth.tar", "pytorch_model.bin"])
def test_a_folder_is_known_by_any_weights_that_timm_would_load(name):
    for folder in map(Path, "ab"):
        folder.mkdir()
        (folder / "config.json").write_text("{}")
        (folder / name).write_text(folder.name)
    assert features({"source": "a"})[0].path != features({"source": "b"})[0].path


def test_a_checkpoint_is_known_by_its_content_and_fetches_no_weights():
    entry = {"source": "a.pt", "architecture": "timm:test_vit"}
    for name, text in {"a.pt": "1", "b.pt": "1", "c.pt": "2"}.items():
        Path(name).write_text(text)
    a, b, c = (features(entry | {"source": f"{name}.pt"})[0] for name in "abc")
    assert a.path == b.path != c.path
    (fetch,) = (each for each in lineage(a).values() if each.step == "weights")
    assert fetch.arguments["backbone"] == Backbone(source="timm:test_vit", weights="random")


def write_features(names, tokens):
    with h5py.File("mine.h5", "w") as file:
        file["names"], file["tokens"] = names, tokens


def test_a_file_of_features_is_matched_by_name_and_known_by_content():
    model, unused = {"kind": "features", "path": "mine.h5"}, {"source": "timm:test_vit"}
    write_features(["x"], [[1.0]])
    first, study = features(unused, model)
    names = ImageSet(made(datasets.images(study, "sprites")["images"])).names()
    tokens = np.random.default_rng(0).normal(size=(len(names), 2, 2, 5))
    write_features([f"/disk/{name}.png" for name in names[::-1]], tokens[::-1])
    second = representations.features(study, "sprites", "Mine")
    assert second.path != first.path
    with h5py.File(made(second)) as file:
        assert np.array_equal(file["tokens"], tokens.astype("f4").astype("f2").reshape(-1, 4, 5))


@pytest.mark.parametrize(
    ("names", "tokens", "message"),
    [
        (
            ["a/1.jpg", "c/1.jpg"],
            [[1], [2]],
            "no features for 1 of the 2 images, such as 'b/1.jpg'",
        ),
        (["1.jpg", "2.jpg"], [[1], [2]], "both match '1.jpg'"),
        (["a/1.jpg", "a/1.jpg"], [[1], [2]], "twice"),
        (["a/1.jpg", "b/1.jpg"], [[1]], r"tokens of shape \(1, 1\)"),
        (["a/1.jpg", "b/1.jpg"], [[1], [np.nan]], "'b/1.jpg' are not finite"),
        (["a/1.jpg", "b/1.jpg"], np.ones((2, 4, 4, 4)), "second axis or the last"),
        ([0, 1], [[1], [2]], "a text for each image"),
    ],
)
def test_a_faulty_file_of_features_is_refused(names, tokens, message):
    write_features(names, tokens)
    with pytest.raises(InputError, match=message):
        FeatureFile(Path("mine.h5"), ["a/1.jpg", "b/1.jpg"]).read([0, 1])
