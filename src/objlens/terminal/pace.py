"""How much of a run is done, and how long the rest will take on this machine."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from objlens.engine import usage
from objlens.engine.artifact import Artifact
from objlens.engine.costs import Basis
from objlens.engine.step_costs import estimate
from objlens.errors import InputError

# First guesses. They only weigh jobs against each other, since the run's own pace scales them all.
START_SECONDS, CPU_SLOWDOWN = 6, 300
# A job's own count of its work, as `objlens.progress` writes it to the log.
COUNT = re.compile(r"^[^:\n]+: (\d+)/(\d+) \[.*", re.MULTILINE)
TAIL_BYTES = 2000


@dataclass
class Job:
    """`offset` is where this run's part of its log starts."""

    name: str
    work: float
    log: Path | None
    offset: int = 0

    def said(self, most: int | None = None) -> str:
        """What it has written in this run; with `most`, only that many of the last bytes."""
        if self.log is None or not self.log.is_file():
            return ""
        with self.log.open("rb") as file:
            file.seek(max(self.offset, self.log.stat().st_size - most if most else 0))
            return file.read().decode(errors="replace")

    @property
    def share(self) -> float:
        counts = COUNT.findall(self.said(TAIL_BYTES))
        return min(int(counts[-1][0]) / max(int(counts[-1][1]), 1), 0.95) if counts else 0


def work(artifact: Artifact | None, on_gpu: bool) -> float:
    """About its seconds: those of finished jobs like it, or else from its counted arithmetic."""
    if artifact is not None:
        with suppress(InputError):  # its data's size or its model's arithmetic is not known yet
            if measured := usage.expected(artifact, on_gpu):
                return START_SECONDS + measured.seconds
            counted = estimate(artifact, Basis()).seconds or 0
            return START_SECONDS + counted * (1 if on_gpu else CPU_SLOWDOWN)
    return START_SECONDS / (1 if artifact else 6)


def share_done(finished: float, running: Iterable[Job], total: float) -> float:
    return (finished + sum(job.work * job.share for job in running)) / total if total else 1


def time_left(elapsed: float, share: float) -> str:
    """Empty until enough is done to tell."""
    if share < 0.02 or elapsed < 10:
        return ""
    minutes = elapsed * (1 - share) / share / 60
    if minutes < 1:
        return "under a minute left"
    return f"about {minutes:.0f} min left" if minutes < 100 else f"about {minutes / 60:.1f} h left"
