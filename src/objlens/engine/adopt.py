"""Keeping stored results across a change of code that the user declares harmless.

An old result stands in for a planned one if their settings and data are equal, and so on down
their inputs. It is linked under the new fingerprint, and its record gains an entry in `adopted`:
`from` (its former name), `made` and `time`, the `objlens` version, the user's `reason`, the former
hash of each changed module as `code`, and the `new_settings` that were at their defaults.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import objlens
from objlens.engine.artifact import STAMP, Artifact, lineage
from objlens.engine.changes import Changes, changes
from objlens.engine.code import code_hashes, step_module
from objlens.engine.records import (
    Record,
    Records,
    link,
    read_record,
    recipe,
    record_of,
    save_record,
)
from objlens.engine.versions import DRAWN, edits
from objlens.store.atomic import atomic
from objlens.store.integrity import checksums


@dataclass(frozen=True, eq=False)
class Match:
    """A record that differs from a planned artifact in nothing but code, or its name."""

    artifact: Artifact
    record: Record
    changes: Changes
    inputs: tuple["Match", ...]

    @property
    def source(self) -> Path:
        return self.record.output(self.artifact)

    @property
    def destination(self) -> Path:
        return self.artifact.checkpoint if self.record.is_checkpoint else self.artifact.path

    @cached_property
    def modules(self) -> frozenset[str]:
        """The changed modules that this artifact or its inputs depend on."""
        return frozenset(self.changes.modules).union(*(each.modules for each in self.inputs))

    @cached_property
    def corrections(self) -> tuple[str, ...]:
        """What was wrong with the old result, or with its inputs."""
        inherited = (reason for each in self.inputs for reason in each.corrections)
        return tuple(dict.fromkeys([*self.changes.corrections, *inherited]))

    @cached_property
    def code(self) -> dict[str, str]:
        """The hashes of all the code that the old result came from."""
        found: dict[str, str] = {}
        changed = {each.artifact.location: each.code for each in self.inputs}
        for needed in self.artifact.inputs:
            found |= changed.get(needed.location) or _all_code(needed)
        return found | _modules(self.artifact, self.record.content["code"])

    @cached_property
    def contradiction(self) -> Artifact | None:
        """An input that the new code has remade, with contents that differ from the old input's."""
        for each in self.inputs:
            if each.artifact.path.exists() and not _is_copy(each):
                return each.artifact
            if each.contradiction:
                return each.contradiction
        return None


class Adoption:
    """What can be kept, for these artifacts and all that they are made from.

    Args:
        harmful: Modules whose change may alter results.
        older: Accept any earlier code, not only the last.

    Attributes:
        candidates: Each planned artifact's matches.
        chosen: By the planned artifact's path. Where its source is gone, only the record is kept.
        refused: For each other result that code alone outdates: one match, and why it is not kept.
    """

    def __init__(
        self,
        wanted: Collection[Artifact],
        records: Records,
        harmful: Collection[str] = (),
        older: bool = False,
    ) -> None:
        self.records = records
        self._matched: dict[tuple[str, Path], Match | None] = {}
        self.candidates = candidates = {
            artifact: [m for r in records.others(artifact) if (m := self.match(artifact, r))]
            for artifact in lineage(*wanted).values()
            if artifact.is_stored and artifact.step not in DRAWN
        }
        self._last = _last_code([match for found in candidates.values() for match in found])
        self._harmful, self._older = set(harmful), older
        self.chosen: dict[Path, Match] = {}
        self.refused: dict[Path, tuple[Match, str]] = {}
        for artifact, matches in candidates.items():
            if not artifact.path.exists():
                self._choose(artifact, matches)
        for match in list(self.chosen.values()):
            self._choose_inputs(match)

    @property
    def kept(self) -> list[Match]:
        return [match for match in self.chosen.values() if match.source.exists()]

    def match(self, artifact: Artifact, record: Record) -> Match | None:
        key = artifact.location, record.file
        if key not in self._matched:
            self._matched[key] = self._match(artifact, record)
        return self._matched[key]

    def apply(self, reason: str) -> None:
        """Link each chosen result under its new name. The old name stays, for older commits."""
        for match in self.chosen.values():
            old, new = match.record, recipe(match.artifact)
            entry = {
                "from": f"{match.artifact.step}/{match.source.name}",
                "made": old.time,
                "time": new["time"],
                "objlens": objlens.__version__,
                "reason": reason,
                "code": match.changes.modules,
                "new_settings": match.changes.defaults,
            }
            # The record goes first, so that a kill leaves no adopted file that does not say so.
            save_record(match.destination, {**old.content, **new, "adopted": [*old.adopted, entry]})
            if match.source.exists():
                with atomic(match.destination) as partial:
                    link(match.source, partial)

    def _match(self, artifact: Artifact, record: Record) -> Match | None:
        found, inputs = changes(artifact, record), []
        if found.settings:
            return None
        for needed, reference in found.inputs:
            former = self.records.find(reference)
            if not (former and (match := self.match(needed, former))):
                return None
            inputs.append(match)
        return Match(artifact, record, found, tuple(inputs))

    def _choose(self, artifact: Artifact, matches: list[Match]) -> None:
        """Prefer a finished result, then a checkpoint, then a bare record; break ties by newest."""

        def rank(match: Match) -> tuple[bool, bool, str]:
            return match.source.exists(), not match.record.is_checkpoint, match.record.time

        for match in sorted(matches, key=rank, reverse=True):
            if match.record.is_checkpoint:
                if artifact.checkpoint.exists() or not match.source.exists():
                    continue
            elif artifact.record.exists() and not match.source.exists():
                continue
            if not (obstacle := self._obstacle(match)):
                self.chosen[artifact.path] = match
                if match.source.exists():
                    self.refused.pop(artifact.path, None)
                return
            if match.source.exists():
                self.refused.setdefault(artifact.path, (match, obstacle))

    def _choose_inputs(self, match: Match) -> None:
        """Also adopt the inputs that are known only from a drawing's `.json`, or were renamed."""
        for each in match.inputs:
            path = each.artifact.path
            if not (path in self.chosen or path.exists() or each.artifact.record.exists()):
                self.chosen[path] = each
                self._choose_inputs(each)

    def _obstacle(self, match: Match) -> str | None:
        if match.corrections:
            return f"objlens has corrected it. {' '.join(match.corrections)}"
        if harmful := sorted(match.modules & self._harmful):
            return f"it depends on {', '.join(harmful)}"
        if remade := match.contradiction:
            return f"{remade.path} (an input) was made again with different contents"
        older = sorted(
            m for m in match.modules & match.code.keys() if match.code[m] != self._last[m]
        )
        if older and not self._older:
            return f"other results come from a later version of {older[0]} (--older keeps it)"
        return None


def _last_code(matches: list[Match]) -> dict[str, str | None]:
    """Each module's hash just before the change; None if undated records disagree.

    Without this, a result that was never rerun after last month's bug fix would be adopted with
    today's harmless change. If any old result has a module as it is now, that module has not
    changed; otherwise the newest result tells what it was.
    """
    seen: dict[str, dict[str, tuple[bool, str]]] = defaultdict(dict)
    for match in matches:
        if match.modules:
            for module, digest in match.code.items():
                rank = (module not in match.modules, match.record.time)
                seen[module][digest] = max(rank, seen[module].get(digest, rank))
    last: dict[str, str | None] = {}
    for module, ranks in seen.items():
        best = [digest for digest, rank in ranks.items() if rank == max(ranks.values())]
        last[module] = best[0] if len(best) == 1 else None
    return last


@cache
def _all_code(artifact: Artifact) -> dict[str, str]:
    stored = (each for each in lineage(artifact).values() if each.is_stored)
    return {m: h for each in stored for m, h in _modules(each, each.code).items()}


def _modules(artifact: Artifact, code: Mapping[str, str]) -> dict[str, str]:
    """Each module that the artifact's step runs: its edit, if `code` has one, or else "shipped"."""
    used = code_hashes(step_module(artifact.step), *artifact.modules)
    return dict.fromkeys(used, "shipped") | edits(code)


def _is_copy(match: Match) -> bool:
    """Whether the planned artifact, which exists, may have the old one's contents."""
    new, old = match.artifact.path, match.source
    record = read_record(record_of(new))
    if record and any(entry["from"].endswith(f"/{old.name}") for entry in record.adopted):
        return True
    if not old.exists():
        sums = [each.content.get("checksums") for each in (record, match.record) if each]
        return not all(sums) or sums[0] == sums[-1]
    return checksums(new) | {STAMP: ""} == checksums(old) | {STAMP: ""}
