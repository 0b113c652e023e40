"""How the code enters a fingerprint.

Code as we ship it counts by the declared versions of the step and of its kinds, so a refactoring
costs users nothing. A module that differs from `shipped.json` counts by its content.

Version 1 of a step or kind is written as the first release wrote it: the hashes of the modules that
it imported then, which `first_release.json` keeps. Its results therefore lie where they always did.
That file never changes, and its names need not be those of today's modules.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from objlens.engine import memo
from objlens.engine.code import code_hashes, step_module

SHIPPED = Path(__file__).with_name("shipped.json")
FIRST_RELEASE = Path(__file__).with_name("first_release.json")
CORRECTIONS = Path(__file__).with_name("corrections.yaml")

# These take seconds, so all their code counts by its content, and an upgrade draws them again.
DRAWN = ("draw", "page", "measurements")
VERSION = "version of "
# The names under which stored results know these packages.
IN_FINGERPRINTS = {"representations": "upstream", "decoding": "grounding"}


@cache
def identity(step: str, kinds: tuple[str, ...]) -> dict[str, str]:
    """The `code` of a step's artifacts. `kinds` are the modules that it imports by name."""
    hashes = code_hashes(step_module(step), *kinds)
    if step in DRAWN:
        return hashes
    names = units(step, kinds)
    found = _as_first_released(names)
    found |= {VERSION + name: str(version(name)) for name in names if version(name) > 1}
    shipped = _read(SHIPPED)
    found |= {
        module: f"edited {digest}"
        for module, digest in hashes.items()
        if shipped.get(module) != digest
    }
    return dict(sorted(found.items()))


def units(step: str, kinds: Iterable[str]) -> list[str]:
    """The names under which versions are kept. They omit subfolders, so a module may move."""
    parts = (kind.split(".") for kind in kinds)
    return [f"steps.{step}", *(f"{IN_FINGERPRINTS.get(p[1], p[1])}.{p[-1]}" for p in parts)]


def version(unit: str) -> int:
    return 1 + len(corrections().get(unit, ()))


def edits(code: Mapping[str, str]) -> dict[str, str]:
    """The entries of a record's `code` that stand for a user's edits, under any release."""
    first = _read(FIRST_RELEASE)
    return {
        module: digest
        for module, digest in code.items()
        if not module.startswith(VERSION)
        and first.get(module.removeprefix("objlens."), [None])[0] != digest
    }


def corrected(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    """What was wrong with a result of the code `old`, that is right under `new`."""
    for key in {**old, **new}:
        if key.startswith(VERSION):
            unit = key.removeprefix(VERSION)
            before, now = int(old.get(key, 1)), int(new.get(key, 1))
            if before > now:
                yield f"A later objlens made it, with version {before} of {unit}."
            yield from corrections().get(unit, [])[before - 1 : now - 1]


@cache
def corrections() -> dict[str, list[str]]:
    text = CORRECTIONS.read_bytes()

    def parse() -> dict[str, list[str]]:
        from ruamel.yaml import YAML

        return YAML(typ="safe").load(text)

    return memo.remembered("corrections", [text], parse)


def _as_first_released(names: Iterable[str]) -> dict[str, str]:
    modules, found = _read(FIRST_RELEASE), {}
    waiting = [name for name in names if name in modules]
    while waiting:
        if f"objlens.{(name := waiting.pop())}" not in found:
            found[f"objlens.{name}"], *imports = modules[name]
            waiting += imports
    return found


@cache
def _read(file: Path) -> dict:
    return json.loads(file.read_bytes())
