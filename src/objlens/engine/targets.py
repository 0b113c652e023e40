"""From the names that users type to the artifacts behind them."""

import filecmp
import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from objlens import config
from objlens.config.errors import InputError, nearest
from objlens.config.load import (
    MAX_BYTES,
    PARAMS,
    Settings,
    default_params,
    load_settings,
    saved_comparisons,
)
from objlens.config.study import PAPER, Study
from objlens.engine import memo, outside, pins
from objlens.engine.artifact import Artifact, lineage, pending
from objlens.engine.item import NotInStudyError
from objlens.engine.published import FORMS, SECTIONS, SUBFOLDERS, SUFFIXES, folder, published
from objlens.engine.step_costs import cost, declared
from objlens.engine.versions import DRAWN

# Jobs, here or on a cluster, inherit the targets asked for, and so plan only those.
REQUESTED = "OBJLENS_TARGETS"
# Read on import: a long-lived process must not file its answers under code that it does not run.
_CONFIG_CODE = [file.read_bytes() for file in sorted(Path(config.__file__).parent.glob("*.py"))]


class Plan:
    """All that `params.yaml` can make. A target is planned when it is first asked for."""

    def __init__(
        self, params: Path | Settings = PARAMS, drafts: Mapping[str, bytes] | None = None
    ) -> None:
        """`drafts` are comparisons that are not saved yet."""
        outside.look_again()
        self.settings = params if isinstance(params, Settings) else _settings(params, drafts)
        self.started = False
        self._planned: dict[tuple[str, str], Artifact] = {}
        self._stored: dict[Path, Artifact] = {}
        self._checks: dict[Path, list[Artifact]] = {}
        self._requested: dict[str, Artifact] = {}

    def target(self, target: str) -> Artifact:
        """The stored folder from which a published file, and its other forms, are copied."""
        if target not in self._requested:
            if target not in self.names:
                raise InputError(f"'{target}' is not a target. {self._hint(target)}")
            try:
                artifact = self.planned(*self.names[target])
            except InputError as error:
                raise InputError(f"cannot make {target}: {error}") from None
            self._requested[target] = artifact
            if artifact.path not in self._stored:
                jobs = lineage(artifact)
                self._stored |= jobs
                self._checks |= _checks_before(jobs.values())
        return self._requested[target]

    def pin(self, targets: Iterable[str], fetch: Callable[[Artifact], object]) -> None:
        """Before a real run: pin the hub weights behind the targets, which may move their paths."""
        if pins.pin(map(self.target, targets), fetch):
            outside.look_again()
            requested = [*self._requested]
            self._planned, self._stored, self._requested = {}, {}, {}
            for target in requested:
                self.target(target)

    def artifact(self, path: Path) -> Artifact:
        """The artifact at a fingerprinted path."""
        for target in self._candidates():
            if path in self._stored:
                break
            with suppress(InputError):
                self.target(target)
        if path not in self._stored:
            raise InputError(
                f"{path} is not in the plan: {PARAMS}, the code or the data changed after it was "
                "asked for. Run snakemake again."
            )
        return self._stored[path]

    def known(self, path: Path) -> Artifact | None:
        """The artifact at `path`, if one of those targets needs it."""
        return self._stored.get(path)

    def inputs(self, path: Path) -> list[Artifact]:
        """What Snakemake must have before it makes `path`.

        An artifact that exists needs nothing that has since been deleted. Otherwise Snakemake,
        on remaking that input for another job, would remake this artifact too.
        """
        artifact = self.artifact(path)
        if path.exists():
            return [needed for needed in artifact.inputs if needed.path.exists()]
        return artifact.needs

    def checks_before(self, path: Path) -> list[Artifact]:
        """The planned checks of the data that a GPU job reads, which it should wait for."""
        return [] if path.exists() else self._checks.get(path, [])

    def to_make(self, targets: Iterable[str]) -> list[Artifact]:
        """The artifacts that Snakemake would make for the targets, each after its inputs."""
        return pending(*map(self.target, targets))

    def stale(self, target: str) -> bool:
        """Whether any published form of `target` is missing, or not what the settings ask for."""
        return any(
            not (Path(file).exists() and self.is_current(file)) for file in self.files(target)
        )

    def files(self, target: str) -> list[str]:
        """What is published with a target: its other forms or, with a comparison's report, all."""
        page = self.target(target)
        study, name = self.names[target]
        names = [name]
        if name == "report" and study.name in self.settings.comparisons:
            names += (self.names[each][1] for each in page.arguments["targets"])
            for other, suffixes in SUFFIXES.items():
                with suppress(NotInStudyError):
                    if (
                        suffixes == FORMS["data"]
                        or Path(folder(study), other + suffixes[0]).exists()
                    ):
                        self.planned(study, other)
                        names.append(other)
        return [f"{folder(study)}/{n}{end}" for n in dict.fromkeys(names) for end in SUFFIXES[n]]

    def measured(self, target: str) -> list[Artifact]:
        """What Snakemake must have before it draws and publishes a target."""
        found, waiting = {}, [*map(self.target, self.files(target))]
        while waiting:
            if (artifact := waiting.pop()).location not in found:
                found[artifact.location] = artifact
                waiting += self.inputs(artifact.path) if artifact.step in DRAWN else ()
        return [artifact for artifact in found.values() if artifact.step not in DRAWN]

    def is_current(self, copy: str) -> bool:
        """Whether a published file, which exists, is what the settings, code and data now give."""
        try:
            wanted = self.planned(*self.names[copy]).path / f"item{Path(copy).suffix}"
        except InputError:
            return False
        return wanted.exists() and filecmp.cmp(copy, wanted, shallow=False)

    def start(self) -> set[str]:
        """Tell the jobs what was asked for. Returns the folders that are about to gain copies."""
        self.started = True
        os.environ[REQUESTED] = json.dumps(list(self._requested))
        return {folder(self.names[target][0]) for target in self._requested}

    def everything(self) -> tuple[list[Artifact], dict[str, str]]:
        """Every target of every study; and for each study that cannot all be planned, why."""
        found: list[Artifact] = []
        faults: dict[str, str] = {}
        for study in self.settings.studies.values():
            # A study without sections only lends its settings to others.
            for name in SUFFIXES if any(getattr(study, part) for part in SECTIONS) else ():
                try:
                    found.append(self.planned(study, name))
                except NotInStudyError:
                    continue
                except InputError as error:
                    faults.setdefault(study.name, str(error))
        return found, faults

    def planned(self, study: Study, name: str) -> Artifact:
        if (study.name, name) not in self._planned:
            self._planned[study.name, name] = published(study, name)
        return self._planned[study.name, name]

    @cached_property
    def names(self) -> dict[str, tuple[Study, str]]:
        """Each path that a study could publish, with that study and the item's name."""
        return {
            f"{folder(study)}/{name}{suffix}": (study, name)
            for study in self.settings.studies.values()
            for name, suffixes in SUFFIXES.items()
            for suffix in suffixes
        }

    def _candidates(self) -> Iterator[str]:
        yield from json.loads(os.environ.get(REQUESTED, "[]")) or self.names

    def _hint(self, target: str) -> str:
        parts = Path(target).parts
        study = parts[1] if len(parts) > 2 and parts[0] == "results" else None
        if study == PAPER:
            return "The paper's results lie directly under results/."
        if study and study not in (*SUBFOLDERS, *self.settings.studies):
            folders = [*(set(self.settings.studies) - {PAPER}), *SUBFOLDERS]
            return f"{PARAMS} has no study '{study}'. {nearest(study, sorted(folders))}"
        meant = target if "results" in parts[:1] else f"results/{target}"
        deeper = (f"{Path(meant).parent}/{each}/{Path(meant).name}" for each in SUBFOLDERS)
        suggestion = nearest(next((d for d in deeper if d in self.names), meant), self.names)
        listing = "docs/workflow.md lists the targets."
        return f"{suggestion} {listing}" if suggestion.endswith("?") else listing


def _settings(params: Path, drafts: Mapping[str, bytes] | None) -> Settings:
    saved = saved_comparisons() if params == PARAMS else {}
    comparisons = saved | dict(drafts or {}) if saved or drafts is not None else None
    file = params if comparisons is None else default_params()
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        return load_settings(params)  # which says what is wrong
    text = file.read_bytes()

    def load() -> Settings:
        settings = load_settings(params, comparisons)
        if file.read_bytes() != text:
            raise InputError(f"{file} changed while it was read. Run the command again.")
        return settings

    read = repr((file, sorted((comparisons or {}).items()))).encode()
    return memo.remembered("settings", [text, read, *_CONFIG_CODE], load)


def _checks_before(jobs: Collection[Artifact]) -> dict[Path, list[Artifact]]:
    """For each GPU job of a target, the checks among its jobs that concern what it reads."""
    found = defaultdict(list)
    for check in (job for job in jobs if job.step in declared() and cost(job.step).first):
        data = {path for path, each in lineage(*check.inputs).items() if each.is_stored}
        for job in jobs:
            if any(each.path in data for each in job.inputs) and cost(job.step).gpu:
                found[job.path].append(check)
    return found
