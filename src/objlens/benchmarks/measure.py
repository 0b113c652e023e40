"""Measuring time and memory."""

import multiprocessing
import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from objlens.config.backbones import Backbone

T = TypeVar("T")
PHOTOGRAPH = (500, 375)
# The network disk: bytes a second for all readers together, and seconds a request.
RATE, LATENCY = 200e6, 0.002


@dataclass(frozen=True)
class Scale:
    """How much a benchmark does.

    Attributes:
        brief: Fewer rounds, and no measure of the host's memory, which takes the longest.
        toy: Tiny models and data too. That shows that it runs, and its times say nothing.
    """

    brief: bool = False
    toy: bool = False

    def pick(self, real: T, toy: T) -> T:
        return toy if self.toy else real

    def rounds(self, usual: int, brief: int) -> int:
        return self.pick(brief if self.brief else usual, 1)

    def vit(self, name: str) -> Backbone:
        """One of timm's, with random weights."""
        size: dict[str, Any] = self.pick({}, {"depth": 4, "embed_dim": 48, "num_heads": 3})
        return Backbone(source=f"timm:{name}", weights="random", arguments=size)

    def memory(self, job: Callable[[int], object], size: int) -> dict[str, float]:
        return {} if self.brief else memory(job, size)


FULL, BRIEF, TOY = Scale(), Scale(brief=True), Scale(brief=True, toy=True)


def case(name: str, ours_s: float, baseline_s: float, **more: Any) -> dict[str, Any]:
    """A row of `objlens benchmark`."""
    times = {"ours_s": ours_s, "baseline_s": baseline_s, "speedup": baseline_s / ours_s}
    return {"case": name, **times, **more}


def blobs(count: int, size: tuple[int, int] = PHOTOGRAPH) -> Iterator[Image.Image]:
    """Smooth blobs of colour."""
    random = np.random.default_rng(0)
    for _ in range(count):
        yield Image.fromarray(random.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize(size)


def memory(job: Callable[[int], object], size: int) -> dict[str, float]:
    """The peak memory of `job(size)` and of `job(10 * size)`, each in a new process."""
    # A process that is spawned, or forked from this one, would start with this one's peak.
    server = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, server, max_tasks_per_child=1) as pool:
        small, large = pool.map(_peak_mb, [job, job], [size, 10 * size])
    return {"peak_mb": small, "tenfold_peak_mb": large, "memory_ratio": large / small}


def _peak_mb(job: Callable[[int], object], size: int) -> float:
    job(size)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
