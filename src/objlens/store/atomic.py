"""Writes that leave either a whole file or none, through a kill, a power cut or a full disk."""

import errno
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from objlens.config.errors import InputError
from objlens.store import unrecorded

PARTIAL = ".partial-"  # DVC ignores such names
TAG_LENGTH = 16
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`; on success, rename what was made there to `path`.

    The caller may make a file or a folder. The name keeps its suffix.
    """
    partial = path.with_name(f"{PARTIAL}{tag(path)}-{secrets.token_hex(6)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        for made in (*partial.rglob("*"), partial):
            _flush(made)
        os.replace(partial, path)
        _flush(path.parent)
        unrecorded.keep(path)
    except Exception as error:
        if not isinstance(error, InputError) and (full := full_disk(path.parent, error)):
            raise full from None
        raise
    finally:
        remove(partial)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_if_allowed(path: Path, text: str) -> bool:
    """As `write_text`, for a note that a read-only study can do without. Says if it was written."""
    try:
        write_text(path, text)
    except OSError as error:
        if error.errno not in READ_ONLY:
            raise
        return False
    return True


def full_disk(folder: Path, error: Exception | None = None) -> InputError | None:
    """What to say if the folder's disk is full.

    HDF5 and torch report that as errors of their own, so a trial write decides.
    """
    if getattr(error, "errno", None) not in NO_ROOM and not _takes_no_more(folder):
        return None
    return InputError(
        f"cannot write to {folder}: its disk, or your quota, is full. Free some space, or name a "
        "larger disk as `store` in params.yaml. Then run the same command again."
    )


def tag(path: Path) -> str:
    """What an artifact's name shares with its record, its checkpoint and their partial files."""
    if path.name.startswith(PARTIAL):
        return path.name.removeprefix(PARTIAL)[:TAG_LENGTH]
    return hashlib.sha256(os.fsencode(path.name.partition(".")[0])).hexdigest()[:TAG_LENGTH]


def remove_partials(path: Path, folder: Path) -> None:
    for partial in list(folder.glob(f"{PARTIAL}{tag(path)}-*")):
        remove(partial)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    """Without this, a crash can keep the rename and lose the data. NFS reports a full disk here."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some file systems cannot flush a folder
            raise
    finally:
        os.close(descriptor)


def _takes_no_more(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(os.urandom(2**16))  # zeros might take no room
            trial.flush()
            os.fsync(trial.fileno())
    except OSError as refusal:
        return refusal.errno in NO_ROOM
    return False
