"""`objlens compare` on the scores that need no training."""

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
from scores import shapes
from store.release_study import write_classes
from typer.testing import CliRunner

import objlens
from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.config.load import load_settings
from objlens.datasets.masks.annotated import Annotated
from objlens.engine.job import __main__ as runner
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN
from objlens.tasks.scorecard import running, runs
from objlens.tasks.scorecard.checkpoints import checkpoint_files
from objlens.tasks.scorecard.compare import Comparison

pytestmark = pytest.mark.workflow

FACTORIES = '''
import torch

def colours():
    """The objects are bright, so this sees them."""
    return torch.nn.AvgPool2d(4)

class Mirrored(torch.nn.AvgPool2d):
    check_layout = False  # or its map would be turned back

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
    """A study folder. Returns the name of each job that computes something."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(PARAMS.with_name("Snakefile"), ".")
    Path("nets.py").write_text(FACTORIES)
    head = (
        PARAMS.read_text().partition("\nstudies:\n")[0].replace("\nbackbones:\n", f"\n{BACKBONES}")
    )
    Path("params.yaml").write_text(f"{head}\nstudies:\n  base: {{precision: float32}}\n")
    photographs()
    calls, run = [], runner._run

    def noted(job, again):
        calls.extend([job.name] * (job.step not in DRAWN))
        run(job, again)

    monkeypatch.setattr(runner, "_run", noted)
    usual = Comparison.scorecard  # a coarser grid is ten times as fast
    monkeypatch.setattr(Comparison, "scorecard", lambda self: usual(self) | {"grid": 16})
    return calls


def compare(*arguments):
    result = CliRunner().invoke(app, ["compare", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def published(name, study="compare"):
    file = Path("results", study, name)
    return pd.read_csv(file) if name.endswith(".csv") else file.read_text()


def test_two_models_then_a_third_at_its_own_cost(jobs):
    before = Path("params.yaml").read_bytes()
    printed = compare("sharp", "blind", *SMALL, "--scores=Masks, binding,corloc")
    assert printed.startswith("sharp (random weights) is ahead of blind")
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

    scores, data = "--scores=masks,binding,corloc", ["--data=Val=coco.json", SMALL[1]]
    jobs.clear()
    compare("Ours=sharp", "blind", *data, scores)
    assert jobs == []  # renaming computes nothing

    printed = compare("sharp", "blind", "vit", *SMALL, scores)
    assert [name for name in jobs if name.startswith("Val")] == ["Val-vit", "Val"]  # and its panels
    assert printed.startswith("Ours (random weights) is ") and "photographs of Val" in printed
    assert all(name in published("scorecard_paper.tex") for name in ("Ours", "blind", "vit", "Val"))
    plan, files = Plan(), [file.as_posix() for file in Path("results/compare").iterdir()]
    assert len(files) > 20 and all(map(plan.is_current, files))
    assert plan.settings.comparisons == ("compare",) and Path("params.yaml").read_bytes() == before


def test_each_photograph_is_decoded_once_for_all_models(monkeypatch):
    decoded, decode = [], Annotated._decode
    monkeypatch.setattr(
        Annotated, "_decode", lambda *given: decoded.append(given[1:3]) or decode(*given)
    )
    monkeypatch.setattr(running, "publish", lambda *_: None)
    names = photographs(3)
    compare("sharp", "blind", "--data=coco.json", "--scores=masks")
    assert sorted(decoded) == [(name, 224) for name in names]


def test_any_folder_will_do_and_keeps_its_own_files(monkeypatch):
    Path("Snakefile").unlink()
    Path("results").mkdir()
    own = {"params.yaml": "lr: 0.1\n", "results/metrics.json": '{"loss": 3}'}
    for name, text in own.items():
        Path(name).write_text(text)
    Path("lr=0.1.py").write_text(FACTORIES)
    compare("lr=0.1=python:lr=0.1.py:colours", *SMALL, "--scores=masks")
    assert all(Path(name).read_text() == text for name, text in own.items())
    assert "lr=0.1" in set(objlens.load_results("compare")["model"])
    assert "snakemake" not in published("report.html")
    monkeypatch.delattr("objlens.tasks.scorecard.survey.survey")  # a repeat runs no model
    assert "lr=0.1" in compare("python:lr=0.1.py:colours", *SMALL, "--scores=masks")


def saved(*arguments):
    compare(*arguments, "--no-run")
    return Plan().settings.study("compare")


def test_a_path_comes_before_a_name_as_in_evaluate():
    shapes.photographs(Path("coco500"), 2)
    study = saved("sharp", "--data=coco500")
    assert study.datasets[study.scorecard.datasets[0]].kind == "own_boxes"


def test_by_default_linear_is_taken_only_where_there_is_a_training_split():
    write_classes(Path())
    study = saved("sharp", "--data=VOC2012", "--data=coco.json", "--images=.")
    assert ["linear" in each.data["settings"].scores for each in runs.every(study)] == [True, False]
    with pytest.raises(InputError, match="where its images lie"):
        objlens.evaluate("tiles", "VOC2012", image_folder=".")


def test_a_normalisation_is_the_first_models_alone():
    source = "python:nets.py:colours"
    study = saved(f"A={source}", f"B={source}", *SMALL, "--mean=0,0,0", "--std=1,1,1")
    first, second = (study.backbones[study.models[name].backbone] for name in "AB")
    assert (first.mean, second.mean) == ((0, 0, 0), None)


def test_changes_outlast_the_command_and_a_replaced_comparison_is_kept():
    file = Path("comparisons/compare.yaml")
    compare("sharp", *SMALL, "--no-run")
    edited = "changes: {scorecard: {segments: 3}} # mine"
    file.write_text(file.read_text().replace("changes: {}", edited))
    compare("sharp", "blind", *SMALL, "--no-run")
    assert Plan().settings.study("compare").scorecard.segments == 3
    assert not file.with_suffix(".previous").exists()

    before = file.read_text()
    compare("blind", *SMALL, "--no-run")
    assert file.with_suffix(".previous").read_text() == before
    file.write_text(before.replace("segments: 3", "segmnts: 3"))
    with pytest.raises(InputError, match=r"compare.yaml, line \d+, changes.scorecard.segmnts"):
        Plan()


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
    compare(
        "runs/epoch*.pth",
        *SMALL,
        "--scores=binding",
        "--layers=0,2",
        "--sizes=32,64",
        "--untrained",
    )

    scored = [name for name in jobs if name.startswith("coco-")]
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
    assert Plan().settings.study("compare").backbones["runs/epoch2.pth"].architecture


def test_a_single_file_of_features():
    with h5py.File("mine.h5", "w") as file:  # a map on which the red square stands out
        file["names"] = names = photographs(3)
        pixels = np.array([Image.open(name) for name in names])
        file["tokens"] = pixels[:, 2::4, 2::4, :1].repeat(2, axis=-1) // 128 - 0.5
    assert "mine.h5:\nCorLoc" in compare("mine.h5", "--data=coco.json", "--scores=corloc")
    assert published("scorecard.csv")["Value"][0] == 100


def test_a_score_that_the_photographs_lack_is_taken_on_generated_scenes_and_comes_last():
    photographs(5, outlines=False)
    printed = compare("sharp", *SMALL, "--scores=masks,corloc", "--scale=0.001")
    assert "generated" in printed.splitlines()[0]
    assert re.search("5 photographs.*CorLoc .*4 generated.*Masks ", " ".join(printed.split()))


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
    assert compare("sharp", *SMALL, "--no-run") == "snakemake results/compare-2/report.html\n"


def test_what_cannot_be_scored_is_refused_and_changes_nothing():
    for arguments, message in [
        (["sharp", "--scores=bindng"], "Did you mean 'binding'"),
        (["sharp", "--scores="], "Choose from: binding"),
        (["sharp", "--scores=vqa", "--layers=all"], "Add one of binding"),
        (["sharp", "--sizes=big"], "no list of numbers"),
        (["sharp", "--sizes=9000", *SMALL], "between 8 and 2048"),
        (["sharp", "--scores=knn"], "needs photographs"),
        (["sharp", "--scores=vqa", *SMALL], "coco has no labels for vqa"),
        (["slots", "--scores=vqa"], "Add --scores binding"),
        (["A=sharp", "A=blind"], "Two are named 'A'"),
        (["=sharp"], "Write NAME=WHAT"),
        (["sharp", "--data=coco500=coco.json"], "Another data set is named"),
        (["runs/*.pth"], "No file matches"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(*arguments)
    assert not Path("comparisons").exists()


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
