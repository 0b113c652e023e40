"""Predicts a job's time and memory from the records of finished jobs."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from objlens.config.errors import InputError
from objlens.engine.artifact import STORE, Artifact, describe
from objlens.engine.costs import Basis
from objlens.engine.manifest import digest
from objlens.engine.step_costs import cost, declared, estimate

# Arguments and settings that change how many items a job has, or its numbers, but not its pace.
AMOUNTS = {
    *("images", "root", "questions", "prompts", "limit", "train_limit", "shard", "shards"),
    *("steps", "seed", "learning_rate"),
}
# A shorter job is mostly start-up, and says nothing of one over `SIMILAR` times its size.
SHORT_SECONDS, SIMILAR = 60, 2


class Size(NamedTuple):
    """What jobs of a step are compared by.

    Attributes:
        kind: The same for jobs that run the same models in the same way.
        counted: Its seconds on the usual GPU, if its models' counts are shipped.
    """

    kind: str
    items: float
    counted: float | None


class Usage(NamedTuple):
    """`seconds` is None for a job that went on from a checkpoint."""

    time: str
    gpu: str | None
    size: Size
    seconds: float | None
    peak_mb: float


class Expected(NamedTuple):
    """A job's seconds at the mean pace of finished jobs, and at the slowest; and their GPU."""

    seconds: float
    longest: float
    gpu: str | None


def size(job: Artifact) -> Size | None:
    """None for a step that declares no rate."""
    if job.step not in declared() or not cost(job.step).seconds:
        return None
    items, counted = cost(job.step).items(job, False), None
    with suppress(InputError):
        items = cost(job.step).items(job, True)
    with suppress(InputError):
        counted = estimate(job, Basis()).seconds
    return Size(_kind(job), items, counted) if 0 < items < math.inf else None


def expected(job: Artifact, on_gpu: bool | None = None) -> Expected | None:
    """Predict the time from jobs of the same models, or else scale other models' by FLOPs."""
    past = [each for each in _past(job.step, on_gpu) if each.seconds is not None]
    if not past or not (own := size(job)):
        return None
    for alike in (True, False):
        pairs = [
            (each.seconds or 0, share)
            for each in past
            if (each.size.kind == own.kind) == alike
            and (share := _share(each.size, own))
            and ((each.seconds or 0) >= SHORT_SECONDS or share * SIMILAR >= 1)
        ]
        if pairs:
            mean = sum(seconds for seconds, _ in pairs) / sum(share for _, share in pairs)
            return Expected(mean, max(seconds / share for seconds, share in pairs), past[0].gpu)
    return None


def peak_mb(job: Artifact, on_gpu: bool) -> float | None:
    """The largest peak memory among jobs of the same models and at least half the size."""
    if not (past := _past(job.step, on_gpu)) or not (own := size(job)):
        return None
    alike = (each for each in past if each.size.kind == own.kind)
    peaks = (each.peak_mb for each in alike if own.items <= SIMILAR * each.size.items)
    return max(peaks, default=None)


def _share(done: Size, own: Size) -> float | None:
    """The work of a finished job, as a share of this one's."""
    if done.counted and own.counted:
        return done.counted / own.counted
    return done.items / own.items if done.kind == own.kind else None


def _past(step: str, on_gpu: bool | None) -> list[Usage]:
    """The step's jobs on its latest hardware. `on_gpu` limits the search to GPUs or CPUs."""
    folder = Path(STORE, step).absolute()
    found = _folder(folder, folder.stat().st_mtime_ns) if folder.is_dir() else []
    if on_gpu is not None and cost(step).gpu:
        found = [each for each in found if bool(each.gpu) == on_gpu]
    return [each for each in found if each.gpu == found[0].gpu]


@lru_cache(64)
def _folder(folder: Path, modified: int) -> list[Usage]:
    found = filter(None, map(_read, folder.glob("*.run.json")))
    return sorted(found, key=lambda each: each.time, reverse=True)


@cache
def _read(file: Path) -> Usage | None:
    """None if it is damaged, or from a version that recorded no usage."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(file.read_bytes())
        work, seconds = record["work"], None if record["resumed"] else float(record["seconds"])
        known = Size(work["kind"], float(work["items"]), float(work["counted"] or 0))
        gpu, peak = record["hardware"]["gpu"], float(record["peak_mb"])
        return Usage(str(record["time"]), gpu, known, seconds, peak)
    return None


@cache
def _kind(job: Artifact) -> str:
    def paced(value: Any) -> Any:
        if isinstance(value, Artifact):
            return [value.step, _kind(value)]
        known = value if isinstance(value, Mapping) else describe(value)
        if not isinstance(known, Mapping):
            return known
        return {key: paced(each) for key, each in known.items() if key not in AMOUNTS}

    return digest(paced(job.arguments))[:16]
