"""Images as a notebook holds them: paths, Pillow's images, arrays and tensors."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from objlens.config.errors import InputError
from objlens.datasets.images import as_rgb, read_image

Picture = str | os.PathLike[str] | Image.Image | NDArray[Any] | Tensor
CHANNELS = (1, 3, 4)
# Resampling may leave a value from 0 to 1 a little outside.
OVERSHOOT = 0.25


def upright(images: Picture | Iterable[Picture]) -> Iterator[Image.Image]:
    """Each as upright RGB. An array or tensor with four axes is a batch."""
    if isinstance(images, Image.Image):
        yield as_rgb(images)
    elif isinstance(images, str | os.PathLike):
        yield read_image(Path(images))
    elif isinstance(images, np.ndarray | Tensor) and _is_one(images):
        yield as_rgb(Image.fromarray(_bytes(images)))
    elif isinstance(images, Iterable) and not isinstance(images, bytes):
        for image in images:
            yield from upright(image)
    else:
        raise InputError(
            f"A {type(images).__name__} is no image. Give paths, Pillow images, arrays or tensors."
        )


def _is_one(values: NDArray[Any] | Tensor) -> bool:
    """Rather than a batch, or an array of paths or of images."""
    return values.ndim != 4 and (isinstance(values, Tensor) or values.dtype.kind in "biuf")


def _bytes(image: NDArray[Any] | Tensor) -> NDArray[np.uint8]:
    """(height, width, channels), or (height, width) if it is grey."""
    is_tensor, shape = isinstance(image, Tensor), list(image.shape)
    if isinstance(image, Tensor):
        image = (image.detach().float() if image.is_floating_point() else image).cpu().numpy()
    if image.ndim == 3 and shape[0] in CHANNELS and (is_tensor or shape[2] not in CHANNELS):
        image = image.transpose(1, 2, 0)
    if not image.size or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in CHANNELS)):
        raise InputError(
            f"An image has the shape {shape}. Give [height, width], or that with 1, 3 or 4 "
            "channels first or last."
        )
    low, high = image.min(), image.max()
    top, slack = (1, OVERSHOOT) if image.dtype.kind in "fb" else (255, 0)
    if not -slack <= low <= high <= top + slack:
        raise InputError(
            f"An image has {image.dtype} values from {low:.3g} to {high:.3g}. Give whole numbers "
            "from 0 to 255, or floats from 0 to 1, before any normalisation."
        )
    values = np.rint(image.clip(0, top) * (255 / top)).astype(np.uint8)
    return values[..., 0] if values.shape[2:] == (1,) else values
