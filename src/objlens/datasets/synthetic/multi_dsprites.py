"""DeepMind's Multi-dSprites, coloured on grey, in gzip TFRecords.

The file gives neither its axes nor a sprite's unhidden area. Both are measured on the sprites
that stand alone in its first scenes, whatever the sizes of the splits.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.config.scenes import MultiDSprites
from objlens.datasets.scenes import Vocabulary
from objlens.datasets.scenewriter import Scene, write_scenes
from objlens.datasets.synthetic import audit, colors, entities
from objlens.datasets.synthetic.entities import Record, mismatch
from objlens.datasets.synthetic.geometry import FLAT, FLAT_MARGIN, relate
from objlens.datasets.synthetic.tfrecord import read_examples

FILE = "multi_dsprites_colored_on_grayscale.tfrecords"
ENTITIES, SIDE = MultiDSprites.max_objects + 1, MultiDSprites.image_size
SCALARS = ("x", "y", "shape", "scale", "orientation")
SHAPES = ("square", "ellipse", "heart")  # In the order of their codes.
# The paper's threshold, 0.8, is one of the six scales. It counts as large, so each size has three.
LARGE_ABOVE = 0.75
MEASURED_SCENES = 1000

VOCABULARY = Vocabulary(
    {"size": ("small", "large"), "color": colors.NAMES, "shape": SHAPES},
    tuple(FLAT),
    MultiDSprites.max_objects,
)


def files(settings: MultiDSprites, root: Path | None) -> list[Path]:
    return [entities.find_file(root, FILE)]


def write(settings: MultiDSprites, root: Path | None, out: Path) -> None:
    (source,) = files(settings, root)
    store(settings, source, _records(source), out)


def store(settings: MultiDSprites, source: Path, records: Iterator[Record], out: Path) -> None:
    first = list(islice(records, MEASURED_SCENES))
    measures = _measure(source, first)
    notes: Counter[str] = Counter()

    def scenes() -> Iterator[Scene]:
        for record in chain(first, records):
            values, shapes = record.values, _shapes(source, record)
            seen = np.bincount(record.mask.ravel(), minlength=len(shapes) + 1)[1:]
            if (seen < settings.min_visible * measures.area(shapes, values["scale"])).any():
                notes[f"left out with a sprite under {settings.min_visible:.0%} visible"] += 1
                continue
            x, y = measures.axes @ [values["x"], values["y"]]
            yield Scene(
                record.name,
                record.pixels,
                record.mask,
                {
                    "size": ["large" if s > LARGE_ABOVE else "small" for s in values["scale"]],
                    "color": [colors.color_name(rgb) for rgb in values["color"].tolist()],
                    "shape": shapes,
                },
                {key: values[key] for key in SCALARS if key != "shape"} | {"rgb": values["color"]},
                relate(x, y, FLAT, FLAT_MARGIN),
            )

    # Held-out scenes come first, so that training sets of all sizes nest and share them.
    sizes = {"test": settings.test, "val": settings.val, "train": settings.train}
    write_scenes(out, str(source), VOCABULARY, sizes, scenes(), notes)


def _records(source: Path) -> Iterator[Record]:
    for index, example in enumerate(read_examples(source)):
        name = f"{index:06d}"
        # Unlike in CLEVR, the entities are the last axis.
        masks = example.uint8("mask", SIDE, SIDE, ENTITIES).transpose(2, 0, 1)
        values = {key: example.floats(key, ENTITIES) for key in SCALARS}
        yield entities.make_record(
            source,
            name,
            example.uint8("image", SIDE, SIDE, 3),
            entities.to_labels(source, name, masks),
            example.floats("visibility", ENTITIES),
            values | {"color": example.floats("color", ENTITIES, 3)},
        )


def _shapes(source: Path, record: Record) -> list[str]:
    """The names of a scene's shapes, once its values are known to be in range."""
    for key, least in (("scale", 0.5), ("color", 0)):
        if ((record.values[key] < least - 1e-3) | (record.values[key] > 1 + 1e-3)).any():
            raise mismatch(source, f"scene {record.name} has a {key} outside {least} to 1")
    return entities.decode(source, record, "shape", SHAPES)


@dataclass(frozen=True)
class _Measures:
    """How the file's numbers show in its pictures.

    Attributes:
        axes: (2, 2), from the file's x and y to the picture's, give or take a shift.
        sides: For each shape, the slope and offset from scale to the square root of its area.
    """

    axes: NDArray[np.float64]
    sides: dict[str, NDArray[np.float64]]

    def area(self, shapes: Sequence[str], scales: NDArray) -> NDArray[np.float64]:
        slope, offset = np.reshape([self.sides[shape] for shape in shapes], (-1, 2)).T
        return (slope * scales + offset) ** 2


def _measure(source: Path, records: Sequence[Record]) -> _Measures:
    """Measure the axes and sizes of the sprites. Raise if the labels do not fit the pictures."""
    rows = []
    for record in records:
        shapes = _shapes(source, record)
        for region in audit.regions(record):
            if region.whole:
                own = {key: values[region.index] for key, values in record.values.items()}
                rows.append(own | {"shape": shapes[region.index]} | _looks(region))
    if min(sum(row["shape"] == shape for row in rows) for shape in SHAPES) < audit.ENOUGH:
        raise InputError(
            f"{source} has too few scenes ({len(records):,}) to measure its sprites: each shape "
            f"must stand alone {audit.ENOUGH} times. Supply the whole data set."
        )
    table = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    groups = {shape: table["shape"] == shape for shape in SHAPES}

    if np.median(abs(table["paint"] - table["color"] * 255).max(axis=1)) > 8:
        raise mismatch(source, "the sprites' colours are not those in the pictures")
    for shape, look in (("ellipse", "elongation"), ("heart", "lopsidedness")):
        if max(SHAPES, key=lambda name: np.median(table[look][groups[name]])) != shape:
            raise mismatch(source, f"the sprites coded as {shape}s do not look it")
    for shape, group in groups.items():
        if not _correlation(table["scale"][group], table["side"][group]) > 0.8:
            raise mismatch(source, f"the scales of the {shape}s do not fit their masks")

    # Each axis of the picture follows one of the file's, perhaps backwards.
    given, axes = np.array([table["x"], table["y"]]), np.zeros((2, 2))
    for row, seen in zip(axes, (table["centre"].real, table["centre"].imag), strict=True):
        fits = [abs(_correlation(axis, seen)) for axis in given]
        best = np.argmax(fits)
        if not fits[best] > 0.95:
            raise mismatch(source, "the sprites' positions do not fit their masks")
        row[best] = np.polyfit(given[best], seen / SIDE, 1)[0]
    sides = {name: np.polyfit(table["scale"][g], table["side"][g], 1) for name, g in groups.items()}
    return _Measures(axes, sides)


def _looks(region: audit.Region) -> dict[str, object]:
    """Measures of an outline. The two moments do not change as it turns or grows."""
    centre = region.points.mean()
    offsets = region.points - centre
    second, third = (abs((offsets**n).sum()) / ((abs(offsets) ** n).sum() + 1) for n in (2, 3))
    return {
        "centre": centre,
        "side": np.sqrt(len(offsets)),
        "paint": np.median(region.colors, axis=0),
        "elongation": second,
        "lopsidedness": third,
    }


def _correlation(a: NDArray, b: NDArray) -> float:
    return np.corrcoef(a, b)[0, 1] if np.ptp(a) and np.ptp(b) else 0.0
