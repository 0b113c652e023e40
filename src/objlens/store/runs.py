"""What a training step stores: `curve/NAME`, a value for each point, and `weights/NAME`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from objlens.store import hdf5


def write_run(
    file: h5py.File, curve: Sequence[Mapping[str, float]], weights: Mapping[str, Any]
) -> None:
    """`weights` is a state dictionary, on any device."""
    for name in curve[0]:
        file[f"curve/{name}"] = [point[name] for point in curve]
    for name, weight in weights.items():
        file[f"weights/{name}"] = weight.cpu().numpy()


def read_curve(path: Path, kind: str) -> dict[str, NDArray[Any]]:
    with hdf5.read(path, kind) as file:
        return {name: values[:] for name, values in file["curve"].items()}


def read_weights(path: Path, kind: str, prefix: str = "") -> dict[str, NDArray[Any]]:
    """The weights whose names start with `prefix`, with the prefix removed."""
    with hdf5.read(path, kind) as file:
        weights = file["weights"].items()
        return {key.removeprefix(prefix): w[...] for key, w in weights if key.startswith(prefix)}
