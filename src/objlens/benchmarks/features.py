"""Feature extraction in float32, from stored images to the stored file, against the bare model."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image

from objlens.backbones.device import default_device
from objlens.benchmarks.measure import FULL, Scale, case
from objlens.config.backbones import Backbone
from objlens.config.models import Model, Resnet, VitModel
from objlens.config.progress import progress
from objlens.config.scenes import Sprites
from objlens.config.trained import Domain, Sa
from objlens.datasets.imageset import ImageSet, write_photographs
from objlens.datasets.synthetic import sprites
from objlens.representations.extraction import BATCH_SIZE, Encoder, batches, write_features
from objlens.representations.representation import Representation, load_representation
from objlens.representations.trainable import build
from objlens.tasks.shared.head_trial import timed

ROUNDS = 5
PHOTOGRAPHS = 32  # distinct files, listed over and over
VIT, RESNET = VitModel(kind="vit", backbone=""), Resnet(kind="resnet", backbone="")
# The cheaper a model, the more the rest shows. These are the paper's two cheapest frozen ones.
CLIP, RESNET50 = "vit_base_patch32_clip_quickgelu_224", "timm:resnetv2_50x1_bit"


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    """Seconds an image, in the median round. The bare model gets the same batches, ready made.

    `speedup` is the share of the bare model's throughput that is kept. `model_share` is the part
    of extraction's own time that the model takes, which other load on a CPU disturbs far less.
    Memory is that of SA on two batches of scenes and on twenty.
    """
    device = default_device()
    count = scale.pick(BATCH_SIZE * (2 if device.type == "cpu" else 100), 2)
    frozen: dict[str, tuple[Model, Backbone]] = {
        "CLIP": (VIT, scale.vit(CLIP)),
        "ResNet50": (RESNET, Backbone(source=RESNET50, weights="random")),
    }
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        compared = partial(_case, count=count, out=folder / "out.h5", turns=scale.rounds(ROUNDS, 1))
        photographs = _photographs(folder, count)
        cases = [compared("SA, 64 px scenes", _slots(), _scenes(folder, count))]
        cases[0] |= scale.memory(_extract_scenes, 2 * BATCH_SIZE)
        for name, (settings, backbone) in frozen.items():
            model = load_representation(settings, device, backbone=backbone)
            cases.append(compared(f"{name}, 640×480 JPEG", model, photographs))
    return cases


def _case(
    name: str, model: Representation, images: ImageSet, count: int, out: Path, turns: int
) -> dict:
    device = default_device()
    ready = [
        pixels.to(device) for pixels in batches(_reader(model, images), range(count), device, 1)
    ]

    def bare() -> None:
        for pixels in ready:
            model.encode(pixels)

    model.encode(ready[0])
    rounds = []
    for _ in progress(name, range(turns)):
        seconds, in_model = timed(partial(_extract, model, images, count, out))
        rounds.append((seconds / count, timed(bare)[0] / count, in_model / seconds))
    # A shared machine's speed drifts, so each round is compared with itself.
    ours_s, baseline_s, share = sorted(rounds, key=lambda each: each[1] / each[0])[turns // 2]
    known = share if device.type == "cpu" else None
    return case(f"{name}, {device.type}", ours_s, baseline_s, model_share=known)


def _reader(model: Representation, images: ImageSet) -> Callable[[list[int]], torch.Tensor]:
    return lambda rows: model.prepare([images.image(row) for row in rows])


def _extract(model: Representation, images: ImageSet, count: int, out: Path) -> float:
    """Returns the seconds spent in the model. A GPU is not waited for."""
    spent = []

    def encode(pixels: torch.Tensor) -> torch.Tensor:
        start = time.perf_counter()
        tokens = model.encode(pixels).tokens
        spent.append(time.perf_counter() - start)
        return tokens

    read, threads = _reader(model, images), torch.get_num_threads()
    write_features(out, Encoder(count, read, encode, default_device(), "float32", threads))
    return sum(spent)


def _extract_scenes(count: int) -> None:
    with TemporaryDirectory() as folder:
        _extract(_slots(), _scenes(Path(folder), count), count, Path(folder, "features.h5"))


def _slots() -> Representation:
    return build(Sa(kind="sa"), Domain(slots=6, image_size=64)).to(default_device())


def _scenes(folder: Path, count: int) -> ImageSet:
    sprites.write(Sprites(train=count, val=1, test=1), None, folder / "scenes.h5")
    return ImageSet(folder / "scenes.h5")


def write_jpegs(folder: Path, count: int) -> None:
    """Grainy blobs of colour, as large in pixels and bytes as COCO's photographs."""
    random = np.random.default_rng(0)
    for index in range(min(count, PHOTOGRAPHS)):
        blobs = Image.fromarray(random.integers(256, size=(12, 16, 3), dtype=np.uint8))
        grainy = np.asarray(blobs.resize((640, 480))) + random.normal(0, 12, (480, 640, 1))
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(
            folder / f"{index}.jpg", quality=92
        )


def _photographs(folder: Path, count: int) -> ImageSet:
    write_jpegs(folder, count)
    names = [f"{row % PHOTOGRAPHS}.jpg" for row in range(count)]
    write_photographs(folder / "photographs.h5", names, {"train": range(count)})
    return ImageSet(folder / "photographs.h5", folder)
