"""Ground truth: each object's true properties as its token. It is the ceiling for a head."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from objlens.datasets.sceneset import Moments, Properties


def tokens(
    objects: Properties, categories: Mapping[str, Sequence[str]], moments: Moments
) -> NDArray[np.float32]:
    """(scenes, max_objects, width): a 1, each category's one-hot, each number standardised.

    A place with no object is all zeros.
    """
    present = objects.real[..., None]
    parts = [np.ones(present.shape)]
    parts += [np.eye(len(categories[key]))[codes] for key, codes in objects.categorical.items()]
    parts += [(objects.numerical[key] - mean) / spread for key, (mean, spread) in moments.items()]
    return np.where(present, np.concatenate(parts, axis=-1), 0).astype(np.float32)
