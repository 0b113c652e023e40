"""`compare` as a process: stopped, killed, twice at once, and against its other forms."""

import multiprocessing
import os
import signal
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
from scorecard.photographs import SIDE, photographs
from workflow.folder import Folder

import objlens
from objlens.cli.main import app
from objlens.engine.targets import Plan
from objlens.store.atomic import remove

pytestmark = pytest.mark.workflow

NETS = """
import os, pathlib, time, torch

def fine():
    return torch.nn.AvgPool2d(4)

class Held(torch.nn.AvgPool2d):
    def forward(self, pixels):
        while os.environ.get("HOLD") and any(pathlib.Path().glob("results/*/q*/*Ours*.run.json")):
            pathlib.Path(os.environ["HOLD"]).touch()
            time.sleep(0.05)
        return super().forward(pixels)

def coarse():
    return Held(16)
"""
MODELS = ["Ours=python:nets.py:fine", "Rival=python:nets.py:coarse"]
COMMAND = ["compare", *MODELS, "--data=coco.json", "--scores=masks", f"--image-size={SIDE}"]
PAGE = "results/compare/report.html"


def started(hold=""):
    """The command in a process group of its own. With `hold`, it stalls in the second model."""

    def run():
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        os.environ["HOLD"] = hold
        torch.set_num_threads(1)  # threads do not survive a fork
        app(COMMAND)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    while hold and not Path(hold).exists():
        assert process.is_alive()
        time.sleep(0.05)
    return process


def ended(process):
    process.join(120)
    with pytest.raises(ProcessLookupError):  # it has left no child
        os.killpg(process.pid, 0)
    return process.exitcode


def finished():
    return {file: file.read_bytes() for file in Path().glob("results/store/quick_scores/*.json")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Folder(tmp_path_factory.mktemp("study"))
    study.set("targets", [])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(study.path)
        Path("nets.py").write_text(NETS)
        photographs()
        app([*COMMAND, "--no-run"], standalone_mode=False)  # so that the forks need import less
        study.codes = []
        for stop in (signal.SIGINT, signal.SIGKILL):
            os.kill((process := started(stop.name)).pid, stop)
            study.codes.append(ended(process))
        study.kept = finished()
        study.codes += map(ended, [started(), started()])
        yield study


def test_a_stop_a_kill_and_two_at_once_lose_nothing(study):
    assert study.codes == [130, -signal.SIGKILL, 0, 0]
    assert len(study.kept) == 1 and study.kept.items() < finished().items()
    assert not Plan().stale(PAGE) and not list(Path("results").rglob(".partial-*"))


def test_a_repeat_imports_no_torch_and_no_workflow(study):
    script = "import sys; from objlens.cli.main import app; app(standalone_mode=False); "
    printed = study.run("python", "-c", script + "print(*sys.modules)", *COMMAND)
    assert printed.startswith("Ours is ahead of Rival")
    assert not {"torch", "snakemake", "dvc", "matplotlib"} & {*printed.splitlines()[-1].split()}


def test_snakemake_makes_the_same_files_and_draws_them_in_one_job(study):
    tables = {file: file.read_bytes() for file in Path("results/compare").glob("*.csv")}
    [own] = Path("results/store/quick_scores").glob("*-Ours-*[0-9a-f]")
    for path in (own, *Path("results/store").glob("[dmp]*"), Path("results/compare")):
        remove(path)
    assert study.jobs("snakemake") == {"take_quick_scores": 1, "publish_report": 1}
    assert len(tables) > 5 and all(file.read_bytes() == text for file, text in tables.items())


def test_the_function_gives_the_same_numbers_verdicts_and_tables(study, tmp_path):
    modules = {"Ours": torch.nn.AvgPool2d(4), "Rival": torch.nn.AvgPool2d(16)}
    before = set(Path().rglob("*"))
    found = objlens.compare(modules, "coco.json", scores="masks", image_size=SIDE)
    assert set(Path().rglob("*")) == before
    assert list(found.scores) == ["model", "metric", "value", "low", "high"]
    rows = pd.read_csv("results/compare/measurements.csv").merge(
        found.scores, on=["model", "metric"]
    )
    assert len(rows) == 8 and rows["value_x"].tolist() == pytest.approx(rows["value_y"].tolist())
    stored = pd.read_csv("results/compare/differences.csv")
    pd.testing.assert_frame_equal(
        found.differences.drop(columns="verdict"), stored, check_dtype=False
    )
    assert set(found.differences.query("model == 'Rival' and other == 'Ours'")["verdict"]) == {
        "behind"
    }
    assert (
        str(found).startswith("Ours is ahead of Rival") and "Ours is ahead" in found._repr_html_()
    )

    found.save(tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {
        f.name for f in Path(PAGE).parent.iterdir()
    }
    for name in ("scorecard.csv", "scorecard_paper.csv", "per_image.csv", "by_image.csv"):
        assert (tmp_path / name).read_text() == Path(PAGE).with_name(name).read_text()
