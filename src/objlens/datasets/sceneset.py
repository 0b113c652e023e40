"""The stored form of synthetic scenes: an image set that also says what is in each image.

Beside the names of `objlens.datasets.imageset`, with K for the most objects in a scene:

| HDF5 name | Holds |
|---|---|
| `counts` | (images,) the number of objects. They come first along K; the rest is zeros |
| `masks` | (images, height, width) uint8: 0 is background, k + 1 is object k. May be absent |
| `categorical/NAME` | (images, K) uint8 codes; its attribute `names` says what they mean |
| `numerical/NAME` | (images, K, width) float32 |
| `relations` | (images, relations, K, K) bool, as in `objlens.datasets.scenes.Scenes` |
| attribute `vocabulary` | JSON: what questions may use |
| attribute `notes` | JSON, `{what: scenes}`: how many the reader left out or remarked on |
"""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.datasets.imageset import ImageSet
from objlens.datasets.scenes import Scenes, Vocabulary

# For each numerical property, the mean and standard deviation of its columns.
Moments = dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]


@dataclass(frozen=True)
class Properties:
    """All that is known of the objects in a run of scenes. Padding is zeros: go by `counts`.

    Attributes:
        counts: (scenes,), the number of real objects.
        categorical: Each (scenes, max_objects), codes into `SceneSet.categories`.
        numerical: Each (scenes, max_objects, width), in the source's units.
    """

    counts: NDArray[np.uint8]
    categorical: dict[str, NDArray[np.uint8]]
    numerical: dict[str, NDArray[np.float32]]

    @property
    def real(self) -> NDArray[np.bool_]:
        """(scenes, max_objects): false in the padding."""
        return np.arange(next(iter(self.categorical.values())).shape[1]) < self.counts[:, None]

    def moments(self) -> Moments:
        """Over real objects. A constant has a deviation of 1, so that it standardises to 0."""
        found = {}
        for key, padded in self.numerical.items():
            values = padded[self.real].astype(np.float64)
            found[key] = values.mean(0), np.where(np.ptp(values, axis=0) > 0, values.std(0), 1)
        return found


class SceneSet(ImageSet):
    """A stored scene set. Rows count over the whole file; `splits` says which are whose."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if "vocabulary" not in self.file.attrs:
            raise InputError(f"{self.path} holds images without scenes. Choose a scene data set.")
        stored = json.loads(self.file.attrs["vocabulary"])
        attributes = {name: tuple(values) for name, values in stored["attributes"].items()}
        return Vocabulary(attributes, tuple(stored["relations"]), stored["max_objects"])

    @cached_property
    def categories(self) -> dict[str, tuple[str, ...]]:
        """The names of each categorical property's codes, whether or not questions use it."""
        return {key: tuple(codes.attrs["names"]) for key, codes in self.file["categorical"].items()}

    @property
    def notes(self) -> dict[str, int]:
        return json.loads(self.file.attrs["notes"])

    @property
    def has_masks(self) -> bool:
        return "masks" in self.file

    def mask(self, index: int) -> NDArray[np.uint8]:
        """(height, width) labels: 0 is background, k + 1 is object k."""
        if not self.has_masks:
            raise InputError(f"{self.path} has no masks. Choose a data set that has them.")
        return self.file["masks"][index]

    def scenes(self, start: int, stop: int) -> Scenes:
        """What questions can ask about rows `start` to `stop`."""
        codes = [self.file["categorical"][key][start:stop] for key in self.vocabulary.attributes]
        return Scenes(
            self.vocabulary,
            self.file["counts"][start:stop],
            np.stack(codes, axis=-1),
            self.file["relations"][start:stop],
        )

    def properties(self, start: int, stop: int) -> Properties:
        return Properties(
            self.file["counts"][start:stop],
            {key: rows[start:stop] for key, rows in self.file["categorical"].items()},
            {key: rows[start:stop] for key, rows in self.file.get("numerical", {}).items()},
        )
