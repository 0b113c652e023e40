"""DAVIS's scores of a tracked object (Perazzi et al., CVPR 2016): J of its area, F of its outline.

Masks are (height, width) boolean, and both scores run from 0 to 1.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Mask = NDArray[np.bool_]

TOLERANCE = 0.008  # of the frame's diagonal


def region_similarity(true: Mask, found: Mask) -> float:
    """J, the IoU. Finding nothing where there is nothing scores 1."""
    union = np.count_nonzero(true | found)
    return np.count_nonzero(true & found) / union if union else 1.0


def contour_accuracy(true: Mask, found: Mask) -> float:
    """F, the harmonic mean of the shares of each outline that lie near the other."""
    outlines = _outline(true), _outline(found)
    if not all(map(len, outlines)):
        return float(not any(map(len, outlines)))
    radius = math.ceil(TOLERANCE * math.hypot(*true.shape))
    recall, precision = _near(*outlines, radius), _near(*outlines[::-1], radius)
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def _outline(mask: Mask) -> NDArray[np.intp]:
    """(pixels, 2): those that differ from a neighbour to the right, below, or right and below."""
    wider = np.pad(mask, (0, 1), mode="edge")
    differs = (mask ^ wider[:-1, 1:]) | (mask ^ wider[1:, :-1]) | (mask ^ wider[1:, 1:])
    return np.column_stack(np.divmod(np.flatnonzero(differs), mask.shape[1]))


def _near(pixels: NDArray[np.intp], others: NDArray[np.intp], radius: int) -> float:
    # The bound is exclusive, and squared distances are whole numbers.
    distances, _ = KDTree(others).query(pixels, distance_upper_bound=math.sqrt(radius**2 + 0.5))
    return float(np.isfinite(distances).mean())
