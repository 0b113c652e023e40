"""Store every image's tokens from a model that was trained on its data set."""

from functools import partial
from pathlib import Path
from typing import Any

from objlens.steps.threads import threads
from objlens.steps.trained import open_trained
from objlens.upstream.extraction import write_features
from objlens.upstream.fit import read_inputs


def run(out: Path, *, precision: str, **trained: Any) -> None:
    """`trained` is what `open_trained` takes."""
    model, source = open_trained(**trained)
    write_features(
        out,
        len(source),
        partial(read_inputs, model, source),
        lambda inputs: model.encode(inputs).tokens,
        device=model.device,
        precision=precision,
        threads=threads(),
    )
