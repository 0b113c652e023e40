"""Calling a user's own Python function, `python:FILE.py:FUNCTION` or `python:MODULE:FUNCTION`."""

import copy
import sys
import traceback
from collections.abc import Mapping
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from objlens.config.backbones import FACTORY
from objlens.config.errors import InputError


def call_factory(source: str, arguments: Mapping[str, Any]) -> nn.Module:
    where, _, function = source.removeprefix(FACTORY).rpartition(":")
    try:
        module = getattr(_import(where), function)(**copy.deepcopy(arguments))
    except Exception as error:
        raise InputError(f"{source} failed: {explain(error)}. Correct the factory.") from None
    if not isinstance(module, nn.Module):
        raise InputError(f"{source} returned a {type(module).__name__}. Return a torch.nn.Module.")
    return module


def explain(error: Exception) -> str:
    """An exception on one line, with the last place that it passed in the user's own code."""
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}{place}"


def _import(where: str) -> ModuleType:
    """Imports are sought beside the file, then in the study folder, as `plan.factory` assumes."""
    file = Path(where).expanduser().absolute() if where.endswith(".py") else None
    folders = [str(folder) for folder in (file and file.parent, Path.cwd()) if folder]
    sys.path[:] = dict.fromkeys([*folders, *sys.path])
    if file is None:
        return import_module(where)
    # Under its own name, a file such as `code.py` would be taken for a module that is loaded.
    spec = util.spec_from_file_location(f"factory_{file.stem}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
