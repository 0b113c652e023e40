"""How well predicted segments match an image's objects (Appendix B.4 of the VQA paper).

Each function takes one image: `truth` and `predicted` are (height, width) labels from 0, and 0 in
`truth` is the background. They return fractions; `segmentation_scores` gives percentages.
"""

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer]


def foreground_ari(truth: Labels, predicted: Labels) -> float:
    """The adjusted Rand index over the objects' pixels, as scikit-learn defines it.

    Two equal partitions score 1, even of one object or of none.
    """
    overlaps = _overlaps(truth, predicted)[1:]
    # Python's integers: products of pair counts pass 2**63 on large images.
    both, true, found = (_pairs(n) for n in (overlaps, overlaps.sum(axis=1), overlaps.sum(axis=0)))
    every = _pairs(overlaps.sum(keepdims=True))
    if both == true == found:
        return 1.0
    return 2 * (both * every - true * found) / ((true + found) * every - 2 * true * found)


def covering(truth: Labels, predicted: Labels) -> tuple[float, float]:
    """SC and mSC: each object's best IoU with any segment, weighted by area and unweighted.

    Objects may share a segment. One with no pixel is skipped, and an image with none scores 0.
    """
    overlaps = _overlaps(truth, predicted)
    objects = overlaps[1:][overlaps[1:].any(axis=1)]
    if not len(objects):
        return 0.0, 0.0
    areas = objects.sum(axis=1)
    best = (objects / (areas[:, None] + overlaps.sum(axis=0) - objects)).max(axis=1)
    return float(best @ areas / areas.sum()), float(best.mean())


def squared_error(image: NDArray[np.floating], reconstruction: NDArray[np.floating]) -> float:
    """The mean over pixels and channels in [0, 1], after clamping the reconstruction to that."""
    if image.shape != reconstruction.shape:
        raise ValueError(f"An image of {image.shape} is reconstructed as {reconstruction.shape}.")
    return float(np.square(reconstruction.clip(0, 1) - image, dtype=np.float64).mean())


def segmentation_scores(truth: Labels, predicted: Labels) -> dict[str, float]:
    """`ari`, `sc` and `msc` of one image, in percent."""
    weighted, mean = covering(truth, predicted)
    return {"ari": 100 * foreground_ari(truth, predicted), "sc": 100 * weighted, "msc": 100 * mean}


def _overlaps(truth: Labels, predicted: Labels) -> NDArray[np.int64]:
    """(true labels, predicted labels): the pixels that each pair shares."""
    if truth.shape != predicted.shape:
        raise ValueError(f"True masks of {truth.shape} meet predicted ones of {predicted.shape}.")
    rows, columns = int(truth.max()) + 1, int(predicted.max()) + 1
    cells = truth.astype(np.int64).ravel() * columns + predicted.astype(np.int64).ravel()
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def _pairs(counts: NDArray[np.int64]) -> int:
    return int((counts * (counts - 1) // 2).sum())
