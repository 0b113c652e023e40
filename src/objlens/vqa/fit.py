"""Training a head, and answering questions with it (Appendix B.3)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from objlens.config.vqa import Training
from objlens.device import autocast
from objlens.progress import progress
from objlens.training import Curve, Group, Optimiser, adam, shuffled, train
from objlens.vqa.examples import Examples
from objlens.vqa.head import Head

# The learning curve looks at no more validation questions than this.
CURVE_QUESTIONS = 10_000
STANDARDISING_QUESTIONS = 512


def fit(
    head: Head,
    examples: Examples,
    splits: dict[str, range],
    training: Training,
    *,
    seed: int,
    precision: str,
    checkpoint: Path,
) -> Curve:
    """Train on `splits["train"]`. Validation is only recorded: the last step's weights are kept."""
    device = head.cls.device
    validation = splits["val"][:CURVE_QUESTIONS]
    if training.standardise:
        sample = next(shuffled(splits["train"], STANDARDISING_QUESTIONS, seed))
        head.standardise(examples.batch(sample, device)[0])

    def losses(first_step: int) -> Iterator[dict[str, Tensor]]:
        for rows in shuffled(splits["train"], training.batch_size, seed, first_step):
            batch, answers = examples.batch(rows, device)
            with autocast(device, precision):
                loss = cross_entropy(head(batch), answers)
            yield {"cross_entropy": loss}

    def evaluate() -> dict[str, float]:
        truth = examples.answer[validation.start : validation.stop]
        right = answer(head, examples, validation, precision) == truth
        return {"val_accuracy": 100 * float(right.mean())}

    optimiser = Optimiser([Group(adam(head), training.learning_rate)])
    return train(head, optimiser, losses, training.steps, evaluate, checkpoint)


@torch.no_grad()
def answer(
    head: Head, examples: Examples, rows: range, precision: str, batch_size: int = 128
) -> NDArray[np.int16]:
    """The code of the likeliest answer to each question in `rows`."""
    device = head.eval().cls.device
    found = []
    for start in progress("answering", rows[::batch_size], leave=False, delay=5):
        batch, _ = examples.batch(np.arange(start, min(start + batch_size, rows.stop)), device)
        with autocast(device, precision):
            found.append(head(batch).argmax(dim=-1))
    return torch.cat(found).cpu().numpy().astype(np.int16)
