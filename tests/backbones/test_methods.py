"""Checkpoints of the self-supervised methods, adapters and shards."""

import argparse
import json
import re
import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import timm
import torch
import torchvision
from backbones.layouts import under
from backbones.tiny import tiny_module
from huggingface_hub import try_to_load_from_cache
from omegaconf import OmegaConf
from representations.studies import planned
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from objlens.backbones.build import build
from objlens.backbones.normalisation import Assumed
from objlens.backbones.recognise import checkpoint_entry
from objlens.backbones.saved import read_tensors
from objlens.config import validate
from objlens.config.backbones import IMAGENET, Backbone, split_source
from objlens.config.errors import InputError
from objlens.config.scorecard import Scorecard
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing
from objlens.engine.outside import look_again
from objlens.engine.records import recipe, save_record
from objlens.engine.targets import Plan
from objlens.store import hdf5
from objlens.tasks.scorecard.departures import with_departures
from objlens.tasks.scorecard.runs import Runs
from objlens.tasks.shared import weights

PIXELS = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
VIT, HALVES = "vit_small_patch16_224", ((0.5,) * 3, (0.5,) * 3)
# Each architecture at its real width, which the number of heads follows, and with few layers.
SMALL = {VIT: {"depth": 1, "mlp_ratio": 0.125}, "resnet18": {"channels": (4, 8, 8, 16)}}
MLP = {"0.weight": torch.zeros(4, 4)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timm, "list_models", lambda: [*SMALL])


def model(name, **more):
    return timm.create_model(name, num_classes=0, **SMALL[name] | more).eval()


def loaded(given, name):
    source, keys = split_source(given)
    return build(Backbone(source=source, arguments=SMALL[name], **keys), 32)


def pair(one, other, key="state_dict"):
    """A layout with the model that should be taken under `one`, and another under `other`."""

    def save(state):
        second = {name: value + 1 for name, value in state.items()}
        return {key: under(one, state) | under(other, second) | under("predictor.", MLP)}

    return save


def moco_v3(state):
    both = pair("module.base_encoder.", "module.momentum_encoder.")
    return both(state | under("head.", MLP)) | {"arch": "vit_small"}


def moco(state):
    saved = pair("module.encoder_q.", "module.encoder_k.")(state | under("fc.", MLP))
    return {"state_dict": saved["state_dict"] | {"module.queue": torch.zeros(4, 8)}}


def i_jepa(state):
    encoder = under("module.", {key: value + 1 for key, value in state.items()})
    return {"encoder": encoder, "predictor": MLP, "target_encoder": under("module.", state)}


def numbered(state):
    places = {"conv1": 0, "bn1": 1, "layer1": 4, "layer2": 5, "layer3": 6, "layer4": 7}
    return {re.sub(r"^\w+", lambda m: str(places[m[0]]), k): value for k, value in state.items()}


NO_CLASS = {"class_token": False, "global_pool": "avg", "fc_norm": False}
SWAV = under("projection_head.", MLP) | {"prototypes.weight": torch.zeros(3, 4)}
METHODS = {
    "MoCo v3": (VIT, {"num_heads": 12}, moco_v3),
    "I-JEPA": (VIT, NO_CLASS, i_jepa),
    "DINO": (VIT, {}, pair("teacher.backbone.", "student.module.backbone.")),
    "MAE": (VIT, {}, lambda s: {"model": s | {"decoder_pos_embed": torch.zeros(1, 5, 4)}}),
    "own settings": (
        VIT,
        {"num_heads": 3},
        lambda s: {"net": s, "args": argparse.Namespace(num_heads=3, decoder_num_heads=4)},
    ),
    "MoCo": ("resnet18", {}, moco),
    "BYOL": ("resnet18", {}, pair("online_encoder.net.", "target_encoder.net.")),
    "SimSiam": ("resnet18", {}, lambda s: under("module.encoder.", s | under("fc.", MLP))),
    "SwAV": ("resnet18", {}, lambda s: under("module.", s | SWAV)),
    "VICReg": ("resnet18", {}, lambda s: under("backbone.", s) | under("projector.", MLP)),
    "Sequential": ("resnet18", {}, numbered),
    "Lightly": ("resnet18", {}, lambda s: pair("backbone.", "backbone_momentum.")(numbered(s))),
}


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_methods_checkpoint_loads_as_it_is(method, named):
    name, arguments, save = METHODS[method]
    saved = model(name, **arguments | ({"img_size": 32} if name == VIT else {}))
    torch.save(save(saved.state_dict()), "last.pth")
    module, normalisation = loaded("last.pth" + f"@timm:{name}" * named, name)
    assert_close(module.eval().forward_features(PIXELS), saved.forward_features(PIXELS))
    if name == VIT and method != "own settings":
        assert normalisation == IMAGENET and not isinstance(normalisation, Assumed)


def test_the_other_part_is_asked_for_by_its_role_or_its_name():
    saved = model("resnet18")
    torch.save(moco(saved.state_dict()), "last.pth")
    for part, added in {"student": 0, "teacher": 1, "encoder_k": 1}.items():
        assert_close(loaded(f"last.pth:{part}", "resnet18")[0].bn1.bias, saved.bn1.bias + added)
    with pytest.raises(InputError, match=r"no part 'ema'.*encoder_k"):
        loaded("last.pth:ema", "resnet18")


def test_torchvisions_vit_loads():
    saved = torchvision.models.VisionTransformer(32, 16, 1, 6, 384, 48).eval()
    saved.heads = torch.nn.Identity()
    torch.save(saved.state_dict(), "last.pth")
    module, normalisation = loaded("last.pth", VIT)
    assert_close(module.eval().forward_features(PIXELS)[:, 0], saved(PIXELS), atol=1e-4, rtol=0)
    assert normalisation == IMAGENET


@pytest.mark.parametrize(
    "settings",
    [
        {"args": argparse.Namespace(mean=[0.5] * 3, std=[0.5] * 3)},
        {"args": argparse.Namespace(imagenet_default_mean_and_std=False)},
        {"cfg": OmegaConf.create({"data": {"img_mean": [127.5] * 3, "img_std": [127.5] * 3}})},
    ],
)
def test_a_checkpoints_settings_give_its_normalisation(settings, capsys):
    torch.save({"model": model("resnet18").state_dict()} | settings, "last.pth")
    assert loaded("last.pth", "resnet18")[1] == HALVES and "assumes" not in capsys.readouterr().err


def study_of(entry):
    look_again()
    changes = {"backbones.mine": entry, "models.Mine": {"kind": "encoder", "backbone": "mine"}}
    return planned(changes).settings.study("quick")


def test_what_is_assumed_is_said_in_the_terminal_and_in_the_tables_note(capsys):
    torch.save(model("resnet18").state_dict(), "last.pth")
    loaded("last.pth", "resnet18")
    assert "assumes a mean of (0.485, 0.456, 0.406)" in capsys.readouterr().err
    study = study_of(checkpoint_entry("last.pth", arguments=SMALL["resnet18"]))
    study = replace(study, scorecard=Scorecard(datasets=("sprites",), models=("Mine",)))
    said = with_departures(study, Drawing("", "")).protocol
    assert "Mine states no normalisation, so a mean of (0.485" in " ".join(said)


def test_an_adapter_is_refused_wherever_it_lies():
    tiny_module("hf-dinov2").save_pretrained("model")
    state = load_file("model/model.safetensors")
    lora = {"encoder.layer.0.attention.attention.query.lora_A": torch.ones(2, 32)}
    torch.save({"model": model("resnet18").state_dict(), "delta": lora}, "last.pth")
    Path("model/adapter_config.json").write_text("{}")
    for source in ("model", "model/model.safetensors", "last.pth"):
        with pytest.raises(InputError, match=r"holds an adapter.*merge_and_unload"):
            build(Backbone(source=source))
    Path("model/adapter_config.json").unlink()
    save_file(state | lora, "model/model.safetensors")
    with pytest.raises(InputError, match="holds an adapter"):
        build(Backbone(source="model"))


@pytest.mark.filterwarnings("ignore:torch.distributed is")
@pytest.mark.parametrize("kind", ["distcp", "safetensors"])
def test_the_command_in_the_message_joins_shards(kind, monkeypatch):
    import runpy

    import torch.distributed.checkpoint as distributed

    state = {"a": torch.rand(2), "b": torch.rand(3)}
    Path("run").mkdir()
    if kind == "distcp":
        distributed.save(state, checkpoint_id="run/ckpt")
    else:
        for number, key in enumerate(state, 1):
            save_file({key: state[key]}, f"run/model-0000{number}-of-00002.safetensors")
    with pytest.raises(InputError, match=r"in shards.*joined\.pth") as error:
        build(Backbone(source="run"))
    _, how, program, *arguments = shlex.split(str(error.value).split("`")[1])
    arguments = [str(f) for each in arguments for f in sorted(Path().glob(each)) or [each]]
    monkeypatch.setattr(sys, "argv", [program, *arguments])
    exec(program, {}) if how == "-c" else runpy.run_module(program, run_name="__main__")
    assert_close(read_tensors(Path("joined.pth")), state)


def corrected(entry, step="features", sees_pixels=True):
    look_again()
    backbone = weights.of("mine", validate.build(Backbone, entry), sees_pixels=sees_pixels)
    code = Artifact(step, "mine", {"backbone": backbone}).code
    return {key.rpartition(".")[2] for key in code if key.startswith("version of backbones.")}


def test_only_results_of_checkpoints_that_were_misread_are_made_again():
    state = {
        "patch_embed.proj.weight": torch.zeros(384, 1, 1, 1),
        "pos_embed": torch.zeros(1, 5, 2),
    }
    dino, plain = METHODS["DINO"][2](state), {"architecture": f"timm:{VIT}"}
    stated = plain | {"mean": [*IMAGENET[0]], "std": [*IMAGENET[1]]}
    for content, keys, misread in [
        (state, plain, False),
        (dino, {}, False),
        (dino, stated, False),
        (dino, {"architecture": f"timm:{VIT}.dino"}, False),
        (moco_v3(state), stated | {"arguments": {"num_heads": 12}}, False),
        (moco_v3(state), stated, True),
        (dino, plain, True),
    ]:
        torch.save(content, "last.pth")
        assert corrected({"source": "last.pth"} | keys) == ({"statement"} if misread else set())
    Path("last.pth").unlink()  # as in a clone without the weights
    assert corrected({"source": "last.pth"} | plain) == {"statement"}


@pytest.mark.parametrize(
    ("code", "scores", "features"),
    [
        ("import timm\nbuild = lambda: timm.create_model('x')", set(), set()),
        ("class Net:\n def forward(self, x): return x.roll(1)", {"layout"}, set()),
        ("import timm\nbuild = timm.utils.ModelEmaV3", {"layout"}, {"normalisation"}),
        ("def forward(self, x): return x / self.std", {"layout"}, {"normalisation"}),
    ],
)
def test_a_factorys_results_are_made_again_only_if_its_code_could_mislead(code, scores, features):
    Path("net.py").write_text(code)
    of = partial(corrected, {"source": "python:net.py:build"})
    assert (of("quick_scores"), of("features")) == (scores | features, features)


@pytest.mark.parametrize("is_recipe", [False, True])
@pytest.mark.parametrize(
    ("code", "shape", "release", "misread"),
    [
        ("x.permute(0, 2, 3, 1)", (2, 64, 8), "0.3.0", True),
        ("x.permute(0, 2, 3, 1)", (2, 64, 16), "0.3.0", False),
        ("x.permute(0, 2, 3, 1)", (2, 64, 8), "0.4.0", False),
        ("x.relu()", (2, 64, 8), "0.3.0", False),
    ],
)
def test_a_factorys_features_are_made_again_if_they_may_be_cubes_with_the_width_last(
    code, shape, release, misread, is_recipe
):
    Path("net.py").write_text(f"import torch\ndef forward(self, x): return {code}")
    entry = {"source": "python:net.py:build", "arguments": {"widths": [8, 16]}}
    job = Artifact(
        "features", "mine", {"backbone": weights.of("m", validate.build(Backbone, entry))}
    )
    save_record(job.path, recipe(job) | {"versions": {"objlens": release}})
    with hdf5.create(job.path, "features") as file:
        if is_recipe:
            file.attrs["shape"] = shape
        else:
            file.create_dataset("tokens", shape, "float16")
    assert corrected(entry) == ({"layout"} if misread else set())
    assert not corrected(entry | {"arguments": {"widths": [16]}})
    job.path.unlink()  # as in a clone
    assert corrected(entry) == ({"layout"} if misread else set())


def test_results_of_a_folder_whose_mean_is_in_units_of_255_are_made_again():
    tiny_module("hf-mae").save_pretrained("mine")
    in_bytes = {"image_mean": [127.5] * 3, "image_std": [63.75] * 3}
    stated = {"mean": [0.5] * 3, "std": [0.25] * 3}
    for said, keys, sees_pixels, misread in [
        ({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}, {}, True, False),
        (in_bytes | {"do_normalize": False}, {}, True, False),
        (in_bytes, stated, True, False),
        (in_bytes, {}, False, False),
        (in_bytes, {}, True, True),
    ]:
        Path("mine/preprocessor_config.json").write_text(json.dumps(said))
        found = corrected({"source": "mine"} | keys, sees_pixels=sees_pixels)
        assert found == ({"statement"} if misread else set())


@pytest.mark.parametrize(
    ("mean", "release", "misread"),
    [(127.5, "0.3.0", True), (0.5, "0.3.0", False), (127.5, "0.4.0", False), (127.5, None, False)],
)
def test_so_are_those_of_such_a_model_of_the_hub(mean, release, misread, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "cache")
    entry = {"source": "hf:lab/mine", "revision": "a" * 40}
    if release:
        backbone = weights.of("mine", validate.build(Backbone, entry), sees_pixels=True)
        job = Artifact("features", "mine", {"backbone": backbone})
        save_record(job.path, recipe(job) | {"versions": {"objlens": release}})
    tiny_module("hf-mae").save_pretrained(folder := f"cache/models--lab--mine/snapshots/{'a' * 40}")
    said = Path(folder, "preprocessor_config.json")
    said.write_text(json.dumps({"image_mean": [mean] * 3, "image_std": [mean] * 3}))
    assert try_to_load_from_cache("lab/mine", said.name, "cache", "a" * 40) == str(said)
    assert corrected(entry) == ({"statement"} if misread else set())
    said.unlink()  # as in a clone, or after the cache is purged
    assert corrected(entry) == ({"statement"} if misread else set())


@pytest.mark.parametrize("name", ["swin_tiny_patch4_window7_224", "mambaout_femto", "resnet18"])
@pytest.mark.parametrize("size", [192, 224, 384, 768])
def test_a_layers_scores_are_taken_again_only_if_its_map_was_a_cube_with_the_width_last(name, size):
    with torch.device("meta"):
        sized = {"img_size": size} if "swin" in name else {}
        module = timm.create_model(name, features_only=True, **sized)
        maps = module(torch.empty(1, 3, size, size))[-4:]
    cubes = [name != "resnet18" and len({*each.shape[1:]}) == 1 for each in maps]

    def again(layers):
        study = {"datasets": ["shapes"], "models": ["M"], "image_size": size, "layers": layers}
        params = {
            "datasets": {"shapes": {"kind": "sprites"}},
            "backbones": {"b": {"source": f"timm:{name}", "weights": "random"}},
            "models": {"M": {"kind": "encoder", "backbone": "b"}},
            "studies": {"s": {"scorecard": study}},
        }
        Path("params.yaml").write_text(json.dumps(params))
        (run,) = Runs(Plan().settings.study("s"), "shapes").scores("M")
        return "version of backbones.layout" in run.scores.code

    assert [again([at]) for at in (0, 1, -2, -1)] == cubes
    assert (again("all"), again([])) == (any(cubes), False)
