"""The stored form of every data set: named images in splits, with their boxes if known.

| HDF5 name | Holds |
|---|---|
| `names` | (images,) text. For photographs, the file's path below the data set's folder |
| `pixels` | (images, height, width, 3) uint8. Absent for photographs, which are not copied |
| `boxes`, `box_offsets` | (boxes, 4) `x0 y0 x1 y1`; image i owns `offsets[i]:offsets[i + 1]` |
| attribute `splits` | JSON, `{name: [start, stop]}` |
| attribute `upright` | Whether photographs are turned as their orientation tags say. Absent: no |
| attribute `skipped` | JSON, the names of photographs left out as unreadable. Absent: none |
| attribute `omitted` | JSON, the names of others that the check of labels left out. Absent: none |

Scene sets add more to the same file: see `objlens.datasets.sceneset`.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from objlens.config.errors import InputError
from objlens.datasets.images import read_image, readable
from objlens.datasets.layout import require
from objlens.store import hdf5

KIND = "images"

Box = tuple[float, float, float, float]


class ImageSet(hdf5.Reader):
    """A stored data set.

    Args:
        root: The folder that photographs lie in.
    """

    def __init__(self, path: Path, root: Path | None = None) -> None:
        super().__init__(path, KIND)
        self.root = root
        spans = json.loads(self.file.attrs["splits"])
        self.splits = {name: range(*span) for name, span in spans.items()}

    def __len__(self) -> int:
        return len(self.file["names"])

    def name(self, index: int) -> str:
        return self.file["names"][index].decode()

    def names(self) -> list[str]:
        return self.file["names"].asstr()[:].tolist()

    def sampled_rows(self, limit: int | None) -> list[int]:
        """The `test` split if there is one, else all; at most `limit`, as a seeded sample.

        A smaller sample is part of every larger one.
        """
        if not (rows := self.splits.get("test", range(len(self)))):
            raise InputError(f"{self.path} has no test images. Give the data set some.")
        return sorted(np.random.default_rng(0).permutation(rows)[:limit].tolist())

    def skipped(self) -> list[str]:
        return json.loads(self.file.attrs.get("skipped", "[]"))

    def omitted(self) -> list[str]:
        return json.loads(self.file.attrs.get("omitted", "[]"))

    def image(self, index: int) -> Image.Image:
        """The image in RGB. VOC's and COCO's are not turned: their boxes ignore the tag."""
        if "pixels" in self.file:
            return Image.fromarray(self.file["pixels"][index])
        if self.root is None:
            raise InputError(f"{self.path} lists photographs, so it needs their folder.")
        require(self.root)
        path = self.root / self.name(index)
        try:
            return read_image(path, upright=bool(self.file.attrs.get("upright")))
        except InputError:
            if path.exists():  # the first release stored sets unchecked, so there may be more
                readable({name: self.root / name for name in self.names()}, skip=False)
            raise

    def boxes(self, index: int) -> NDArray[np.float32]:
        """(objects, 4) true boxes, in pixels from 0, right and bottom edges exclusive."""
        start, stop = self.file["box_offsets"][index : index + 2]
        return self.file["boxes"][start:stop]


def write_splits(file: h5py.File, splits: Mapping[str, range]) -> None:
    spans = {name: [rows.start, rows.stop] for name, rows in splits.items()}
    file.attrs["splits"] = json.dumps(spans)


def write_skipped(file: h5py.File, names: Collection[str]) -> None:
    if names:
        file.attrs["skipped"] = json.dumps(sorted(names))


def write_photographs(
    path: Path,
    names: Sequence[str],
    splits: Mapping[str, range],
    boxes: Sequence[ArrayLike] | None = None,
    upright: bool = False,
    skipped: Collection[str] = (),
    omitted: Collection[str] = (),
) -> None:
    with hdf5.create(path, KIND) as file:
        file.create_dataset("names", data=list(names), dtype=h5py.string_dtype())
        write_splits(file, splits)
        file.attrs["upright"] = upright
        write_skipped(file, skipped)
        if omitted:
            file.attrs["omitted"] = json.dumps(sorted(omitted))
        if boxes is not None:
            arrays = [np.asarray(each, np.float32).reshape(-1, 4) for each in boxes]
            file["boxes"] = np.concatenate(arrays)
            file["box_offsets"] = np.cumsum([0, *map(len, arrays)])
