"""`objlens compare --scores`, with its jobs run in this process."""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from representations.studies import PARAMS
from scorecard.photographs import IMAGES, SIDE, photographs
from typer.testing import CliRunner

from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.config.load import load_settings
from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan
from objlens.tasks.scorecard import running
from objlens.tasks.scorecard.checkpoints import checkpoint_files
from objlens.tasks.scorecard.compare import Comparison

pytestmark = pytest.mark.workflow

FACTORIES = '''
import torch

def colours():
    """The objects are bright, so this sees them."""
    return torch.nn.AvgPool2d(4)

class Mirrored(torch.nn.AvgPool2d):
    def forward(self, pixels):
        return super().forward(pixels).flip(2, 3)

def mirrored():
    return Mirrored(4)

class Slots(torch.nn.Module):
    def forward(self, pixels):
        red, green = (pixels[:, :2] > 1).float().unbind(1)
        return torch.ones(len(pixels), 3, 4), torch.stack([red, green, 1 - red - green], dim=1)

def slots():
    return Slots()
'''
BACKBONES = """backbones:
  sharp: {source: "python:nets.py:colours", weights: random}
  twin: {source: "python:nets.py:colours", weights: random}
  blind: {source: "python:nets.py:mirrored", weights: random}
  vit: {source: "timm:test_vit", weights: random}
  slots: {source: "python:nets.py:slots", weights: random}
"""
SMALL = ["--data=coco.json", f"--image-size={SIDE}"]


@pytest.fixture(autouse=True)
def jobs(tmp_path, monkeypatch):
    """A study folder. Returns the artifacts of each call of Snakemake, which is stood in for."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(PARAMS.with_name("Snakefile"), ".")
    Path("nets.py").write_text(FACTORIES)
    head = (
        PARAMS.read_text().partition("\nstudies:\n")[0].replace("\nbackbones:\n", f"\n{BACKBONES}")
    )
    Path("params.yaml").write_text(f"{head}\nstudies:\n  base: {{precision: float32}}\n")
    photographs()
    calls = []

    def snakemake(paths, wanted):
        plan = Plan()
        jobs = plan.to_make(wanted)
        if list(paths) != wanted:
            jobs = running.pending(*(plan.artifact(Path(path)) for path in paths))
        calls.append(jobs)
        for job in jobs:
            make(job)

    monkeypatch.setattr(running, "_snakemake", snakemake)
    usual = Comparison.scorecard  # a coarser grid is ten times as fast
    monkeypatch.setattr(Comparison, "scorecard", lambda self: usual(self) | {"grid": 16})
    return calls


def compare(*arguments):
    result = CliRunner().invoke(app, ["compare", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def published(name, study="compare"):
    file = Plan().target(f"results/{study}/{name}").path / f"item{Path(name).suffix}"
    return pd.read_csv(file) if name.endswith(".csv") else file.read_text()


def test_two_models_then_a_third_at_its_own_cost(jobs):
    printed = compare("sharp", "blind", *SMALL, "--scores=Masks, binding,corloc", "--scale=0.01")
    assert printed.startswith("Binding: sharp (random weights) is ahead of blind")
    assert max(map(len, printed.splitlines())) <= 100 and "generated" not in printed

    each = published("per_image.csv")
    assert list(each) == ["metric", "dataset", "model", "image", "value"]
    values = each.pivot(index="image", columns=["metric", "model"], values="value")
    assert set(values.index) == {f"p{number}.png" for number in range(IMAGES)}
    differences = published("differences.csv")
    assert list(differences) == ["metric", "dataset", "model", "other", "difference", "low", "high"]
    assert set(differences["other"]) == {"sharp", "blind", "tiles", "position", "colour"}
    for row in differences.itertuples():
        gaps = values[row.metric, row.model] - values[row.metric, row.other]
        assert row.difference == pytest.approx(gaps.mean(), abs=1e-6)
        assert row.low - 1e-6 <= row.difference <= row.high + 1e-6
    measured = published("measurements.csv").query("model == 'sharp'").set_index("metric")["value"]
    assert {"binding", "mbo_i", "mbo_c", "miou", "fg_ari", "corloc"} <= set(measured.index)
    assert measured["mbo_i"] == pytest.approx(values["mbo_i", "sharp"].mean())
    gaps = values["mbo_i", "sharp"] - values["mbo_i", "blind"]
    assert published("by_image.csv")["Image"][0] == gaps.idxmax()
    assert "is ahead of blind" in published("report.html")

    printed = compare("sharp", "blind", "twin", *SMALL, "--scores=masks,binding,corloc")
    again = [job.name for job in jobs[-1] if job.step not in ("draw", "page", "measurements")]
    assert again == ["coco-twin"]
    assert "ahead of" not in printed.partition("\n\n")[0]
    card = published("scorecard.csv", "compare-2")
    assert card[card["Model"].str.startswith("twin")]["Remark"].str.startswith("too close").all()


def test_a_users_slot_model_is_scored_on_its_own_masks():
    photographs(3)
    compare("slots", *SMALL, "--scores=masks")
    assert published("scorecard.csv").set_index("Score").loc["Instance mBO", "Value"].max() > 90


def test_a_score_without_a_value_is_not_passed_over():
    photographs(3)
    with pytest.raises(InputError, match=r"3 images of coco.json give no value for binding"):
        compare("sharp", *SMALL, "--scores=binding")


def test_a_runs_checkpoints_layers_and_sizes(jobs):
    photographs(4)
    Path("runs").mkdir()
    for epoch in (2, 10):
        torch.manual_seed(epoch)
        weights = timm.create_model("test_vit").state_dict()
        torch.save({"model": weights, "epoch": epoch}, f"runs/epoch{epoch}.pth")
    compare("runs/epoch*.pth", *SMALL, "--scores=binding", "--layers=0,2", "--sizes=32,64")

    scored = [job for job in jobs[0] if job.step == "quick_scores"]
    assert len(scored) == 5  # itself, untrained, at 32 pixels, at epoch 2, and the baselines
    card = published("scorecard.csv").query("Score == 'Binding'").set_index("Model")["Value"]
    assert "runs/epoch*.pth, untrained" in card
    for name, axis, places in [
        ("layer", "Layer", [0, 2, 5]),
        ("size", "Pixels", [32, 64]),
        ("checkpoint", "Checkpoint", [2, 10]),
    ]:
        table = published(f"by_{name}.csv")
        assert table[axis].tolist() == places
        assert table["Binding"].iloc[-1] == card["runs/epoch*.pth"] != table["Binding"][0]
        assert f'<h2 id="by-{name}">' in published("report.html")

    compare("runs/epoch2.pth", *SMALL, "--scores=binding", "--no-run")
    assert Plan().settings.study("compare-2").backbones["runs/epoch2.pth"].architecture


def test_a_single_file_of_features():
    with h5py.File("mine.h5", "w") as file:  # a map on which the red square stands out
        file["names"] = names = photographs(3)
        pixels = np.array([Image.open(name) for name in names])
        file["tokens"] = pixels[:, 2::4, 2::4, :1].repeat(2, axis=-1) // 128
    assert re.match("CorLoc.*: mine.h5 ", compare("mine.h5", "--data=coco.json", "--scores=corloc"))
    assert published("scorecard.csv")["Value"][0] == 100


def test_the_users_photographs_run_and_print_first(jobs):
    photographs(5, outlines=False)
    printed = compare("sharp", *SMALL, "--scores=binding,corloc", "--scale=0.001")
    assert re.match(
        "CorLoc: .*? 5 photographs.*Binding: .*? 4 generated", " ".join(printed.split())
    )
    first, second = ({job.name.partition("-")[0] for job in call} for call in jobs)
    assert first == {"coco"} and "camouflage" in second


def test_by_default_nothing_is_trained_and_all_models_see_one_size():
    Path("params.yaml").write_text(
        Path("params.yaml")
        .read_text()
        .replace(
            "\nmodels:\n", "\nmodels:\n  Small: {kind: encoder, backbone: sharp, image_size: 64}\n"
        )
    )
    compare("vit", "blind", "Small", "--data=coco.json", "--no-run")
    jobs = Plan().to_make(["results/compare/report.html"])
    assert not {job.step for job in jobs} & {"head", "probe", "features", "boxes"}
    assert {job.arguments["size"] for job in jobs if "size" in job.arguments} == {224}
    assert {"binding", "masks", "corloc"} <= {*Plan().settings.study("compare").scorecard.scores}


def test_trained_scores_get_three_seeds_and_the_short_recipe():
    compare("vit", "blind", "--scores=probes,vqa", "--no-run")
    jobs = Plan().to_make(["results/compare/measurements.csv"])
    assert len([job for job in jobs if job.step == "probe"]) == 2 * 3
    assert len([job for job in jobs if job.step == "head"]) == 3 * 3  # with the question alone
    assert {job.arguments["model"].image_size for job in jobs if job.step == "features"} == {224}
    demo = load_settings(PARAMS).study("demo").vqa
    recipe = Plan().settings.study("compare").vqa.training("sprites", "vit", 2)
    assert recipe == demo.training("sprites", "DINOv2", 2)


def test_without_labels_the_scenes_are_announced_and_colour_does_not_solve_them():
    printed = compare("blind", "--scores=binding,masks", f"--image-size={SIDE}", "--scale=0.2")
    assert "generated" in printed.splitlines()[0]
    card = published("scorecard.csv").query("Model == 'colour alone'").set_index("Score")["Value"]
    assert card["Binding"] < 75 and card["Foreground ARI"] < 50  # on flat sprites, both pass 90


def test_a_study_that_the_last_release_wrote_still_opens():
    old = """  compare:
    models:
      sharp: {kind: encoder, backbone: sharp, image_size: 224}
    discovery: {datasets: [sprites], images: 100, models: [sharp]}
    probes: {datasets: [sprites], models: [sharp], train_images: 1000, steps: 1000}
"""
    Path("params.yaml").write_text(Path("params.yaml").read_text() + old)
    assert "probe" in {job.step for job in Plan().to_make(["results/compare/probes.csv"])}
    with pytest.raises(
        InputError, match=r"line \d+, studies.compare.discovery.models: feature-cut"
    ):
        Plan().target("results/compare/report.html")


def test_what_cannot_be_scored_is_refused_and_changes_nothing():
    before = Path("params.yaml").read_text()
    for arguments, message in [
        (["sharp", "--scores=bindng"], "Did you mean 'binding'"),
        (["sharp", "--scores="], "Choose from: binding"),
        (["sharp", "--scores=vqa", "--layers=all"], "Add one of binding"),
        (["sharp", "--sizes=big"], "no list of numbers"),
        (["sharp", "--sizes=9000", *SMALL], "between 8 and 2048"),
        (["sharp", "--scores=classes"], "needs photographs"),
        (["sharp", "--scores=vqa", *SMALL], "coco has no labels for vqa"),
        (["slots", "--scores=vqa"], "Add --scores binding"),
        (["runs/*.pth"], "No file matches"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(*arguments)
    assert Path("params.yaml").read_text() == before


@pytest.mark.parametrize(
    "steps",
    [
        {"v2_epoch=9-step=90.ckpt": 9, "v2_epoch=10-step=100.ckpt": 10},
        {"e9.ckpt": 1, "e10.ckpt": 2, "a_last.ckpt": 3},
        {"step500.ckpt": 500, "step1k.ckpt": 1000, "step10k.ckpt": 10_000},
        {"e1_loss0.91.ckpt": 1, "e2_loss0.47.ckpt": 2, "e2_loss0.52.ckpt": 3},
    ],
)
def test_checkpoints_are_ordered_by_their_numbers(steps):
    for name in steps:
        Path(name).touch()
    assert list(checkpoint_files("*.ckpt").items()) == list(steps.items())
    Path("init.ckpt").touch()
    with pytest.raises(InputError, match=r"init\.ckpt does not say where it comes"):
        checkpoint_files("*.ckpt")
