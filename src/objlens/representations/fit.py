"""Training a representation on the images of a data set, or on their stored features."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from objlens.backbones.device import autocast
from objlens.datasets.imageset import ImageSet
from objlens.representations.extraction import read_ahead
from objlens.representations.trainable import Trainable
from objlens.training.loop import Curve, shuffled, train
from objlens.training.muon import with_muon

# Images, or for DINOSAUR their tokens, (images, patches, width), which may be memory-mapped.
Source = ImageSet | NDArray[Any]


def read_inputs(model: Trainable, source: Source, rows: Iterable[int]) -> Tensor:
    """What `model.encode` and `model.losses` take, on the CPU. Features keep their stored type."""
    if isinstance(source, ImageSet):
        return model.prepare([source.image(int(row)) for row in rows])
    return torch.from_numpy(np.asarray(source[list(rows)]))


def fit(
    model: Trainable,
    source: Source,
    rows: range,
    *,
    precision: str,
    checkpoint: Path,
    evaluate: Callable[[], dict[str, float]] = dict,
    workers: int = 0,
) -> Curve:
    """Train a model fresh from `build` on `rows` of `source`, on the device that it lies on.

    Args:
        evaluate: Scores for the learning curve, beside the loss and its terms.
        workers: Processes that read ahead. Their number does not change the result.
    """
    settings, device = model.settings, model.device
    flips = model.domain.photographs and isinstance(source, ImageSet)

    def read(job: tuple[int, NDArray[np.int64]]) -> Tensor:
        step, batch = job
        inputs = read_inputs(model, source, batch)
        if flips:
            # The last number keeps this stream apart from those that order the batches.
            draws = np.random.default_rng([model.seed, step, 1]).random(len(batch))
            chosen = torch.from_numpy(draws < 0.5)
            inputs[chosen] = inputs[chosen].flip(-1)
        return inputs

    def losses(first_step: int) -> Iterator[dict[str, Tensor]]:
        batches = shuffled(rows, settings.batch_size, model.seed, first_step)
        jobs = zip(range(first_step, settings.steps), batches, strict=False)
        for step, inputs in enumerate(read_ahead(read, jobs, workers), first_step):
            with autocast(device, precision):
                terms = model.losses(inputs.to(device).float(), step)
            yield terms

    optimiser = with_muon(model.optimiser()) if settings.optimiser == "muon" else model.optimiser()
    return train(model, optimiser, losses, settings.steps, evaluate, checkpoint)
