"""Makes a job run the very source that its fingerprint hashed.

Python trusts cached bytecode if its source has the same size and was changed in the same second,
and a job imports most of its code some time after it has planned. Either could run one version of
a module under the fingerprint of another.
"""

import marshal
import os
import py_compile
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from pathlib import Path
from types import CodeType

INSTALLED = {"site-packages", "dist-packages"}
# The flags of bytecode that Python checks against a hash of its source (PEP 552).
CHECKED = (0b11).to_bytes(4, "little")
PACKAGE, STANDARD = f"{Path(__file__).parents[1]}{os.sep}", f"{Path(os.__file__).parent}{os.sep}"

_usual = SourceFileLoader.get_code
_pinned: dict[str, bytes] = {}


def read(file: Path) -> bytes:
    """A module's source. After `pin`, it stays what it was when it was first read or imported."""
    if SourceFileLoader.get_code is _usual:
        return file.read_bytes()
    if (key := os.path.abspath(file)) not in _pinned:  # noqa: PTH100 (this one resolves `..`)
        _pinned[key] = file.read_bytes()
    return _pinned[key]


def pin() -> None:
    """From now on, import objlens's modules and the user's own from what `read` gives."""
    SourceFileLoader.get_code = _get_code  # type: ignore[method-assign, assignment]


def _get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
    path = loader.path
    library = path.startswith(STANDARD) or not INSTALLED.isdisjoint(path.split(os.sep))  # noqa: PTH206
    if library and not path.startswith(PACKAGE) and path not in _pinned:
        return _usual(loader, name)
    source, cached = read(Path(path)), Path(cache_from_source(path))
    with suppress(OSError, EOFError, ValueError):
        header, content = MAGIC_NUMBER + CHECKED + source_hash(source), cached.read_bytes()
        if content.startswith(header):
            code = marshal.loads(content[len(header) :])
            if code.co_filename == path:
                return code
    if cached.exists() or not sys.dont_write_bytecode:
        with suppress(OSError):
            mode = py_compile.PycInvalidationMode.CHECKED_HASH
            py_compile.compile(path, invalidation_mode=mode, quiet=2)
    return compile(source, path, "exec", dont_inherit=True)
