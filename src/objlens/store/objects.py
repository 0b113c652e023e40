"""What each object adds to a quick score: `objects.h5`, which results before 0.4.0 lack.

| Array | Holds |
|---|---|
| `parts/METRIC` | (rows, 7): the columns of `Parts` |
| `names` | JSON: `images`, a list; and `classes`, the name of each label that has one |
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from objlens.store import hdf5

OBJECTS = "objects.h5"


class Parts(NamedTuple):
    """Columns, or one value for all rows. NaN is unknown, or does not apply.

    A row is an object, all of one class in an image, or a whole image: whatever the metric scores.

    Attributes:
        image: Its place among the images.
        part, whole: Its value is the one over the other.
        label: Of its class.
        size: The share of the scored view that it covers.
        object: Its label in the image's true masks.
        crowd: How many objects the image has.
    """

    image: Any
    part: Any
    whole: Any = 1.0
    label: Any = np.nan
    size: Any = np.nan
    object: Any = np.nan
    crowd: Any = np.nan

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        return cls(*rows.reshape(-1, len(cls._fields)).T)

    @property
    def rows(self) -> np.ndarray:
        return np.column_stack(np.broadcast_arrays(*self)).astype(np.float64)


@dataclass
class Objects:
    images: Sequence[str] = ()
    classes: Mapping[int, str] = field(default_factory=dict)
    parts: dict[str, Parts] = field(default_factory=dict)


def write_objects(folder: Path, objects: Objects) -> None:
    with hdf5.create(folder / OBJECTS, "objects") as file:
        file["names"] = json.dumps({"images": objects.images, "classes": objects.classes})
        for metric, parts in sorted(objects.parts.items()):
            file.create_dataset(f"parts/{metric}", data=parts.rows, compression="gzip")


def read_objects(folder: Path) -> Objects:
    """Empty if the folder has none."""
    if not (folder / OBJECTS).exists():
        return Objects()
    with hdf5.read(folder / OBJECTS, "objects") as file:
        names = json.loads(file["names"][()])
        parts = {metric: Parts.of(rows[:]) for metric, rows in file["parts"].items()}
    return Objects(names["images"], {int(k): v for k, v in names["classes"].items()}, parts)
