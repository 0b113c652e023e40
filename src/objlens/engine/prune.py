"""What the store holds that no study refers to."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG

from objlens.config.errors import InputError
from objlens.engine import copies, manifest
from objlens.engine.adopt import Adoption, Match
from objlens.engine.artifact import CHECKPOINTS, STAMP, STORE, describe, lineage
from objlens.engine.records import Record, Records, read_record, record_of
from objlens.engine.targets import Plan
from objlens.store import unrecorded

SUFFIXES = ("", ".h5", ".json", ".pt")


@dataclass(frozen=True)
class Leftovers:
    """The stored files that no target of any study needs.

    Attributes:
        unused: Artifacts and checkpoints, each followed by its record.
        adoptable: How many others are spared because `objlens adopt` could keep them.
        corrected: How many are spared because their corrected versions do not exist yet.
        unknown: Files that have no valid record, and so may be the user's.
    """

    unused: list[Path]
    adoptable: int
    corrected: int
    unknown: list[Path]


def leftovers(plan: Plan) -> Leftovers:
    """Find what can be pruned. Raises if a study cannot be planned or its data is absent."""
    targets, faults = plan.everything()
    doubts = [f"the study '{name}' cannot be planned: {fault}" for name, fault in faults.items()]
    doubts += [f"{missing}." for missing in manifest.ABSENT[Path.cwd()]]
    if doubts:
        raise InputError(f"nothing was pruned, since {doubts[0]} Fix that, or remove the study.")

    copies.remove_hollow_folders()
    records, wanted = Records(), lineage(*targets).values()
    kept = {artifact.record for artifact in wanted}
    kept |= {record_of(each.checkpoint) for each in wanted if not each.path.exists()}
    # A result whose folder was deleted is known only from a drawing, without which no later
    # upgrade could keep what was made from it.
    gone = (each for each in wanted if each.is_stored and not each.record.exists())
    quoted = (records.find(describe(each)) for each in gone)
    kept |= {_holder(record) for record in quoted if record and record.drawing}
    candidates = Adoption(targets, records).candidates
    spared = [match for each in candidates if not each.path.exists() for match in candidates[each]]
    spared = [match for match in spared if match.source.exists()]
    kept |= {record for match in spared for record in _behind(match)}
    # `adopt` tells the last code from older code by the records of all its candidates.
    witnesses = {r for found in candidates.values() for m in found if spared for r in _behind(m)}

    outputs: dict[Path, list[Path]] = defaultdict(list)
    for path in (*sorted(Path(STORE).glob("*/[!.]*")), *sorted(CHECKPOINTS.glob("[!.]*"))):
        if path.name.endswith(".run.json"):
            outputs.setdefault(path, [])
        else:
            outputs[record_of(path)].append(path)
    known = {record.file: record for record in records.all}
    corrected = {match.source for match in spared if match.corrections}
    found = Leftovers([], len({match.source for match in spared} - corrected), len(corrected), [])
    for file, paths in outputs.items():
        if file in kept:
            continue
        if file in known and _vouches(known[file], paths):
            found.unused.extend(paths if file in witnesses else [*paths, file])
        else:
            found.unknown.extend(paths or [file])
    return found


def size(path: Path) -> int:
    """The bytes that deleting it frees: none for a file with a second name, or for a link."""
    files = ((file.lstat(), unrecorded.is_kept(file)) for file in (path, *path.rglob("*")))
    return sum(s.st_size for s, kept in files if S_ISREG(s.st_mode) and s.st_nlink == 1 + kept)


def cost(paths: list[Path]) -> Counter[str]:
    """The seconds that each step's jobs took to make these, as far as their records say."""
    seconds: Counter[str] = Counter()
    for record in map(read_record, (record_of(path) for path in paths if ".run" not in path.name)):
        if record and record.content.get("seconds"):
            seconds[record.content["step"]] += record.content["seconds"]
    return seconds


def _behind(match: Match) -> Iterator[Path]:
    yield _holder(match.record)
    for each in match.inputs:
        yield from _behind(each)


def _holder(record: Record) -> Path:
    """The record file to keep so that `record` stays readable: its own, or its drawing's."""
    return record_of(record.drawing) if record.drawing else record.file


def _vouches(record: Record, paths: list[Path]) -> bool:
    """Whether the paths with a record's stem are its job's output, and nothing else."""
    if len(paths) > 1 or any(path.suffix not in SUFFIXES for path in paths):
        return False
    written = record.content.get("checksums")
    inside = (
        file.relative_to(path) for path in paths for file in path.rglob("*") if file.is_file()
    )
    return not written or all(name.as_posix() in written or name.name == STAMP for name in inside)
