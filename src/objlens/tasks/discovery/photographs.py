"""Find objects in a user's own photographs, through the same two phases as the workflow."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from objlens.backbones.device import default_device
from objlens.backbones.patches import load_patches
from objlens.backbones.vit import ViT
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.methods import FixedBox, Method, Objlens
from objlens.discovery.extraction import extract_evidence
from objlens.discovery.fixed_box import centred_box
from objlens.discovery.location import Objects, locate_objects
from objlens.report.overlay import write_overlay
from objlens.store.found import BEST, RANKED, Ranked, is_own_best, is_own_ranked, write_found
from objlens.store.instances import (
    INSTANCES,
    Annotated,
    annotation,
    is_own_instances,
    write_instances,
)
from objlens.tasks.discovery import outputs


def discover_photographs(
    photographs: Mapping[str, Path],
    out: Path,
    method: Method,
    backbone: Backbone | None,
    min_score: float | None = None,
) -> tuple[dict[str, Ranked], list[str]]:
    """Write boxes, masks and overlays into `out`. Returns the boxes, and the unreadable names."""
    if min_score is None:
        min_score = method.min_score if isinstance(method, Objlens) else 0
    photographs = outputs.without_outputs(photographs, out)
    files = {
        out / BEST: is_own_best,
        out / RANKED: is_own_ranked,
        out / INSTANCES: is_own_instances,
    }
    outputs.check_replaceable(files, photographs.values())
    overlays, found, instances = outputs.overlay_paths(photographs, out), {}, {}
    unreadable: list[str] = []

    images = outputs.read_each("discover", photographs, unreadable)
    for name, picture, size, objects in find_objects(images, method, backbone):
        found[name] = Ranked(boxes=objects.boxes, degenerate=objects.degenerate)
        count = objects.count(min_score)
        kept = [annotation(_full_mask(objects, n, size), objects.scores[n]) for n in range(count)]
        instances[name] = Annotated(*size, kept)
        shown = objects.boxes[: max(count, 1)]
        write_overlay(overlays[name], picture, size, shown, objects.masks, objects.extent)
    if not found:
        raise InputError(f"No image could be read, so {out / BEST} was not written.")
    settings = {key: value for key, value in asdict(method).items() if key != "tested"}
    if min_score or "min_score" in settings:
        settings["min_score"] = min_score
    outputs.check_replaceable(files)  # the pass may have taken hours
    write_found(out, found, method=settings, backbone=asdict(backbone) if backbone else None)
    write_instances(out / INSTANCES, instances)
    return found, unreadable


def find_objects(
    images: Iterable[tuple[Any, Image.Image]], method: Method, backbone: Backbone | ViT | None
) -> Iterator[tuple[Any, Image.Image, tuple[int, int], Objects]]:
    """Each image's name, a copy to draw on, its full size, and what was found in it."""
    if isinstance(method, FixedBox):
        for name, image in images:
            box, no_mask = centred_box(*image.size, method.share), np.zeros((1, 1, 1), bool)
            yield name, image, image.size, Objects([box], no_mask, (1, 1), False, scores=[1.0])
        return
    assert backbone is not None
    if isinstance(backbone, Backbone):
        backbone = load_patches(backbone, default_device(), method.evidence)
    for done in extract_evidence(images, backbone, method.evidence):
        located = locate_objects(done.evidence, done.batch.grid, done.frames, method)
        sizes = [(int(width), int(height)) for width, height in done.frames[:, :2]]
        yield from zip(done.keys, done.batch.images, sizes, located, strict=True)


def _full_mask(objects: Objects, place: int, size: tuple[int, int]) -> NDArray[np.bool_]:
    """An object's mask at the image's size, or its box if resizing leaves the mask empty."""
    coarse = Image.fromarray(objects.masks[place] * np.uint8(255))
    covered = (0, 0, objects.extent[0] * coarse.width, objects.extent[1] * coarse.height)
    mask = np.asarray(coarse.resize(size, Image.Resampling.BILINEAR, covered)) > 127
    if not mask.any():
        x0, y0, x1, y1 = objects.boxes[place]
        left, top = min(round(x0), size[0] - 1), min(round(y0), size[1] - 1)
        mask[top : max(round(y1), top + 1), left : max(round(x1), left + 1)] = True
    return mask
