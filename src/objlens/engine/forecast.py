"""What jobs will cost in time, disk and downloads: `objlens plan`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from shutil import disk_usage

from tabulate import tabulate

from objlens.config.errors import InputError
from objlens.config.progress import progress
from objlens.engine import usage
from objlens.engine.artifact import Artifact, lineage, resolve
from objlens.engine.costs import Basis, Estimate
from objlens.engine.step_costs import cost, declared, estimate

HOURS_A_YEAR = 8766
SHARED = "(shared)"


@dataclass
class Forecast:
    """Each job's estimate.

    Args:
        measured: Whether the pace of jobs that have finished on a GPU replaces the counted one.
    """

    jobs: Sequence[Artifact]
    basis: Basis
    measured: bool = False
    each: dict[Artifact, Estimate] = field(default_factory=dict, init=False)
    missing: dict[Artifact, str] = field(default_factory=dict, init=False)
    scaled: Counter[str | None] = field(default_factory=Counter, init=False)

    def __post_init__(self) -> None:
        for job in progress("timing", self.jobs) if self.basis.timed else self.jobs:
            try:
                found = estimate(job, self.basis)
            except InputError as error:
                found, self.missing[job] = Estimate(), str(error)
            if self.measured and _on_gpu(job) and (like := usage.expected(job, on_gpu=True)):
                found = found._replace(seconds=like.seconds, waiting=0)
                self.scaled[like.gpu] += 1
            self.each[job] = found
        self._weights = {k: v for each in self.each.values() for k, v in each.weights.items()}

    def hours(self, jobs: Iterable[Artifact]) -> float:
        return sum(self.each[job].seconds or 0 for job in jobs) / 3600

    def gigabytes(self, jobs: Iterable[Artifact]) -> float:
        return sum(self.each[job].bytes for job in jobs) / 1e9

    def gpu_gb(self, job: Artifact) -> float:
        return self.each[job].gpu_gb if _on_gpu(job) and self.each[job].seconds else 0

    def download(self, job: Artifact) -> float:
        """The gigabytes that the job downloads."""
        if job.step == "download":
            return resolve(job.arguments["download"]).gigabytes
        return self._weights.get(job.name, 0) / 1e9 if _fetches_weights(job) else 0

    def table(self, heading: str, group: Callable[[Artifact], str]) -> str:
        groups = defaultdict(list)
        for job in self.jobs:
            groups[group(job)].append(job)
        ranked = sorted(groups.items(), key=lambda pair: (pair[0] == SHARED, -self.hours(pair[1])))

        def row(name: str, jobs: Sequence[Artifact]) -> list[str]:
            sizes = self.hours(jobs), self.gigabytes(jobs), sum(map(self.download, jobs))
            memory = max(map(self.gpu_gb, jobs))
            shown = (rounded(each) if each else "" for each in sizes)
            return [name, f"{len(jobs):,}", *shown, f"{memory:.0f}" if memory else ""]

        hours = "hours" if self.basis.timed else "GPU-hours"
        return tabulate(
            [row(*pair) for pair in (*ranked, ("total", self.jobs))],
            [heading, "jobs", hours, "disk (GB)", "downloads (GB)", "least GPU memory (GB)"],
            disable_numparse=True,
            colalign=("left", *["right"] * 5),
        )

    def downloads(self) -> Iterator[str]:
        for job in self.jobs:
            if job.step == "download":
                download = resolve(job.arguments["download"])
                yield f"{download.target}: about {download.gigabytes:g} GB"
            elif _fetches_weights(job):
                size = f" (about {rounded(found)} GB)" if (found := self.download(job)) else ""
                yield f"{job.name}: from the model hub, unless its cache has it{size}"

    def notes(self) -> Iterator[str]:
        """Sentences that say what the estimated hours include and leave out."""
        for gpu, count in self.scaled.items():
            yield f"The hours of {count:,} jobs follow the pace of those that finished on {gpu}."
        if (hours := self.hours(self.jobs)) > HOURS_A_YEAR / 10:
            yield f"The total is {hours / HOURS_A_YEAR:,.2f} years, one job at a time."
        if (waiting := sum(each.waiting for each in self.each.values()) / 3600) >= 0.05:
            staged = max(each.staged for each in self.each.values()) / 1e9
            yield (
                f"Of the hours, {rounded(waiting)} are spent waiting for data. A job copies up to "
                f"{rounded(staged)} GB to its node's own disk, and is slower if that is too small."
            )
        card = self.basis.gpu
        if large := [job for job in self.jobs if self.gpu_gb(job) > card.memory / 1e9]:
            largest = max(large, key=self.gpu_gb)
            yield (
                f"{len(large):,} of the jobs DO NOT FIT one {card.name}, though they are priced on "
                f"it. The largest, {largest.step} ({largest.name}), needs about "
                f"{self.gpu_gb(largest):.0f} GB. On a cluster, set large_gpu_type in the profile."
            )
        left = [job for job in self.jobs if _on_gpu(job) and self.each[job].seconds is None]
        if steps := Counter(job.step for job in left if job not in self.missing):
            guess = sum(_guess(job) for job in left if job not in self.missing) / 3600
            listed = ", ".join(f"{count:,} {step}" for step, count in steps.items())
            yield f"Not counted: {listed} jobs, generously guessed at {rounded(guess)} GPU-hours."
        for why, count in Counter(self.missing.values()).items():
            yield f"MISSING from the totals, {count} jobs: {why}"

    def room(self, results: Path) -> str:
        """A sentence on the free space of the disk that holds, or will hold, `results`."""
        folder = results if results.is_dir() else results.parent
        free, needed = disk_usage(folder).free / 1e9, self.gigabytes(self.jobs)
        short = " THAT IS TOO LITTLE: see `store` and `cache_gb`." if free < needed else ""
        return f"The disk for the results has {free:,.0f} GB free.{short}"


def models(*targets: Artifact) -> Callable[[Artifact], str]:
    """Names the model, or the two, whose scores need a job."""
    owners = defaultdict(set)
    for drawing in lineage(*targets).values():
        for entry in drawing.arguments.get("measurements", ()):
            for path in lineage(entry["scores"]):
                owners[path].add(entry["labels"].get("model", SHARED))

    def name(job: Artifact) -> str:
        found = owners[job.path]
        return (
            " and ".join(sorted(found)) if 0 < len(found) <= 2 and SHARED not in found else SHARED
        )

    return name


def rounded(number: float) -> str:
    """No estimate is good to more than three digits."""
    if number < 0.01:
        return "<0.01"
    return f"{float(f'{number:.3g}'):,.{0 if number >= 10 else 1 if number >= 1 else 2}f}"


def _fetches_weights(job: Artifact) -> bool:
    """Whether the job downloads weights. A random model needs only its configuration."""
    pretrained = job.step == "weights" and job.arguments["backbone"].weights == "pretrained"
    return pretrained or job.step == "generator"


def _on_gpu(job: Artifact) -> bool:
    return job.step in declared() and cost(job.step).gpu and cost(job.step).seconds > 0


def _guess(job: Artifact) -> float:
    found = usage.size(job)
    return cost(job.step).seconds * found.items if found else 0
