"""The `objlens` method on its default backbone, against three DINOv2-B passes at 480 patches."""

from typing import Any

import numpy as np
from PIL import Image

from objlens.backbones.vit import load_vit
from objlens.benchmarks.measure import timed
from objlens.config.backbones import Backbone
from objlens.config.methods import Objlens
from objlens.device import default_device
from objlens.discovery.extraction import extract_evidence
from objlens.discovery.location import locate_objects
from objlens.progress import progress

ROUNDS = 5
PASSES = 3


def run() -> list[dict[str, Any]]:
    """Times are medians, in seconds; ours runs from an image in memory to its boxes."""
    device, method = default_device(), Objlens()
    small, base = (
        load_vit(Backbone(source=f"timm:{name}", weights="random"), device)
        for name in ("vit_small_patch14_reg4_dinov2", "vit_base_patch14_dinov2")
    )
    blobs = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
    image = Image.fromarray(blobs).resize((500, 375))
    pixels = base.pixels([image], (24 * base.patch_size, 20 * base.patch_size)).to(device)

    def discover() -> None:
        (done,) = extract_evidence([(0, image)], small, method.evidence)
        (objects,) = locate_objects(done.evidence, done.batch.grid, done.frames, method)
        if objects.degenerate:
            raise RuntimeError("The image was not clustered, so its time would say nothing.")

    def forward() -> None:
        base.tokens(pixels)

    rounds = [(timed(discover)[0], timed(forward)[0]) for _ in progress("objlens", range(ROUNDS))]
    ours_s, forward_s = np.median(rounds, axis=0).tolist()
    return [
        {
            "case": f"objlens against {PASSES} DINOv2-B passes, 480 patches, {device.type}",
            "ours_s": ours_s,
            "baseline_s": PASSES * forward_s,
            "speedup": PASSES * forward_s / ours_s,
        }
    ]
