"""What a job asks for: a GPU or none, threads, memory and time, from its step's cost.

What finished jobs took replaces the cost's guesses. A job that outruns its request is tried again
with more, and then with no less than the guess.
"""

import math
from contextlib import suppress

from objlens.config.errors import InputError
from objlens.config.threads import THREADS
from objlens.engine import usage
from objlens.engine.artifact import Artifact
from objlens.engine.costs import Basis, Estimate
from objlens.engine.step_costs import cost, estimate

START_MINUTES = 15
# How much longer a job that is meant for a GPU takes without one.
CPU_SLOWDOWN = 30
# Over what was measured. Snakemake runs twice inside each job, which takes memory too.
TIME_MARGIN, MEMORY_MARGIN, WRAPPER_MB = 2, 1.5, 1000


def uses_gpu(step: str) -> bool:
    return cost(step).gpu


def threads(artifact: Artifact) -> int:
    """The job's threads. They ignore the machine, since they can change a result's last digits."""
    return THREADS if cost(artifact.step).threaded and not _is_small(artifact) else 1


def memory_mb(artifact: Artifact, attempt: int, most: int, gpus: bool = True) -> int:
    """The memory to request, with room for the inputs that the job reads repeatedly."""
    kind = cost(artifact.step)
    own = kind.small_mb if _is_small(artifact) else kind.mb
    if peak := usage.peak_mb(artifact, gpus):
        own = max(math.ceil(MEMORY_MARGIN * peak) + WRAPPER_MB, own if attempt > 1 else 0)
    inputs = sum(
        kind.reread(artifact, needed) * needed.path.stat().st_size
        for needed in artifact.inputs
        if kind.reread and needed.path.is_file()
    )
    return min(own * attempt + round(inputs / 10**6), most)


def gpu_gb(artifact: Artifact) -> float:
    """The GPU memory that it needs, as far as that is known yet."""
    with suppress(InputError):
        return estimate(artifact, Basis()).gpu_gb
    return Estimate().gpu_gb


def minutes(artifact: Artifact, attempt: int, most: int, gpus: bool = True) -> int:
    kind = cost(artifact.step)
    if (items := kind.items(artifact, False)) == math.inf:
        return most
    work = items * kind.seconds / 60 * (CPU_SLOWDOWN if kind.gpu and not gpus else 1)
    with suppress(InputError):  # its data's size or its model's arithmetic is not known yet
        work = max(work, TIME_MARGIN * (estimate(artifact, Basis()).seconds or 0) / 60)
    if measured := usage.expected(artifact, gpus):
        work = max(TIME_MARGIN * measured.longest / 60, work if attempt > 1 else 0)
    return min(math.ceil(START_MINUTES + work) << (attempt - 1), most)


def _is_small(artifact: Artifact) -> bool:
    kind = cost(artifact.step)
    return kind.items(artifact, False) < kind.few
