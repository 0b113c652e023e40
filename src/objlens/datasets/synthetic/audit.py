"""Checks of a source's labels against its own pictures, on a sample of its scenes.

Publishers leave codes and axes undocumented. A wrong reading must be an error, never a label.

The checks of colours, materials and relations pass on the official CLEVR's images, and fail there
if two colours or the materials are swapped.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from objlens.datasets.scenewriter import Scene
from objlens.datasets.synthetic.entities import mismatch

# A label with fewer examples than this is not checked.
ENOUGH = 12


class Pictured(Protocol):
    @property
    def pixels(self) -> NDArray[np.uint8]: ...
    @property
    def mask(self) -> NDArray[np.uint8] | None: ...


@dataclass(frozen=True)
class Region:
    """What shows of object `index`.

    Attributes:
        points: (pixels,) positions as `x + iy`, with y downwards.
        colors: (pixels, 3), from 0 to 255.
        whole: Whether it touches neither another object nor the picture's edge.
    """

    index: int
    points: NDArray[np.complex128]
    colors: NDArray[np.uint8]
    whole: bool


def regions(scene: Pictured) -> Iterator[Region]:
    assert scene.mask is not None
    framed = np.pad(scene.mask, 1, constant_values=255)
    for label in np.unique(scene.mask[scene.mask > 0]).tolist():
        y, x = np.nonzero(scene.mask == label)
        around = framed[[y, y + 2, y + 1, y + 1], [x + 1, x + 1, x, x + 2]]
        whole = bool(((around == 0) | (around == label)).all())
        yield Region(label - 1, x + 1j * y, scene.pixels[y, x], whole)


def medians(
    objects: Sequence[tuple[Scene, Region]], key: str, measure: Callable[[Scene, Region], ArrayLike]
) -> dict[str, NDArray]:
    """The median measure for each value of a categorical property that has enough examples."""
    groups = defaultdict(list)
    for scene, region in objects:
        groups[scene.categorical[key][region.index]].append(np.asarray(measure(scene, region)))
    return {name: np.median(rows, axis=0) for name, rows in groups.items() if len(rows) >= ENOUGH}


def check_ground_relations(source: Path, sample: Sequence[Scene]) -> None:
    """What is left on the ground must look further left, and what is in front, lower down."""
    # In the official CLEVR, perspective and height reverse at most 3% of the pairs.
    agree: dict[str, list[bool]] = {"left": [], "front": []}
    for scene in sample:
        centres = np.full(len(scene), np.nan, complex)
        for region in regions(scene):
            centres[region.index] = region.points.mean()
        steps = centres - centres[:, None]
        left, _, front, _ = scene.relations & ~np.isnan(steps)
        agree["left"] += (steps[left].real < 0).tolist()
        agree["front"] += (steps[front].imag > 0).tolist()
    for name, pairs in agree.items():
        if len(pairs) >= 10 * ENOUGH and (share := np.mean(pairs)) < 0.85:
            raise mismatch(source, f"only {share:.0%} of '{name}' relations agree with the masks")
