"""Blends of random colours for sprites and ground, so that colour alone does not find objects."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

# A blend has this many random colours along each side of the image.
PATCHES = 6
# The width of a sprite's outline, as a share of the image's side.
OUTLINE = 0.015


def camouflaged(
    flat: NDArray[np.uint8], mask: NDArray[np.uint8], rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Paint the ground and each sprite with a blend of its own. Outlines keep their colours."""
    side, image = len(mask), flat.copy()
    shrink = ImageFilter.MinFilter(2 * max(round(OUTLINE * side), 1) + 1)
    for label in range(mask.max() + 1):
        colours = Image.fromarray(rng.integers(0, 256, (PATCHES, PATCHES, 3), np.uint8))
        blend = np.asarray(colours.resize((side, side), Image.Resampling.BICUBIC))
        inside = mask == label
        if label:
            inside = np.asarray(Image.fromarray(inside).filter(shrink))
        image[inside] = blend[inside]
    return image
