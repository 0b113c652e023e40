"""Object-DINO on DINOv2-B at 224 pixels in float32, from images in memory to boxes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image

from objlens.backbones.vit import load_vit
from objlens.benchmarks import objlens_method
from objlens.benchmarks.discovery_plain import plain_object_dino
from objlens.benchmarks.measure import memory, timed
from objlens.config.backbones import Backbone
from objlens.config.methods import ObjectDino
from objlens.device import default_device
from objlens.discovery.extraction import batch_size, extract_evidence
from objlens.discovery.location import locate_objects
from objlens.discovery.method import Grid
from objlens.progress import progress
from objlens.store.evidence import Stored, read_evidence, write_evidence

BATCHES = 10
PLAIN_IMAGES = 4
MEMORY_IMAGES = 32


def run() -> list[dict[str, Any]]:
    """Times are medians, in seconds an image.

    `times_forward` sets ours against the bare forward pass on the same batches, timed in turn.
    Memory is that of storing and boxing 32 and 320 images on a ViT-Ti, which hides less.
    """
    torch.manual_seed(0)
    device, method = default_device(), ObjectDino()
    vit = load_vit(Backbone(source="timm:vit_base_patch14_dinov2", weights="random"), device)
    batch = batch_size(Grid(16, 16), device)
    batches = extract_evidence(enumerate(_images(BATCHES * batch)), vit, method.evidence)

    def discover() -> tuple[torch.Tensor, int]:
        done = next(batches)
        locate_objects(done.evidence, done.batch.grid, done.frames, method)
        return done.batch.pixels, sum(each.nbytes for each in done.evidence.values())

    ours, forward = [], []
    for _ in progress("object-dino", range(BATCHES)):
        seconds, (pixels, stored) = timed(discover)
        ours.append(seconds / batch)
        forward.append(timed(partial(vit.tokens, pixels))[0] / batch)
    plain = [
        timed(partial(plain_object_dino, vit, image, method))[0] for image in _images(PLAIN_IMAGES)
    ]

    ours_s, forward_s, plain_s = (float(np.median(each)) for each in (ours, forward, plain))
    return [
        {
            "case": f"object-dino, DINOv2-B, 224 px, float32, {device.type}",
            "ours_s": ours_s,
            "baseline_s": plain_s,
            "speedup": plain_s / ours_s,
            "forward_s": forward_s,
            "times_forward": ours_s / forward_s,
            "stored_mb": stored / batch / 1e6,
            **memory(_store_and_locate, MEMORY_IMAGES),
        },
        *objlens_method.run(),
    ]


def _store_and_locate(count: int) -> None:
    method = ObjectDino()
    vit = load_vit(Backbone(source="timm:vit_tiny_patch16_224", weights="random"))
    batches = (
        Stored(
            done.batch.grid,
            np.array(done.keys),
            done.frames,
            {name: tensor.numpy() for name, tensor in done.evidence.items()},
        )
        for done in extract_evidence(enumerate(_images(count)), vit, method.evidence)
    )
    with TemporaryDirectory() as folder:
        write_evidence(Path(folder, "evidence.h5"), batches)
        for batch in read_evidence(Path(folder, "evidence.h5")):
            tensors = {name: torch.from_numpy(array) for name, array in batch.arrays.items()}
            locate_objects(tensors, Grid(*batch.grid), batch.frames, method)


def _images(count: int) -> Iterator[Image.Image]:
    """Smooth blobs of colour, at a photograph's size."""
    random = np.random.default_rng(0)
    for _ in range(count):
        yield Image.fromarray(random.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize(
            (500, 375)
        )
