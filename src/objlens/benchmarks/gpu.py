"""Run the GPU tests and every benchmark within ten minutes, and write one JSON file.

It needs only torch, timm, transformers and h5py, and downloads nothing. A part that needs another
library is skipped where that is missing. Without a GPU it runs at toy sizes, to show that it works.
"""

import argparse
import json
import multiprocessing
import os
import platform
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import objlens
from objlens.benchmarks.measure import BRIEF, TOY
from objlens.config.errors import InputError, exit_on_bad_input, say
from objlens.store.atomic import write_text

MINUTES = 9.5
NEEDED = ("torch", "timm", "transformers", "h5py")


class Part(NamedTuple):
    """`function` is `MODULE.FUNCTION` in this package. It may take its `share` of the time."""

    function: str
    share: float = 0.2


def _test(name: str) -> dict[str, Part]:
    return {f"test {name}": Part(f"gpu_checks.{name}")}


# What matters most on a GPU comes first, in case time runs out.
PARTS = {
    "machine": Part("gpu.machine"),
    **_test("head_gradients"),
    **_test("head_learns_and_resumes"),
    **_test("features_on_the_device"),
    **_test("extraction"),
    **_test("trained_models"),
    **_test("discovery"),
    **_test("decoding"),
    "discovery": Part("discovery.object_dino"),
    "decoding": Part("decoding.run"),
    "vqa, T-2": Part("vqa.shallow", 0.25),
    **_test("compiled_head_gradients"),
    "vqa, T-15": Part("vqa.deep", 0.4),
    "feeding": Part("feeding.heads"),
    "features": Part("features.run"),
    "scorecard": Part("scorecard.run"),
    "discovery, own methods": Part("objlens_method.run"),
    "questions": Part("questions.run"),
    "planning": Part("planning.run"),
    "feeding, checksums": Part("checking.run"),
}


class Target(NamedTuple):
    """A bound on the `key` of the case of `part` whose name starts with `case`."""

    part: str
    case: str
    key: str
    least: float | None = None
    most: float | None = None


TARGETS = [
    Target("vqa, T-2", "T-2 on 256x1024", "speedup", least=10),
    Target("vqa, T-15", "T-15 on 7x64", "speedup", least=10),
    Target("discovery", "object-dino", "times_forward", most=1.2),
    Target("decoding", "guided against regular", "ratio", most=1.3),
]


def machine() -> dict[str, Any]:
    import torch

    from objlens.backbones.device import default_device

    gpu = torch.cuda.get_device_properties(0) if default_device().type == "cuda" else None
    return {
        "gpu": gpu and gpu.name,
        "gpu_gb": gpu and round(gpu.total_memory / 1e9),
        "cuda": torch.version.cuda,
        "threads": torch.get_num_threads(),
        "system": platform.platform(),
        "python": platform.python_version(),
        **{name: str(import_module(name).__version__) for name in NEEDED},
    }


def attempt(function: str, toy: bool) -> dict[str, Any]:
    """Run one part in this process."""
    module, name = function.split(".")
    try:
        run = getattr(import_module(f"objlens.benchmarks.{module}"), name)
        if module == "gpu":
            return {"status": "ok", "found": run()}
        if module == "gpu_checks":
            run(import_module("objlens.backbones.device").default_device())
            return {"status": "ok"}
        return {"status": "ok", "cases": run(TOY if toy else BRIEF)}
    except Exception as error:
        absent = (error.name or "").split(".")[0] if isinstance(error, ModuleNotFoundError) else ""
        if absent and absent not in (*NEEDED, "objlens"):
            return {"status": "skipped", "why": f"It needs {absent}."}
        why = traceback.format_exception_only(error)[-1].strip()
        return {"status": "failed", "why": why, "traceback": traceback.format_exc()}


class Worker:
    """A process that runs the parts, so that a crash, a hang or a spoilt GPU costs only one."""

    def __init__(self) -> None:
        self._process: Any = None

    def run(self, function: str, toy: bool, seconds: float) -> dict[str, Any]:
        if seconds <= 0:
            return {"status": "out of time"}
        if self._process is None:
            self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            self._pipe, theirs = multiprocessing.Pipe()
            spawn = multiprocessing.get_context("spawn")
            self._process = spawn.Process(target=_serve, args=(theirs, self._folder.name))
            self._process.start()
            theirs.close()
        try:
            self._pipe.send((function, toy))
            outcome = self._pipe.recv() if self._pipe.poll(seconds) else {"status": "out of time"}
        except (EOFError, OSError):
            self._process.join(5)
            why = f"Its process ended with status {self._process.exitcode}."
            outcome = {"status": "failed", "why": why}
        if outcome["status"] not in ("ok", "skipped"):
            self.stop()
        return outcome

    def stop(self) -> None:
        """With the processes that it started, and their files."""
        if process := self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()  # in case it has no group yet
            process.join(5)
            self._folder.cleanup()
            self._process = None


def _serve(pipe: Any, folder: str) -> None:
    os.setsid()
    os.dup2(2, 1)  # standard output is for the results
    os.environ |= {"TMPDIR": folder, "HF_HUB_OFFLINE": "1"}
    tempfile.tempdir = folder
    with suppress(EOFError):
        while True:
            pipe.send(attempt(*pipe.recv()))


def judged(parts: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """`met` is null for a target that was not measured."""
    found = []
    for target in TARGETS:
        cases = parts.get(target.part, {}).get("cases", ())
        value = next((c[target.key] for c in cases if c["case"].startswith(target.case)), None)
        met = None if value is None else (target.least or 0) <= value <= (target.most or value)
        found.append({**target._asdict(), "value": value, "met": met})
    return found


def run(out: Path, minutes: float) -> dict[str, Any]:
    """The file is written after every part, so a run that is cut off keeps what it had."""
    start, allowed, worker = time.monotonic(), 60 * minutes, Worker()
    parts: dict[str, dict[str, Any]] = {name: {"status": "not run"} for name in PARTS}
    report: dict[str, Any] = {"format_version": 1, "objlens": objlens.__version__}
    write_text(out, json.dumps(report))  # a folder that takes no file is found out at once
    toy = True
    try:
        for name, part in PARTS.items():
            began = time.monotonic()
            seconds = min(part.share * allowed, start + allowed - began)
            parts[name] = worker.run(part.function, toy, seconds)
            parts[name]["seconds"] = round(time.monotonic() - began, 1)
            say(f"{name}: {parts[name]['status']}. {parts[name].get('why', '')}")
            toy = not parts["machine"].get("found", {}).get("gpu")
            report |= {
                "sizes": "toy: with no GPU, the times say nothing" if toy else "real",
                "seconds": round(time.monotonic() - start),
                "targets": judged({} if toy else parts),
                "parts": parts,
            }
            write_text(out, json.dumps(report, indent=1) + "\n")
            if parts["machine"]["status"] != "ok":
                cause = parts["machine"].get("why", "Importing them took too long.")
                raise InputError(f"this needs {', '.join(NEEDED)}, installed and working. {cause}")
    finally:
        worker.stop()
    return report


def main() -> None:
    parser = argparse.ArgumentParser("python -m objlens.benchmarks.gpu", description=__doc__)
    parser.add_argument("--out", type=Path, default="objlens-gpu.json", help="default: %(default)s")
    parser.add_argument("--minutes", type=float, default=MINUTES, help="default: %(default)s")
    given = parser.parse_args()
    if not 0 < given.minutes <= 1440:
        parser.error("--minutes must be above 0, and at most 1440")
    with exit_on_bad_input():
        report = run(given.out, given.minutes)
    for target in (each for each in report["targets"] if each["met"] is not None):
        verdict = "met" if target["met"] else "MISSED"
        print(f"{target['case']}: {target['key']} {target['value']:.3g}, target {verdict}")
    print(f"Wrote {given.out}. Sizes were {report['sizes']}.")
    sys.exit(any(each["status"] not in ("ok", "skipped") for each in report["parts"].values()))


if __name__ == "__main__":
    main()
