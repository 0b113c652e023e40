"""The objects and classes that one image's true masks show, with their sizes."""

from typing import NamedTuple

import numpy as np

from objlens.datasets.masks.truth import TrueMasks


class Census(NamedTuple):
    """Columns of `Parts`, each in the order of the labels.

    Attributes:
        objects: (3, objects): `label`, `size` and `object`. An object's class is its commonest.
        classes: (2, classes): `label` and `size`.
    """

    objects: np.ndarray
    classes: np.ndarray


def census(true: TrueMasks) -> Census:
    objects = true.objects.ravel()
    classes = np.zeros_like(objects) if true.classes is None else true.classes.ravel()
    changes = (objects[1:] != objects[:-1]) | (classes[1:] != classes[:-1])
    starts = np.append(0, np.flatnonzero(changes) + 1)  # runs are far fewer than pixels
    (things, row), (kinds, column) = (
        np.unique(each[starts], return_inverse=True) for each in (objects, classes)
    )
    pixels = np.zeros((len(things), len(kinds)))
    np.add.at(pixels, (row, column), np.diff(starts, append=len(objects)))
    owned, classed = pixels[things > 0], kinds > 0
    commonest = kinds[(owned * classed).argmax(1)]
    labels = np.where(owned[:, classed].any(1), commonest, np.nan)
    return Census(
        np.array([labels, owned.sum(1) / len(objects), things[things > 0]]),
        np.array([kinds[classed], pixels[:, classed].sum(0) / len(objects)]),
    )
