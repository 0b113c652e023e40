"""Our changes of code cost users nothing, unless they correct a result. Their own count."""

import os
from collections import Counter
from pathlib import Path

import pytest
from store.study import TABLE
from store.test_care import DRAWINGS, forget, objlens, planned, remake, to_do

from objlens.engine import upgrades, versions
from objlens.engine.targets import Plan

WHY = "The loss left out the last answer."


@pytest.fixture
def correct(monkeypatch):
    def correct(unit):
        both = versions.corrections() | {unit: [WHY]}
        monkeypatch.setattr(versions, "corrections", lambda: both)
        forget()

    yield correct
    forget()


def test_a_correction_is_announced_never_adopted_and_outlives_pruning(toy, correct):
    old = [planned("head", name).path for name in ("-A-", "-B-")]
    assert not upgrades.notice(Plan(), [TABLE])
    correct("steps.head")
    said = upgrades.notice(Plan(), [TABLE])
    assert f"2 head (sprites-A-T1-seed0, sprites-B-T1-seed0)\n    {WHY}\n  and 2 that" in said
    assert WHY in objlens("status") and "could keep" not in objlens("status")

    assert "Nothing to keep" in objlens("adopt", "--older")
    assert "Spared 4 results until their corrected versions exist" in objlens(
        "prune", "--delete", "--yes"
    )
    assert all(path.exists() for path in old) and to_do()["head"] == 2
    for step in ("head", "accuracy"):
        remake(planned(step, "-A-"), b"corrected")
    objlens("prune", "--delete", "--yes")
    assert [path.exists() for path in old] == [False, True]


def test_a_kinds_correction_reaches_only_that_kind(toy, correct):
    correct("upstream.sa")
    assert not to_do()
    correct("discovery.object_dino")
    assert to_do() - Counter(DRAWINGS) == {"boxes": 1, "corloc": 1}


@pytest.mark.workflow
def test_shipped_code_is_free_to_change_and_snakemake_says_what_it_corrects(toy):
    toy.edit("training/loop.py", "", "\nFASTER = True\n")
    assert "2 head" in toy.objlens("status")
    toy.run("python", "-m", "objlens.engine.ship")
    assert "0 to do" in toy.objlens("status")

    toy.edit("engine/corrections.yaml", "", f"steps.head: [{WHY}]\n")
    said = toy.run("snakemake", "--dry-run")
    assert 0 <= said.find(WHY) < said.find("Job stats")


JOB = """
import sys
from objlens.engine import sources
sources.pin()
from objlens.engine.factory import factory_hashes
print(factory_hashes("python:model.py:build")["size:build"])
{}
import size
print(size.WIDTH)
"""


@pytest.mark.parametrize("when", ["before", "after planning"])
def test_a_job_runs_the_source_that_it_hashed(toy, monkeypatch, when):
    """Each edit keeps the file's size and time, so Python would take its old bytecode."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    Path("model.py").write_text("import size\n")

    def write(width):
        Path("size.py").write_text(f"WIDTH = {width}\n")
        os.utime("size.py", (1e9, 1e9))

    write(1)
    toy.run("python", "-c", "import size")
    write(2)
    assert toy.run("python", "-c", "import size; print(size.WIDTH)") == "1\n"
    late = "open('size.py', 'w').write('WIDTH = 3')" if when == "after planning" else ""
    hashed, ran = toy.run("python", "-c", JOB.format(late)).split()
    write(1)
    former, back = toy.run("python", "-c", JOB.format("")).split()
    assert (ran, back) == ("2", "1") and hashed != former
