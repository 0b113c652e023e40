"""Hashes of the code that a step runs, blind to comments, docstrings and layout."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from objlens.engine import memo, sources

SOURCE_ROOT = Path(__file__).parents[2]
_OWN_SOURCE = Path(__file__).read_bytes()

# Code that cannot change a number. Settings count through their values.
UNHASHED = ("objlens.config", "objlens.store.atomic")
DATA_FILES = {".yaml", ".json", ".csv", ".html", ".css", ".js", ".mplstyle"}


@cache
def step_module(step: str) -> str:
    """Where a step's code is: in `steps/` of a task or, for those that draw, of the report."""
    found = [*SOURCE_ROOT.glob(f"objlens/tasks/*/steps/{step}.py")]
    if len(found) > 1:
        raise ImportError(f"Two tasks have a step named '{step}'. Rename the newer one.")
    owner = f"tasks.{found[0].parts[-3]}" if found else "report"
    return f"objlens.{owner}.steps.{step}"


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


@cache
def defaults(step: str) -> dict[str, object]:
    """The literal defaults of a step's arguments, read without importing it."""
    found = {}
    for node in ast.parse(_file(step_module(step)).read_bytes()).body:
        if isinstance(node, ast.FunctionDef) and node.name == "run":
            given = node.args
            pairs = [
                *zip(reversed(given.args), reversed(given.defaults), strict=False),
                *zip(given.kwonlyargs, given.kw_defaults, strict=True),
            ]
            found = {name.arg: x.value for name, x in pairs if isinstance(x, ast.Constant)}
    return dict(found)


def _file(module: str) -> Path:
    return SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's hash and imports. Data files with its stem (`x.yaml` for `x.py`) count too."""
    file, data = _file(module), ""
    for beside in map(file.with_suffix, sorted(DATA_FILES)):
        if beside.is_file():
            lines = beside.read_text(encoding="utf-8").splitlines()
            data += repr([line for line in lines if _counts(line, beside.suffix)])
    source = sources.read(file)
    digest, names = memo.remembered(
        module, [_OWN_SOURCE, source, data.encode()], lambda: _parse(source, data)
    )
    return digest, [name for name in names if _file(name).is_file()]


def _parse(source: bytes, data: str) -> tuple[str, list[str]]:
    """The hash, and each imported name that may be an objlens module."""
    tree = ast.parse(source)
    names: list[str] = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):  # ruff bans relative imports
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    digest = hashlib.sha256((repr(_outline(tree)) + data).encode()).hexdigest()[:16]
    return digest, [name for name in names if name.startswith("objlens.")]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. `ast.walk` would visit every expression too, and none holds an import."""
    for part in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, part, ()):
            yield inner
            yield from _statements(inner)


def _counts(line: str, suffix: str) -> bool:
    return bool(line.strip()) and not (suffix == ".yaml" and line.lstrip().startswith("#"))


def _outline(node: object) -> object:
    """The syntax tree without bare strings and unset fields.

    `ast.dump` and `ast.unparse` change between Python versions, which would rerun a study.
    """
    if isinstance(node, ast.AST):
        fields = {}
        for name in node._fields:
            if (value := getattr(node, name, None)) is not None and (part := _outline(value)) != []:
                fields[name] = part
        return type(node).__name__, fields
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
