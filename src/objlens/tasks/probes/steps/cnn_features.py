"""Store every image's tokens from the encoder that was trained with a head."""

from pathlib import Path

import torch

from objlens.backbones.device import default_device
from objlens.config.models import Cnn
from objlens.config.threads import threads
from objlens.representations.extraction import Encoder, write_features
from objlens.representations.representation import new_encoder
from objlens.store import hdf5
from objlens.store.runs import read_weights


def run(out: Path, *, pixels: Path, head: Path, encoder: Cnn, precision: str) -> None:
    device = default_device()
    network = new_encoder(encoder).eval().to(device)
    weights = read_weights(head, "answers", "encoder.")
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    with hdf5.read(pixels, "features") as file:
        stored = hdf5.mapped(file["tokens"])
    source = Encoder(
        len(stored),
        lambda rows: torch.from_numpy(stored[rows]),
        lambda batch: network(batch.to(device).float()),
        device,
        precision,
        threads(),
    )
    write_features(out, source)
