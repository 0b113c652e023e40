"""Checksums of stored artifacts. A flipped bit in an array would otherwise be read as data."""

import fcntl
import io
import json
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import google_crc32c

from objlens.config.errors import damaged
from objlens.store.atomic import tag, write_if_allowed

# Reading a file of this size takes long, so one job a day does it for all that share the file.
LARGE_BYTES, TRUSTED_SECONDS = 10**9, 24 * 3600
VERIFIED = Path(".snakemake/objlens/verified")
# The checksums of the arrays that this folder's own jobs made. DVC versions the record of a feature
# set but not its file, so a pull can bring the record of a colleague's, whose last digits differ.
MADE_HERE = Path(".snakemake/objlens/made")


def checksums(path: Path) -> dict[str, str]:
    """`SIZE:CRC32C` of each file in a folder, by its name there; of a plain file, under `.`."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file.relative_to(path).as_posix(): _checksum(file) for file in files if file.is_file()}


def verify(path: Path) -> None:
    """Raise unless the artifact is as its record says. One with no recorded checksums passes."""
    for name, wanted in recorded(path).items():
        file = path / name
        if not file.is_file():
            raise damaged(file, "it is missing")
        accepted = {wanted, _said(MADE_HERE / tag(path))}
        if _shared_checksum(file, accepted) not in accepted:
            raise damaged(file, "its size or checksum is not the one recorded")


def recorded(path: Path) -> dict[str, str]:
    """The checksums in an artifact's record."""
    record = path.with_name(f"{path.stem}.run.json")
    if not (path.exists() and record.exists()):
        return {}
    try:
        return dict(json.loads(record.read_bytes()).get("checksums") or {})
    except (ValueError, TypeError, AttributeError):
        raise damaged(path, f"its record, {record.name}, cannot be read") from None


def is_broken_zip(path: Path) -> bool:
    """torch saves a checkpoint as a zip file with checksums, but does not read them back."""
    with path.open("rb") as file:
        if file.read(2) not in (b"PK", b"P", b"") and not zipfile.is_zipfile(file):
            return False  # a step's own format
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is not None
    except (zipfile.BadZipFile, ValueError, EOFError, NotImplementedError):
        return True


def vouch(path: Path, found: dict[str, str]) -> None:
    """Note the checksums of a new artifact, so that later jobs need not reread large files."""
    if path.suffix == ".h5":
        write_if_allowed(MADE_HERE / tag(path), found["."])
    for name, checksum in found.items():
        if (path / name).stat().st_size >= LARGE_BYTES:
            with _note(path / name) as note:
                _write(note, checksum, _state(path / name))


def _shared_checksum(file: Path, accepted: set[str]) -> str:
    """Of the jobs that start together, one reads a large file, and the rest take its word."""
    if file.stat().st_size < LARGE_BYTES:
        return _checksum(file)
    state, before = _state(file), _said(VERIFIED / tag(file))
    with _note(file) as note:
        said = note.read().decode(errors="replace")
        checksum, *about = said.split()[:3] or [""]
        if about == state:
            recent = time.time() - (VERIFIED / tag(file)).stat().st_mtime < TRUSTED_SECONDS
            # An old note of damage is not trusted: a repair may keep the file's size and time.
            if said != before or (recent and checksum in accepted):
                return checksum
        _write(note, checksum := _checksum(file), state)
        return checksum


@contextmanager
def _note(file: Path) -> Iterator[IO[bytes]]:
    """Lock and open the note that holds the checksum which the last job found.

    The note is its own lock, because NFS refreshes a node's view of a file when that locks it.
    """
    note: IO[bytes]
    try:
        VERIFIED.mkdir(parents=True, exist_ok=True)
        note = (VERIFIED / tag(file)).open("a+b", buffering=0)
    except OSError:  # a read-only study
        note = io.BytesIO()
    with note:
        with suppress(OSError):  # without locks, each job reads the file
            fcntl.lockf(note, fcntl.LOCK_EX)
        note.seek(0)
        yield note


def _write(note: IO[bytes], checksum: str, state: list[str]) -> None:
    with suppress(OSError):  # the next job then reads the file too
        note.truncate(0)
        note.write(" ".join([checksum, *state, str(time.time_ns())]).encode())


def _said(note: Path) -> str:
    with suppress(OSError):
        return note.read_text(errors="replace")
    return ""


def _state(file: Path) -> list[str]:
    status = file.stat()
    return [str(status.st_size), str(status.st_mtime_ns)]


def _checksum(file: Path) -> str:
    size = value = 0
    with file.open("rb", buffering=0) as source:
        while block := source.read(2**20):
            size, value = size + len(block), google_crc32c.extend(value, block)
    return f"{size}:{value:08x}"
