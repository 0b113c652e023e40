"""`objlens look` and the report's panels, against the models' own tokens and the scorecard."""

import base64
import html
import io
import json
import re
import runpy
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from report import browser
from representations.studies import made, planned
from scorecard.photographs import SIDE, photographs
from typer.testing import CliRunner

import objlens
from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.engine.job import here
from objlens.engine.job.__main__ import make
from objlens.engine.job.publish import publish
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN
from objlens.report.page.panels import PALETTE
from objlens.store.views import read_sights

NETS = '''
import pathlib, torch

class Stack(torch.nn.Sequential):
    check_layout = False

def stack(first, width):
    torch.manual_seed(first)
    return Stack(torch.nn.Conv2d(3, width, first, first), torch.nn.Conv2d(width, width, 2, 2))

def narrow():
    return stack(4, 12)

def wide():
    return stack(8, 300)

def coarse():
    return stack(16, 12)

class Dice(Stack):
    """Its slots differ once they have been scored, as if they started at random."""

    def forward(self, pixels):
        red, green = (pixels[:, :2] > 1).float().unbind(1)
        masks = torch.stack([red, green, 1 - red - green], dim=1)
        seen_before = len([*pathlib.Path().glob("results/store/quick_scores/*-A-*.json")])
        return torch.eye(3).repeat(len(pixels), 1, 1), masks.roll(24 * seen_before, 3)

def dice():
    return Dice()
'''
MODELS = "--models=Narrow=python:nets.py:narrow,<i>Wide</i>=python:nets.py:wide"
PAGE = "results/compare/report.html"
SIZE = f"--image-size={SIDE}"
# Of each model's panel that is shown: its caption, and its green channel.
LIT = """sight => [...sight.querySelectorAll(".view:not([hidden]) canvas")].map(canvas => [
  canvas.closest("figure").innerText,
  [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data].filter(
    (_, at) => at % 4 == 1),
])"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nets.py").write_text(NETS)


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def look(*arguments):
    return Path(run("look", *arguments).stdout.strip()).read_text()


def shown(page):
    """By image: the markup of each model's last layer."""
    found = {}
    for sight in page.split('<div class="sight"')[1:]:
        name = html.unescape(re.search(r'aria-label="(.*?)\. The arrow', sight)[1])
        found[name] = re.findall(r'data-layer="\d+">(.*?)</div>\n</div>', sight, re.DOTALL)
    return found


def labels(view):
    content = re.search(r'tile cut"><img [^>]*base64,(.*?)"', view)[1]
    return np.array(Image.open(io.BytesIO(base64.b64decode(content))).resize((320, 320), 0))


def overlap(view, name):
    """The instance mBO of the segments that a panel draws, and the IoU of its box, by counting."""
    file = json.loads(Path("coco.json").read_text())
    [image] = (each for each in file["images"] if each["file_name"] == name)
    boxes = (each["bbox"] for each in file["annotations"] if each["image_id"] == image["id"])
    y, x = (np.mgrid[:320, :320] + 0.5) / 320

    def iou(first, second):
        return (first & second).sum() / (first | second).sum()

    left = (image["width"] - SIDE) / 2
    across, down = x * SIDE + left, y * SIDE
    true = [(across > a) & (across < a + w) & (down > b) & (down < b + h) for a, b, w, h in boxes]
    found, drawn = labels(view), np.zeros((320, 320), bool)
    best = [max(iou(each, found == label) for label in np.unique(found)) for each in true]
    if inset := "".join(re.findall(r'inset: ([^"]*)', view)):
        top, right, bottom, left = (float(each[:-1]) / 100 for each in inset.split())
        drawn = (x > left) & (x < 1 - right) & (y > top) & (y < 1 - bottom)
    return 100 * np.mean(best), max(iou(each, drawn) for each in true)


def widened(count):
    """With margins that the scores crop away."""
    names, file = photographs(count), json.loads(Path("coco.json").read_text())
    for name, image in zip(names, file["images"], strict=True):
        Image.fromarray(np.pad(np.array(Image.open(name)), [(0, 0), (16, 16), (0, 0)])).save(name)
        image["width"] += 32
    for each in file["annotations"]:
        each["bbox"][0] += 16
        each["segmentation"][0][::2] = [x + 16 for x in each["segmentation"][0][::2]]
    Path("coco.json").write_text(json.dumps(file))


@browser.needs("chromium", "pdftotext")
def test_pointing_lights_each_panel_as_the_tokens_cosines_say(tmp_path):
    name = photographs(2)[1]
    text = look("p0.png", name, "--data=coco.json", MODELS, SIZE, "--mean=0,0,0", "--std=1,1,1")
    rounding = float(re.search(r"to within (0\.\d+)", text)[1])
    assert rounding <= 0.02
    rgb = torch.tensor(np.array(Image.open(name))).permute(2, 0, 1) / 255
    usual = (rgb - torch.tensor([[[0.485]], [[0.456]], [[0.406]]])) / torch.tensor(
        [[[0.229]], [[0.224]], [[0.225]]]
    )
    nets = runpy.run_path("nets.py")
    models = [(nets["narrow"](), rgb), (nets["wide"](), usual)]

    def check(x, y, layers=(1, 1)):
        page.evaluate("() => new Promise(done => setTimeout(requestAnimationFrame, 50, done))")
        for (model, pixels), layer, lit in zip(models, layers, sight.evaluate(LIT), strict=True):
            tokens = model[: layer + 1](pixels).detach()
            own = tokens[:, int(y * tokens.shape[1]), int(x * tokens.shape[2]), None, None]
            cosines = torch.cosine_similarity(tokens, own, dim=0).flatten().numpy()
            lowest = float(lit[0].split()[1])
            drawn = lowest + (1 - lowest) * np.array(lit[1]) / 255
            assert np.abs(drawn - cosines).max() <= rounding + 1 / 255  # a level of colour
            assert np.ptp(cosines) > 0.2 and abs(lowest - cosines.min()) <= rounding + 0.01

    def place(tile, x, y):
        box = sight.locator(".tile:visible").nth(tile).bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    with browser.chromium() as context:
        size = {"width": browser.LAPTOP, "height": 900}
        page = context.browser.new_context(offline=True, has_touch=True, viewport=size).new_page()
        page.goto((tmp_path / "look.html").as_uri())
        sight = page.locator(".sight").last
        assert sight.locator(".name b").all_inner_texts() == ["Narrow", "<i>Wide</i>"]
        page.mouse.move(*place(0, 0.3, 0.2))
        check(0.3, 0.2)
        page.touchscreen.tap(*place(6, 0.8, 0.55))
        check(0.8, 0.55)
        sight.locator(".tile").first.focus()
        for key in ("Left", "Left", "Up", "Left"):
            page.keyboard.press(f"Arrow{key}")
        check(3.5 / 8, 3.5 / 8)
        page.locator(".model select").first.select_option("0")  # of the other image
        check(3.5 / 8, 3.5 / 8, layers=(0, 1))

        page.locator(".threshold").select_option("0.7")
        assert sight.inner_text().count(" at 0.7") == 2
        sheets = browser.sheets(page, tmp_path / "page.pdf")
        assert browser.unprinted(page, sheets) + browser.unreadable(page, browser.PHONE) == []


def test_the_segments_and_boxes_are_those_that_are_scored():
    widened(6)
    models = [f"python:nets.py:{each}" for each in ("narrow", "coarse")]
    found, hits = shown(look("coco.json", f"--models={','.join(models)}", SIZE)), set()
    for at, model in enumerate(models):
        asked = {"scores": "masks,corloc", "image_size": SIDE, "per_image": True}
        rows = objlens.evaluate(model, "coco.json", **asked)["per_image"]
        scored = {(each["metric"], each["image"]): each["value"] for each in rows}
        assert len(found) == 6
        for name, views in found.items():
            mbo, iou = overlap(views[at], name)
            assert mbo == pytest.approx(scored["mbo_i", name]) and f"mBO {mbo:.1f}" in views[at]
            assert 100 * (iou >= 0.5) == scored["corloc", name] == 100 * (">hit at" in views[at])
            hits.add(iou >= 0.5)
    assert hits == {True, False}


def test_any_images_and_any_models():
    names = photographs(3)
    Path("plain").mkdir()
    Image.open("p0.png").resize((90, 40)).save("plain/p1.png")
    Path("runs").mkdir()
    for epoch in (2, 10):
        torch.manual_seed(epoch)
        torch.save(timm.create_model("test_vit").state_dict(), f"runs/e{epoch}.pth")
    page = look("plain", "--models=runs/e*.pth,runs/e10.pth", "--models=runs/e2.pth", SIZE)
    [(run, last, first)] = shown(page).values()
    assert run == last != first and "true objects" not in page and "mBO" not in page
    assert page.count("<option value=") == 3 * 4 + 1 and "may score another box" in page

    Path("runs/e2.pth").rename("runs/lr=1,wd=2.pth")
    page = look(".", "--models=A=runs/lr=1,wd=2.pth,B=runs/e10.pth", "--count=2", SIZE)
    assert re.findall(r'"name"><b>(.*?)<', page) == ["A", "B"] * 2

    page = look("p2", "plain/p1.png", "--data=coco.json", "--models=python:nets.py:wide", SIZE)
    truth = {name: "mBO" in view for name, [view] in shown(page).items()}
    assert truth == {"p2.png": True, "plain/p1.png": False}

    with h5py.File("mine.h5", "w") as file:
        file["names"] = names
        file["tokens"] = np.array([Image.open(name) for name in names])[:, 2::4, 2::4] / 128 - 1
    assert (
        "16 × 16 tokens"
        in shown(look("coco.json", "--models=mine.h5", "--count=1")).popitem()[1][0]
    )


def test_what_cannot_be_shown_is_refused():
    photographs(2)
    Path("cut.png").write_bytes(Path("p0.png").read_bytes()[:200])
    Path("mine.html").write_text("<!doctype html><title>objlens look</title>")
    for arguments, message in [
        (["p0.png", "--out=p1.png"], "ends in .html"),
        (["p0.png", "--out=mine.html"], "objlens did not write it"),
        ([], "No image was given"),
        (["p9.png"], "p9.png does not exist"),
        (["p0.png", "cut.png"], "pass --skip-unreadable"),
        (["p0.png", "--models=dinov2-smal"], "Did you mean 'dinov2-small'"),
        (["p0.png", "--models=SA"], "must first be trained"),
        (["p0.png", "--layers=5", SIZE], "has no layer 5"),
        (["p0.png", "--image-size=2048"], "is 1 x 2 x 4, and a page holds 7"),
        (["coco.json", "--image-size=2048", "--layers=all"], "is 2 x 2 x 2, and a page holds 7"),
    ]:
        with pytest.raises(InputError, match=message):
            look(MODELS, *arguments)
    assert not Path("look.html").exists()


def test_a_report_shows_the_first_model_and_its_best_rivals_as_they_were_scored():
    widened(9)
    sizes = {"Ours": "coarse", "A": "dice", "B": "narrow", "C": "wide", "D": "coarse"}
    models = [f"{name}=python:nets.py:{net}" for name, net in sizes.items()]
    command = ["compare", *models, "--data=coco.json", "--scores=masks,corloc", SIZE]
    run(*command, "--no-run")
    file = Path("comparisons/compare.yaml")
    file.write_text(file.read_text().replace("changes: {}", "changes: {scorecard: {grid: 8}}"))
    run(*command)
    page = Path(PAGE).read_text()
    each = pd.read_csv("results/compare/per_image.csv")
    scored = each.pivot(index="image", columns=["metric", "model"], values="value")
    rivals = scored["mbo_i"][[*"ABCD"]].mean().sort_values(ascending=False).index[:3]
    assert re.findall(r'"name"><b>(.*?)<', page) == ["Ours", *rivals] * 4 and "A" in rivals
    losses = (scored["mbo_i", "Ours"] - scored["mbo_i", rivals[0]]).sort_values()
    assert losses[[*shown(page)]].tolist() == losses.iloc[[0, 1, 2, -1]].tolist()
    for name, views in shown(page).items():
        for model, view in zip(["Ours", *rivals], views, strict=True):
            assert f"mBO {scored['mbo_i', model][name]:.1f}" in view
            mbo, iou = overlap(view, name)
            if model == "A":  # the stored segments are shown, which are coarser
                assert mbo > 50 and "<i " not in view
            else:
                assert mbo == pytest.approx(scored["mbo_i", model][name])
                assert 100 * (iou >= 0.5) == scored["corloc", model][name]


def test_a_comparison_shows_them_in_a_notebook():
    photographs(7)
    nets = runpy.run_path("nets.py")
    models = {"Ours": nets["coarse"](), "Rival": "python:nets.py:narrow"}
    found = objlens.compare(models, "coco.json", scores="masks,corloc", image_size=SIDE, grid=8)
    page = found.look()
    assert html.escape(page.save("mine.html").read_text()) in page._repr_html_()
    Path("notes.html").write_text("Mine")
    with pytest.raises(InputError, match="would be replaced"):
        page.save("notes.html")
    assert Path("notes.html").read_text() == "Mine"
    views = shown(page.page)
    assert len(views) == 4 and "layer 0" in page.page and "may score another box" not in page.page
    name = [*views][1]
    [again] = shown(found.look(name, layers=-1).page).values()
    assert again == views[name]  # alone, it keeps the threshold that was scored


def test_a_model_whose_weights_are_gone_shows_its_stored_segments():
    photographs(2)
    torch.save(timm.create_model("test_vit").state_dict(), "last.pth")
    run("compare", "last.pth", "--data=coco.json", "--scores=masks", SIZE, "--no-run")
    *scores, views = (job for job in Plan().to_make([PAGE]) if job.step not in DRAWN)
    for job in scores:
        make(job)
    Path("last.pth").unlink()
    here.measure(plan := Plan(), PAGE)
    [[view]] = (each.values() for each in read_sights(views.path).sights[0].views)
    assert view.tokens is None and view.segments.shape == (28, 28) and view.mbo > 0
    publish(plan, PAGE)
    assert "Its tokens are not at hand" in Path(PAGE).read_text()


def test_a_report_is_made_without_photographs_that_were_deleted_once_scored():
    names = photographs(2)
    run("compare", "python:nets.py:wide", "--data=coco.json", "--scores=masks", SIZE, "--no-run")
    plan = Plan()
    *scores, _ = (job for job in plan.to_make([PAGE]) if job.step not in DRAWN)
    for job in scores:
        make(job)
    for name in names:
        Path(name).unlink()
    Path("coco.json").unlink()
    here.measure(plan := Plan(), PAGE)
    publish(plan, PAGE)
    assert "Its images were not at hand" in (page := Path(PAGE).read_text()) and not shown(page)


def test_a_data_set_is_not_downloaded_for_its_pictures():
    study = {"scorecard": {"datasets": ["voc07"], "models": ["DINOv2"]}}
    jobs = planned({"studies.mine": study}).to_make(["results/mine/report.html"])
    fetching = {job.step for job in jobs if any(each.step == "download" for each in job.inputs)}
    assert "quick_scores" in fetching and "views" not in fetching


def test_every_segment_has_a_colour_of_its_own():
    colours = np.frombuffer(PALETTE[: 3 * 256], np.uint8).reshape(-1, 3)
    assert len(np.unique(colours, axis=0)) == 256


def test_a_model_is_not_trained_again_for_its_pictures():
    tiny = {"kind": "sa", "steps": 1, "batch_size": 2, "image_size": 32}
    study = {
        "models": {"Tiny": tiny},
        "datasets": {"sprites": {"train": 2, "val": 2, "test": 2}},
        "scorecard": {"datasets": ["sprites"], "models": ["Tiny"], "scores": ["masks"]},
    }
    plan, page = planned({"studies.mine": study}), "results/mine/report.html"
    *before, views = (job for job in plan.to_make([page]) if job.step not in DRAWN)
    for job in before:
        make(job)
    [weights] = (job.path for job in before if job.step == "upstream")
    for is_there in (True, False):
        assert [job for job in plan.to_make([page]) if job.step not in DRAWN] == [views]
        [[view]] = (each.values() for each in read_sights(made(views)).sights[0].views)
        assert (view.tokens is not None) == is_there and view.mbo > 0
        views.path.unlink()
        weights.unlink(missing_ok=True)
