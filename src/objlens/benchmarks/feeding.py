"""A head whose features lie on a slow network disk, and are more than it may keep in memory."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from objlens.backbones.device import default_device
from objlens.benchmarks import vqa_data
from objlens.benchmarks.measure import FULL, LATENCY, RATE, Scale, case
from objlens.benchmarks.vqa import BATCH_SIZE
from objlens.config.progress import progress
from objlens.store import hdf5, staging
from objlens.store.rows import StoredRows
from objlens.tasks.shared.head_trial import timed, tuned
from objlens.vqa import order
from objlens.vqa.examples import GPU_READERS, Examples
from objlens.vqa.feeding import fed

FEATURES, QUESTIONS_AN_IMAGE = (4096, 256, 1024), 10
STEPS = 8
Step = Callable[..., None]


class Slow(StoredRows):
    """Rows on the network disk. The system's cache keeps one batch of them, or of their copy."""

    is_shared = True
    link = threading.Lock()

    def _read_at(self, out: NDArray[Any], position: int) -> int:
        time.sleep(LATENCY)
        with self.link:
            time.sleep(out.nbytes / RATE)
        return super()._read_at(out, position)

    def fill(self, out: NDArray[Any], rows: NDArray[np.int64]) -> None:
        super().fill(out, rows)
        self.forget()

    def forget(self) -> None:
        descriptor = self._copy.file.fileno() if self._copy else self._file
        if hasattr(os, "posix_fadvise"):  # macOS has none, and its cache then helps
            os.fsync(descriptor)  # pages that are still to be written would stay
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    from objlens.benchmarks import checking  # it needs google-crc32c, which a head does not

    return [*heads(scale), *checking.run(scale)]


def heads(scale: Scale) -> list[dict[str, Any]]:
    """Seconds a step, not compiled. The baseline reads each batch from the network disk.

    `disk_mb` is what a step read from a real disk, by the system's count: it shows that the cache
    did not help. With no head, a step is all waiting, and no head can be fed faster.
    """
    device, shape = default_device(), scale.pick(FEATURES, (32, 4, 8))
    precision, count = "bfloat16" if device.type == "cuda" else "float32", scale.pick(STEPS, 1)
    steps: dict[str, Step] = {f"T-{n}": tuned(shape[2], n, precision, False) for n in (2, 1)}
    steps["no head"] = lambda *_: None
    places = {"staged": 0.0} | ({"on the device": np.inf} if device.type == "cuda" else {})
    cases = []
    with TemporaryDirectory() as folder, _staging_in(folder):
        questions, path = range(QUESTIONS_AN_IMAGE * shape[0]), Path(folder, "inputs.h5")
        vqa_data.write(path, len(questions), shape[0], shape)
        with hdf5.read(path, "text") as file:
            features = Slow(file["features"])
        far, size = replace(vqa_data.read(path), features=features), features.size
        setting = {
            "file_mb": size([range(shape[0])]) / 1e6,
            "cache_allowed_mb": size([range(BATCH_SIZE)]) / 1e6,
            "network": f"{RATE / 1e6:g} MB/s, {LATENCY * 1e3:g} ms",
        }
        features.forget()
        plain = {name: _step(steps[name], far, count) for name in progress("in place", steps)}
        for place, space in places.items():
            start = time.perf_counter()
            with fed(far, [questions], 2 * len(questions), device, space) as near:
                assert isinstance(near.features, Slow)
                near.features.forget()
                ready = time.perf_counter() - start
                for name in progress(place, steps):
                    ours, waiting, read = _step(steps[name], near, count)
                    found = case(f"{name}, {place}, {device.type}", ours, plain[name][0])
                    found.update(waiting_percent=waiting, baseline_waiting_percent=plain[name][1])
                    cases.append(found | {"staging_s": ready, "disk_mb": read} | setting)
    return cases


def _step(step: Step, examples: Examples, count: int) -> tuple[float, float, float | None]:
    """A step's seconds, the percentage of them spent waiting, and its megabytes from a disk."""
    device = default_device()
    # So many steps use up what was read ahead while the first was slow.
    warm = 2 + (GPU_READERS if device.type == "cuda" else 0)
    rows = order.batches(range(len(examples.spans)), BATCH_SIZE, seed=0)
    batches: Any = examples.batches(rows, device)
    with closing(batches):
        for inputs in islice(batches, warm):
            timed(partial(step, *inputs))
        waiting, working, before = 0.0, 0.0, _disk_bytes()
        for _ in range(count):
            seconds, inputs = timed(partial(next, batches))
            waiting, working = waiting + seconds, working + timed(partial(step, *inputs))[0]
        after = _disk_bytes()
    read = None if before is None or after is None else (after - before) / count / 1e6
    return (waiting + working) / count, 100 * waiting / (waiting + working), read


def _disk_bytes() -> int | None:
    counts = Path("/proc/self/io")
    return int(counts.read_text().split("\nread_bytes:")[1].split()[0]) if counts.exists() else None


@contextmanager
def _staging_in(folder: str) -> Iterator[None]:
    """Copies go where a job's would; or into `folder`, if a job would make none."""
    before = os.environ.get(staging.STAGE, "")
    os.environ[staging.STAGE] = str(staging.folder() or folder)
    try:
        yield
    finally:
        os.environ[staging.STAGE] = before
