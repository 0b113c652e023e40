"""Locks that allow one writer for each artifact, and the cleanup of killed writers' files.

These are POSIX record locks. Unlike `flock`, they reach other nodes on NFS, Lustre and GPFS alike,
and a job's forked workers do not keep them. The system drops one when its process dies, however it
dies. It also drops it when that process closes the file, so a holder must not look at its own lock.

These locks replace Snakemake's lock on the whole folder, and its deletion of a job's outputs.
"""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from objlens.config.errors import SUBMITTED, say
from objlens.store.atomic import PARTIAL, remove, remove_partials, tag

LOCKS = Path(".snakemake/objlens/locks")
HELD = (errno.EACCES, errno.EAGAIN)
UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
# A partial file that changed this lately may belong to a writer that takes no lock.
QUIET_SECONDS = 600


@contextmanager
def writing(path: Path, *folders: Path) -> Iterator[None]:
    """Lock `path`, then delete its leftover partial files, beside it and in `folders`."""
    with open_lock(tag(path)) as file:
        try:
            if not take(file):
                say(f"objlens: Another job is making {path}. Waiting for it.")
                fcntl.lockf(file, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
            # Two writers then do the work twice, but each under a name of its own.
            say(f"{LOCKS} takes no locks. Going on without one.")
        else:
            for folder in (path.parent, *folders):
                remove_partials(path, folder)
            file.truncate(0)
            if SUBMITTED in os.environ:
                file.write(os.environ.get("SLURM_JOB_ID", "").encode())
                os.fsync(file.fileno())
        yield


@contextmanager
def in_turn(name: str) -> Iterator[None]:
    """Wait, in silence, for any other process that is doing the short piece of work `name`."""
    with open_lock(name) as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
        yield


def holder(path: Path) -> str | None:
    """The Slurm job that is making `path`; empty for a local job, and None if there is none."""
    return _holder(LOCKS / tag(path))


def is_busy(path: Path) -> bool:
    """Whether a live job, on any node, is making `path`."""
    return holder(path) is not None


def busy() -> list[Path]:
    """The lock files that live jobs hold. Empty if no job is running in this folder."""
    return [lock for lock in LOCKS.glob("*") if _holder(lock) is not None]


def sweep(*folders: Path) -> None:
    """Delete the partial files of dead jobs, at any depth of `folders`."""
    for folder in folders:
        # Unlike `rglob`, this bears with a folder that a live job renames meanwhile.
        found = (Path(top, name) for top, dirs, files in os.walk(folder) for name in dirs + files)
        for leftover in [path for path in found if path.name.startswith(PARTIAL)]:
            with suppress(OSError), open_lock(tag(leftover)) as file:
                if take(file) and time.time() - leftover.stat().st_mtime > QUIET_SECONDS:
                    remove(leftover)


def open_lock(name: str) -> IO[bytes]:
    """Lock files stay for good: deleting one would let two processes each lock a copy."""
    LOCKS.mkdir(parents=True, exist_ok=True)
    return (LOCKS / name).open("a+b", buffering=0)


def take(file: IO[bytes], kind: int = fcntl.LOCK_EX) -> bool:
    """Lock `file` until it is closed, unless another process has."""
    try:
        fcntl.lockf(file, kind | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in HELD:
            return False
        raise
    return True


def _holder(lock: Path) -> str | None:
    with suppress(OSError), lock.open("rb") as file:
        if not take(file, fcntl.LOCK_SH):
            return file.read().decode()
    return None
