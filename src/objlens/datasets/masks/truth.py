"""One image's true masks, and the views of an image that they are scored in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Labels = NDArray[np.int32]

IGNORED = -1
# The side at which DINOSAUR and SPOT compare masks.
MASK_SIZE = 320


@dataclass(frozen=True)
class TrueMasks:
    """Every array is (height, width). A label is 0 on the background, or `IGNORED`.

    Attributes:
        objects: A label for each object.
        classes: A label for each class, the same in every image of a data set. None if unknown.
        vague: Pixels that are not known to show one object or none: crowds, overlaps and
            unlabelled outlines. A protocol may give them a label all the same.
    """

    objects: Labels
    classes: Labels | None
    vague: NDArray[np.bool_]

    @classmethod
    def unusable(cls, shape: tuple[int, ...], classes: bool = True) -> "TrueMasks":
        """Of an image that is annotated, but has no pixel of any one object. It has no score."""
        ignored = np.full(shape, IGNORED, np.int32)
        return cls(ignored, ignored.copy() if classes else None, np.ones(shape, bool))

    def view(self, crop: bool, side: int = MASK_SIZE) -> "TrueMasks":
        """A square of `side`: with `crop` the centre one, otherwise the whole image, squeezed."""

        def fit(labels: NDArray[np.generic]) -> Labels:
            image = Image.fromarray(labels.astype(np.int32))
            return np.array(square(image, side, crop, Image.Resampling.NEAREST))

        classes = None if self.classes is None else fit(self.classes)
        objects = fit(self.objects)
        if objects.max() <= 0 < self.objects.max():  # it would pass for an image without any
            objects[:] = IGNORED
        return TrueMasks(objects, classes, fit(self.vague) > 0)


def square(image: Image.Image, side: int, crop: bool, resample: Image.Resampling) -> Image.Image:
    """With `crop`, as torchvision's `Resize(side)` and then `CenterCrop(side)`."""
    if not crop:
        return image.resize((side, side), resample)
    short = min(image.size)
    width, height = (int(side * length / short) for length in image.size)
    left, top = round((width - side) / 2), round((height - side) / 2)
    # Only the kept part is resampled, so that a long strip of an image needs no more memory.
    across, down = image.width / width, image.height / height
    if max(width, height) > 16 * side:
        box = (left * across, top * down, (left + side) * across, (top + side) * down)
        return image.resize((side, side), resample, box)
    return image.resize((width, height), resample).crop((left, top, left + side, top + side))


def boxes_around(objects: Labels) -> list[tuple[float, float, float, float]]:
    from scipy.ndimage import find_objects  # a third of the time that planning takes

    return [(x.start, y.start, x.stop, y.stop) for y, x in filter(None, find_objects(objects))]


def resized(labels: Labels, shape: tuple[int, ...]) -> Labels:
    """To (height, width); each pixel takes the label under its centre."""
    image = Image.fromarray(labels.astype(np.int32))
    return np.array(image.resize((shape[1], shape[0]), Image.Resampling.NEAREST))
