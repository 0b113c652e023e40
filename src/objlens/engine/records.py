"""Reads and writes the `*.run.json` records. `job/record.py` lists their keys."""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from objlens.engine.artifact import CHECKPOINTS, STAMP, STORE, Artifact, file_name, fingerprint
from objlens.store.atomic import write_text

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Record:
    """What a job said about its artifact or checkpoint, which may since have been deleted.

    Attributes:
        drawing: The folder that it was read from, if `file` is gone too.
    """

    file: Path
    content: Mapping[str, Any]
    drawing: Path | None = None

    @cached_property
    def stem(self) -> str:
        return self.file.name.partition(".")[0]

    @property
    def name(self) -> str:
        return self.stem.rpartition("-")[0]

    @cached_property
    def reference(self) -> str:
        """`STEP:FINGERPRINT`, as the artifacts that were made from this one refer to it."""
        return f"{self.content['step']}:{self.stem.rpartition('-')[2]}"

    @property
    def inputs(self) -> set[str]:
        """The `reference` of each artifact that it was made from."""
        return {*re.findall(r'"(\w+:[0-9a-f]{16})"', json.dumps(self.content["settings"]))}

    @property
    def time(self) -> str:
        """Empty in the first version's records, which therefore sort as the oldest."""
        return self.content.get("time", "")

    @property
    def adopted(self) -> list[dict[str, Any]]:
        return self.content.get("adopted", [])

    @property
    def is_checkpoint(self) -> bool:
        return self.file.parent == CHECKPOINTS

    def output(self, artifact: Artifact) -> Path:
        """Where its file lies, given a later version of the same artifact."""
        return self.file.with_name(self.stem + (".pt" if self.is_checkpoint else artifact.suffix))


def record_of(output: Path) -> Path:
    return output.with_name(f"{output.stem}.run.json")


def link(source: Path | str, destination: Path | str) -> None:
    """Stored files never change, so a second name for one is safe, and takes no space."""
    if Path(source).is_dir():
        ignore = shutil.ignore_patterns(STAMP)
        shutil.copytree(source, destination, ignore=ignore, copy_function=link)
        return
    try:
        os.link(source, destination, follow_symlinks=False)
    except OSError:  # a file system without hard links
        shutil.copyfile(source, destination)


def recipe(artifact: Artifact) -> dict[str, Any]:
    """What every record starts with."""
    return {
        "format_version": FORMAT_VERSION,
        "step": artifact.step,
        "settings": artifact.settings,
        "code": artifact.code,
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
    }


def save_record(output: Path, content: Mapping[str, Any]) -> None:
    write_text(record_of(output), json.dumps(content, indent=1))


def read_record(file: Path) -> Record | None:
    """None unless it is whole, of a known format, and hashes to the fingerprint in its name."""
    with suppress(OSError, ValueError):
        return _checked(file, json.loads(file.read_bytes()))
    return None


def _checked(file: Path, content: Any, drawing: Path | None = None) -> Record | None:
    record = Record(file, content, drawing)
    with suppress(KeyError, TypeError, AttributeError):
        hashed = fingerprint(content["step"], content["settings"], content["code"])
        if content["format_version"] <= FORMAT_VERSION and record.stem.endswith(f"-{hashed}"):
            return record
    return None


class Records:
    """Every record of the store and of the checkpoints."""

    def __init__(self) -> None:
        files = [*sorted(Path(STORE).glob("*/*.run.json")), *sorted(CHECKPOINTS.glob("*.run.json"))]
        self.all = [record for record in map(read_record, files) if record]
        self._by_name: dict[tuple[str, str], list[Record]] = defaultdict(list)
        self._by_reference: dict[str, list[Record]] = defaultdict(list)
        for record in self.all:
            self._by_name[record.content["step"], record.name].append(record)
            self._by_reference[record.reference].append(record)

    def others(self, artifact: Artifact) -> list[Record]:
        """Other versions of an artifact: with its name, or with its fingerprint."""
        named = self._by_name[artifact.step, file_name(artifact.name)]
        same = self._by_reference[f"{artifact.step}:{artifact.fingerprint}"]
        return [each for each in dict.fromkeys([*named, *same]) if each.stem != artifact.path.stem]

    def find(self, reference: str) -> Record | None:
        """The record of an input. If its folder was deleted, a drawing may still quote it."""
        finished = (each for each in self._by_reference[reference] if not each.is_checkpoint)
        return next(finished, None) or self.quoted.get(reference)

    @cached_property
    def quoted(self) -> dict[str, Record]:
        found: dict[str, Record] = {}
        for about in Path(STORE).glob("draw/*/item.json"):
            with suppress(OSError, ValueError, KeyError):
                runs: Iterable[tuple[str, Any]] = json.loads(about.read_bytes())["runs"].items()
                records = (
                    _checked(record_of(Path(STORE, run)), said, about.parent) for run, said in runs
                )
                found |= {record.reference: record for record in records if record}
        return found
