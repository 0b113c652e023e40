"""What the 3D data sets share: CLEVR's words and scene JSON, the crop, and the filters."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.config.errors import InputError
from objlens.datasets.scenes import Vocabulary
from objlens.datasets.scenewriter import Scene
from objlens.datasets.synthetic.geometry import GROUND

# What reading a scene's JSON raises when it has another structure.
MALFORMED = (ValueError, LookupError, TypeError, RecursionError)


def clevr_vocabulary(max_objects: int) -> Vocabulary:
    attributes = {
        "size": ("small", "large"),
        "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
        "material": ("rubber", "metal"),
        "shape": ("cube", "sphere", "cylinder"),
    }
    return Vocabulary(attributes, tuple(GROUND), max_objects)


def read_labels(
    scene: dict[str, Any], keys: Iterable[str]
) -> tuple[dict[str, list[str]], dict[str, NDArray], NDArray[np.bool_]]:
    """A `Scene`'s categorical and numerical properties and its relations, from CLEVR's JSON."""
    objects = scene["objects"]
    named = {key: [str(each[key]) for each in objects] for key in keys}
    x, y, z = np.array([each["3d_coords"] for each in objects], float).T
    rotation = np.array([float(each["rotation"]) for each in objects])
    relations = np.zeros((len(GROUND), len(objects), len(objects)), bool)
    for table, name in zip(relations, GROUND, strict=True):
        for row, others in zip(table, scene["relationships"][name], strict=True):
            row[others] = True
    return named, {"x": x, "y": y, "z": z, "rotation": rotation}, relations


def read_png(path: Path, size: tuple[int, int]) -> Image.Image:
    """As stored: a mask's palette indices are its labels, and a render's alpha means nothing."""
    try:
        with Image.open(path) as image:
            if image.size != size:
                raise InputError(
                    f"{path} is {image.width} by {image.height} pixels, not {size[0]} by "
                    f"{size[1]}. Use the publisher's unchanged images."
                )
            return image.copy()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read ({error}). Unpack the archive again.") from None


def crop_image(image: Image.Image, box: tuple[int, int, int, int], side: int) -> NDArray[np.uint8]:
    cropped = image.crop(box).convert("RGB")
    return np.asarray(cropped.resize((side, side), Image.Resampling.BILINEAR))


def crop_mask(mask: NDArray, box: tuple[int, int, int, int], side: int) -> NDArray[np.uint8]:
    cropped = Image.fromarray(mask).crop(box)
    return np.asarray(cropped.resize((side, side), Image.Resampling.NEAREST))


def all_in_view(scene: Scene) -> bool:
    assert scene.mask is not None
    return bool(np.bincount(scene.mask.ravel(), minlength=len(scene) + 1)[1:].all())


def keep(in_view: bool, drop_hidden: bool, notes: Counter[str]) -> bool:
    """Whether a scene stays. Either way, one with an object out of view is counted."""
    if not in_view:
        notes[f"{'left out' if drop_hidden else 'kept'} with an object out of view"] += 1
    return in_view or not drop_hidden


def fits(objects: int, most: int, notes: Counter[str]) -> bool:
    if objects > most:
        notes[f"left out with more than {most} objects"] += 1
    return objects <= most
