import json
from fractions import Fraction

import httpx2
import huggingface_hub
import pytest
import timm
import torch
import transformers
from backbones.tiny import MLP, SIZES, TIMM_SIZES, TRANSFORMERS, tiny_module
from huggingface_hub import errors
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from objlens.backbones.libraries import CLIP
from objlens.backbones.vit import ViT, load_vit
from objlens.backbones.weights import commit, fetch
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError

PIXELS = torch.randn(1, 3, 16, 48, generator=torch.Generator().manual_seed(0))
COMMIT = "a" * 40


def save(family, folder):
    module = tiny_module(family)
    if family in TRANSFORMERS:
        module.save_pretrained(folder)
    else:
        timm.models.save_for_hf(module, folder, model_args=TIMM_SIZES, safe_serialization=True)
    return module


def load(folder, **settings):
    return load_vit(Backbone(source=str(folder), **settings))


class Hub:
    """Stands in for the hub's download call, and fills a real cache from a folder."""

    def __init__(self, root):
        self.files, self.cache, self.error = root / "published", root / "cache", None
        self.files.mkdir()

    def download(self, repo, revision, allow_patterns):
        if self.error:
            raise self.error
        home = self.cache / f"models--{repo.replace('/', '--')}"
        snapshot = home / "snapshots" / COMMIT
        snapshot.mkdir(parents=True, exist_ok=True)
        (home / "refs").mkdir(exist_ok=True)
        (home / "refs" / revision).write_text(COMMIT)
        for pattern in allow_patterns:
            for path in self.files.glob(pattern):
                (snapshot / path.name).write_bytes(path.read_bytes())
        return str(snapshot)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", hub.download)
    return hub


@pytest.mark.parametrize("family", [*TRANSFORMERS, "timm-dinov2-registers", "timm-dinov3"])
def test_a_saved_folder_gives_the_same_tokens_in_silence(family, tmp_path, capfd):
    module = save(family, tmp_path)
    capfd.readouterr()
    assert_close(load(tmp_path).tokens(PIXELS), ViT(module).tokens(PIXELS))
    out, err = capfd.readouterr()
    # These two folders state no normalisation, and their kind of model implies none.
    assumed = family in ("hf-dino", "hf-siglip")
    assert not out and ["assumes a mean" in line for line in err.splitlines()] == [True] * assumed
    assert commit(Backbone(source=str(tmp_path))) is None


def test_the_image_tower_is_taken_from_a_whole_clip(tmp_path):
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, **MLP}
    config = transformers.CLIPConfig(text_config=text, vision_config=SIZES | MLP)
    clip = transformers.CLIPModel(config).eval()
    clip.save_pretrained(tmp_path)
    vit = load(tmp_path)
    expected = clip.vision_model(PIXELS, interpolate_pos_encoding=True).pooler_output
    assert_close(vit.tokens(PIXELS, prefix=True)[:, 0], expected)
    assert_close(vit.mean.flatten(), torch.tensor(CLIP[0]))
    assert load(tmp_path, weights="random").width == 32


def test_normalisation_travels_with_the_weights(tmp_path, capsys):
    save("hf-dino", tmp_path)
    load(tmp_path)
    assert "assumes a mean of (0.485" in capsys.readouterr().err
    stated = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(stated), encoding="utf-8-sig")
    assert load(tmp_path).normalise(torch.ones(3, 1, 1)).flatten().tolist() == [2, 2, 2]


@pytest.mark.parametrize("family", ["hf-dinov2", "timm-dinov2"])
@pytest.mark.parametrize("fault", ["missing", "reshaped", "cut short", "absent", "pickle"])
def test_faulty_weights_are_never_replaced_by_random_ones(family, fault, tmp_path):
    save(family, tmp_path)
    path = tmp_path / "model.safetensors"
    weights = {key: value.clone() for key, value in load_file(path).items()}
    key = next(key for key in weights if key.endswith("norm1.bias"))
    if fault == "missing":
        save_file({name: weights[name] for name in weights if name != key}, path)
    elif fault == "reshaped":
        save_file(weights | {key: torch.zeros(3)}, path)
    elif fault == "cut short":
        path.write_bytes(path.read_bytes()[:-100])
    else:
        path.unlink()
        if fault == "pickle":
            torch.save(weights | {"extra": Fraction(1, 2)}, tmp_path / "pytorch_model.bin")
    cause = {"cut short": "whole", "absent": "no complete", "pickle": "more than tensors"}
    with pytest.raises(InputError, match=cause.get(fault, "norm1.bias")):
        load(tmp_path)


def test_random_weights_are_seeded_and_leave_the_generator_alone(hub):
    hub.error = AssertionError("the hub is not needed")
    backbone = Backbone(source="timm:test_vit", weights="random")
    state = torch.get_rng_state()
    first = load_vit(backbone).tokens(PIXELS)
    assert torch.equal(torch.get_rng_state(), state)
    torch.rand(1)
    assert torch.equal(load_vit(backbone).tokens(PIXELS), first)
    assert fetch(backbone) is commit(backbone) is None


def test_one_format_is_fetched_once(hub):
    save("hf-dinov2", hub.files)
    for name in ("preprocessor_config.json", "pytorch_model.bin", "tf_model.h5"):
        (hub.files / name).write_text("{}")
    small = {"config.json", "preprocessor_config.json"}
    folder = fetch(Backbone(source="hf:lab/vit", weights="random"))
    assert {path.name for path in folder.iterdir()} == small
    assert fetch(Backbone(source="hf:lab/vit")) == folder
    assert {path.name for path in folder.iterdir()} == {*small, "model.safetensors"}
    hub.error = AssertionError("the hub is not needed again")
    assert commit(Backbone(source="hf:lab/vit")) == COMMIT
    assert load("hf:lab/vit", revision=COMMIT).layers == 3


def test_a_lost_shard_is_fetched_again(hub):
    module = tiny_module("hf-dinov2")
    module.save_pretrained(hub.files, max_shard_size="60KB")
    (hub.files / "preprocessor_config.json").write_text("{}")
    next(fetch(Backbone(source="hf:lab/vit")).glob("model-00002*")).unlink()
    assert_close(load("hf:lab/vit").tokens(PIXELS), ViT(module).tokens(PIXELS))


def test_a_timm_name_loads_its_hub_weights(hub):
    module = timm.create_model("test_vit", dynamic_img_size=True)
    timm.models.save_for_hf(module, hub.files, safe_serialization=True)
    assert_close(load("timm:test_vit").tokens(PIXELS), ViT(module).tokens(PIXELS))
    assert commit(Backbone(source="timm:test_vit")) == COMMIT


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [
        (errors.GatedRepoError, "gated.*hf auth login"),
        (errors.RepositoryNotFoundError, "Check the name"),
        (errors.RevisionNotFoundError, "Correct `revision:`"),
        (errors.HfHubHTTPError, "Run once with access to the hub"),
    ],
)
def test_the_hubs_refusals_come_with_a_remedy(hub, kind, remedy):
    response = httpx2.Response(403, request=httpx2.Request("GET", "http://localhost"))
    hub.error = kind("refused", response=response)
    with pytest.raises(InputError, match=remedy):
        load("hf:lab/vit")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("timm:vit_smal_patch16_224.dino", "Did you mean 'vit_small_patch16_224.dino'"),
        ("timm:vit_small_patch16_224.dinno", "Did you mean 'vit_small_patch16_224.dino'"),
        ("facebook/dinov2-small", "Give hf:REPO"),
        ("hf:lab/empty", "gave no config.json"),
    ],
)
def test_mistyped_sources(source, message):
    with pytest.raises(InputError, match=message):
        load(source)


def test_models_that_are_not_vits(tmp_path):
    with pytest.raises(InputError, match="plain ViT"):
        load("timm:resnet18", weights="random")
    for text, message in [('{"model_type": "t5"}', "model_type 't5'"), ("{", "not valid JSON")]:
        (tmp_path / "config.json").write_text(text)
        with pytest.raises(InputError, match=message):
            load(tmp_path, weights="random")
