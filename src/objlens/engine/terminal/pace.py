"""How long the rest of a run will take: each job's guess, corrected by the jobs that have run."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from objlens.engine import usage
from objlens.engine.artifact import Artifact
from objlens.engine.step_costs import cost

# What any job takes to start, with torch and without it.
START_SECONDS = {True: 8, False: 2}
# The declared rates are generous for a GPU and so about right for a CPU, except for these steps.
CPU_SLOWDOWN = {"head": 8, "probe": 0.2}
# A job's own count of its work, as `objlens.config.progress` writes it to the log.
COUNT = re.compile(r"^[^:\n]+: (\d+)/(\d+) \[.*", re.MULTILINE)
TAIL_BYTES = 2000


@dataclass
class Job:
    """One job of a run.

    Attributes:
        guess: Its seconds, as expected before the run.
        offset: Where this run's part of its log starts.
        began, ended: In seconds since the run began.
    """

    name: str
    rule: str
    guess: float
    log: Path | None = None
    offset: int = 0
    began: float | None = None
    ended: float | None = None

    def said(self, most: int | None = None) -> str:
        """What it has written in this run; with `most`, only that many of the last bytes."""
        if self.log is None or not self.log.is_file():
            return ""
        with self.log.open("rb") as file:
            file.seek(max(self.offset, self.log.stat().st_size - most if most else 0))
            return file.read().decode(errors="replace")

    def progress(self, now: float) -> tuple[float, float]:
        """The seconds that it has run, and the share of its work that is known to be done."""
        if self.began is None:
            return 0, 0
        if self.ended is not None:
            return self.ended - self.began, 1
        done, total = map(int, (COUNT.findall(self.said(TAIL_BYTES)) or [(0, 1)])[-1])
        return now - self.began, min(done / max(total, 1), 0.95)


def guess(artifact: Artifact | None, on_gpu: bool) -> float:
    """From finished jobs like it, or else from its step's declared rate."""
    if artifact is None:
        return 1
    kind = cost(artifact.step)
    if measured := usage.expected(artifact, on_gpu):
        return START_SECONDS[kind.gpu] + measured.seconds
    items = kind.items(artifact, False)
    slowdown = 1 if on_gpu else CPU_SLOWDOWN.get(artifact.step, 1)
    return START_SECONDS[kind.gpu] + (items * kind.seconds * slowdown if items < math.inf else 0)


def seconds_left(jobs: Collection[Job], now: float) -> float:
    """A rule's waiting jobs are taken to be as far from their guesses as its started ones are."""
    states = [(job, *job.progress(now)) for job in jobs]
    taken, guessed = defaultdict[str, float](float), defaultdict[str, float](float)
    for job, seconds, share in states:
        if share:
            taken[job.rule] += seconds
            guessed[job.rule] += job.guess * share
    work = sum(
        job.guess * (1 - share) * (taken[job.rule] / guessed[job.rule] if job.rule in taken else 1)
        for job, _, share in states
    )
    at_once = sum(seconds for _, seconds, _ in states) / now if now else 1
    return work / max(at_once, 1)


def in_words(seconds: float) -> str:
    minutes = seconds / 60
    if minutes < 1:
        return "under a minute left"
    return f"about {minutes:.0f} min left" if minutes < 100 else f"about {minutes / 60:.1f} h left"
