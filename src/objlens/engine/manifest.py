"""The identity of a user's own data: a digest of its content, wherever it lies.

The digest is kept in `data/manifests/`, for git, so that a clone without the data plans the same
paths. Each file's hash is kept in `.snakemake/`, with the size and times that it was taken at.
In a read-only study no hash can be kept, so the data may be hashed on every call.

A manifest, `NAME-HASH.json`, holds `dataset`, `path`, the counts `files` and `bytes`, and `sha256`,
a digest of the files' names and contents.
"""

import hashlib
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError, say
from objlens.engine.artifact import Outside
from objlens.engine.outside import Watched, watch
from objlens.store.atomic import write_if_allowed

FORMAT_VERSION = 1
MANIFESTS = Path("data/manifests")
HASHES = Path(".snakemake/objlens/hashes")

HDF5_SIGNATURE, HDF5_SUFFIXES = b"\x89HDF\r\n\x1a\n", (".h5", ".hdf5")

# File systems round times, so a file this fresh could change again and keep them.
SETTLED_NS = 2 * 10**9

# For each study folder, the data that this process has planned from its record alone.
ABSENT: dict[Path, list[str]] = defaultdict(list)
_UNHASHED = ContextVar("unhashed", default=False)

Scan = Callable[[Path], tuple[Path, Sequence[Path]]]


@contextmanager
def unhashed() -> Iterator[None]:
    """For results that are not stored: data is known by its path, and nothing is written."""
    token = _UNHASHED.set(True)
    try:
        yield
    finally:
        _UNHASHED.reset(token)


def identify(
    name: str, path: str, settings: Any, scan: Scan, key: str = "path", section: str = "datasets"
) -> Outside:
    """The data that `SECTION.NAME.KEY` points to, known by its content.

    Args:
        path: The setting, as the user wrote it.
        settings: Whatever else decides which files count, as JSON.
        scan: Given a path that exists, returns what the step should receive, and the files.
    """
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:80]
    manifest = MANIFESTS / f"{stem}-{_short([key, path, settings])}.json"
    given = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)
    if _UNHASHED.get():
        return Outside(
            {"sha256": digest(path)},
            scan(given)[0] if given.exists() and section == "datasets" else given,
        )
    recorded, place = load(manifest), f"{given} ({section}.{name}.{key})"

    def now() -> str:
        return summarise(_with_links(scan(given)[1]), name)["sha256"]

    if not given.exists():
        missing = f"{section}.{name}.{key}: {given} does not exist"
        if "sha256" not in recorded:
            raise InputError(f"{missing}. Correct it in params.yaml, or put the data there.")
        ABSENT[Path.cwd()].append(missing)
        say(f"objlens: {missing}. Planning from {manifest}, its record.")
        old = recorded["sha256"]
        watch(old, Watched(place, lambda: not given.exists() or now() == old))
        return Outside({"sha256": old}, given)

    try:
        root, files = scan(given)
        files = _with_links(files)
        content = summarise(files, name)
    except (InputError, OSError) as error:
        raise InputError(f"{section}.{name}.{key}: {error}") from None
    current = {"format_version": FORMAT_VERSION, "dataset": name, "path": path, **content}
    if current != recorded:
        write_if_allowed(manifest, json.dumps(current, indent=1) + "\n")
    watch(content["sha256"], Watched(place, lambda: now() == content["sha256"], files))
    return Outside({"sha256": content["sha256"]}, root)


def summarise(files: Sequence[Path], label: str) -> dict[str, Any]:
    """The count, size and digest of files, with each path relative to their common folder."""
    found, size = _hashed(files, label)
    named = sorted((name, found[path]) for path, name in _names(found)[1].items())
    return {"files": len(found), "bytes": size, "sha256": digest(named)}


def hashes(files: Sequence[Path], label: str) -> dict[str, str]:
    """Each file's hash, by its path as text."""
    return _hashed(files, label)[0]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _names(files: Iterable[Path | str]) -> tuple[str, dict[str, str]]:
    """The deepest folder that holds them all, and each one's name from there."""
    paths = sorted({os.fspath(file) for file in files})
    base = os.path.commonpath([paths[0], paths[-1]])
    return base, {path: path[len(base) :].lstrip(os.sep).replace(os.sep, "/") for path in paths}


def _hashed(files: Sequence[Path], label: str) -> tuple[dict[str, str], int]:
    base, names = _names(files)
    cache = HASHES / f"{_short([os.path.realpath(base), label])}.json"
    known = load(cache)

    now = time.time_ns()
    # The change time shows an edit even when a copy has preserved the modification time.
    stamps = [[s.st_size, s.st_mtime_ns, s.st_ctime_ns] for s in map(os.stat, names)]
    found, stale = {}, []
    for (path, name), stamp in zip(names.items(), stamps, strict=True):
        if known.get(name, [])[:3] == stamp:
            found[path] = known[name][3]
        else:
            stale.append((name, path, stamp))

    if stale:
        from objlens.config.progress import progress

        size = sum(stamp[0] for *_, stamp in stale)
        try:
            with progress(f"Hashing {label}", total=size, unit="B", unit_scale=True) as bar:
                for name, path, stamp in stale:
                    found[path] = sha256(Path(path))
                    if now - stamp[2] > SETTLED_NS:
                        known[name] = [*stamp, found[path]]
                    bar.update(stamp[0])
        finally:
            # Planners that race each write a whole, true cache. An interrupted one keeps its work.
            write_if_allowed(cache, json.dumps(known))
    return found, sum(stamp[0] for stamp in stamps)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _with_links(files: Sequence[Path]) -> Sequence[Path]:
    """The files, plus any that an HDF5 file among them takes its arrays from."""
    if len(files) == 1 and os.path.isfile(files[0]):  # noqa: PTH113 (it may have any name)
        with open(files[0], "rb") as file:  # noqa: PTH123
            if file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE:
                return [*files, *_linked(files[0])]
    named = (file for file in files if os.fspath(file).lower().endswith(HDF5_SUFFIXES))
    return [*files, *(each for file in named for each in _linked(file))]


def _linked(file: Path) -> list[Path]:
    """The files that `file` links to, as absolute paths only if `file` is absolute."""
    from objlens.store.links import linked_files  # slow, and most plans never come here

    found = linked_files(Path(file))
    if Path(file).is_absolute():
        return [each.absolute() for each in found]
    return [Path(os.path.relpath(each.resolve())) if each.is_absolute() else each for each in found]


def _short(value: Any) -> str:
    return digest(value)[:10]


def load(path: Path) -> dict[str, Any]:
    """A record that is absent or damaged is simply made again."""
    with suppress(FileNotFoundError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}
