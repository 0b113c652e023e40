"""Object maps for guided decoding, from any discovery method."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.backbones.vit import ViT
from objlens.config.methods import FixedBox, Method, ObjectDino
from objlens.discovery import head_saliency
from objlens.discovery.extraction import MOST_PATCHES, extract_evidence
from objlens.discovery.location import locate_objects

FLOOR = 0.6  # of Object-DINO's scaled map; what is weaker is background
BOX_CELLS = 100


def object_maps(
    images: Iterable[tuple[Any, Image.Image]],
    method: Method,
    vit: ViT | None,
    precision: str = "float32",
) -> Iterator[tuple[Any, NDArray[np.float32]]]:
    """Each key with its image's map, not in the order given. A fixed box needs no `vit`.

    A map spans the image at the method's resolution, from 0 on background to 1 on objects.
    Object-DINO's map is the inverted column means of its chosen heads, passed through `graded`.
    Another method's map is its best mask, since its later masks are often background. That map is
    all 0 for an image that the method finds degenerate.
    """
    if isinstance(method, FixedBox):
        inside = abs((np.arange(BOX_CELLS) + 0.5) / BOX_CELLS - 0.5) < method.share / 2
        yield from ((key, np.outer(inside, inside).astype(np.float32)) for key, _ in images)
        return
    assert vit is not None
    settings = method.evidence
    if isinstance(method, ObjectDino):
        settings = replace(settings, kind=head_saliency.KIND)
    for done in extract_evidence(images, vit, settings, precision):
        if isinstance(method, ObjectDino):
            saliency = done.evidence[method.layers].unflatten(1, done.batch.grid)
            maps = [graded(each) for each in saliency.cpu().numpy()]
        else:
            found = locate_objects(done.evidence, done.batch.grid, done.frames, method)
            maps = [(each.masks[0] & (not each.degenerate)).astype("f4") for each in found]
        for key, values, frame in zip(done.keys, maps, done.frames, strict=True):
            yield key, _unpadded(values, *(frame[:2] / frame[2:]))


def graded(saliency: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scaled from 0 to 1, and 0 below `FLOOR`."""
    scaled = (saliency - saliency.min()) / (np.ptp(saliency) or 1)
    return np.where(scaled < FLOOR, 0, scaled).astype(np.float32)


def _unpadded(values: NDArray[np.float32], across: float, down: float) -> NDArray[np.float32]:
    """The part of a map that lies over the image, which covers these shares of it."""
    if across == down == 1:
        return values
    rows, columns = values.shape
    box = 0, 0, across * columns, down * rows
    finer = 4 if values.size <= MOST_PATCHES else 1  # a mask in pixels is fine enough
    size = finer * columns, finer * rows
    return np.array(Image.fromarray(values).resize(size, Image.Resampling.BILINEAR, box))
