"""What the steps of a trained model share: its inputs, and its stored weights."""

from pathlib import Path

import torch

from objlens.config.trained import Domain, TrainedModel
from objlens.datasets.imageset import ImageSet
from objlens.device import default_device
from objlens.store import hdf5
from objlens.store.runs import read_weights
from objlens.upstream.fit import Source
from objlens.upstream.trainable import Trainable, build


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
    source: Source
    if tokens is None:
        source, built = ImageSet(images, root), build(model, domain, seed)
    else:
        with hdf5.read(tokens, "features") as file:
            source = hdf5.mapped(file["tokens"])
        built = build(model, domain, seed, source.shape[1:])
    if weights is not None:
        stored = read_weights(weights, "upstream")
        built.load_state_dict({name: torch.from_numpy(array) for name, array in stored.items()})
    return built.to(default_device()), source
