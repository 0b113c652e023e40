"""Which of a data set's images discovery looks at."""

import numpy as np

from objlens.config.errors import InputError
from objlens.datasets.imageset import ImageSet


def sampled_rows(images: ImageSet, limit: int | None) -> list[int]:
    """The `test` split if there is one, else all; at most `limit`, as a seeded sample.

    A smaller sample is part of every larger one.
    """
    rows = images.splits.get("test", range(len(images)))
    if not rows:
        raise InputError(f"{images.path} has no test images. Give the data set some.")
    return sorted(np.random.default_rng(0).permutation(rows)[:limit].tolist())
