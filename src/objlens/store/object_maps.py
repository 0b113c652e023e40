"""Stored object maps. The map of the image `names[i]` is `maps/i`: (rows, columns) in [0, 1]."""

from collections.abc import Collection, Mapping
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from objlens.store import hdf5

KIND = "object_maps"


def write_maps(path: Path, maps: Mapping[str, NDArray[np.float32]]) -> None:
    with hdf5.create(path, KIND) as file:
        file.create_dataset("names", data=list(maps), dtype=h5py.string_dtype())
        for row, values in enumerate(maps.values()):
            file.create_dataset(f"maps/{row}", data=values, compression="gzip")


def read_maps(path: Path, wanted: Collection[str]) -> dict[str, NDArray[np.float32]]:
    with hdf5.read(path, KIND) as file:
        names = file["names"].asstr()[:]
        return {name: file[f"maps/{row}"][:] for row, name in enumerate(names) if name in wanted}
