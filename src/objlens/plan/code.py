"""Hashes of the code that a step runs, blind to comments, docstrings and layout."""

import ast
import hashlib
from functools import cache
from pathlib import Path

SOURCE_ROOT = Path(__file__).parents[2]

# Code that cannot change a number. Settings count through their values.
UNHASHED = ("objlens.config", "objlens.errors", "objlens.progress", "objlens.store.atomic")


@cache
def code_hashes(*modules: str) -> dict[str, str]:
    """The hash of each given module, and of each objlens module that it imports at any depth."""
    hashes: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in hashes and not module.startswith(UNHASHED):
            hashes[module], imports = _read(module)
            pending += imports
    return dict(sorted(hashes.items()))


def _file(module: str) -> Path:
    return SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's hash and imports. Data files with its stem (`x.yaml` for `x.py`) count too."""
    file = _file(module)
    tree = ast.parse(file.read_bytes())
    digest = hashlib.sha256(repr(_outline(tree)).encode())
    for data in sorted(set(file.parent.glob(f"{file.stem}.*")) - {file}):
        if data.suffix in {".yaml", ".json", ".csv", ".html", ".mplstyle"}:
            lines = data.read_text(encoding="utf-8").splitlines()
            digest.update(repr([line for line in lines if _counts(line, data.suffix)]).encode())

    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):  # ruff bans relative imports
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    imports = [name for name in names if name.startswith("objlens.") and _file(name).is_file()]
    return digest.hexdigest()[:16], imports


def _counts(line: str, suffix: str) -> bool:
    return bool(line.strip()) and not (suffix == ".yaml" and line.lstrip().startswith("#"))


def _outline(node: object) -> object:
    """The syntax tree without bare strings and unset fields.

    `ast.dump` and `ast.unparse` change between Python versions, which would rerun a study.
    """
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        fields = {name: _outline(value) for name, value in ast.iter_fields(node)}
        return type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
