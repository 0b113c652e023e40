"""A step's arguments as JSON, stored in place of an array that is over the disk budget."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py

from objlens.config.errors import InputError
from objlens.store.budgeted import Budgeted


def over_budget(size: int, cache_gb: float | None) -> bool:
    return cache_gb is not None and size > cache_gb * 1e9


def write_recipe(file: h5py.File, arguments: Mapping[str, Any]) -> None:
    """`arguments` holds plain values, paths and settings."""
    file["recipe"] = json.dumps(dict(arguments), default=_encoded)


def read_recipe(path: Path, file: h5py.File) -> dict[str, Any]:
    """The arguments behind `file`, which lies at `path`: the plan's if it gave the path."""
    arguments = path.arguments if isinstance(path, Budgeted) else _stored(file)
    for needed in arguments.values():
        if isinstance(needed, Path) and not needed.exists():
            raise InputError(
                f"{path} is over cache_gb, so it is computed from {needed}, which is missing. "
                "Restore that, and run snakemake again."
            )
    return arguments


def _stored(file: h5py.File) -> dict[str, Any]:
    def decoded(found: dict[str, Any]) -> Any:
        if "$path" in found:
            return Path(found["$path"])
        if "$settings" not in found:
            return found
        module, name = found.pop("$settings")
        settings = getattr(import_module(f"objlens.config.{module}"), name)
        if not (isinstance(settings, type) and is_dataclass(settings)):
            raise InputError(f"{file.filename} is damaged. Delete it and run snakemake again.")
        return settings(**{key: _frozen(value) for key, value in found.items()})

    return json.loads(file["recipe"][()], object_hook=decoded)


def _encoded(value: Any) -> dict[str, Any]:
    if isinstance(value, Path):
        return {"$path": str(value)}
    name = [type(value).__module__.removeprefix("objlens.config."), type(value).__name__]
    return {"$settings": name} | {field.name: getattr(value, field.name) for field in fields(value)}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
