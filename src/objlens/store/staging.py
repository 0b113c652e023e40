"""Copies, on a node's own disk, of what a job reads at random from a shared one.

The jobs on a node share a copy. Each holds a lock on it, which the system drops however the job
ends, and the last to finish deletes it. What killed jobs leave is deleted by the next that copies.
"""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from objlens.config.errors import say

# Names the folder for the copies, or is `off`.
STAGE = "OBJLENS_STAGE"
DISKS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay"}
MEMORY = {"tmpfs", "ramfs"}  # local, but a copy there would count against the job's memory
MOUNTS = Path("/proc/self/mounts")
# The share of the disk's free space that is left to others.
SPARE = 0.1
# Set for a local job: how many jobs may be on its GPU at a time.
JOBS_ON_GPU = "OBJLENS_JOBS_ON_GPU"
# What the deepest head may need of a GPU, by a generous count of its activations.
HEAD_BYTES = 16e9


def gpu_room(free: float) -> float:
    """How many of a job's bytes on a GPU may hold features, in place of a copy on the disk."""
    return max(free - HEAD_BYTES, free / 20)


def file_system(path: Path) -> str | None:
    """Such as `ext4` or `lustre`. None where the system has no table of mounts, as on macOS."""
    if not MOUNTS.exists():
        return None
    lines = (line.split() for line in os.fsdecode(MOUNTS.read_bytes()).splitlines())
    kinds = {Path(place.replace(r"\040", " ")): kind for _, place, kind, *_ in lines}
    real = path.resolve()
    return next((kinds[above] for above in (real, *real.parents) if above in kinds), None)


def is_shared(path: Path) -> bool:
    """Whether `path` is on a network disk, or on another disk than `OBJLENS_STAGE`."""
    chosen = os.environ.get(STAGE)
    if chosen and chosen != "off":
        with suppress(OSError):
            if Path(chosen).stat().st_dev != path.stat().st_dev:
                return True
    return chosen != "off" and file_system(path) not in {None, *DISKS, *MEMORY}


def folder() -> Path | None:
    """A folder on the node's own disk, if it has one."""
    if chosen := os.environ.get(STAGE):
        return None if chosen == "off" else Path(chosen)
    usual = (os.environ.get("SLURM_TMPDIR"), tempfile.gettempdir(), "/tmp")
    places = (Path(place) for place in usual if place and os.access(place, os.W_OK))
    return next((place for place in places if file_system(place) in DISKS), None)


@contextmanager
def staged(key: bytes, size: int, write: Callable[[BinaryIO], None]) -> Iterator[BinaryIO | None]:
    """The open copy; or None, with the reason on standard error, if there can be none.

    Args:
        key: The same for copies with the same contents.
        write: Writes the copy's `size` bytes. It is not called if another job has the copy.
    """
    with ExitStack() as stack:
        try:
            path = _own_folder() / hashlib.sha256(key).hexdigest()[:32]
            copy: BinaryIO | None = stack.enter_context(_held(path, size, write))
        except OSError as error:
            copy = None
            say(
                f"objlens: {size / 1e9:.3g} GB are read from the shared disk, which is slow, since "
                f"they cannot be copied to this node ({error}). {STAGE} names a folder for that."
            )
        yield copy


def _own_folder() -> Path:
    if (place := folder()) is None:
        raise OSError("it has no disk of its own")
    own = place / f"objlens-stage-{os.getuid()}"
    own.mkdir(0o700, parents=True, exist_ok=True)
    if own.lstat().st_uid != os.getuid():
        raise OSError(f"{own} is another user's")
    return own


@contextmanager
def _held(path: Path, size: int, write: Callable[[BinaryIO], None]) -> Iterator[BinaryIO]:
    try:
        copy: BinaryIO = path.open("rb")  # it has its name only once it is whole
        fcntl.flock(copy, fcntl.LOCK_SH)
    except FileNotFoundError:
        copy = _in_turn(path, size, write)
    try:
        with copy:
            yield copy
    finally:
        _delete_if_unused(path)


def _in_turn(path: Path, size: int, write: Callable[[BinaryIO], None]) -> BinaryIO:
    """One job copies at a time: they share the node's network, and its free space."""
    with (path.parent / ".turn").open("ab") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        for left in path.parent.glob("[!.]*"):
            _delete_if_unused(left)
        try:
            copy: BinaryIO = path.open("rb")
        except FileNotFoundError:
            copy = _written(path, size, write)
        fcntl.flock(copy, fcntl.LOCK_SH)
        return copy


def _written(path: Path, size: int, write: Callable[[BinaryIO], None]) -> BinaryIO:
    free = shutil.disk_usage(path.parent).free
    if size > (1 - SPARE) * free:
        raise OSError(f"{path.parent} has {free / 1e9:.3g} GB free")
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            write(file)
        copy = partial.open("rb")
        partial.rename(path)
        return copy
    finally:
        partial.unlink(missing_ok=True)


def _delete_if_unused(path: Path) -> None:
    """A job that opened it a moment ago loses nothing: an open file outlives its name."""
    with suppress(OSError), path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.unlink()
