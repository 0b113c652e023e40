"""Scenes as DeepMind lays them out: entity 0 is the background, and padding fills the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.datasets.layout import find_below, require


@dataclass(frozen=True)
class Record:
    """A scene's real objects, with their values as the source codes them.

    Attributes:
        mask: (height, width): 0 is background, k + 1 is object k.
        values: Each has a row an object.
    """

    name: str
    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8]
    values: Mapping[str, NDArray]


def find_file(root: Path | None, name: str) -> Path:
    """`root` itself if it is a file, or else the file of the publisher's name below it."""
    assert root is not None
    require(root)
    found = root if root.is_file() else find_below(root, name, Path.is_file)
    if found is None:
        raise InputError(f"{root} should hold {name}. Put it there, or give the file's own path.")
    return found


def mismatch(source: Path, fault: str) -> InputError:
    return InputError(
        f"{source} is not laid out as objlens expects: {fault}. Check that it is the publisher's "
        "unchanged file, and that the data set's kind is right (see docs/scenes.md)."
    )


def count_objects(visibility: NDArray) -> int:
    """`visibility` means "not padding": it is 1 for the background and for hidden objects."""
    return int(np.count_nonzero(visibility[1:]))


def to_labels(source: Path, name: str, masks: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(entities, height, width) masks of 0 and 255 as one (height, width) map of entities."""
    inside = np.ascontiguousarray(masks[1:]) > 127
    labels = (inside * np.arange(1, len(masks), dtype=np.uint8)[:, None, None]).max(axis=0)
    if np.count_nonzero(inside) - np.count_nonzero(labels) > labels.size // 100:
        raise mismatch(source, f"the masks of scene {name} overlap")
    return labels


def make_record(
    source: Path,
    name: str,
    pixels: NDArray[np.uint8],
    labels: NDArray,
    visibility: NDArray,
    values: Mapping[str, NDArray],
) -> Record:
    """Drop the background and the padding from a scene's rows, and number the mask to match."""
    if not ((visibility == 0) | (visibility == 1)).all():
        raise mismatch(source, f"scene {name} has a visibility other than 0 or 1")
    real = np.flatnonzero(visibility[1:]) + 1
    numbers = np.full(len(visibility) + 1, 255, np.uint8)
    numbers[0], numbers[real] = 0, np.arange(1, len(real) + 1)
    mask = numbers.take(labels, mode="clip")
    if mask.max() == 255:
        raise mismatch(source, f"scene {name} has a mask for an object that it does not list")
    kept = {key: rows[real] for key, rows in values.items()}
    if not all(np.isfinite(rows).all() for rows in kept.values()):
        raise mismatch(source, f"scene {name} has a property that is not a number")
    # A copy, so that a kept image does not keep its whole record alive.
    return Record(name, pixels.copy(), mask, kept)


def decode(source: Path, record: Record, key: str, names: Sequence[str]) -> list[str]:
    """The names of a property whose codes count from 1."""
    by_code = dict(enumerate(names, 1))
    try:
        return [by_code[code] for code in record.values[key].tolist()]
    except KeyError as code:
        fault = f"scene {record.name} has the {key} code {code}, outside 1 to {len(names)}"
        raise mismatch(source, fault) from None
