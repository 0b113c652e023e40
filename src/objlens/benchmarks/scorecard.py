"""The quick scores in float32, from JPEG files and polygons to scores, against the bare model."""

import json
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from objlens.backbones.build import build
from objlens.backbones.device import default_device
from objlens.benchmarks.features import PHOTOGRAPHS, write_jpegs
from objlens.benchmarks.measure import FULL, Scale
from objlens.config.own_data import OwnBoxes
from objlens.config.progress import progress
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.sources import annotated
from objlens.scores.batch import Batch
from objlens.scores.models import USUAL_SIZE, Model, from_module
from objlens.scores.scoring import CPU_BATCH, GPU_BATCH, score
from objlens.tasks.shared.head_trial import timed

ROUNDS = 3
OBJECTS, CLASSES = 7, 80  # in an image and in all, as in COCO
# A model so small that the scores' own memory is most of what can grow. Its tokens are as wide.
SMALL = partial(torch.nn.Conv2d, 3, 768, 14, 14)


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    """Seconds an image, in the median round. The bare model gets the same batches, ready made.

    `cost` is ours over the bare model's. `model_share` is the part of our own time that the model
    takes, which other load on a CPU disturbs far less. Memory is that of 48 images and of 480.
    """
    device = default_device()
    count, size = (32, CPU_BATCH) if device.type == "cpu" else (1024, GPU_BATCH)
    count, turns = scale.pick(count, size), scale.rounds(ROUNDS, 1)
    module: Any = build(scale.vit("vit_base_patch14_dinov2"), USUAL_SIZE)[0].eval().to(device)
    model = from_module(module, USUAL_SIZE)
    pixels = torch.randn(size, 3, USUAL_SIZE, USUAL_SIZE, device=device)

    @torch.no_grad()
    def bare(batches: int = count // size) -> None:
        for _ in range(batches):
            module.forward_features(pixels)

    bare(1)
    rounds = []
    with TemporaryDirectory() as folder:
        data = _photographs(Path(folder), count)
        for _ in progress("DINOv2-B", range(turns)):
            seconds, in_model = timed(partial(_score, model, data))
            rounds.append((seconds / count, timed(bare)[0] / count, in_model / seconds))
    # A shared machine's speed drifts, so each round is compared with itself.
    ours_s, baseline_s, share = sorted(rounds, key=lambda each: each[0] / each[1])[turns // 2]
    case = {
        "case": f"All quick scores, DINOv2-B, {device.type}",
        "ours_s": ours_s,
        "baseline_s": baseline_s,
        "speedup": baseline_s / ours_s,
        "cost": ours_s / baseline_s,
        "model_share": share if device.type == "cpu" else None,
    }
    return [case | scale.memory(_score_small, 48)]


def _score(model: Model, data: Annotated) -> float:
    """Returns the seconds spent in the model. A GPU is not waited for."""
    spent = []

    def see(batch: Batch) -> Any:
        start = time.perf_counter()
        seen = model.see(batch)
        spent.append(time.perf_counter() - start)
        return seen

    score(replace(model, see=see), data, Quick())
    return sum(spent)


def _score_small(count: int) -> None:
    with TemporaryDirectory() as folder:
        model = from_module(SMALL().to(default_device()))
        score(model, _photographs(Path(folder), count), Quick())


def _photographs(folder: Path, count: int) -> Annotated:
    """A COCO file of ellipses, on links to a few files."""
    write_jpegs(folder, count)
    random, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    images, annotations = [], []
    for number in range(count):
        (folder / f"photo{number}.jpg").symlink_to(f"{number % PHOTOGRAPHS}.jpg")
        images.append({"id": number, "file_name": f"photo{number}.jpg"})
        for kind in random.integers(CLASSES, size=OBJECTS).tolist():
            outline = random.uniform(120, (520, 360)) + circle * random.uniform(15, 120, 2)
            shape = {"category_id": kind, "segmentation": [outline.ravel().tolist()]}
            annotations.append({"image_id": number} | shape)
    file = folder / "instances.json"
    file.write_text(json.dumps({"images": images, "annotations": annotations}), encoding="utf-8")
    return annotated(OwnBoxes(path=str(file)), folder)
