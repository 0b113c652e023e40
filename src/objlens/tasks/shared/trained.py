"""What the steps of a trained model share: its inputs, and its stored weights."""

from pathlib import Path
from typing import Any

import torch

from objlens.backbones.device import default_device
from objlens.config.threads import threads
from objlens.config.trained import Domain, TrainedModel
from objlens.datasets.imageset import ImageSet
from objlens.representations.fit import Source
from objlens.representations.trainable import Trainable, build
from objlens.store.runs import read_weights
from objlens.tasks.shared.feature_sets import ComputedRows, open_features


def open_trained(
    images: Path,
    root: Path | None,
    model: TrainedModel,
    domain: Domain,
    seed: int,
    tokens: Path | None,
    weights: Path | None = None,
) -> tuple[Trainable, Source]:
    """The model, untrained unless `weights` is given, and what it reads: images or `tokens`."""
    source: Any
    if tokens is None:
        source, built = ImageSet(images, root), build(model, domain, seed)
    else:
        source = open_features(tokens)
        built = build(model, domain, seed, source.shape[1:])
    if weights is not None:
        stored = read_weights(weights, "upstream")
        built.load_state_dict({name: torch.from_numpy(array) for name, array in stored.items()})
    return built.to(default_device()), source


def readers(source: object) -> int:
    """How many threads or processes may read `source`. One that runs a model cannot be forked."""
    return 1 if isinstance(source, ComputedRows) else threads()
