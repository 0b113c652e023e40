"""CorLoc at LOST's protocol (Siméoni et al., BMVC 2021).

An image is a hit when its one box has an IoU of at least 0.5 with a true box of any class. Boxes
are `x0 y0 x1 y1` in pixels from 0, right and bottom edges exclusive, so a width is `x1 - x0`.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

THRESHOLD = 0.5


def iou(box: ArrayLike, others: ArrayLike) -> NDArray[np.float64]:
    """(n,) the overlap of a (4,) box with (n, 4) others; 0 for a box with no area, or NaN."""
    one = np.asarray(box, np.float64).reshape(4)
    many = np.asarray(others, np.float64).reshape(-1, 4)
    shared = _area(np.maximum(one[:2], many[:, :2]), np.minimum(one[2:], many[:, 2:]))
    union = _area(one[:2], one[2:]) + _area(many[:, :2], many[:, 2:]) - shared
    # No epsilon in the union: it would leave an IoU of exactly one half to rounding.
    return np.divide(shared, union, out=np.zeros(len(many)), where=union > 0)


def hits(predicted: Iterable[ArrayLike | None], truths: Iterable[ArrayLike]) -> NDArray[np.bool_]:
    """(images,) whether each image's box finds one of its objects.

    Args:
        predicted: A (4,) box for each image. None is a miss.
        truths: (objects, 4) for each image. An image with no object can only be a miss, so the
            readers of data sets leave those out, as COCO20k does.
    """
    found = [
        box is not None and (iou(box, truth) >= THRESHOLD).any()
        for box, truth in zip(predicted, truths, strict=True)
    ]
    return np.array(found, dtype=bool)


def _area(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.clip(high - low, 0, None).prod(axis=-1)
