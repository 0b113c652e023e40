"""Hashes of a user's factory and of the local modules that it imports. Nothing is imported."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import invalidate_caches, util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from objlens.config.backbones import FACTORY
from objlens.config.errors import InputError
from objlens.engine import sources
from objlens.engine.code import _outline

UNHASHED = sys.stdlib_module_names | {"objlens"}


def factory_hashes(source: str) -> dict[str, str]:
    """Each module's hash. Installed libraries are skipped, unless `source` itself names one."""
    function, outlines = source.rpartition(":")[2], _outlines(source)[0]
    return {
        f"{module}:{function}": hashlib.sha256(outlines[module].encode()).hexdigest()[:16]
        for module in sorted(outlines)
    }


def factory_words(source: str) -> tuple[set[str], set[str]]:
    """The names and numbers in those modules' code, and the libraries that it imports."""
    outlines, imported = _outlines(source)
    libraries = {name.partition(".")[0] for name in imported} - UNHASHED
    local = {module.partition(".")[0] for module in outlines}
    return set(re.findall(r"\d+\.\d+|\w+", " ".join(outlines.values()))), libraries - local


def _outlines(source: str) -> tuple[dict[str, str], set[str]]:
    """Each local module's code without its comments, and all that they import."""
    where = source.removeprefix(FACTORY).rpartition(":")[0]
    file, folders = _locate(source)
    pending = [] if where.endswith(".py") else [where]
    outlines = {} if pending else {"": _read(file, "", pending, folders)}
    seen = set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        for module, spec in _specs(name, folders):
            file = Path(spec.origin or "")
            local = module == where or not sources.INSTALLED & set(file.parts)
            if local and file.suffix == ".py" and module not in outlines:
                package = module if file.stem == "__init__" else module.rpartition(".")[0]
                outlines[module] = _read(file, package, pending, folders)
    return outlines, seen


def named_files(source: str) -> list[str]:
    """Files named by strings in the factory's file, relative to it or to the study folder."""
    file = _locate(source)[0]
    nodes = (node for node in ast.walk(_parse(file)) if isinstance(node, ast.Constant))
    texts = [os.path.expanduser(n.value) for n in nodes if isinstance(n.value, str)]  # noqa: PTH111
    paths = (Path(folder, text) for text in texts for folder in (".", os.path.relpath(file.parent)))
    return sorted({path.as_posix() for path in filter(os.path.isfile, paths)})


def _locate(source: str) -> tuple[Path, list[str]]:
    """The factory's file, and the folders that its imports are first sought in."""
    where = source.removeprefix(FACTORY).rpartition(":")[0]
    invalidate_caches()
    folders = [str(Path.cwd())]
    if where.endswith(".py"):
        file = Path(where).expanduser()
        folders.insert(0, str(file.absolute().parent))
    else:
        specs = list(_specs(where, folders))
        file = Path(specs[-1][1].origin or "") if specs and specs[-1][0] == where else Path()
    if not file.is_file():
        raise InputError(
            f"{source}: there is no {where}. Name a file in the study folder, or a module that "
            "Python can import."
        )
    return file, folders


def _specs(name: str, folders: list[str]) -> Iterator[tuple[str, ModuleSpec]]:
    """The module's packages and then itself, as far as they exist."""
    top, *rest = name.split(".")
    if not top or top in UNHASHED:
        return
    spec = _find(top, [*folders, *sys.path])
    with suppress(ValueError):
        spec = spec or util.find_spec(top)  # an editable install may bring its own finder
    while spec:
        yield top, spec
        if not rest:
            return
        top = f"{top}.{rest[0]}"
        spec = _find(rest.pop(0), list(spec.submodule_search_locations or ()))


def _find(name: str, folders: list[str]) -> ModuleSpec | None:
    """Find a module by its last name only, since a dotted name would import its package."""
    spec = PathFinder.find_spec(name, folders)
    if spec and not spec.origin:  # a package with no __init__.py
        spec.submodule_search_locations = [str(Path(folder, name)) for folder in folders]
    return spec


def _parse(file: Path) -> ast.Module:
    try:
        return ast.parse(sources.read(file))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file} is not valid Python: {error}. Correct it.") from None


def _read(file: Path, package: str, pending: list[str], folders: list[str]) -> str:
    """The file's outline. What it imports is added to `pending`."""
    tree, imports = _parse(file), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = util.resolve_name("." * node.level + (node.module or ""), package)
                imports += [f"{module}.{alias.name}" for alias in node.names]
    if any(isinstance(n, ast.Attribute) and ast.unparse(n) == "sys.path" for n in ast.walk(tree)):
        for top in sorted({name.partition(".")[0] for name in imports} - UNHASHED):
            if not any(_specs(top, folders)):
                raise InputError(
                    f"{file} finds {top} through sys.path, so edits of {top} would go unnoticed. "
                    "Remove that line, and install it or put its folder on PYTHONPATH."
                )
    pending += imports
    return repr(_outline(tree))
