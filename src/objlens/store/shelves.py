"""Arrays that grow on disk, so that a job's memory stays flat and a killed job can go on.

They are read and never mapped, since a cluster may count mapped pages as the job's memory.
"""

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from objlens.store.atomic import remove, write_text

BLOCK_BYTES = 2**25
SAVE_SECONDS = 60


@dataclass
class Shelf:
    """Rows of one type and shape, which the first that are added decide."""

    file: Path
    rows: int = 0
    dtype: str = "<f8"
    shape: tuple[int, ...] = ()

    def __len__(self) -> int:
        return self.rows

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def add(self, rows: ArrayLike, at: int | None = None) -> None:
        """At the end, or else from the row `at` on."""
        if not len(given := np.asarray(rows)):
            return
        if not self.rows:
            self.dtype, self.shape = given.dtype.str, given.shape[1:]
        if given.shape[1:] != self.shape:
            raise ValueError(f"{self.file.name} has rows of {self.shape}, not {given.shape[1:]}.")
        start = self.rows if at is None else at
        with self.file.open("r+b" if self.rows else "wb") as file:
            file.seek(start * self.row_bytes)
            file.write(np.ascontiguousarray(given, self.dtype).data)
        self.rows = max(self.rows, start + len(given))

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.rows)
        found = np.empty((max(stop - start, 0), *self.shape), self.dtype)
        if found.size:
            with self.file.open("rb") as file:
                file.seek(start * self.row_bytes)
                if file.readinto(found.data) != found.nbytes:
                    raise OSError(f"{self.file} was cut short. Run the same command again.")
        return found

    def blocks(self, rows: range | None = None) -> Iterator[slice]:
        """Slices that cover the rows, each small enough to read."""
        rows = range(self.rows) if rows is None else rows
        step = max(BLOCK_BYTES // self.row_bytes, 1)
        return (slice(start, min(start + step, rows.stop)) for start in rows[::step])


class Shelves:
    """A folder of shelves. The file `marks` says how far each was filled at the last `save`.

    They start empty if they were filled for another `purpose`, or if a file has lost rows.
    """

    def __init__(self, folder: Path, marks: Path | None = None, purpose: str = "") -> None:
        self.folder, self.marks, self.purpose = folder, marks, purpose
        self._saved = time.monotonic()
        known: dict[str, list] = {}
        with suppress(FileNotFoundError, ValueError, KeyError):
            known = json.loads(marks.read_bytes())[purpose] if marks else {}
        self._shelves = {
            name: Shelf(folder / name, rows, dtype, tuple(shape))
            for name, (rows, dtype, shape) in known.items()
        }
        if not (known and all(map(_is_whole, self._shelves.values()))):
            self._shelves = {}
            if marks:
                remove(marks)
            remove(folder)
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, name: str) -> Shelf:
        return self._shelves.setdefault(name, Shelf(self.folder / name))

    def save(self) -> None:
        """Call it whenever the shelves agree with each other. It saves once in `SAVE_SECONDS`."""
        if self.marks is None or time.monotonic() - self._saved < SAVE_SECONDS:
            return
        filled = {name: shelf for name, shelf in self._shelves.items() if shelf}
        for shelf in filled.values():
            with shelf.file.open("r+b") as file:
                os.fsync(file)
        marks = {name: (each.rows, each.dtype, each.shape) for name, each in filled.items()}
        write_text(self.marks, json.dumps({self.purpose: marks}))
        self._saved = time.monotonic()


def _is_whole(shelf: Shelf) -> bool:
    return shelf.file.is_file() and shelf.file.stat().st_size >= len(shelf) * shelf.row_bytes
