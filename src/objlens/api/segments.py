"""Segments of images in memory."""

import os
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import nn

from objlens.api.pictures import Picture, upright
from objlens.backbones.patches import live_patches
from objlens.backbones.vit import ViT
from objlens.config.backbones import Backbone, normalisation, normalised
from objlens.config.load import default_params, load_settings
from objlens.config.named import named_segments, segment_settings
from objlens.tasks.discovery.segmenting import find_segments


def segment(
    images: Picture | Iterable[Picture],
    *,
    segments: int | None = None,
    crop: bool = False,
    backbone: str | os.PathLike[str] | nn.Module | None = None,
    size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
) -> list[NDArray[np.uint8]]:
    """Each image's (height, width) labels, from 0 for the largest, as `objlens segment` gives them.

    Args:
        segments: The most that an image has. Without it, each image gets a number of its own.
        crop: Label the centre square alone.
        backbone, mean, std: What `load_backbone` takes.
        size: The backbone sees about this many pixels a side.
    """
    catalogue = load_settings(default_params()).catalogue
    weights: Backbone | ViT
    if isinstance(backbone, nn.Module):
        settings, notes = segment_settings(segments, size, type(backbone).__name__)
        weights = live_patches(backbone, settings, normalisation(mean, std))
    else:
        name = None if backbone is None else os.fspath(backbone)
        settings, weights, notes = named_segments(segments, size, name, catalogue)
        weights = normalised(weights, mean, std)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    found = find_segments(enumerate(upright(images)), settings, weights, crop)
    labels = {each.key: each.labels for each in found}
    return [labels[number] for number in sorted(labels)]
