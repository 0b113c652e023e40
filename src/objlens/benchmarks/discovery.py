"""Object-DINO on DINOv2-B at 224 pixels in float32, from images in memory to boxes."""

import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image

from objlens.backbones.vit import load_vit
from objlens.benchmarks.discovery_plain import plain_object_dino
from objlens.config.backbones import Backbone
from objlens.config.methods import ObjectDino
from objlens.device import default_device
from objlens.discovery.extraction import batch_size, extract_evidence
from objlens.discovery.location import locate_objects
from objlens.discovery.method import Grid
from objlens.progress import progress

BATCHES = 10
PLAIN_IMAGES = 4


def run() -> list[dict[str, Any]]:
    """Times are medians, in seconds an image.

    `times_forward` sets ours against the bare forward pass on the same batches, timed in turn.
    `memory_ratio` is the process's peak memory after ten batches over that after one.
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

    ours, forward, peaks = [], [], []
    for _ in progress("object-dino", range(BATCHES)):
        seconds, (pixels, stored) = _timed(discover)
        ours.append(seconds / batch)
        forward.append(_timed(partial(vit.tokens, pixels))[0] / batch)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    plain = [
        _timed(partial(plain_object_dino, vit, image, method))[0] for image in _images(PLAIN_IMAGES)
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
            "memory_ratio": peaks[-1] / peaks[0],
        }
    ]


def _images(count: int) -> Iterator[Image.Image]:
    """Smooth blobs of colour, at a photograph's size."""
    random = np.random.default_rng(0)
    for _ in range(count):
        yield Image.fromarray(random.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize(
            (500, 375)
        )


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result
