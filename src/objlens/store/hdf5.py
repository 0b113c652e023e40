"""HDF5 files that say what they hold, and in which format version."""

import math
import os
import shutil
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError, damaged

FORMAT_VERSION = 1


def create(path: Path, kind: str) -> h5py.File:
    file = h5py.File(path, "w", locking=False)  # the name is this job's alone
    file.attrs.update(kind=kind, format_version=FORMAT_VERSION)
    return file


def open_to_read(path: Path) -> h5py.File:
    """Any HDF5 file, without a lock, which cluster file systems often refuse.

    Within a process HDF5 opens a file in one way only. If the user's own code has it open, it is
    opened as that did.
    """
    for locking in (False, True, "best-effort", None):
        try:
            return h5py.File(path, "r", locking=locking)
        except OSError as error:
            if "already open" in str(error) or "SWMR" in str(error):
                break
            if "flag values don't match" not in str(error):
                raise
    raise InputError(f"{path} is open elsewhere in a way that bars reading. Close it there.")


def read(path: Path, kind: str) -> h5py.File:
    """Open a file that `create` wrote with the same `kind`."""
    try:
        file = open_to_read(path)
    except OSError as error:
        if error.errno:  # the system's refusal, which says nothing of what the file holds
            raise InputError(f"{path} cannot be read ({os.strerror(error.errno)}).") from None
        raise damaged(path, f"it cannot be read: {error}") from None
    found, version = file.attrs.get("kind"), file.attrs.get("format_version", 0)
    if found == kind and version <= FORMAT_VERSION:
        return file
    file.close()
    if found != kind:
        raise damaged(path, f"it is not an objlens '{kind}' file")
    raise InputError(f"{path} has format version {version}, from a newer objlens. Upgrade objlens.")


class Reader:
    """A stored file that is safe to hand to loader workers: each process opens it itself."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self._kind = path, kind
        self._handles: dict[int, h5py.File] = {}

    @property
    def file(self) -> h5py.File:
        if os.getpid() not in self._handles:
            self._handles[os.getpid()] = read(self.path, self._kind)
        return self._handles[os.getpid()]

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_handles": {}}


def mapped(array: h5py.Dataset) -> NDArray[Any]:
    """An unchunked array, memory-mapped: rows come at random without loading the rest."""
    return np.memmap(array.file.filename, array.dtype, "r", array.id.get_offset(), array.shape)


def reserve(file: h5py.File, name: str, shape: tuple[int, ...], dtype: str) -> h5py.Dataset:
    """Create a large unchunked array, or refuse at once if the disk cannot hold it."""
    folder = Path(file.filename).parent
    needed, free = math.prod(shape) * np.dtype(dtype).itemsize, shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{folder} needs {needed / 1e9:.1f} GB and has {free / 1e9:.1f} GB free. "
            "Free some space, or name a larger disk as `store` in params.yaml."
        )
    return file.create_dataset(name, shape, dtype)


def append(group: h5py.Group, name: str, rows: NDArray[Any], chunk: int, **options: Any) -> None:
    """Add rows to an array. The first call creates it, with `chunk` rows to a chunk."""
    if name not in group:
        row = rows.shape[1:]
        options |= {"maxshape": (None, *row), "chunks": (chunk, *row)}
        group.create_dataset(name, (0, *row), rows.dtype, **options)
    extend(group[name], rows)


def extend(array: h5py.Dataset, rows: NDArray[Any]) -> None:
    start = len(array)
    array.resize(start + len(rows), axis=0)
    array[start:] = rows
