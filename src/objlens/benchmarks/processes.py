"""Timing a whole command, start-up included, against a script from `bare.py`."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from objlens.benchmarks import measure

OBJLENS = ("-c", "from objlens.cli.main import main; main()")
BARE = Path(__file__).with_name("bare.py")


class Seconds(NamedTuple):
    clock: float
    cpu: float


def python(folder: Path, *arguments: str | Path) -> tuple[Seconds, subprocess.CompletedProcess]:
    """Run Python in a new process. Its children's time counts too."""
    cpu, clock = _children_seconds(), time.perf_counter()
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Seconds(time.perf_counter() - clock, _children_seconds() - cpu), done


def objlens(folder: Path, *arguments: str | Path) -> Seconds:
    return python(folder, *OBJLENS, *arguments)[0]


def bare(
    folder: Path, job: str, files: Sequence[Path], *arguments: str | Path, most: int | None = None
) -> Seconds:
    """With more than `most` files, so many are timed, and the time after start-up is scaled."""
    sample = files[:: max(len(files) // (most or len(files)), 1)]
    (listing := folder / "files.json").write_text(json.dumps([*map(str, sample)]), encoding="utf-8")
    whole, done = python(folder, "-P", BARE, job, listing, *arguments)
    work, more = map(float, done.stdout.split()[-2:]), len(files) / len(sample) - 1
    return Seconds(*(total + more * part for total, part in zip(whole, work, strict=True)))


def case(name: str, ours: Seconds, baseline: Seconds) -> dict[str, Any]:
    """`cost` is ours over the baseline, in CPU time, which other load disturbs less."""
    cpu = {"ours_cpu_s": ours.cpu, "baseline_cpu_s": baseline.cpu, "cost": ours.cpu / baseline.cpu}
    return measure.case(name, ours.clock, baseline.clock, **cpu)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
