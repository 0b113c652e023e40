"""Figure 10's object-centric score, which the paper leaves undefined.

It is the chance, in percent, that a patch whose centre lies in a true box is brighter in the
chosen heads' map than one outside every box: the area under the ROC curve, 50 being chance.
Images with patches of one kind only are left out.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from objlens.config.errors import InputError
from objlens.datasets.imageset import ImageSet
from objlens.metrics.intervals import bootstrap_interval
from objlens.store.evidence import read_evidence
from objlens.store.scores import Score, write_scores


def run(out: Path, *, images: Path, evidence: Path, variant: int) -> None:
    dataset, values = ImageSet(images), []
    for batch in read_evidence(evidence, variant):
        for row, frame, bright in zip(
            batch.rows, batch.frames, batch.arrays["saliency"], strict=True
        ):
            inside = patches_inside(dataset.boxes(row), batch.grid, *frame[2:])
            if 0 < inside.sum() < inside.size:
                values.append(100 * roc_auc_score(inside, bright))
    if not values:
        raise InputError("No image has both objects and background. Raise the sweep's `images`.")
    mean = float(np.mean(values))
    write_scores(out, [Score("object_score", mean, len(values), *bootstrap_interval(values))])


def patches_inside(
    boxes: NDArray[np.float32], grid: tuple[int, int], width: float, height: float
) -> NDArray[np.bool_]:
    """(patches,) whether each centre lies in a box, for a grid that spans `width` × `height`."""
    row, column = np.indices(grid).reshape(2, -1, 1) + 0.5
    x, y = column * width / grid[1], row * height / grid[0]
    x0, y0, x1, y1 = boxes.T
    return ((x0 <= x) & (x < x1) & (y0 <= y) & (y < y1)).any(1)
