"""A seeded generator of scenes like Multi-dSprites, in which every label can be told by eye.

Two to five squares, ellipses and hearts lie on a grey ground. Unlike the original's, colours and
sizes keep well apart, no two sprites are nearly level or in line, and each is mostly in view.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from objlens.config.scenes import Sprites
from objlens.datasets.scenes import Vocabulary
from objlens.datasets.scenewriter import Scene, write_scenes
from objlens.datasets.synthetic.camouflage import camouflaged
from objlens.datasets.synthetic.geometry import FLAT, FLAT_MARGIN, relate

COLORS = {
    "red": (230, 20, 20),
    "orange": (255, 145, 10),
    "yellow": (250, 240, 30),
    "green": (25, 185, 45),
    "cyan": (30, 230, 235),
    "blue": (25, 65, 245),
    "purple": (145, 35, 205),
    "pink": (255, 135, 195),
    "brown": (125, 70, 25),
}
COLOR_JITTER = 10
GREYS, PLAIN_GREY = (20, 200), 128
# The side of a square of the sprite's area, as a share of the image's side.
SCALES = {"small": 0.18, "large": 0.29}
# The degrees that each shape turns through. Hearts stay roughly upright, to be legible when small.
TURNS = {"square": 90, "ellipse": 180, "heart": 90}
ORIENTATIONS = 30
MIN_VISIBLE = 0.85
# The least distance between two centres along each axis: twice the margin of a relation.
MIN_GAP = 2 * FLAT_MARGIN

VOCABULARY = Vocabulary(
    {"size": tuple(SCALES), "color": tuple(COLORS), "shape": tuple(TURNS)},
    tuple(FLAT),
    Sprites.max_objects,
)


def write(settings: Sprites, root: Path | None, out: Path) -> None:
    sizes = {"train": settings.train, "val": settings.val, "test": settings.test}
    streams = [islice(generate(settings, split), size) for split, size in sizes.items()]
    vocabulary = replace(VOCABULARY, max_objects=settings.max_objects)
    write_scenes(out, "sprites", vocabulary, sizes, chain(*streams))


def generate(settings: Sprites, split: str) -> Iterator[Scene]:
    """Endless scenes. Each split has a random stream of its own, so sizes do not interact."""
    rng = np.random.default_rng([settings.seed, ("train", "val", "test").index(split)])
    side, words = settings.image_size, VOCABULARY.attributes
    palette = np.array(list(COLORS.values()))
    choices = [*map(len, words.values()), ORIENTATIONS]
    for index in count():
        objects = int(rng.integers(min(2, settings.max_objects), settings.max_objects + 1))
        size, color, shape, turn = (rng.random((objects, 4)) * choices).astype(int).T.tolist()
        sizes, shapes = [words["size"][i] for i in size], [words["shape"][i] for i in shape]
        scales = [SCALES[name] * settings.scale for name in sizes]
        stamps = [_stamp(*each, side) for each in zip(shapes, scales, turn, strict=True)]
        # Only positions are drawn again, so crowding favours no count, size or shape.
        while not (corners := _place(stamps, color, side, rng)):
            pass

        mask = np.zeros((side, side), np.uint8)
        for label, (stamp, (left, top)) in enumerate(zip(stamps, corners, strict=True), 1):
            height, width = stamp.pixels.shape
            mask[top : top + height, left : left + width][stamp.pixels] = label
        paints = np.empty((objects + 1, 3), np.uint8)
        grey = rng.integers(*GREYS)
        paints[0] = PLAIN_GREY if settings.ground == "plain" else grey
        jitter = rng.integers(-COLOR_JITTER, COLOR_JITTER + 1, (objects, 3))
        paints[1:] = np.minimum(palette[color] + jitter, 255)
        x, y = np.add(corners, [stamp.centre for stamp in stamps]).T / side
        flat = paints.take(mask, axis=0)
        yield Scene(
            f"{split}_{index:06d}",
            camouflaged(flat, mask, rng) if settings.camouflage else flat,
            mask,
            {"size": sizes, "color": [words["color"][i] for i in color], "shape": shapes},
            {
                "x": x,
                "y": y,
                "scale": scales,
                "orientation": [stamp.angle for stamp in stamps],
                "rgb": paints[1:] / 255,
            },
            relate(x, y, FLAT, FLAT_MARGIN),
        )


@dataclass(frozen=True)
class _Stamp:
    """A sprite, cut to its box.

    Attributes:
        centre: Of its area: x and y in pixels from the box's corner.
        bits: Its pixels in the image's corner, a bit each: overlaps then take one `&`.
    """

    pixels: NDArray[np.bool_]
    centre: tuple[float, float]
    angle: float
    bits: int


@cache
def _stamp(shape: str, scale: float, turn: int, side: int) -> _Stamp:
    angle = np.radians(TURNS[shape] * (turn / ORIENTATIONS - 0.5))
    down, right = (np.indices((side, side)) - (side - 1) / 2) / (side * scale)
    u = right * np.cos(angle) + down * np.sin(angle)
    v = down * np.cos(angle) - right * np.sin(angle)
    # Each outline encloses an area of 1, so that size does not hang on shape.
    if shape == "square":
        inside = np.maximum(abs(u), abs(v)) < 0.5
    elif shape == "ellipse":
        inside = u**2 / 1.8 + v**2 * 1.8 < 1 / np.pi
    else:
        # A square on its corner, with a half disc on each of its upper sides.
        edge = (1 + np.pi / 4) ** -0.5
        along, across = (abs(u) - v) / np.sqrt(2), (abs(u) + v) / np.sqrt(2)
        inside = np.maximum(abs(along), abs(across)) < edge / 2
        inside |= np.hypot(along - edge / 2, across) < edge / 2
    rows, columns = np.nonzero(inside)
    rows, columns = rows - rows.min(), columns - columns.min()
    image = np.zeros((side, side), bool)
    image[rows, columns] = True
    return _Stamp(
        image[: rows.max() + 1, : columns.max() + 1].copy(),
        (float(columns.mean()) + 0.5, float(rows.mean()) + 0.5),
        float(angle),
        int.from_bytes(np.packbits(image, bitorder="little").tobytes(), "little"),
    )


def _place(
    stamps: list[_Stamp], colors: list[int], side: int, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """The left and top of each stamp, back to front; empty if the tries ran out."""
    corners: list[tuple[int, int]] = []
    centres: list[tuple[float, float]] = []
    in_view: list[int] = []
    needed = [MIN_VISIBLE * stamp.bits.bit_count() for stamp in stamps]
    gap = MIN_GAP * side
    for across, down in rng.random((12 * len(stamps), 2)).tolist():
        stamp = stamps[len(corners)]
        height, width = stamp.pixels.shape
        left, top = int(across * (side - width + 1)), int(down * (side - height + 1))
        x, y = left + stamp.centre[0], top + stamp.centre[1]
        if any(abs(x - other[0]) < gap or abs(y - other[1]) < gap for other in centres):
            continue
        cover = stamp.bits << (top * side + left)
        color = colors[len(corners)]
        # Overlapping sprites of one colour would merge into a shape with no name.
        if any(
            bits & cover for bits, other in zip(in_view, colors, strict=False) if other == color
        ):
            continue
        remains = [bits & ~cover for bits in in_view]
        if all(bits.bit_count() >= least for bits, least in zip(remains, needed, strict=False)):
            in_view = [*remains, cover]
            corners.append((left, top))
            centres.append((x, y))
            if len(corners) == len(stamps):
                return corners
    return []
