"""Label images: PNG files in which a pixel's value, palette entry or colour names its segment."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.config.errors import InputError
from objlens.datasets.images import MAX_PIXELS, list_images
from objlens.datasets.masks.truth import Labels
from objlens.datasets.names import Name

# More than any scene has segments, and fewer than a photograph has colours.
MAX_LABELS = 4096
VOID = 255


def find_label_images(folder: Path) -> dict[str, Path]:
    """The PNG files in and below a folder, by their path from it without the extension."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that holds a label PNG an image.")
    files = [file for file in list_images(folder) if file.suffix.lower() == ".png"]
    if not files:
        raise InputError(f"{folder} holds no PNG file. Save labels as PNG, which keeps them exact.")
    return {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}


def pair_label_images(names: Iterable[str], folder: Path) -> dict[str, Path]:
    """The PNG of each image that has one: `day/cat.jpg` has `day/cat.png`, or else `cat.png`.

    A PNG in a folder that the image's name lacks, such as an overlay, is never its labels.
    """
    known: dict[tuple[str, ...], Path] = {}
    for key, file in find_label_images(folder).items():
        # Both `cat.png` and `cat.jpg.png` are the labels of `cat.jpg`.
        if (other := known.setdefault(Name.of(key).parts, file)) != file:
            raise InputError(f"{other} and {file} are labels of one image. Keep one.")
    owners: dict[Path, str] = {}
    for name in names:
        parts = Name.of(name).parts
        endings = (parts[start:] for start in range(len(parts)))
        found = next((known[each] for each in endings if each in known), None)
        if found and (rival := owners.setdefault(found, name)) != name:
            raise InputError(
                f"{found} could be the labels of {rival!r} or {name!r}. Put each PNG in its "
                "image's subfolder, or rename one image."
            )
    return {name: file for file, name in owners.items()}


def read_labels(path: Path, rgb: bool = False) -> Labels:
    """(height, width), as stored. A colour becomes one number; black and transparent are 0.

    Args:
        rgb: Number palette entries and greys by their colour too, as COCO's panoptic PNGs do.
    """
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if len(image.getbands()) == 1 and not (rgb and image.mode == "P"):
                return np.array(image).astype(np.int32)
            red, green, blue, alpha = np.moveaxis(np.array(image.convert("RGBA")), -1, 0)
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} has over {MAX_PIXELS // 10**6} megapixels. Scale it down."
        ) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a whole PNG file ({error}). Save it again.") from None
    labels = red.astype(np.int32)
    if rgb or (red != green).any() or (red != blue).any():
        labels |= green.astype(np.int32) << 8 | blue.astype(np.int32) << 16
    return labels * (alpha > 0)


def read_true_labels(path: Path) -> tuple[Labels, NDArray[np.bool_]]:
    return without_void(read_labels(path))


def without_void(labels: Labels, top: int = VOID) -> tuple[Labels, NDArray[np.bool_]]:
    """Labels with 0 for the background, and the pixels left unlabelled, which are 0 as well.

    Those have the value `top`, as in VOC, where the other labels are below half of it. In a black
    and white mask, or among evenly spread greys, it is an object.
    """
    void = (labels == top) & (0 < labels.max(where=labels != top, initial=0) < top // 2)
    return np.where(void, 0, labels), void


def numbered(labels: NDArray[np.integer], source: object) -> Labels:
    """The same segments with labels from 0 and no gaps, in their order."""
    if labels.size and labels.min() >= 0 and labels.max() < MAX_LABELS:  # no need to sort them
        return (np.cumsum(np.bincount(labels.ravel()) > 0, dtype=np.int32) - 1).take(labels)
    values, places = np.unique(labels, return_inverse=True)
    if len(values) > MAX_LABELS:
        raise InputError(
            f"{source} has {len(values):,} different labels, and {MAX_LABELS:,} is the most. Give "
            "one value or colour to each segment, with no smoothing and no photograph beneath."
        )
    return places.reshape(labels.shape).astype(np.int32)
