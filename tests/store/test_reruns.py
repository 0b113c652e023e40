"""Exactly which jobs Snakemake runs after each kind of change."""

import json
import os
import shutil
import time
from collections import Counter

import pandas as pd
import pytest
from photographs.layouts import photo
from store.study import BOXES, NUMBERS, TABLE, make_targets

from objlens.config.errors import InputError
from objlens.engine import copies
from objlens.engine.artifact import lineage
from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN
from objlens.tasks.discovery.steps import fixed_boxes

pytestmark = pytest.mark.workflow

DRY = ("snakemake", "--dry-run")
GATHERED = ["publish/toy/measurements"]
VQA = ["publish/toy/accuracy", "publish/toy/figure2", *GATHERED]
CORLOC = ["publish/toy/object_dino/corloc", *GATHERED]


def trained(*models, seed=0):
    return [f"{step}/sprites-{m}-T1-seed{seed}" for m in models for step in ("head", "accuracy")]


def test_both_branches_reach_the_measurements_and_a_table_names_its_runs(toy):
    rows = pd.read_csv(NUMBERS)
    vqa = rows.query("task == 'vqa' and metric == 'accuracy'").set_index("model")
    assert vqa.index.tolist() == ["A", "B", "majority"] and vqa["value"].between(0, 100).all()
    corloc = rows.query("task == 'discovery' and metric == 'corloc'")
    assert set(corloc["method"]) == {"object-dino", "whole-image", "centred-box"}

    about = json.loads(toy.read("results/toy/accuracy.json"))
    steps = "For the VQA head, the number of training steps is 10, not 600,000 (vqa.steps)."
    assert {"A has random weights.", steps} < {*about["departures"]}
    run = next(run for run in about["runs"].values() if run["step"] == "features")
    assert run["weights"][0]["source"] == run["settings"]["backbone"]["source"]
    assert "torch" in run["versions"] and "objlens.backbones.vit" in run["code"]


def test_nothing_changed_but_comments_the_data_folders_place_and_every_files_time(toy):
    toy.edit("vqa/head.py", '"""', '# A comment.\n"""More words. ')
    toy.edit("datasets/imageset.py", "", "\n\n# Another.\n")
    shutil.move(toy.path / "data/VOCdevkit", toy.path / "elsewhere")
    toy.set("datasets.photos.path", str(toy.path / "elsewhere"))
    (toy.path / "params.yaml").write_text("# Mine.\n" + toy.read("params.yaml"))
    # Copies get the oldest times, then the store, so each is older than what it was made from.
    files = sorted(
        toy.path.rglob("*"), key=lambda f: ("results" in f.parts, "store" not in f.parts)
    )
    for age, file in enumerate(files):
        os.utime(file, (time.time() - age,) * 2)
    assert "Nothing to be done" in toy.run(*DRY)


def test_the_figures_style_edited(toy):
    toy.edit("report/style.mplstyle", "", "lines.linewidth: 3\n")
    assert toy.made(*DRY) == Counter({*VQA, *CORLOC} - {*GATHERED})


def test_the_heads_code_edited(toy):
    toy.edit("vqa/fit.py", "", "\nEDITED = True\n")
    assert toy.made(*DRY) == Counter([*trained("A", "B"), *VQA])


@pytest.mark.parametrize(
    ("key", "value", "jobs"),
    [
        ("models.B.image_size", 80, ["features/sprites-tiny", *trained("B")]),
        ("studies.toy.vqa.seeds", [0, 1], trained("A", "B", seed=1)),
        ("studies.toy.vqa.models", ["A", "B", "C"], ["features/sprites-tiny", *trained("C")]),
    ],
    ids=["one model's setting", "one more seed", "one more model"],
)
def test_a_setting_changed(toy, key, value, jobs):
    toy.set(key, value)
    assert toy.made(*DRY) == Counter([*jobs, *VQA])
    assert (toy.path / TABLE).exists()  # a dry run withdraws nothing


def test_an_images_content_changed(toy):
    image = toy.path / "data/VOCdevkit/VOC2007/JPEGImages/a.jpg"
    before = image.stat()
    photo(image, shade=10)
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    found = ["evidence/photos-tiny-heads", "boxes/photos-tiny-object-dino"]
    fixed = ["fixed_boxes/photos", "corloc/photos"] * 2
    assert toy.made(*DRY) == Counter(
        ["images/photos", *found, "corloc/photos-tiny", *fixed, *CORLOC]
    )


def test_a_setting_changed_and_changed_back(toy):
    before = toy.read(NUMBERS)
    toy.set("methods.centred-box.share", 0.3)
    jobs = ["fixed_boxes/photos", "corloc/photos", *GATHERED]
    assert toy.made("snakemake", NUMBERS) == Counter(jobs)
    assert toy.read(NUMBERS) != before
    assert not list(toy.path.glob("results/toy/object_dino/*"))  # not asked for, and outdated

    toy.set("methods.centred-box.share", 0.8)
    published = ["publish/toy/measurements", "publish/toy/object_dino/corloc"]
    assert toy.made("snakemake") == Counter(published)
    assert toy.read(NUMBERS) == before


def test_remaking_a_deleted_input_retrains_nothing_that_exists(toy):
    shutil.rmtree(toy.path / "results/store/features")
    toy.set("studies.toy.vqa.seeds", [0, 1])
    jobs = Counter([*["features/sprites-tiny"] * 2, *trained("A", "B", seed=1), *VQA])
    assert toy.made(*DRY) == jobs
    plan = Plan()
    left = (each for each in plan.to_make(plan.settings.targets) if each.step not in DRAWN)
    listed = Counter(f"{each.step}/{each.name}" for each in left)
    assert listed == {job: count for job, count in jobs.items() if "publish" not in job}


def test_a_job_whose_settings_changed_while_it_waited_stops(toy):
    head = next(each for each in Plan().target(TABLE).inputs if "-A-" in each.name).inputs[-1]
    toy.set("studies.toy.vqa.steps", 11)
    with pytest.raises(InputError, match="is not in the plan"):
        Plan().artifact(head.path)


def test_a_failed_run_leaves_no_outdated_table_and_status_names_its_log(toy):
    toy.set("methods.centred-box.share", 0.3)
    toy.edit("tasks/discovery/steps/fixed_boxes.py", "", "\nraise OSError('the disk is on fire')\n")
    toy.run("snakemake", "--cores", "1", BOXES, fails=True)
    assert not list(toy.path.glob("results/toy/object_dino/*"))
    assert "centred-box" not in toy.read("results/metrics.json")

    (log,) = toy.path.glob("logs/fixed_boxes/*")
    said = toy.objlens("status", BOXES)
    assert f"{log.relative_to(toy.path)}\n    objlens: the disk is on fire" in said
    assert "0 running, 1 failed, 4 to do" in said


def test_a_forced_job_is_followed_by_all_that_is_made_from_it_and_nothing_else(toy):
    forced = (*DRY, "--forcerun")
    boxes = ["fixed_boxes/photos", "corloc/photos"] * 2
    assert toy.made(*forced, "place_fixed_boxes") == Counter([*boxes, *CORLOC])
    (head,) = toy.stored("head/*-A-*")
    assert toy.made(*forced, head.relative_to(toy.path)) == Counter([*trained("A"), *VQA])


def test_a_job_that_gives_other_content_leaves_no_score_or_table_of_the_earlier(toy, monkeypatch):
    """As on a GPU. Here the boxes are remade alone, like a job that another target has forced."""
    plan, before = Plan(), toy.read(BOXES)
    boxes = [job for job in lineage(plan.target(BOXES)).values() if job.step == "fixed_boxes"]
    centred = min(boxes, key=lambda job: job.arguments["share"])
    make(centred, again=True)
    assert not plan.to_make(plan.settings.targets)  # it gave the same

    run = fixed_boxes.run
    monkeypatch.setattr(fixed_boxes, "run", lambda out, **k: run(out, **k | {"share": 0.45}))
    make(centred, again=True)
    left = [job.step for job in plan.to_make(plan.settings.targets)]
    assert left == ["corloc", "draw", "measurements"]
    copies.refresh(plan)
    assert toy.read("results/toy/object_dino/corloc.outdated-1.csv") == before
    make_targets()
    assert toy.read(BOXES) != before
    assert pd.read_csv(NUMBERS).query("method == 'centred-box'")["value"].iloc[0] == 50
