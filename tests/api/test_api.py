import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import objlens
from objlens.cli.main import app
from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan

PARAMS = """
datasets:
  sprites: {kind: sprites, train: 1, val: 1, test: 4}
backbones:
  tiny: {source: "timm:test_vit", weights: random}
methods:
  cut: {kind: tokencut, backbone: tiny, size: 64, fit: pad, tested: {tiny: {centre: true}}}
  centred-box: {kind: fixed-box, share: 0.3}
studies:
  mine:
    discovery: {datasets: [sprites], methods: [centred-box]}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_text(PARAMS)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def photograph(width, height):
    blobs = np.random.default_rng(width).integers(256, size=(3, 4, 3), dtype=np.uint8)
    return Image.fromarray(blobs).resize((width, height))


def test_the_public_surface_is_what_was_promised():
    promised = "Found ImageEncoder InputError __version__ chair corloc discover load_backbone"
    promised += " load_results pope segmentation_scores"
    assert all(hasattr(objlens, name) and name in objlens.__all__ for name in promised.split())


def test_discover_gives_the_commands_boxes_in_the_order_given(folder):
    names = ["wide.png", "tall.png", "wide2.png"]
    for name, size in zip(names, [(90, 40), (40, 90), (91, 40)], strict=True):
        photograph(*size).save(name)
    CliRunner().invoke(app, ["discover", *names, "--out", "found", "--method", "cut"])
    boxes = json.loads((folder / "found/boxes.json").read_text())

    turned = photograph(40, 90).transpose(Image.Transpose.ROTATE_90)
    turned.getexif()[274] = 6
    with pytest.warns(UserWarning, match="random weights"):
        found = objlens.discover([names[0], turned, folder / names[2]], method="cut")
    assert [each.boxes[0].tolist() for each in found] == [boxes[name] for name in names]
    assert turned.getexif()[274] == 6
    assert found[0].masks.shape[2] > found[0].masks.shape[1]


def test_a_backbone_gives_timms_patch_tokens(folder):
    with pytest.warns(UserWarning, match="random weights"):
        encoder = objlens.load_backbone("tiny", image_size=160)
    torch.manual_seed(0)
    plain, image = timm.create_model("test_vit").eval(), photograph(160, 160)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(plain))
    pixels = transform.transforms[-1](torch.tensor(np.array(image)).permute(2, 0, 1) / 255)
    torch.testing.assert_close(encoder(image), plain.forward_features(pixels[None])[:, 1:])
    with pytest.raises(objlens.InputError, match="Did you mean 'tiny'"):
        objlens.load_backbone("tinny")


def test_results_are_those_of_todays_settings_or_are_refused(folder, monkeypatch):
    for job in Plan().to_make(["results/mine/measurements.csv"]):
        make(job)
    monkeypatch.chdir("/")
    rows = objlens.load_results("mine", folder=folder)
    assert set(rows["method"]) == {"centred-box", "whole-image"}

    (folder / "params.yaml").write_text(PARAMS.replace("share: 0.3", "share: 0.4"))
    with pytest.raises(objlens.InputError, match="Only 1 of the 2 runs"):
        objlens.load_results("mine", folder=folder)
    rows = objlens.load_results("mine", folder=folder, partial=True)
    assert set(rows["method"]) == {"whole-image"}


def test_the_metrics_give_worked_answers(tmp_path):
    box = [0, 0, 2, 2]
    assert objlens.corloc([box, box, None, box], [[[0, 0, 2, 4]], [[0, 0, 2, 5]], [box], []]) == (
        pytest.approx(100 / 3)
    )
    truth, predicted = np.random.default_rng(0).integers(-1, 3, size=(2, 6, 5)) * 10**9
    ari = adjusted_rand_score(truth[truth != 0], predicted[truth != 0])
    assert objlens.segmentation_scores(truth, predicted)["ari"] == pytest.approx(100 * ari)

    scores = objlens.pope(["Yes", "No.", "Yes", "Yes"], ["YES", True, np.False_, "no"])
    assert (scores["accuracy"], scores["recall"], scores["yes_ratio"]) == (25, 50, 75)
    (tmp_path / "words").write_text("dog, puppy\ncat\n")
    captions, objects = ["Two puppies and a cat.", "A cat."], [["dog"], ["cat"]]
    scores = objlens.chair(captions, objects, synonyms=tmp_path / "words")
    assert (scores["chair_s"], scores["chair_i"]) == (50, pytest.approx(100 / 3))
    for found, true in [([box, box], [box]), (box, [[*box, 1]] * 4)]:
        with pytest.raises(objlens.InputError, match="one box of 4 numbers"):
            objlens.corloc([found], [true])
    with pytest.raises(objlens.InputError, match="equal length"):
        objlens.pope(["Yes"], [True, False])
