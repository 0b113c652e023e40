"""The real workflow at toy size, through snakemake and dvc."""

import json
import shutil

import pandas as pd
import pytest
from workflow.folder import Folder


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("toy"))
    folder.run("snakemake", "all", "results/toy/accuracy.csv")
    return folder


@pytest.fixture
def toy(finished, tmp_path):
    """A copy without Snakemake's records or the files' times, as `dvc pull` gives."""
    folder = Folder(tmp_path)
    for name in ("results", "data"):
        shutil.copytree(finished.path / name, tmp_path / name, copy_function=shutil.copyfile)
    return folder


def test_both_branches_reach_the_measurements_and_the_page(finished):
    rows = pd.read_csv(finished.path / "results/toy/measurements.csv")
    vqa = rows.query("task == 'vqa' and metric == 'accuracy'").set_index("model")
    assert vqa.index.tolist() == ["DINOv2", "majority", "question-only"]
    assert vqa.loc["DINOv2", "weights"] == "random" and vqa["value"].between(0, 100).all()
    categories = {"Exist", "Count", "Equal", "Compare Size", "Query Color"}
    assert {f"accuracy/{name}" for name in categories} < set(rows["metric"])
    corloc = rows.query("task == 'discovery' and metric == 'corloc'")
    assert set(corloc["method"]) == {"object-dino", "whole-image", "centred-box"}
    assert set(corloc["samples"]) == {6}

    page = finished.read("results/toy/report.html")
    assert "DINOv2 (random weights)" in page and "CorLoc" in page and "data:image/png" in page
    assert len(list(finished.path.glob("logs/head/*.log"))) == 2


def test_a_table_names_its_runs_weights_and_departures(finished):
    about = json.loads(finished.read("results/toy/accuracy.json"))
    assert {"DINOv2 has random weights.", "vqa.steps is 10, not 600,000."} < {*about["departures"]}
    (text,) = (run for run in about["runs"].values() if run["step"] == "text")
    assert text["weights"][0]["commit"] == text["settings"]["text_model"]["revision"]
    assert "torch" in text["versions"] and "objlens.backbones.text" in text["code"]


def test_nothing_reruns_and_dvc_records_the_results(toy):
    shutil.rmtree(toy.path / "data")  # a clone has no downloads either
    assert "Nothing to be done" in toy.run("snakemake")
    toy.run("git", "init", "--quiet")
    assert not toy.jobs("dvc", "repro")
    assert "path: results" in toy.read("dvc.lock")


def test_a_new_learning_rate_reruns_training_and_the_old_one_reruns_none(toy):
    before = toy.read("results/toy/measurements.csv")
    toy.set("studies.toy.vqa.learning_rate", 0.03)
    assert toy.jobs("snakemake") == {
        **{"train_head": 2, "score_answers": 2, "gather_measurements": 1},
        **{"draw": 2, "write_page": 1, "publish_measurements": 1, "publish_report": 1},
    }
    assert toy.read("results/toy/measurements.csv") != before
    assert not list(toy.path.glob("results/toy/accuracy.*"))  # not asked for, and outdated

    toy.set("studies.toy.vqa.learning_rate", 0.001)
    assert toy.jobs("snakemake") == {"publish_measurements": 1, "publish_report": 1}
    assert toy.read("results/toy/measurements.csv") == before


def test_an_edited_table_is_restored(toy):
    before = toy.read("results/toy/accuracy.csv")
    (toy.path / "results/toy/accuracy.csv").write_text("Model,Overall\nMine,100\n")
    assert toy.jobs("snakemake", "results/toy/accuracy.md") == {"publish_table": 1}
    assert toy.read("results/toy/accuracy.csv") == before


def test_remaking_a_deleted_input_retrains_nothing_that_exists(toy):
    shutil.rmtree(toy.path / "results/store/features")
    shutil.rmtree(toy.path / "data")
    toy.set("studies.toy.vqa.seeds", [0, 1])
    jobs = toy.jobs("snakemake", "--dry-run")
    assert (jobs["extract_features"], jobs["train_head"], jobs["embed_questions"]) == (1, 2, 0)


def test_a_failed_run_leaves_no_outdated_table(toy):
    toy.set("studies.toy.models.DINOv2.image_size", 33)
    output = toy.run("snakemake", "results/toy/accuracy.csv", fails=True)
    assert "not a multiple of the patch size" in output and "Traceback" not in output
    assert not list(toy.path.glob("results/toy/accuracy.*"))
    assert not list(toy.path.rglob(".partial-*"))


def test_a_job_whose_settings_changed_while_it_waited_stops(toy):
    head = next(toy.path.glob("results/store/head/*.h5"))
    head.unlink()
    toy.set("studies.toy.vqa.steps", 11)
    job = ("python", "-m", "objlens.steps", head.relative_to(toy.path))
    assert "is not in the plan" in toy.run(*job, fails=True)
    assert not head.exists()
