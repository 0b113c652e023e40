import json
import random

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from scores import shapes
from torch import nn
from torch.nn.functional import avg_pool2d
from typer.testing import CliRunner

import objlens
from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.config.scores import BASELINES, METRICS
from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan

USUAL = ("binding", "masks", "corloc", "knn")
EVERY = [metric for score in USUAL for metric in METRICS[score]]
SMALL = {"image_size": 64, "grid": 16}
RAW = {"mean": (0, 0, 0), "std": (1, 1, 1)}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return shapes.photographs(tmp_path_factory.mktemp("shapes"))


class Colours(nn.Module):
    """A slot for each of the rectangles' colours and one for the grey, in the form asked for."""

    def __init__(self, form):
        super().__init__()
        self.form = form

    def forward(self, pixels):
        colours = torch.tensor([(120, 120, 120), *shapes.COLOURS]) / 255
        logits = -100 * (pixels[:, None] - colours[:, :, None, None]).square().sum(2)
        return self.form(torch.eye(4, 6).expand(len(pixels), -1, -1), logits)


def net():
    torch.manual_seed(0)
    block = lambda *widths: nn.Sequential(nn.Conv2d(*widths, 2, 2), nn.BatchNorm2d(widths[1]))  # noqa: E731
    return nn.Sequential(block(3, 8), nn.ReLU(inplace=True), nn.Dropout(), block(8, 8))


def test_the_module_and_the_random_state_are_left_as_they_were(data):
    module = net()
    module(torch.rand(2, 3, 8, 8)).sum().backward()
    module[0].eval().requires_grad_(False)
    module.register_forward_hook(
        lambda *_: (random.random(), np.random.rand(), torch.rand(1))[:0] or None
    )

    def state():
        tensors = [*module.state_dict().values(), *(each.grad for each in module.parameters())]
        flags = [(part.training, len(part._forward_hooks)) for part in module.modules()]
        randoms = random.getstate(), np.random.get_state()[1:3], torch.get_rng_state().tolist()
        learning = [each.requires_grad for each in module.parameters()]
        return repr([[each.tolist() for each in tensors], flags, randoms, learning])

    before = state()
    scores = objlens.evaluate(module, data, **SMALL)
    assert state() == before and torch.is_grad_enabled()
    assert list(scores) == EVERY and {*map(type, scores.values())} == {float}
    with pytest.raises(InputError, match=r"failed on pixels of shape \[4, 3, 1, 1\]"):
        objlens.evaluate(module, data, image_size=1)
    assert state() == before


def test_a_layer_scores_as_the_module_cut_off_there_and_batches_do_not_matter(data):
    module = net()
    scores = objlens.evaluate(module, data, layers="all", per_image=True, **SMALL)
    rows = scores.pop("per_image")
    first = objlens.evaluate(module[0], data, batch_size=3, **SMALL)
    assert {name: scores[f"{name}/layer0"] for name in EVERY} == pytest.approx(first, abs=0.01)
    assert all(scores[name] == scores[f"{name}/layer1"] for name in EVERY)
    values = {r["image"]: r["value"] for r in rows if (r["metric"], r["layer"]) == ("mbo_i", 1)}
    assert list(values) == [f"shapes{number}.png" for number in range(8)]
    assert np.mean([*values.values()]) == pytest.approx(scores["mbo_i"])
    json.dumps(rows, allow_nan=False)


def test_images_are_decoded_once_and_again_only_if_a_file_changes(tmp_path, monkeypatch):
    data, module, opened = shapes.photographs(tmp_path, count=3), net(), []
    original = Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(a) or original(*a, **k))
    first = objlens.evaluate(module, data, **SMALL)
    assert len(opened) == 2 * 3  # a glance for the check of labels, and then the whole
    assert objlens.evaluate(module, str(data), **SMALL) == first and len(opened) == 6
    shapes.photographs(tmp_path, count=3, seed=1)
    assert objlens.evaluate(module, data, **SMALL) != first and len(opened) == 12


@pytest.mark.workflow
@pytest.mark.parametrize(
    "form",
    [
        lambda slots, logits: (slots, logits.softmax(1)),
        lambda slots, logits: (avg_pool2d(logits.softmax(1), (1, 2)), slots),
        lambda slots, logits: {"slots": slots, "masks": logits.softmax(1).flatten(2)},
        lambda slots, logits: (slots, logits[:, :, None]),
        lambda slots, logits: (logits.softmax(1).flatten(2), slots[..., :4] * 2),
    ],
)
def test_a_slot_model_is_scored_on_its_own_masks(data, form):
    """Its slots are the classes, so two objects of one class share a slot."""
    scores = objlens.evaluate(Colours(form), data, **SMALL | RAW | {"grid": 32})
    assert scores["mbo_c"] > 93 > scores["mbo_i"] > scores["miou"]
    assert scores["knn_miou"] > 85 and scores["binding"] > 90 > scores["binding_in_class"]


def test_colour_finds_coloured_rectangles_and_the_blind_baselines_do_not(data):
    colour, position, tiles = (
        objlens.evaluate(n, data, grid=16, segments=4) for n in BASELINES[::-1]
    )
    assert position["binding"] == position["binding_in_class"] == 50
    assert list(tiles) == [*METRICS["masks"], "corloc"]
    for metric in ("binding", "mbo_c", "corloc", "knn_miou"):
        assert colour[metric] > position[metric] + 20, metric


def test_what_cannot_be_scored_is_named(data, tmp_path):
    broken = net()
    nn.init.constant_(broken[3][0].bias, torch.nan)
    boxes = json.loads(data.read_text())
    for item in boxes["annotations"]:
        del item["segmentation"]
    (file := tmp_path / "boxes.json").write_text(json.dumps(boxes))
    boxed = {"data": file, "image_folder": data.parent}
    assert list(objlens.evaluate(net(), **boxed, **SMALL)) == ["corloc"]
    for arguments, message in [
        ({"module": broken}, "NaN or infinite"),
        ({"module": nn.Flatten()}, "It should give a map"),
        ({"module": len}, "Give a torch.nn.Module"),
        ({"data": "coco50"}, "Did you mean 'coco500'"),
        ({"scores": "binding,mask"}, "Did you mean 'masks'"),
        ({"layers": 2}, "no layer 2"),
        ({"layers": "last"}, "no layer"),
        ({"images": 0}, "images: 0"),
        ({"mean": (0, 0, 0)}, "both mean and std"),
        (boxed | {"scores": ["binding"]}, "needs masks"),
    ]:
        with pytest.raises(InputError, match=message):
            objlens.evaluate(**{"module": net(), "data": data} | SMALL | arguments)


def test_compare_gives_a_saved_model_the_scores_of_the_live_one(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = timm.create_model("test_vit")
    timm.models.save_for_hf(module, "saved", safe_serialization=True)
    (tmp_path / "params.yaml").write_text("studies:\n  other: {}\n")
    (tmp_path / "Snakefile").touch()
    flags = ["--data", str(data), "--scores", ",".join(USUAL), "--no-run"]
    CliRunner().invoke(app, ["compare", "saved", *flags], catch_exceptions=False)
    for job in Plan().to_make(["results/compare/measurements.csv"]):
        is_model = "backbone" in job.arguments and not job.arguments.get("random")
        if job.step == "images" or is_model:
            make(job)
    rows = objlens.load_results("compare", partial=True)
    assert dict(zip(rows["metric"], rows["value"], strict=True)) == pytest.approx(
        objlens.evaluate(module, data)
    )


def test_a_classifier_is_scored_on_its_last_map(data):
    def block():
        return nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), nn.ReLU())

    body = nn.Sequential(nn.Conv2d(3, 16, 8, 8), block(), block(), nn.Conv2d(16, 8, 2, 2))
    whole = nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5))
    scores = [objlens.evaluate(m, data, scores="masks", layers=None) for m in (body, whole)]
    assert scores[0] == scores[1]
    tokens = nn.Sequential(nn.Conv2d(3, 4, 16, 16), nn.Flatten(2), nn.Linear(196, 2), nn.Flatten())
    with pytest.raises(InputError, match="gave"):  # and is not scored on its stem
        objlens.evaluate(tokens, data)
    with pytest.raises(InputError, match="no value"):
        objlens.evaluate(body, data, scores="binding", images=3)
    with pytest.raises(InputError, match="three numbers"):
        objlens.evaluate(body, data, mean=0.5, std=0.5)
