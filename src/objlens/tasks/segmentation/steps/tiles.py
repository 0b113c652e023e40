"""Store the fixed grid of tiles that scores best, in the form of the step `segment`.

It never looks at an image. The grid is chosen on the test images themselves, which favours it.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from objlens.datasets.sceneset import SceneSet
from objlens.metrics.segmentation import segmentation_scores
from objlens.store import hdf5

FINEST = 8
# Rows and columns.
GRIDS = [(a, b) for a in range(1, FINEST + 1) for b in range(1, FINEST + 1) if abs(a - b) <= 1]


def run(out: Path, *, images: Path, limit: int | None, metric: str) -> None:
    scenes = SceneSet(images)
    rows = scenes.splits["test"][:limit]
    with hdf5.create(out, "segments") as file:
        file["rows"] = np.array(rows)
        if scenes.has_masks:
            masks = [scenes.mask(row) for row in rows]
            best = max(
                (tiles(masks[0].shape, *grid) for grid in GRIDS),
                key=lambda labels: sum(segmentation_scores(m, labels)[metric] for m in masks),
            )
            file.create_dataset("segments", data=np.stack([best] * len(rows)), compression="gzip")


def tiles(shape: tuple[int, ...], rows: int, columns: int) -> NDArray[np.uint16]:
    down, across = np.indices(shape)
    return (down * rows // shape[0] * columns + across * columns // shape[1]).astype(np.uint16)
