"""`tracking`, from JPEG files to J&F, against the bare model on the same number of frames."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw

from objlens.backbones.build import build
from objlens.backbones.device import default_device
from objlens.benchmarks.measure import Scale
from objlens.config.masks import Davis
from objlens.config.scores import Quick
from objlens.datasets.masks.sources import annotated
from objlens.scores.batch import Batch
from objlens.scores.models import from_module
from objlens.scores.scoring import score
from objlens.tasks.shared.head_trial import timed

# DAVIS 2017's usual frame, and its mean number of objects.
SIZE, OBJECTS = (854, 480), 2
SHOWN = (476, 826)  # what DINOv2 takes of such a frame


def case(scale: Scale) -> dict[str, Any]:
    """Seconds a frame. A bare pass follows each of ours, since a shared machine's speed drifts."""
    device, frames = default_device(), scale.pick(24, 3)
    module: Any = build(scale.vit("vit_small_patch14_dinov2"))[0].eval().to(device)
    model, bare = from_module(module), []

    def see(batch: Batch) -> Any:
        seen = timed(partial(model.see, batch))[1]
        pixels = torch.ones(len(batch.examples), 3, *SHOWN, device=device)
        bare.append(timed(partial(module.forward_features, pixels))[0])
        return seen

    with torch.no_grad():
        module.forward_features(torch.ones(1, 3, *SHOWN, device=device))
    with TemporaryDirectory() as folder:
        data = annotated(Davis(), _video(Path(folder), frames))
        both = timed(partial(score, replace(model, see=see), data, Quick()))[0]
    # The last frame is not scored, so neither side passes it through the model.
    ours_s, baseline_s = (both - sum(bare)) / (frames - 1), sum(bare) / (frames - 1)
    return {
        "case": f"tracking, DINOv2-S, {device.type}",
        "ours_s": ours_s,
        "baseline_s": baseline_s,
        "speedup": baseline_s / ours_s,
        "cost": ours_s / baseline_s,
    }


def _video(folder: Path, frames: int) -> Path:
    """Ellipses that drift across noise."""
    random = np.random.default_rng(0)
    colours = random.integers(200, size=(OBJECTS + 1, 3), dtype=np.uint8)
    for number in range(frames):
        labels = Image.new("L", SIZE)
        for label in range(1, OBJECTS + 1):
            left = 300 * label - 250 + 8 * number
            ImageDraw.Draw(labels).ellipse((left, 100, left + 220, 400), label)
        noise = random.integers(50, size=(*SIZE[::-1], 3), dtype=np.uint8)
        frame = Image.fromarray(colours[np.array(labels)] + noise)
        for part, picture, suffix in (("JPEGImages", frame, "jpg"), ("Annotations", labels, "png")):
            (folder / part / "drift").mkdir(parents=True, exist_ok=True)
            picture.save(folder / part / "drift" / f"{number:05}.{suffix}")
    return folder
