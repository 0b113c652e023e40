"""objlens's own methods in float32, from an image in memory to its boxes or labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image

from objlens.backbones.device import default_device
from objlens.backbones.vit import ViT, load_vit
from objlens.benchmarks.measure import FULL, PHOTOGRAPH, Scale, blobs, case
from objlens.config.methods import Objlens, Objlens2, SegmentEvidence, TokenCut
from objlens.config.progress import progress
from objlens.discovery.extraction import batch_size, extract_evidence, fitted_size
from objlens.discovery.location import locate_objects
from objlens.discovery.method import Grid
from objlens.discovery.segments import at_size
from objlens.tasks.shared.head_trial import timed

ROUNDS = 5
VOC_SIDE = 500


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    """Times are medians, in seconds an image, of cases that take turns.

    The method's two settings are set against our TokenCut on DINO-S at the size of VOC's images,
    and `segment` against its backbone's bare pass.
    """
    device = default_device()
    names = "vit_small_patch14_reg4_dinov2", "vit_small_patch16_224"
    small, dino = (load_vit(scale.vit(name), device) for name in names)
    count = 1 if device.type == "cpu" else batch_size(Grid(20, 24), device)
    images = [*blobs(1)] * count
    size = fitted_size(*PHOTOGRAPH, small.patch_size, SegmentEvidence())
    pixels = small.pixels(images, size).to(device)
    cases: dict[str, Callable[[], object]] = {
        "objlens": partial(_discover, images, small, Objlens()),
        "objlens-2": partial(_discover, images, small, Objlens2()),
        "TokenCut": partial(_discover, images, dino, TokenCut(size=VOC_SIDE, fit="pad")),
        "segment": partial(_segment, images, small),
        "its bare forward pass": partial(small.tokens, pixels),
    }
    turns = progress("own", range(scale.rounds(ROUNDS, 3)))
    rounds = [[timed(each)[0] for each in cases.values()] for _ in turns]
    seconds = dict(zip(cases, (np.median(rounds, axis=0) / count).tolist(), strict=True))
    pairs = ("objlens", "TokenCut"), ("objlens-2", "TokenCut"), ("segment", "its bare forward pass")
    return [
        case(f"{ours} against {other}, {device.type}", seconds[ours], seconds[other])
        | {"times": seconds[ours] / seconds[other]}
        for ours, other in pairs
    ]


def _discover(images: list[Image.Image], vit: ViT, method: Objlens | TokenCut) -> None:
    for done in extract_evidence(enumerate(images), vit, method.evidence):
        locate_objects(done.evidence, done.batch.grid, done.frames, method)
        _check(done.evidence.get("degenerate", torch.tensor(False)).any())


def _segment(images: list[Image.Image], vit: ViT) -> None:
    for done in extract_evidence(enumerate(images), vit, SegmentEvidence(segments=7)):
        for labels in done.evidence["labels"]:
            at_size(labels.numpy(), PHOTOGRAPH)
        _check(done.evidence["degenerate"].any())


def _check(degenerate: object) -> None:
    if degenerate:
        raise RuntimeError("An image was not clustered, so its time would say nothing.")
