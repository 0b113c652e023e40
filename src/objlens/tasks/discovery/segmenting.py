"""Cut a user's own photographs into segments."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.backbones.device import default_device
from objlens.backbones.patches import load_patches
from objlens.backbones.vit import ViT
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.methods import SegmentEvidence
from objlens.discovery.extraction import extract_evidence
from objlens.discovery.segments import at_size
from objlens.report.overlay import write_segment_overlay
from objlens.store.label_maps import is_own_label_map, write_label_map
from objlens.tasks.discovery import outputs


class Segmented(NamedTuple):
    """`picture` is a copy to draw on, which may be smaller than the (height, width) `labels`."""

    key: Any
    picture: Image.Image
    labels: NDArray[np.uint8]
    degenerate: bool


def segment_photographs(
    photographs: Mapping[str, Path],
    out: Path,
    settings: SegmentEvidence,
    backbone: Backbone,
    crop: bool,
) -> tuple[dict[str, bool], list[str]]:
    """Write label maps and overlays. Returns whether each was degenerate, and unreadable names."""
    photographs = outputs.without_outputs(photographs, out)
    paths = outputs.label_map_paths(photographs, out)
    outputs.check_replaceable(dict.fromkeys(paths.values(), is_own_label_map), photographs.values())
    overlays, degenerate = outputs.overlay_paths(photographs, out), {}
    unreadable: list[str] = []
    images = outputs.read_each("segment", photographs, unreadable)
    for name, picture, labels, flat in find_segments(images, settings, backbone, crop):
        write_label_map(paths[name], labels)
        write_segment_overlay(overlays[name], picture, labels)
        degenerate[name] = flat
    if not degenerate:
        raise InputError("No image could be read, so no label map was written.")
    return degenerate, unreadable


def find_segments(
    images: Iterable[tuple[Any, Image.Image]],
    settings: SegmentEvidence,
    backbone: Backbone | ViT,
    crop: bool,
) -> Iterator[Segmented]:
    """Each image's segments, not in the order given."""
    if isinstance(backbone, Backbone):
        backbone = load_patches(backbone, default_device(), settings)
    shown = ((key, centre_square(image) if crop else image) for key, image in images)
    for done in extract_evidence(shown, backbone, settings):
        for place, key in enumerate(done.keys):
            width, height = map(int, done.frames[place, :2])
            labels = at_size(done.evidence["labels"][place].numpy(), (width, height))
            flat = bool(done.evidence["degenerate"][place])
            yield Segmented(key, done.batch.images[place], labels, flat)


def centre_square(image: Image.Image) -> Image.Image:
    side = min(image.size)
    left, top = (round((length - side) / 2) for length in image.size)
    return image.crop((left, top, left + side, top + side))
