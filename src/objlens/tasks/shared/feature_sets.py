"""Feature sets: stored if they fit the disk budget, else computed wherever they are read."""

import math
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.config.threads import threads
from objlens.representations import extraction
from objlens.representations.extraction import Encoder
from objlens.store import hdf5
from objlens.store.recipe import over_budget, read_recipe, write_recipe
from objlens.store.rows import Rows, StoredRows

# The steps that may store a recipe. Each has a function `encoder`, of the step's arguments.
STEPS = ("features", "trained_features")


def store(out: Path, step: str, arguments: dict[str, Any], cache_gb: float | None) -> None:
    """Write `tokens`; or, over the budget, `recipe` and the attributes `step` and `shape`."""
    encoder = _encoder(step, arguments)
    if cache_gb is not None:
        shape = encoder.images, *encoder.tokens(encoder.read([0])).shape[1:]
        if over_budget(2 * math.prod(shape), cache_gb):
            with hdf5.create(out, "features") as file:
                file.attrs.update(step=step, shape=shape)
                write_recipe(file, arguments)
            return
    extraction.write_features(out, encoder)


def open_features(path: Path) -> Rows:
    """(images, tokens, width), whichever way they are kept."""
    with hdf5.read(path, "features") as file:
        if "tokens" in file:
            return StoredRows(file["tokens"])
        if file.attrs.get("step") not in STEPS:
            raise InputError(f"{path} holds no features. Delete it and run snakemake again.")
        with torch.random.fork_rng([]):
            encoder = _encoder(file.attrs["step"], read_recipe(path, file))
        return ComputedRows(encoder, tuple(file.attrs["shape"].tolist()))


def _encoder(step: str, arguments: dict[str, Any]) -> Encoder:
    return import_module(f"objlens.tasks.shared.steps.{step}").encoder(**arguments)


class ComputedRows(Rows):
    """The numbers that would have been stored.

    A batch's size chooses kernels, and so the order of sums. So each image is encoded in a batch
    of the size that storing would have given it: a full one, or the set's last.
    """

    dtype, stored = np.dtype(np.float16), False

    def __init__(self, encoder: Encoder, shape: tuple[int, ...]) -> None:
        self.encoder, self.shape = encoder, shape

    def fill(self, out: NDArray[Any], rows: NDArray[np.int64]) -> None:
        size, wanted = extraction.BATCH_SIZE, np.unique(rows)
        full, last = np.split(wanted, [wanted.searchsorted(len(self) - len(self) % size)])
        batches = [(full[start : start + size], size) for start in range(0, len(full), size)]
        if len(last):
            batches.append((last, len(self) % size))
        for batch, filled in batches:
            # As on a CPU, whatever the device: threads read, where a GPU's loader would fork.
            cpu, readers = torch.device("cpu"), min(self.encoder.threads, threads())
            (inputs,) = extraction.batches(self.encoder.read, batch.tolist(), cpu, readers)
            # Indexing keeps the inputs' layout in memory, which chooses kernels too.
            tokens = self.encoder.tokens(inputs[torch.arange(filled) % len(batch)])
            if not tokens.isfinite().all():
                raise InputError(
                    f"The features of one of the images {batch.tolist()} are not finite in "
                    "float16. Check the model's weights."
                )
            places = np.flatnonzero(np.isin(rows, batch))
            out[places] = tokens.cpu().numpy()[batch.searchsorted(rows[places])]
