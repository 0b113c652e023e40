"""Settings of the quick scores, which need no training: see docs/scores.md."""

from typing import Literal

from objlens.config.base import Section, added, setting
from objlens.config.masks import MaskProtocol

Score = Literal["binding", "masks", "corloc", "knn", "linear", "tracking"]

METRICS: dict[Score, tuple[str, ...]] = {
    "binding": ("binding", "binding_in_class"),
    "masks": ("mbo_i", "mbo_c", "miou", "fg_ari"),
    "corloc": ("corloc",),
    "knn": ("knn_miou",),
    "linear": ("linear_miou",),
    "tracking": ("j_and_f", "j", "f"),
}
NEEDS = {
    **dict.fromkeys(("binding", "masks"), "masks"),
    **dict.fromkeys(("knn", "linear"), "photographs whose masks have classes"),
    "corloc": "boxes",
    "tracking": "videos with masks",
}
BASELINES = ("tiles", "position", "colour")
COARSEST_GRID, FINEST_GRID, MOST_SEGMENTS = 7, 56, 32
# Binding subtracts means over so many images. On fewer it is too low, and gets no verdict.
REFERENCE_IMAGES = 32
MEMORY, LARGEST_MEMORY = 10_240_000, 50_000_000  # tokens


class Quick(Section):
    """How every model is scored.

    Attributes:
        scores: Null is all that the data allows, and `linear` only with a training split.
        images: At most so many, drawn by a hash of their names. Null takes all.
        grid: The side of the square of places that every map of tokens is resized to.
        segments: How many a map is cut into. Null is the published number: 6 on VOC, else 7.
        crop: Score the centre square, as published. Otherwise the whole image is squeezed.
        augment: Fill `knn`'s memory with two random crops of each training image, as published.
        memory: The most tokens in that memory.
    """

    scores: tuple[Score, ...] | None = setting(None, min_length=1)
    images: int | None = setting(None, ge=1)
    grid: int = setting(28, ge=COARSEST_GRID, le=FINEST_GRID)
    segments: int | None = setting(None, ge=2, le=MOST_SEGMENTS)
    crop: bool = True
    protocol: MaskProtocol = "spot"
    augment: bool = added(before=True)
    memory: int = added(before=MEMORY, ge=1, le=LARGEST_MEMORY)


def usual_scores(has_training: bool) -> tuple[Score, ...]:
    """The default. Without a training split, `linear` would be fitted once for each fold."""
    return tuple(each for each in METRICS if has_training or each != "linear")
