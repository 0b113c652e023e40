"""What some models see in a few images, as the panels of a page show it.

| HDF5 name | Holds |
|---|---|
| attribute `about` | JSON: the images' `names`, and the other fields of `Sights` |
| `IMAGE/pixels`, `objects`, `boxes` | The fields of a `Sight`. Images count from 0 |
| `IMAGE/views/MODEL/LAYER/` | The fields of a `View`. Models count from 0 |
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from objlens.store import hdf5

USUAL_LAYERS = 4  # of a model, among which a reader can switch


@dataclass(frozen=True)
class View:
    """One layer of one model, on one image. A part that it lacks is None.

    Attributes:
        tokens: (rows, columns, width), of unit length.
        averaged: Whether each is the mean of a block of the model's own.
        segments: A square of labels.
        boxes: (boxes, 5), each a threshold and then `x0 y0 x1 y1` as shares of the picture. The
            first is the one that counts. A box that comes from masks has the threshold NaN.
        mbo: The instance mBO of the segments.
    """

    tokens: NDArray[np.float16] | None = None
    averaged: bool = False
    segments: NDArray[np.uint8] | None = None
    boxes: NDArray[np.float64] | None = None
    mbo: float | None = None


@dataclass(frozen=True)
class Sight:
    """One image as it is scored, and each model's views of it by layer.

    Attributes:
        pixels: (side, side, 3).
        boxes: (objects, 4) true boxes, as shares of the picture.
        objects: A square of true labels.
    """

    name: str
    views: list[dict[int, View]]
    pixels: NDArray[np.uint8]
    boxes: NDArray[np.float64]
    objects: NDArray[np.int32] | None = None


@dataclass(frozen=True)
class Sights:
    """Those that a report shows of one data set.

    Attributes:
        models: Where each of the models stands among those that were scored.
        metric: The score by which the images were chosen.
        values: That score, by image and model.
    """

    sights: Sequence[Sight]
    models: Sequence[int]
    metric: str
    values: Sequence[Sequence[float]]


def write_sights(path: Path, shown: Sights) -> None:
    about = {**vars(shown), "names": [each.name for each in shown.sights]}
    with hdf5.create(path, "views") as file:
        file.attrs["about"] = json.dumps({k: v for k, v in about.items() if k != "sights"})
        for image, sight in enumerate(shown.sights):
            _write(file.create_group(str(image)), vars(sight))
            for model, layers in enumerate(sight.views):
                for layer, view in layers.items():
                    _write(file.create_group(f"{image}/views/{model}/{layer}"), vars(view))


def read_sights(path: Path) -> Sights:
    with hdf5.read(path, "views") as file:
        about, sights = json.loads(file.attrs["about"]), []
        for image, name in enumerate(about.pop("names")):
            models = (file[f"{image}/views/{model}"] for model in range(len(about["models"])))
            views = [{int(at): View(**_read(each[at])) for at in each} for each in models]
            sights.append(Sight(name, views, **_read(file[str(image)])))
    return Sights(sights, **about)


def _write(group: h5py.Group, fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if isinstance(value, np.ndarray | float | bool):
            labels = name in ("segments", "objects")
            group.create_dataset(name, data=value, compression="gzip" if labels else None)


def _read(group: h5py.Group) -> dict[str, Any]:
    return {name: each[()] for name, each in group.items() if isinstance(each, h5py.Dataset)}
