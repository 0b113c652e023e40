"""Object-DINO on DINOv2-B at 224 pixels in float32, from images in memory to boxes."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from objlens.backbones.device import default_device
from objlens.backbones.vit import ViT, load_vit
from objlens.benchmarks.measure import FULL, Scale, blobs, case
from objlens.config.backbones import Backbone
from objlens.config.methods import ObjectDino
from objlens.config.progress import progress
from objlens.discovery.extraction import batch_size, extract_evidence
from objlens.discovery.location import locate_objects
from objlens.discovery.method import Grid
from objlens.store.evidence import read_evidence, write_evidence
from objlens.tasks.shared.head_trial import timed

BATCHES = 10
PLAIN_IMAGES = 4
MEMORY_IMAGES = 32


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    from objlens.benchmarks import objlens_method  # they need scipy, which Object-DINO does not

    return [*object_dino(scale), *objlens_method.run(scale)]


def object_dino(scale: Scale) -> list[dict[str, Any]]:
    """Times are medians, in seconds an image.

    `times_forward` sets ours against the bare forward pass on the same batches, timed in turn.
    That pass is the baseline too where the plain version's libraries are missing.
    Memory is that of storing and boxing 32 and 320 images on a ViT-Ti, which hides less.
    """
    torch.manual_seed(0)
    device, method, rounds = default_device(), ObjectDino(), scale.pick(BATCHES, 1)
    vit = load_vit(scale.vit("vit_base_patch14_dinov2"), device)
    batch = batch_size(Grid(16, 16), device)
    batches = extract_evidence(enumerate([*blobs(rounds * batch)]), vit, method.evidence)

    def discover() -> tuple[torch.Tensor, int]:
        done = next(batches)
        locate_objects(done.evidence, done.batch.grid, done.frames, method)
        return done.batch.pixels, sum(each.nbytes for each in done.evidence.values())

    ours, forward = [], []
    for _ in progress("object-dino", range(rounds)):
        seconds, (pixels, stored) = timed(discover)
        ours.append(seconds / batch)
        forward.append(timed(partial(vit.tokens, pixels))[0] / batch)

    ours_s, forward_s = float(np.median(ours)), float(np.median(forward))
    plain_s = _plain_seconds(vit, method, scale.pick(PLAIN_IMAGES, 1))
    against = "" if plain_s else " against its bare forward pass"
    name = f"object-dino{against}, DINOv2-B, 224 px, float32, {device.type}"
    found = case(name, ours_s, plain_s or forward_s, forward_s=forward_s)
    found.update(times_forward=ours_s / forward_s, stored_mb=stored / batch / 1e6)
    return [found | scale.memory(_store_and_locate, MEMORY_IMAGES)]


def _plain_seconds(vit: ViT, method: ObjectDino, images: int) -> float | None:
    if not all(map(find_spec, ("scipy", "sklearn"))):
        return None
    from objlens.benchmarks.discovery_plain import plain_object_dino

    calls = (partial(plain_object_dino, vit, image, method) for image in blobs(images))
    return float(np.median([timed(call)[0] for call in calls]))


def _store_and_locate(count: int) -> None:
    method = ObjectDino()
    vit = load_vit(Backbone(source="timm:vit_tiny_patch16_224", weights="random"))
    batches = extract_evidence(enumerate(blobs(count)), vit, method.evidence)
    with TemporaryDirectory() as folder:
        write_evidence(Path(folder, "evidence.h5"), (done.stored() for done in batches))
        for batch in read_evidence(Path(folder, "evidence.h5")):
            tensors = {name: torch.from_numpy(array) for name, array in batch.arrays.items()}
            locate_objects(tensors, Grid(*batch.grid), batch.frames, method)
