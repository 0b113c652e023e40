"""objlens's own methods in float32, from an image in memory to its boxes or labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from objlens.backbones.device import default_device
from objlens.backbones.vit import ViT, load_vit
from objlens.benchmarks.measure import FULL, PHOTOGRAPH, Scale, blobs, case
from objlens.config.methods import Objlens, Objlens2, SegmentEvidence
from objlens.config.progress import progress
from objlens.discovery.extraction import batch_size, extract_evidence, fitted_size
from objlens.discovery.location import locate_objects
from objlens.discovery.method import Grid
from objlens.discovery.segments import at_size
from objlens.tasks.shared.head_trial import timed

ROUNDS = 5
PASSES = 3


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    """Times are medians, in seconds an image, of cases that take turns.

    `objlens` is set against its own backbone's bare pass. `objlens-2` and `segment` are set
    against their budget of three DINOv2-B passes at 480 patches. Neither baseline finds objects,
    so `speedup` is only the ratio of the two times.
    """
    device, first = default_device(), Objlens()
    small, base = (
        load_vit(scale.vit(f"vit_{size}_patch14_reg4_dinov2"), device) for size in ("small", "base")
    )
    # A GPU needs several batches, to cluster one while it runs the next.
    batch = batch_size(Grid(20, 24), device)
    count = 1 if device.type == "cpu" else 4 * batch
    images = [*blobs(1)] * count

    def forward(vit: ViT, size: tuple[int, int]) -> Callable[[], object]:
        batches = vit.pixels(images, size).to(device).split(batch)
        return lambda: [vit.tokens(pixels) for pixels in batches]

    cases: dict[str, Callable[[], object]] = {
        "objlens": partial(_discover, images, small, first),
        "small": forward(small, fitted_size(*PHOTOGRAPH, small.patch_size, first.evidence)),
        "objlens-2": partial(_discover, images, base, Objlens2()),
        "base": forward(base, (24 * base.patch_size, 20 * base.patch_size)),
        "segment": partial(_segment, images, base),
    }
    turns = progress("own", range(scale.rounds(ROUNDS, 3)))
    rounds = [[timed(each)[0] for each in cases.values()] for _ in turns]
    seconds = dict(zip(cases, (np.median(rounds, axis=0) / count).tolist(), strict=True))

    ours, bare, one = seconds["objlens"], seconds["small"], seconds["base"]
    own = case(f"objlens against its bare forward pass, {device.type}", ours, bare, forward_s=bare)
    budget = f"against a budget of {PASSES} DINOv2-B passes at 480 patches, {device.type}"
    return [own | {"times_forward": ours / bare}] + [
        case(f"{name} {budget}", seconds[name], PASSES * one, passes=seconds[name] / one)
        for name in ("objlens-2", "segment")
    ]


def _discover(images: list[Image.Image], vit: ViT, method: Objlens | Objlens2) -> None:
    for done in extract_evidence(enumerate(images), vit, method.evidence):
        locate_objects(done.evidence, done.batch.grid, done.frames, method)
        _check(done.evidence["degenerate"].any())


def _segment(images: list[Image.Image], vit: ViT) -> None:
    for done in extract_evidence(enumerate(images), vit, SegmentEvidence(segments=7)):
        for labels in done.evidence["labels"]:
            at_size(labels.numpy(), PHOTOGRAPH)
        _check(done.evidence["degenerate"].any())


def _check(degenerate: object) -> None:
    if degenerate:
        raise RuntimeError("An image was not clustered, so its time would say nothing.")
