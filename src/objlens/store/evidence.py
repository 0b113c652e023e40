"""The file of a discovery method's evidence, written and read a batch at a time.

Images are grouped by their grid of patches, and each group's arrays hold one image a row.

| HDF5 name | Holds |
|---|---|
| `ROWSxCOLUMNS/rows` | (images,) each image's row in its image set |
| `ROWSxCOLUMNS/frames` | (images, 4) the image's width and height, then the grid's, in pixels |
| `ROWSxCOLUMNS/arrays/NAME` | (images, ...) what the method extracted |
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from objlens.store import hdf5

KIND = "evidence"
# A batch that is read holds at most this many images, and the patch pairs of as many at 16 × 16.
BATCH = 32


class Stored(NamedTuple):
    grid: tuple[int, int]
    rows: NDArray[Any]
    frames: NDArray[Any]
    arrays: dict[str, NDArray[Any]]


def write_evidence(path: Path, batches: Iterable[Stored]) -> None:
    with hdf5.create(path, KIND) as file:
        for batch in batches:
            group = file.require_group("{}x{}".format(*batch.grid))
            arrays = {f"arrays/{name}": array for name, array in batch.arrays.items()}
            for name, array in {"rows": batch.rows, "frames": batch.frames, **arrays}.items():
                hdf5.append(group, name, array, max(4096 // array[0].nbytes, 1))


def read_evidence(path: Path, variant: int | None = None) -> Iterator[Stored]:
    """The stored batches. Of a sweep, `variant` picks the arrays of one setting."""
    with hdf5.read(path, KIND) as file:
        for shape, group in file.items():
            rows, columns = map(int, shape.split("x"))
            arrays = group["arrays" if variant is None else f"arrays/{variant}"]
            step = min(max(BATCH * 256**2 // (rows * columns) ** 2, 1), BATCH)
            for start in range(0, len(group["rows"]), step):
                part = slice(start, start + step)
                batch = {name: array[part] for name, array in arrays.items()}
                yield Stored((rows, columns), group["rows"][part], group["frames"][part], batch)
