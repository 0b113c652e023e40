"""Jobs that start together and check one large input, which lies on a slow disk."""

import fcntl
import json
import multiprocessing
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from objlens.benchmarks.measure import RATE, Scale, case
from objlens.store import integrity

JOBS = 8
INPUT, READINGS = "input.h5", "readings"


def run(scale: Scale) -> list[dict[str, Any]]:
    """The seconds until every job may start its work, on the network disk.

    No job has checked the file yet. In the baseline each reads it for itself.
    """
    size = scale.pick(integrity.LARGE_BYTES, 10**6)
    with TemporaryDirectory() as name:
        path = Path(name, INPUT)
        with path.open("wb") as file:
            file.truncate(size)
        record = {"checksums": integrity.checksums(path)}
        path.with_suffix(".run.json").write_text(json.dumps(record))
        (ours, once), (plain, each) = (_together(name, large) for large in (size, size + 1))
    name = f"{JOBS} jobs check {size / 1e9:g} GB"
    return [case(name, ours, plain, readings=once, baseline_readings=each)]


def _together(folder: str, large: int) -> tuple[float, int]:
    """The seconds, and how often the file was read. One under `large` bytes is read by each job."""
    Path(folder, READINGS).write_bytes(b"")
    context = multiprocessing.get_context("spawn")
    gate = context.Barrier(JOBS + 1, timeout=120)
    jobs = [context.Process(target=_job, args=(folder, large, gate)) for _ in range(JOBS)]
    for job in jobs:
        job.start()
    gate.wait()
    start = time.perf_counter()
    for job in jobs:
        job.join()
    if any(job.exitcode for job in jobs):
        raise RuntimeError("A job failed, so the times would not compare.")
    return time.perf_counter() - start, Path(folder, READINGS).stat().st_size


def _job(folder: str, large: int, gate: Any) -> None:
    checksum = integrity._checksum

    def slowed(file: Path) -> str:
        with Path(READINGS).open("ab") as disk:
            fcntl.flock(disk, fcntl.LOCK_EX)  # all jobs share the disk's rate
            disk.write(b".")
            time.sleep(file.stat().st_size / RATE)
        return checksum(file)

    os.chdir(folder)
    integrity.LARGE_BYTES, integrity._checksum = large, slowed
    gate.wait()
    integrity.verify(Path(INPUT))
