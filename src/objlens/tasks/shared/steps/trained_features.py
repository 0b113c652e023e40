"""Store every image's tokens from a model that was trained on its data set."""

from functools import partial
from pathlib import Path
from typing import Any

from objlens.representations.extraction import Encoder
from objlens.representations.fit import read_inputs
from objlens.tasks.shared.feature_sets import store
from objlens.tasks.shared.trained import open_trained, readers


def run(out: Path, *, cache_gb: float | None = None, **arguments: Any) -> None:
    store(out, "trained_features", arguments, cache_gb)


def encoder(*, precision: str, **trained: Any) -> Encoder:
    """`trained` is what `open_trained` takes."""
    model, source = open_trained(**trained)
    return Encoder(
        len(source),
        partial(read_inputs, model, source),
        lambda inputs: model.encode(inputs).tokens,
        model.device,
        precision,
        readers(source),
    )
