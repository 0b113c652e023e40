"""What a run prints unless it is told to be verbose."""

import re
from pathlib import Path

import pytest
from store.study import TABLE, Study, write_text_model

from objlens.engine.terminal.display import Display
from objlens.engine.terminal.pace import Job, seconds_left

PAGE = "results/toy/report.html"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.delenv("OBJLENS_VERBOSE")
    made = Study(tmp_path, monkeypatch)
    made.create()
    made.set("studies.toy.discovery", None)
    made.set("studies.toy.vqa.models", ["A"])
    write_text_model(tmp_path / "data/t5")
    return made


@pytest.mark.workflow
def test_a_run_prints_a_few_short_lines_and_ends_with_the_reports_path(study):
    first, again = (study.run("snakemake", PAGE).splitlines() for _ in range(2))
    assert len(first) < 30 and max(map(len, first)) <= 100
    assert not re.search(r"[0-9a-f]{16}|Select jobs|Departs from|rule ", "\n".join(first))
    assert (
        re.match(r"0 of \d+ steps, .* left, \w+ \w+", first[1])
        and first[-1] == f"The report: {PAGE}"
    )
    assert first[-2].startswith("The report lists every departure")
    assert any(line.startswith("VQA, T-1: ") for line in first)
    assert again[1:] == first[1 - len(again) :]
    assert "rule train_head" in "".join(map(Path.read_text, study.path.glob(".snakemake/log/*")))
    assert "rule publish_table" in study.run("snakemake", "--verbose", TABLE)


@pytest.mark.workflow
def test_a_jobs_warning_is_passed_on_and_its_error_comes_last(study):
    warn = "    print('objlens: warning: odd scenes.')\n    stored, clevr = "
    study.edit("tasks/vqa/steps/questions.py", "    stored, clevr = ", warn)
    fail = "    raise InputError('No luck. Try again.')\n    asked = Q"
    study.edit("tasks/vqa/steps/majority.py", "    asked = Q", fail)
    study.edit("tasks/vqa/steps/majority.py", "", "from objlens.config.errors import InputError\n")
    lines = study.run("snakemake", "--cores", "1", TABLE, fails=True).splitlines()
    assert lines.count("objlens: warning: odd scenes.") == 1
    assert not re.search("Exception|Traceback", "".join(lines))
    assert lines[-2].startswith("This step failed: answer with majority (sprites). Its log is ")
    assert lines[-1] == "objlens: No luck. Try again."


def test_the_time_left_follows_a_running_jobs_own_count_in_this_run(tmp_path):
    log = tmp_path / "job.log"
    log.write_text("training: 90/100 [01:00<00:05]\n")
    first = Job("first", "draw", 100, began=0, ended=50)
    running = Job("train head (A)", "train_head", 300, log, log.stat().st_size, began=50)
    jobs = [first, running, Job("train head (B)", "train_head", 300)]
    assert seconds_left(jobs, 250) == 600  # the count is an earlier run's, so the guesses stand
    with log.open("a") as file:
        file.write("\rtraining: 10/30 [00:20<00:40, loss=1.5]\n")
    # A third took 200 seconds, so 400 are left of it, and 600 for the other head.
    assert seconds_left(jobs, 250) == pytest.approx(1000)
    display = Display(dict(enumerate(jobs)))
    display.close()
    display.running[1] = running
    assert display.line(250) == "1 of 3 steps, about 17 min left, train head (A)"
