"""How a planned artifact differs from the record of another version of it."""

import json
import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, is_dataclass
from typing import Any

from objlens.config.corrected import REPLACED
from objlens.engine import code, versions
from objlens.engine.artifact import Artifact, Outside, describe, hashed_values
from objlens.engine.records import Record

SHOWN = 60  # characters of a value


@dataclass
class Changes:
    """From the record to the artifact.

    Attributes:
        settings: A sentence for each setting, or piece of data, that differs.
        defaults: The keys that the record lacks, and that are at their defaults.
        inputs: Each input with another fingerprint, and how the record refers to its own.
        modules: Each module that differs, with what stood for it in the record, if anything did.
        corrections: What was wrong with the recorded result, and has been put right since.
    """

    settings: list[str] = field(default_factory=list)
    defaults: list[str] = field(default_factory=list)
    inputs: list[tuple[Artifact, str]] = field(default_factory=list)
    modules: dict[str, str | None] = field(default_factory=dict)
    corrections: list[str] = field(default_factory=list)


def changes(artifact: Artifact, record: Record) -> Changes:
    old, new = record.content["code"], artifact.code
    modules = (key for key in sorted({*old, *new}) if not key.startswith(versions.VERSION))
    found = Changes(
        modules={
            module: old.get(module) for module in modules if old.get(module) != new.get(module)
        },
        corrections=[*versions.corrected(old, new)],
    )
    defaults = code.defaults(artifact.step)
    _compare_keys(artifact.arguments, record.content["settings"], defaults, "", found)
    for unit, pattern in REPLACED.items():
        if versions.VERSION + unit in new.keys() - old.keys():
            for listed in (found.settings, found.defaults):
                listed[:] = [each for each in listed if not re.match(pattern, each)]
    return found


def _compare(value: Any, old: Any, place: str, found: Changes) -> None:
    """`value` is an argument, and `old` is what `describe` once made of that argument."""
    match value:
        case Outside():
            return _compare(value.identity, old, place, found)
        case Artifact() if isinstance(old, str) and old.startswith(f"{value.step}:"):
            if old != describe(value):
                found.inputs.append((value, old))
            return None
        case {"sha256": digest} if isinstance(old, dict) and old.keys() == value.keys():
            if old != describe(value):
                short = f"{old['sha256']!s:.8} to {digest:.8}"
                found.settings.append(f"the data in {place} changed (its digest, from {short})")
            return None
        # The order of a mapping's keys counts, since it may be that of a table's rows.
        case Mapping() if isinstance(old, dict) and list(old) == list(map(str, value)):
            named = {str(key): item for key, item in value.items()}
            return _compare_keys(named, old, {}, place, found)
        case list() | tuple() if isinstance(old, list) and len(old) == len(value):
            for index, (item, former) in enumerate(zip(value, old, strict=True)):
                _compare(item, former, f"{place}[{index}]", found)
            return None
        case _ if is_dataclass(value) and not isinstance(value, Artifact) and isinstance(old, dict):
            before = _before(value)
            new = {key: getattr(value, key) for key in before} | hashed_values(value)
            return _compare_keys(new, describe(before) | old, _defaults(value), place, found)

    new = describe(value)
    if json.dumps(new) == json.dumps(old):
        return None
    if isinstance(new, list) and isinstance(old, list) and len(_show(new)) >= SHOWN:
        return found.settings.append(f"{place} went from {len(old)} to {len(new)} entries")
    return found.settings.append(f"{place} changed from {_show(old)} to {_show(new)}")


def _compare_keys(
    new: Mapping[str, Any],
    old: Mapping[str, Any],
    defaults: Mapping[str, Any],
    place: str,
    found: Changes,
) -> None:
    for key in {**new, **old}:
        name = f"{place}.{key}" if place else key
        if key not in new:
            found.settings.append(f"{name}, which was {_show(old[key])}, is no longer a setting")
        elif key in old:
            _compare(new[key], old[key], name, found)
        elif key in defaults and describe(new[key]) == describe(defaults[key]):
            found.defaults.append(name)
        else:
            shown = _show(describe(new[key]))
            found.settings.append(f"{name} is a new setting, and {shown} is not its default")


def _before(section: Any) -> dict[str, Any]:
    """What a record means by leaving out a field that a release added."""
    fields = section.__dataclass_fields__.values()
    return {each.name: each.metadata["before"] for each in fields if "before" in each.metadata}


def _defaults(section: Any) -> dict[str, Any]:
    return {
        name: each.default if each.default_factory is MISSING else each.default_factory()
        for name, each in section.__dataclass_fields__.items()
        if not each.default is each.default_factory is MISSING
    }


def _show(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= SHOWN else f"{text[: SHOWN - 3]}..."
