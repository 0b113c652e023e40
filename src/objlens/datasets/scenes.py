"""What is in a scene: objects, their named attributes, and the relations between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Vocabulary:
    """The words of a data set. A code is a position in one of these tuples.

    Attributes:
        attributes: The values of each attribute that questions may use, such as
            `{"shape": ("cube", "sphere"), "size": ("small", "large")}`.
        relations: Such as `("left", "right", "front", "behind")`, or `above` and `below`.
        max_objects: The most objects that a scene can hold, and so the largest count.
    """

    attributes: dict[str, tuple[str, ...]]
    relations: tuple[str, ...]
    max_objects: int


@dataclass(frozen=True)
class Scenes:
    """A run of scenes. Real objects come first; background is never an object.

    Attributes:
        counts: (scenes,), the number of real objects.
        attributes: (scenes, max_objects, attributes), codes in the vocabulary's order;
            0 in the padding.
        relations: (scenes, relations, max_objects, max_objects). `[s, r, i, j]` is true when
            object j is in direction r of object i; false in the padding.
    """

    vocabulary: Vocabulary
    counts: NDArray[np.uint8]
    attributes: NDArray[np.uint8]
    relations: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> "Scenes":
        return Scenes(
            self.vocabulary, self.counts[rows], self.attributes[rows], self.relations[rows]
        )
