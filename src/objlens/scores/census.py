"""The objects and classes that one image's true masks show, with their sizes."""

from typing import NamedTuple

import numpy as np

from objlens.datasets.masks.truth import TrueMasks
from objlens.metrics.segmentation import runs


class Census(NamedTuple):
    """Columns of `Parts`, each in the order of the labels.

    Attributes:
        objects: (3, objects): `label`, `size` and `object`. An object's class is its commonest.
        classes: (2, classes): `label` and `size`.
    """

    objects: np.ndarray
    classes: np.ndarray


def census(true: TrueMasks) -> Census:
    objects = true.objects
    *both, lengths = runs(objects, np.zeros_like(objects) if true.classes is None else true.classes)
    (things, row), (kinds, column) = (np.unique(each, return_inverse=True) for each in both)
    pixels = np.zeros((len(things), len(kinds)))
    np.add.at(pixels, (row, column), lengths)
    owned, classed = pixels[things > 0], kinds > 0
    commonest = kinds[(owned * classed).argmax(1)]
    labels = np.where(owned[:, classed].any(1), commonest, np.nan)
    return Census(
        np.array([labels, owned.sum(1) / objects.size, things[things > 0]]),
        np.array([kinds[classed], pixels[:, classed].sum(0) / objects.size]),
    )
