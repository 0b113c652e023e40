"""The guided decoder's second image, as Object-DINO's code paints it."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.decoding.request import Overlay

# The colour map `jet`: where red, green and blue bend, and their values there.
_BENDS = (
    ((0.35, 0.66, 0.89, 1), (0, 1, 1, 0.5)),
    ((0.125, 0.375, 0.64, 0.91), (0, 1, 1, 0)),
    ((0, 0.11, 0.34, 0.65), (0.5, 1, 1, 0)),
)
_LEVELS = np.stack([np.interp(np.arange(256) / 255, *channel) for channel in _BENDS], 1)
_JET = np.vstack([255 * _LEVELS, (0, 0, 0)]).astype(np.uint8)  # the last is for NaN


def shuffled(object_map: NDArray[np.float32], seed: int) -> NDArray[np.float32]:
    """The map, shifted by a random quarter to three quarters of each side and wrapped round.

    The same area is then highlighted, in the wrong place. Scattering the cells would halve the
    painted area, because enlarging the map blurs a lone cell.
    """
    shares = np.random.default_rng(seed).uniform(0.25, 0.75, 2)
    return np.roll(object_map, (shares * object_map.shape).round().astype(int).tolist(), (0, 1))


def highlight(image: Image.Image, object_map: NDArray[np.float32], overlay: Overlay) -> Image.Image:
    """Paint a map of values from 0 to 1, which spans the image at any resolution.

    `jet` lays that colour map over the whole image at half opacity. `red` tints only where the
    map is above a half, up to an opacity of 0.6.
    """
    coarse = Image.fromarray(object_map.astype(np.float32))
    fine = np.asarray(coarse.resize(image.size, Image.Resampling.BILINEAR))
    if overlay == "jet":
        colours = _JET[np.nan_to_num((256 * fine).clip(0, 255), nan=256).astype(np.int16)]
        return Image.blend(image, Image.fromarray(colours), 0.5)
    opacity = Image.fromarray((255 * 1.2 * (fine - 0.5).clip(0)).round().astype(np.uint8))
    return Image.composite(Image.new("RGB", image.size, "red"), image, opacity)
