"""What is done, what is left, and why a result that was made before will be made again."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import objlens
from objlens.config.errors import InputError
from objlens.engine import copies, usage
from objlens.engine.adopt import Adoption
from objlens.engine.artifact import Artifact, lineage, pending
from objlens.engine.changes import Changes, changes
from objlens.engine.published import SUBFOLDERS
from objlens.engine.records import Record, Records
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN
from objlens.store import locks

LOG_TAIL = 4096  # bytes
# In a line of `objlens.config.progress`: the time so far, and the time left.
BAR = re.compile(r"\[[\d:]+<(?:(\d+):)?(\d+):(\d+)")


@dataclass(frozen=True)
class Job:
    """An artifact that is still to be made.

    Attributes:
        why: How it differs from the nearest stored result.
        adoptable: Whether `objlens adopt` would keep that result, or its checkpoint.
        last_words: The last line of a failed job's log.
    """

    artifact: Artifact
    state: Literal["to do", "running", "failed"]
    why: tuple[str, ...]
    adoptable: bool = False
    last_words: str = ""

    @property
    def log(self) -> Path:
        return _log(self.artifact)

    @cached_property
    def seconds_left(self) -> float | None:
        """Estimated from the job's progress bar, or else from finished jobs. None if unknown."""
        if self.state == "running" and (bar := BAR.search(_last_line(self.artifact) or "")):
            hours, minutes, seconds = map(int, bar.groups("0"))
            return 3600 * hours + 60 * minutes + seconds
        found = usage.expected(self.artifact)
        return found.seconds if found else None


@dataclass
class Status:
    """The state of the given targets, or else of those in `targets:` and in `results/`.

    Attributes:
        planned: Each target's artifact.
        faults: Why each of the others cannot be planned.
    """

    plan: Plan
    asked: Sequence[str] = ()
    planned: dict[str, Artifact] = field(default_factory=dict, init=False)
    faults: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        copies.remove_hollow_folders()
        lying = (name for name in self.plan.names if Path(name).exists())
        for target in self.asked or [*self.plan.settings.targets, *lying]:
            try:
                artifact = self.plan.target(target)
            except InputError as error:
                if self.asked:
                    raise
                if target in self.plan.settings.targets:
                    self.faults.append(str(error))
            else:
                if artifact not in self.planned.values():  # else another form of the same item
                    self.planned[target] = artifact
        self._wanted = lineage(*self.planned.values())
        self._in_use = {artifact.record for artifact in self._wanted.values()}
        self._records = Records()

    @property
    def done(self) -> int:
        return sum(path.exists() for path in self._wanted)

    @cached_property
    def jobs(self) -> list[Job]:
        return [self._job(artifact) for artifact in pending(*self.planned.values())]

    @cached_property
    def adoption(self) -> Adoption:
        """What `objlens adopt` would keep, across all studies."""
        has_others = any(record.file not in self._in_use for record in self._records.all)
        return Adoption(self.plan.everything()[0] if has_others else (), self._records)

    @property
    def outdated(self) -> list[Path]:
        """The outdated published files of every study, including removed studies."""
        return [*copies.outdated(self.plan), *copies.orphans(self.plan, copies.published_folders())]

    @property
    def strays(self) -> list[Path]:
        """Files with a target's name, in folders that no study is known to have published to."""
        folders = {path.as_posix() for path in Path("results").glob("*")} - {"results/store"}
        folders -= {*(f"results/{name}" for name in SUBFOLDERS), *copies.published_folders()}
        return copies.orphans(self.plan, folders)

    def _job(self, artifact: Artifact) -> Job:
        match = self.adoption.chosen.get(artifact.path)
        if match and match.source.exists():
            why, adoptable = _sentences(match.changes), True
        else:
            why, adoptable = self._why(artifact), False
        if locks.is_busy(artifact.path):
            return Job(artifact, "running", why, adoptable)
        if last_words := _failure(artifact):
            return Job(artifact, "failed", why, adoptable, last_words)
        return Job(artifact, "to do", why, adoptable)

    def _why(self, artifact: Artifact) -> tuple[str, ...]:
        if artifact.checkpoint.exists():
            return ("it goes on from its checkpoint",)
        if not artifact.is_stored:
            return ("it has not been fetched here",)
        if artifact.record.exists():
            return ("it was deleted",)
        if artifact.path in self.adoption.refused:
            match, obstacle = self.adoption.refused[artifact.path]
            if match.corrections:
                return tuple(f"objlens has corrected it: {each}" for each in match.corrections)
            return (*_sentences(match.changes), f"adopt would not keep it, since {obstacle}")
        others = [each for each in self._records.others(artifact) if each.file not in self._in_use]
        if not others:
            return ("it is new",)

        def distance(record: Record) -> tuple[int, int]:
            found = changes(artifact, record)
            return len(found.settings), len(found.inputs)

        newest_first = sorted(others, key=lambda record: record.time, reverse=True)
        nearest = min(newest_first, key=distance)
        maker = nearest.content["versions"]["objlens"]
        if artifact.step in DRAWN and maker != objlens.__version__:
            return (f"objlens {maker} drew it, and this version draws it again",)
        return _sentences(changes(artifact, nearest))


def _sentences(found: Changes) -> tuple[str, ...]:
    why = [*found.settings, *(f"{key} is a new setting, at its default" for key in found.defaults)]
    why += [f"objlens has corrected it: {each}" for each in found.corrections]
    why += [f"the code of {module} changed" for module in found.modules]
    why += dict.fromkeys(f"its input '{needed.step}' changed" for needed, _ in found.inputs)
    return tuple(why) or ("it has a new name",)


def _log(artifact: Artifact) -> Path:
    return Path("logs", artifact.step, f"{artifact.path.name}.log")


def _failure(artifact: Artifact) -> str | None:
    """The last line of its log, if the last job for it failed or was killed."""
    last = _last_line(artifact) or ""
    done = last.startswith(f"{artifact.step}: done in ") or last.endswith(" is made already")
    return None if done else last


def _last_line(artifact: Artifact) -> str | None:
    with suppress(FileNotFoundError), _log(artifact).open("rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - LOG_TAIL, 0))
        *_, last = log.read().decode(errors="replace").strip().splitlines() or ["(an empty log)"]
        return last
    return None
