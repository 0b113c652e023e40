"""The one cost model: a job's amount of work, times a rate.

The rates that tasks declare are generous guesses for one data-centre GPU. A step's `estimate`
counts or times its models instead, and `engine.usage` corrects both by the jobs that have run.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from objlens.engine.artifact import Artifact
from objlens.engine.gpu_rates import USUAL, Gpu

# Counts a job's items. The flag asks for an exact count, which may read the store or raise
# `InputError`; without it, the count is an upper bound that follows from the job alone.
Count = Callable[[Artifact, bool], float]
# Allowed to every job on a GPU, for CUDA itself and for a batch on its way through a model.
WORKING_BYTES = 4e9


class Basis(NamedTuple):
    """What an estimate rests on.

    Attributes:
        timed: Time each model on this machine, in place of counting its arithmetic for `gpu`.
        builds: Whether a model whose count is not shipped may be built, which imports torch.
    """

    gpu: Gpu = USUAL
    timed: bool = False
    builds: bool = False


class Estimate(NamedTuple):
    """The estimated cost of a whole job.

    Attributes:
        seconds: None if it runs no model.
        bytes: What it stores.
        waiting: The part of `seconds` in which the GPU waits for data.
        staged: The bytes that it copies to its node's own disk.
        weights: The bytes of each pretrained model that it loads, by its source.
        gpu_bytes: The GPU memory that it needs beyond `WORKING_BYTES`, if not that of `weights`.
    """

    seconds: float | None = None
    bytes: float = 0
    waiting: float = 0
    staged: float = 0
    weights: Mapping[str, float] = {}
    gpu_bytes: float | None = None

    @property
    def gpu_gb(self) -> float:
        """The memory of the smallest GPU that a job on one can run on."""
        held = sum(self.weights.values()) if self.gpu_bytes is None else self.gpu_bytes
        return (held + WORKING_BYTES) / 1e9


@dataclass(frozen=True)
class Cost:
    """What one step takes.

    Attributes:
        seconds: For each item.
        few: With fewer items, a job is mostly start-up, and gets one thread.
        mb, small_mb: The memory of a larger job, and of one with few items.
        threaded: Whether a larger job can use more than one thread.
        reread: The share of an input that a job reads again and again, and so needs memory for.
        estimate: `MODULE.FUNCTION` below `objlens.tasks`: a job's `Estimate`, given a `Basis`.
        first: It checks data. GPU jobs on that data wait for it, and what it says is shown at once.
    """

    gpu: bool
    seconds: float
    items: Count
    few: int = 100
    mb: int = 16_000
    small_mb: int = 4000
    threaded: bool = True
    reread: Callable[[Artifact, Artifact], float] | None = None
    estimate: str | None = None
    first: bool = False


def one(job: Artifact, exact: bool) -> float:
    return 1


def unknown(job: Artifact, exact: bool) -> float:
    return math.inf


def examples(job: Artifact, exact: bool) -> float:
    """How many examples training goes through."""
    for value in job.arguments.values():
        if hasattr(value, "steps") and hasattr(value, "batch_size"):
            return float(value.steps * value.batch_size)
    return math.inf
