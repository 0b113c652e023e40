"""Settings of the quick scores, which need no training: see docs/scores.md."""

from dataclasses import dataclass
from typing import Literal

from objlens.config.base import Section, setting
from objlens.config.masks import MaskProtocol

Score = Literal["binding", "masks", "corloc", "classes"]

METRICS: dict[Score, tuple[str, ...]] = {
    "binding": ("binding", "binding_in_class"),
    "masks": ("mbo_i", "mbo_c", "miou", "fg_ari"),
    "corloc": ("corloc",),
    "classes": ("class_miou",),
}
BASELINES = ("tiles", "position", "colour")
COARSEST_GRID, FINEST_GRID, MOST_SEGMENTS = 7, 56, 32


@dataclass(frozen=True, kw_only=True)
class Quick(Section):
    """How every model is scored.

    Attributes:
        images: At most so many, drawn by a hash of their names. Null takes all.
        grid: The side of the square of places that every map of tokens is resized to.
        segments: How many a map is cut into. Null is the published number: 6 on VOC, else 7.
        crop: Score the centre square, as published. Otherwise the whole image is squeezed.
    """

    scores: tuple[Score, ...] = setting(tuple(METRICS), min_length=1)
    images: int | None = setting(None, ge=1)
    grid: int = setting(28, ge=COARSEST_GRID, le=FINEST_GRID)
    segments: int | None = setting(None, ge=2, le=MOST_SEGMENTS)
    crop: bool = True
    protocol: MaskProtocol = "spot"
