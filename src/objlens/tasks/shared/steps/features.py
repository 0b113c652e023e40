"""Store every image's tokens from a frozen model."""

from pathlib import Path
from typing import Any

from objlens.backbones.device import default_device
from objlens.config.models import Model
from objlens.config.threads import threads
from objlens.datasets.imageset import ImageSet
from objlens.representations.extraction import Encoder
from objlens.representations.representation import load_representation
from objlens.tasks.shared.feature_sets import store


def run(out: Path, *, cache_gb: float | None = None, **arguments: Any) -> None:
    store(out, "features", arguments, cache_gb)


def encoder(
    *, images: Path, root: Path | None, model: Model, precision: str, **weights: Any
) -> Encoder:
    """`weights` is what the model's kind loads: a `backbone`, or a `file`."""
    device, source = default_device(), ImageSet(images, root)
    representation = load_representation(model, device, **weights)
    return Encoder(
        len(source),
        lambda rows: representation.prepare([source.image(row) for row in rows]),
        lambda pixels: representation.encode(pixels).tokens,
        device,
        precision,
        threads(),
    )
