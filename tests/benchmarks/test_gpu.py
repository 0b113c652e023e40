"""The command for a borrowed GPU, on a CPU at toy sizes; and its tests, where there is a GPU."""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement

import objlens
from objlens.benchmarks import gpu, gpu_checks
from objlens.cli.benchmark import Name

TESTS = [name for name in gpu.PARTS if name.startswith("test ")]
# Their own work is done by scipy, ruamel.yaml, Snakemake or google-crc32c.
NEED_MORE = ["scorecard", "discovery, own methods", "questions", "planning", "feeding, checksums"]


def link_bare_environment(folder):
    """What `pip install torch timm transformers h5py` installs, less pydantic."""
    waiting, seen = [*gpu.NEEDED], {"pydantic"}
    while waiting:
        found = metadata.distribution(waiting.pop())
        if found.name not in seen:
            seen.add(found.name)
            wanted = map(Requirement, found.requires or ())
            waiting += [r.name for r in wanted if not r.marker or r.marker.evaluate({"extra": ""})]
            for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                if not (folder / top).exists():
                    (folder / top).symlink_to(found.locate_file(top))
    (folder / "objlens").symlink_to(Path(objlens.__file__).parent)
    assert not {"snakemake", "pydantic", "scipy", "pytest"} & {*os.listdir(folder)}  # noqa: PTH208


def assert_timed(part):
    assert part["status"] == "ok", part
    assert part["cases"]
    for case in part["cases"]:
        assert case["speedup"] == pytest.approx(case["baseline_s"] / case["ours_s"])


@pytest.mark.workflow
def test_it_runs_to_its_end_with_only_four_libraries(tmp_path):
    (libraries := tmp_path / "libraries").mkdir()
    link_bare_environment(libraries)
    (here := tmp_path / "here").mkdir()
    variables = os.environ | {"PYTHONPATH": str(libraries), "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-S", "-m", "objlens.benchmarks.gpu"]
    done = subprocess.run(command, cwd=here, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (file,) = here.iterdir()
    report = json.loads(file.read_text())
    parts = report["parts"]
    assert [name for name in parts if parts[name]["status"] != "ok"] == NEED_MORE
    assert parts["discovery, own methods"]["why"] == "It needs scipy."
    for name in parts.keys() - {"machine", *TESTS, *NEED_MORE}:
        assert_timed(parts[name])
    assert {target.part for target in gpu.TARGETS} <= parts.keys()
    assert "toy" in report["sizes"] and {each["met"] for each in report["targets"]} == {None}
    # A toy's head is neither target's.
    measured = [each["part"] for each in gpu.judged(parts) if each["value"]]
    assert measured == ["discovery", "decoding"]


@pytest.mark.workflow
@pytest.mark.parametrize("name", [*NEED_MORE, "discovery"])
def test_the_other_parts_run_where_objlens_is_installed(name):
    assert_timed(part := gpu.attempt(gpu.PARTS[name].function, toy=True))
    if name == "feeding, checksums":
        assert (part["cases"][0]["readings"], part["cases"][0]["baseline_readings"]) == (1, 8)


def test_it_leaves_out_no_benchmark_and_no_test():
    functions = {part.function for part in gpu.PARTS.values()}
    own = (
        n
        for n, f in vars(gpu_checks).items()
        if getattr(f, "__module__", "") == gpu_checks.__name__
    )
    assert {f"gpu_checks.{name}" for name in own if name[0] != "_"} <= functions
    need_the_hub = {Name.commands, Name.compare}
    assert set(Name) - need_the_hub <= {function.split(".")[0] for function in functions}


def test_targets_are_judged_in_their_own_direction():
    heads = [{"case": "T-2 on 256x1024", "speedup": 12}, {"case": "T-15 on 7x64", "speedup": 9}]
    boxes = [{"case": "object-dino, DINOv2-B", "times_forward": 1.25}]
    parts = {"vqa, T-2": {"cases": heads[:1]}, "vqa, T-15": {"cases": heads[1:]}}
    parts |= {"discovery": {"cases": boxes}, "decoding": {}}
    assert [each["met"] for each in gpu.judged(parts)] == [True, False, False, None]
    boxes[0]["times_forward"] = 1.15
    assert gpu.judged(parts)[2]["met"]


FAULTS = """
import os, sys, time, types
sys.modules["objlens.benchmarks.faults"] = faults = types.ModuleType("faults")
faults.hang = lambda scale: time.sleep(600)
faults.crash = lambda scale: os._exit(7)
faults.fail = lambda scale: 1 / 0
faults.work = lambda scale: [os.getpid()]
"""


def test_a_part_that_hangs_crashes_or_fails_costs_only_itself(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    worker, processes = gpu.Worker(), set()
    try:
        for fault, seconds, said in [
            ("hang", 0.1, "out of time"),
            ("crash", 60, "ended with status 7"),
            ("fail", 60, "ZeroDivisionError"),
        ]:
            processes |= {*worker.run("faults.work", True, 60)["cases"]}
            assert said in str(worker.run(f"faults.{fault}", True, seconds))
    finally:
        worker.stop()
    assert len(processes) == 3
    for process in processes:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", TESTS)
def test_on_a_gpu(name):
    getattr(gpu_checks, name.removeprefix("test "))(torch.device("cuda"))
