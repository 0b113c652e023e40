"""An artifact: one step's output, at a path that holds a fingerprint of all that made it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, Field, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError
from objlens.config.retired import Unusable
from objlens.engine import versions
from objlens.store.budgeted import BUDGET, Budgeted

STORE = "results/store"
CHECKPOINTS = Path("checkpoints")
# Snakemake puts this file in each artifact that is a folder.
STAMP = ".snakemake_timestamp"

_PLAIN = (str, int, float, type(None))


@dataclass(frozen=True, eq=False)
class Artifact:
    """What the function `run(out, **arguments)` of a step writes to `out`.

    Attributes:
        step: The module in a task's `steps`, and the folder in the store.
        name: The readable part of the file name.
        arguments: Plain values and settings dataclasses, which are hashed and passed as they are;
            artifacts, which are made first and passed as paths; and `Outside` values. All may
            stand in lists and dictionaries.
        suffix: Empty for a folder.
        modules: The kinds that the step imports by name at run time, which its code does not show.
        root: `results/store`, or a folder under `data` for downloads, which DVC does not version.
    """

    step: str
    name: str
    arguments: Mapping[str, Any]
    suffix: str = ".h5"
    modules: tuple[str, ...] = ()
    root: str = STORE

    @property
    def is_stored(self) -> bool:
        return self.root == STORE

    @property
    def record(self) -> Path:
        """The path of the `.run.json` file that records how the job ran."""
        return self.path.with_name(f"{self.path.stem}.run.json")

    @property
    def checkpoint(self) -> Path:
        """Where an unfinished job keeps its work. Snakemake would delete a declared output."""
        return CHECKPOINTS / f"{self.path.stem}.pt"

    @cached_property
    def code(self) -> dict[str, str]:
        """The versions and hashes of the code behind the output. Empty for a download."""
        outside = (each for each in self.arguments.values() if isinstance(each, Outside))
        pairs = (pair for each in outside for pair in each.corrected)
        corrected = (module for module, steps in pairs if re.fullmatch(steps, self.step))
        return versions.identity(self.step, (*self.modules, *corrected)) if self.is_stored else {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The arguments as they are hashed."""
        return {key: describe(value) for key, value in self.arguments.items()}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.step, self.settings, self.code)

    @cached_property
    def location(self) -> str:
        """The path as text, which is much cheaper to make and to compare."""
        return f"{self.root}/{self.step}/{file_name(self.name)}-{self.fingerprint}{self.suffix}"

    @cached_property
    def path(self) -> Path:
        return Path(self.location)

    def twin(self) -> Path | None:
        """The same result under another name, as after a model or data set was renamed."""
        same = self.path.parent.glob(f"[!.]*-{self.fingerprint}{self.suffix}")
        others = (path for path in sorted(same) if self.is_stored and path != self.path)
        return next((p for p in others if p.with_name(f"{p.stem}.run.json").exists()), None)

    @cached_property
    def inputs(self) -> list["Artifact"]:
        return list({found.location: found for found in _artifacts(self.arguments)}.values())

    @property
    def needs(self) -> list["Artifact"]:
        """What its job reads: its inputs, and the inputs of any that is only a recipe."""
        behind = (each for needed in self.inputs if needed.is_recipe for each in needed.needs)
        return list({each.location: each for each in (*self.inputs, *behind)}.values())

    @property
    def is_recipe(self) -> bool:
        """Whether it exists, and was over the disk budget, so that each reader computes it."""
        if BUDGET not in self.arguments or not self.path.exists():
            return False
        return _holds_recipe(self.path.absolute(), self.path.stat().st_mtime_ns)


@dataclass(frozen=True)
class Outside:
    """Something outside the store, such as raw data or weights.

    Attributes:
        identity: What is hashed, in place of where it lies.
        value: What the step receives.
        download: What fetches it, if it is not the user's own.
        corrected: Each module whose corrections bear on it, with a pattern of the steps.
    """

    identity: Any
    value: Any
    download: Artifact | tuple[Artifact, ...] | None = None
    corrected: tuple[tuple[str, str], ...] = ()


def fingerprint(step: str, settings: Mapping[str, Any], code: Mapping[str, str]) -> str:
    # Within an argument, the order of keys counts: it may be the order of a table's rows.
    recipe = json.dumps([step, sorted(settings.items()), code])
    return hashlib.sha256(recipe.encode()).hexdigest()[:16]


@cache
def file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:80] or "unnamed"


def describe(value: Any) -> Any:
    """An argument as JSON, without the fields that cannot change a result."""
    if isinstance(value, _PLAIN):
        return value
    match value:
        case Artifact():
            return f"{value.step}:{value.fingerprint}"
        case Outside():
            return describe(value.identity)
        case Mapping():
            return {str(key): describe(item) for key, item in value.items()}
        case list() | tuple():
            return [describe(item) for item in value]
        case Unusable():
            raise InputError(value.message)
    return {name: describe(item) for name, item in hashed_values(value).items()}


def hashed_values(section: Any) -> dict[str, Any]:
    values = ((field, getattr(section, field.name)) for field in _hashed_fields(section.__class__))
    return {
        field.name: field.metadata.get("assumed") if value is None else value
        for field, value in values
        if value != field.metadata.get("before", MISSING)
    }


@cache
def _hashed_fields(section: Any) -> tuple[Field[Any], ...]:
    # Unlike `dataclasses.fields`, this has the class's constants too.
    fields = section.__dataclass_fields__.values()
    return tuple(field for field in fields if field.metadata.get("hashed", True))


def resolve(value: Any, place: Callable[[Artifact], Path | None] | None = None) -> Any:
    """An argument as its step receives it. `place` finds artifacts that are not in the store."""
    match value:
        case Artifact() if place:
            return place(value)
        case Artifact() if BUDGET in value.arguments:
            path = Budgeted(value.location)
            path.arguments = {k: resolve(v) for k, v in value.arguments.items() if k != BUDGET}
            return path
        case Artifact():
            return value.path
        case Outside():
            return value.value
        case Mapping():
            return {key: resolve(item, place) for key, item in value.items()}
        case list() | tuple():
            return [resolve(item, place) for item in value]
    return value


def lineage(*artifacts: Artifact) -> dict[Path, Artifact]:
    """The artifacts, and all that they are made from."""
    found: dict[str, Artifact] = {}
    waiting = list(artifacts)
    while waiting:
        artifact = waiting.pop()
        if artifact.location not in found:
            found[artifact.location] = artifact
            waiting += artifact.inputs
    return {artifact.path: artifact for artifact in found.values()}


def pending(*artifacts: Artifact) -> list[Artifact]:
    """What must still be made for the artifacts to exist, each after its inputs.

    An artifact that exists needs none of its inputs, so a deleted one is not made for its sake.
    """
    missing: dict[Path, Artifact] = {}
    seen: set[Path] = set()

    def visit(artifact: Artifact) -> None:
        if artifact.path not in seen:
            seen.add(artifact.path)
            if not artifact.path.exists():
                for needed in artifact.needs:
                    visit(needed)
                missing[artifact.path] = artifact

    for artifact in artifacts:
        visit(artifact)
    return list(missing.values())


@cache
def _holds_recipe(path: Path, modified: int) -> bool:
    from objlens.store.hdf5 import open_to_read  # slow, and most plans never come here

    try:
        with open_to_read(path) as file:
            return "recipe" in file
    except OSError:  # the job that reads it names the damage
        return False


def _artifacts(value: Any) -> Iterator[Artifact]:
    match value:
        case Artifact():
            yield value
        case Outside():
            yield from _artifacts(value.download)
        case Mapping():
            yield from _artifacts(list(value.values()))
        case list() | tuple():
            for item in value:
                if not isinstance(item, _PLAIN):
                    yield from _artifacts(item)
