"""Reads rows of arrays that are too large for memory."""

import os
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, Self

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from objlens.config.errors import InputError
from objlens.store import staging

# Large enough that a network disk's latency does not count.
BLOCK_BYTES = 2**24


class Rows(ABC):
    """Indexed by a list of rows, like an array.

    Attributes:
        stored: Whether rows are only read, which any thread or forked process may do.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stored: bool

    @abstractmethod
    def fill(self, out: NDArray[Any], rows: NDArray[np.int64]) -> None:
        """Put `rows` into the contiguous array `out`."""

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: ArrayLike) -> NDArray[Any]:
        wanted = np.asarray(rows, np.int64)
        out = np.empty((len(wanted), *self.shape[1:]), self.dtype)
        self.fill(out, wanted)
        return out


class StoredRows(Rows):
    """An unchunked HDF5 array. Unlike a memory map, it keeps no page in the job's memory."""

    stored = True

    def __init__(self, array: h5py.Dataset) -> None:
        self.shape, self.dtype, self._path = array.shape, array.dtype, array.file.filename
        self._offset, self._row_bytes = array.id.get_offset(), array.nbytes // len(array)
        self._file = os.open(self._path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        self._copy: _Copy | None = None

    @property
    def is_shared(self) -> bool:
        """Whether it lies on a network disk."""
        return staging.is_shared(Path(self._path))

    def fill(self, out: NDArray[Any], rows: NDArray[np.int64]) -> None:
        for place, row in enumerate(rows.tolist()):
            self.read(out[place : place + 1], row)

    def run(self, start: int, stop: int) -> NDArray[Any]:
        out = np.empty((stop - start, *self.shape[1:]), self.dtype)
        self.read(out, start)
        return out

    def read(self, out: NDArray[Any], start: int) -> None:
        """Fill `out` with the rows from `start` on."""
        if not 0 <= start <= self.shape[0] - len(out):
            raise IndexError(f"{self._path} has no rows {start} to {start + len(out) - 1}.")
        size = len(out) * self._row_bytes
        if self._copy and (place := self._copy.place(start, len(out))) is not None:
            if os.preadv(self._copy.file.fileno(), [out.data], place * self._row_bytes) != size:
                raise InputError(f"This node's copy of {self._path} is cut short. Run it again.")
        elif self._read_at(out, self._offset + start * self._row_bytes) != size:
            raise InputError(f"{self._path} is cut short. Delete it and run snakemake again.")

    def _read_at(self, out: NDArray[Any], position: int) -> int:
        return os.preadv(self._file, [out.data], position)

    def blocks(self, runs: Sequence[range]) -> Iterator[NDArray[Any]]:
        """The rows of `runs`, in order and in large reads."""
        most = max(BLOCK_BYTES // self._row_bytes, 1)
        for run in runs:
            for start in run[::most]:
                yield self.run(start, min(start + most, run.stop))

    def size(self, runs: Sequence[range]) -> int:
        """In bytes."""
        return self._row_bytes * sum(map(len, runs))

    @contextmanager
    def staged(self, runs: Sequence[range]) -> Iterator[Self]:
        """A view that reads `runs` (ascending) from a copy on this node's disk, if possible."""

        def write(file: BinaryIO) -> None:
            for block in self.blocks(runs):
                file.write(block.data)

        status = os.fstat(self._file)
        original = Path(self._path).resolve(), status.st_size, status.st_mtime_ns, self._offset
        with staging.staged(ascii([original, runs]).encode(), self.size(runs), write) as file:
            near = copy(self)  # it borrows this object's descriptor, and so must not outlast it
            near._copy = _Copy(file, runs) if file else None
            yield near


@contextmanager
def nearby(features: Any, runs: Sequence[range]) -> Iterator[Any]:
    """`features`, staged if they are stored rows on a network disk."""
    if isinstance(features, StoredRows) and features.is_shared:
        with features.staged(runs) as near:
            yield near
    else:
        yield features


def runs_of(wanted: NDArray[np.bool_]) -> list[range]:
    edges = np.flatnonzero(np.diff(wanted, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


class _Copy:
    """A file that holds some runs of rows, one after another."""

    def __init__(self, file: BinaryIO, runs: Sequence[range]) -> None:
        self.file, self._runs, self._starts = file, runs, [run.start for run in runs]
        self._places = [0, *accumulate(map(len, runs))]

    def place(self, start: int, count: int) -> int | None:
        """Which of its rows is the array's row `start`, if it has all `count` from there on."""
        which = bisect_right(self._starts, start) - 1
        if which < 0 or start + count > self._runs[which].stop:
            return None
        return self._places[which] + start - self._starts[which]
