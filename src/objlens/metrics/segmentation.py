"""How well predicted segments match an image's objects.

Each function takes one image: `truth` and `predicted` are (height, width) labels from 0, and 0 in
`truth` is the background. A pixel that is negative in `truth` counts for neither of them.
`segmentation_scores` (Appendix B.4 of the VQA paper) and `mask_scores` (as DINOSAUR and SPOT score
photographs) give percentages; the others give fractions.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer]

MASK_METRICS = ("mbo_i", "mbo_c", "miou", "fg_ari")
# Larger labels of classes, such as colours, are numbered afresh: each takes a row of counts.
MOST_ROWS = 4096


def foreground_ari(truth: Labels, predicted: Labels) -> float:
    """The adjusted Rand index over the objects' pixels, as scikit-learn defines it.

    Two equal partitions score 1, even of one object or of none.
    """
    return _adjusted_rand(_overlaps(truth, predicted)[1:])


def covering(truth: Labels, predicted: Labels) -> tuple[float, float]:
    """SC and mSC: each object's best IoU with any segment, weighted by area and unweighted.

    Objects may share a segment. One with no pixel is skipped, and an image with none scores 0.
    """
    ious, areas = _ious(_overlaps(truth, predicted))
    if not len(areas):
        return 0.0, 0.0
    best = ious.max(axis=1)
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


def mask_scores(
    truth: Labels, predicted: Labels, classes: Labels | None = None
) -> dict[str, float]:
    """`MASK_METRICS` of one image. With no object, `fg_ari` is 100 and the others are NaN.

    If it has no object but has ignored pixels, its objects are unknown, and `fg_ari` is NaN too.
    `mbo_i` averages each object's best IoU with any segment, and `mbo_c` each class's. `miou`
    gives each segment to one object at most.

    Args:
        classes: As `truth`, with a label for each class. Without it `mbo_c` is NaN.
    """
    return mask_means(mask_values(truth, predicted, classes))


def mask_means(values: Mapping[str, NDArray[np.float64]]) -> dict[str, float]:
    return {
        name: 100 * float(each.mean()) if len(each) else math.nan for name, each in values.items()
    }


def mask_values(
    truth: Labels, predicted: Labels, classes: Labels | None = None
) -> dict[str, NDArray[np.float64]]:
    """What `mask_scores` averages: each object's or class's value, in the order of their labels."""
    from scipy.optimize import linear_sum_assignment

    overlaps = _overlaps(truth, predicted)
    ious = _ious(overlaps)[0]
    values = dict.fromkeys(MASK_METRICS, np.empty(0))
    if len(ious) or truth.min() >= 0:
        values["fg_ari"] = np.array([_adjusted_rand(overlaps[1:])])
    values["mbo_i"], values["miou"] = ious.max(axis=1), np.zeros(len(ious))
    matched = linear_sum_assignment(ious, maximize=True)
    values["miou"][matched[0]] = ious[matched]
    if classes is not None and classes.max() > MOST_ROWS:
        classes = np.where(classes > 0, np.searchsorted(np.unique(classes), classes) + 1, classes)
    if classes is not None:
        values["mbo_c"] = _ious(_overlaps(classes, predicted))[0].max(axis=1)
    return values


def mean_scores(images: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Each score's mean over the images that have it. One that no image has is left out."""
    known: dict[str, list[float]] = {}
    for scores in images:
        for name, value in scores.items():
            known.setdefault(name, []).extend([] if math.isnan(value) else [value])
    return {name: math.fsum(values) / len(values) for name, values in known.items() if values}


def runs(first: Labels, second: Labels) -> tuple[NDArray[np.int64], ...]:
    """Both labels and the length of each run of like pixels. Runs are far fewer than pixels."""
    first, second = first.ravel(), second.ravel()
    changes = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.append(0, np.flatnonzero(changes) + 1)
    labels = (each[starts].astype(np.int64) for each in (first, second))
    return *labels, np.diff(starts, append=len(first))


def _adjusted_rand(overlaps: NDArray[np.int64]) -> float:
    # Python's integers: products of pair counts pass 2**63 on large images.
    both, true, found = (_pairs(n) for n in (overlaps, overlaps.sum(axis=1), overlaps.sum(axis=0)))
    every = _pairs(overlaps.sum(keepdims=True))
    if both == true == found:
        return 1.0
    return 2 * (both * every - true * found) / ((true + found) * every - 2 * true * found)


def _ious(overlaps: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """(objects, segments) IoUs and (objects,) areas, of the objects that have a pixel."""
    objects = overlaps[1:][overlaps[1:].any(axis=1)]
    areas = objects.sum(axis=1)
    return objects / (areas[:, None] + overlaps.sum(axis=0) - objects), areas


def _overlaps(truth: Labels, predicted: Labels) -> NDArray[np.int64]:
    """(true labels, predicted labels): the pixels that each pair shares."""
    if truth.shape != predicted.shape:
        raise ValueError(f"True masks of {truth.shape} meet predicted ones of {predicted.shape}.")
    true, found, lengths = runs(truth, predicted)
    rows, columns, known = max(true.max(), 0) + 1, found.max() + 1, true >= 0
    counts = np.bincount((true * columns + found)[known], lengths[known], rows * columns)
    return counts.astype(np.int64).reshape(rows, columns)


def _pairs(counts: NDArray[np.int64]) -> int:
    return int((counts * (counts - 1) // 2).sum())
