"""What finished jobs took sets later requests, `objlens plan` and the time left."""

import json
import math
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner
from workflow.folder import Folder

from objlens.cli.main import app
from objlens.engine import resources, usage
from objlens.engine.costs import Basis
from objlens.engine.job.record import write_record
from objlens.engine.step_costs import estimate
from objlens.engine.targets import Plan
from objlens.store import locks

TABLE, HOUR, DAY = "results/table13.csv", 3600, 1440


@pytest.fixture
def heads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Folder(tmp_path)
    found = (job for job in Plan().to_make([TABLE]) if job.step == "head")
    return {job.name.removeprefix("vqa_v2-").replace("-T2-seed", ""): job for job in found}


def finish(job, seconds, gpu="NVIDIA H200", peak_mb=2000, resumed=False):
    write_record(job, seconds, resumed=resumed)
    record = json.loads(job.record.read_text())
    record["hardware"]["gpu"], record["peak_mb"] = gpu, peak_mb
    job.record.write_text(json.dumps(record))
    job.path.touch()
    usage._folder.cache_clear()  # a folder's time may not tick between two of these


def objlens(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def asked(job, attempt=1, gpus=True):
    return resources.minutes(job, attempt, DAY, gpus), resources.memory_mb(job, attempt, 1e6, gpus)


def test_another_seed_asks_for_what_was_measured_and_a_retry_for_the_guess(heads):
    job = heads["STEVE1"]
    guess, retry, on_cpus = asked(job), asked(job, 2), asked(job, gpus=False)
    finish(heads["STEVE0"], 300)
    assert asked(job) == (15 + 2 * 5, 3000 + 1000) < guess
    assert asked(job, 2) == retry and asked(job, gpus=False) == on_cpus
    finish(heads["STEVE2"], 2 * HOUR, peak_mb=20_000)
    assert asked(job) == (15 + 2 * 120, 31_000) and asked(job, 2) == (510, 62_000)


def test_another_model_follows_by_its_counted_arithmetic_and_keeps_the_guess_of_memory(heads):
    done, job = heads["STEVE0"], heads["DINOv20"]
    finish(done, 3 * estimate(done, Basis()).seconds)
    seconds = 3 * estimate(job, Basis()).seconds
    assert usage.expected(job).seconds == pytest.approx(seconds, rel=1e-3)
    assert asked(job) == (math.ceil(15 + 2 * seconds / 60), 16_000)


def test_resumed_short_damaged_and_other_hardwares_records_set_no_pace(heads):
    job = heads["DINOv20"]
    finish(heads["STEVE0"], HOUR, resumed=True)
    finish(heads["STEVE1"], 5)
    heads["STEVE2"].record.write_text('{"work": 3')
    assert usage.expected(job) is None
    finish(heads["CLIP0"], HOUR, gpu="old")
    finish(heads["ResNet500"], HOUR, gpu="new", resumed=True)
    assert usage.expected(job) is None


def test_plan_follows_finished_jobs_unless_a_gpu_is_named(heads):
    def hours(*options):
        text = objlens("plan", TABLE, "--no-trial", *options)
        return float(re.search(r"^head +14 +([\d.]+)", text, re.MULTILINE)[1]), text

    finish(heads["STEVE0"], 10 * estimate(heads["STEVE0"], Basis()).seconds)
    (measured, text), (counted, plain) = hours(), hours("--gpu", "a100")
    assert measured == pytest.approx(10 * counted, rel=0.03)
    assert "14 jobs follow the pace of those that finished on NVIDIA H200" in text
    assert "H200" not in plain


def test_status_gives_the_time_left_by_progress_and_by_finished_jobs(heads, tmp_path, monkeypatch):
    assert "Time left: no finished job tells the pace" in objlens("status", TABLE)
    log = tmp_path / f"logs/head/{heads['MAE0'].path.name}.log"
    log.parent.mkdir(parents=True)
    log.write_text("head: making it\n\rtraining: 9/300000 [00:15<30:10:03, loss=1.2]\n")
    monkeypatch.setattr(locks, "is_busy", lambda path: path == heads["MAE0"].path)
    assert "Time left: about 30 hours for 1 job." in objlens("status", TABLE)

    finish(heads["STEVE0"], 10 * HOUR, gpu=None)
    left = (job for name, job in heads.items() if name not in ("MAE0", "STEVE0"))
    pace = 10 / estimate(heads["STEVE0"], Basis()).seconds
    days = (30 + pace * sum(estimate(job, Basis()).seconds for job in left)) / 24
    assert f"Time left: about {days:.0f} days for 14 jobs." in objlens("status", TABLE)


def test_the_peak_is_that_of_the_job_and_its_worker():
    script = (
        "import subprocess, sys; from objlens.engine.job.record import _peak_mb as peak;"
        "first = peak();"
        "held = b'x' * 10**8; subprocess.run([sys.executable, '-c', 'b\"x\" * (3 * 10**8)']);"
        "print(peak() - first)"
    )
    # Through a shell, as a job starts: a process inherits the peak of the one that it replaces.
    command = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, script]
    assert 390 < int(subprocess.check_output(command)) < 430
