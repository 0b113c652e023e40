"""What a training step stores: `curve/NAME`, a value for each point, and `weights/NAME`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import h5py
from numpy.typing import NDArray

from objlens.store import hdf5


def write_run(
    file: h5py.File, curve: Sequence[Mapping[str, float]], weights: Mapping[str, Any]
) -> None:
    """`weights` is a state dictionary, on any device."""
    for name in curve[0]:
        # A slash in a category's name would start a group.
        file[f"curve/{quote(name, safe=' ')}"] = [point[name] for point in curve]
    for name, weight in weights.items():
        file[f"weights/{name}"] = weight.cpu().numpy()


def read_curve(path: Path, kind: str) -> dict[str, NDArray[Any]]:
    with hdf5.read(path, kind) as file:
        return {unquote(name): values[:] for name, values in file["curve"].items()}


def read_weights(path: Path, kind: str, prefix: str = "") -> dict[str, NDArray[Any]]:
    """The weights whose names start with `prefix`, with the prefix removed."""
    with hdf5.read(path, kind) as file:
        weights = file["weights"].items()
        return {key.removeprefix(prefix): w[...] for key, w in weights if key.startswith(prefix)}
