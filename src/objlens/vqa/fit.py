"""Training a head, and answering questions with it (Appendix B.3)."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from objlens.config.progress import progress
from objlens.config.vqa import Training
from objlens.training.loop import Curve, Group, Optimiser, adam, train
from objlens.training.muon import with_muon
from objlens.vqa import order
from objlens.vqa.examples import Examples
from objlens.vqa.head import Head
from objlens.vqa.passes import learner, logits

# The learning curve looks at no more validation questions than this.
CURVE_QUESTIONS = 10_000
STANDARDISING_QUESTIONS = 512
# A shorter run would not win back the minutes that compiling takes.
COMPILE_STEPS = 20_000


def _optimiser(head: Head, training: Training) -> Optimiser:
    end = training.steps + 1
    cooldown = range(end - round(training.cooldown * training.steps), end)
    plain = Optimiser([Group(adam(head), training.learning_rate, cooldown=cooldown)])
    return with_muon(plain) if training.optimiser == "muon" else plain


def fit(
    head: Head,
    examples: Examples,
    splits: dict[str, range],
    training: Training,
    *,
    seed: int,
    precision: str,
    checkpoint: Path,
    categories: Mapping[str, NDArray[np.intp]] | None = None,
) -> Curve:
    """Train on `splits["train"]`. Validation is only recorded: the last step's weights are kept.

    Args:
        categories: Places among the curve's validation questions. Each gets a curve of its own.
    """
    device = head.cls.device
    validation = splits["val"][:CURVE_QUESTIONS]
    if training.standardise:
        sample = next(order.batches(splits["train"], STANDARDISING_QUESTIONS, seed))
        head.standardise(examples.moved(examples.batch(sample)[0], device))
    if training.initialisation == "matching":
        head.start_matching()
    learn = learner(head, precision, training.steps >= COMPILE_STEPS, training.operand_loss)

    def losses(first_step: int) -> Iterator[dict[str, Tensor]]:
        rows = order.batches(splits["train"], training.batch_size, seed, first_step)
        for batch, answers in examples.batches(islice(rows, training.steps - first_step), device):
            yield {"cross_entropy": learn(batch, answers)}

    def evaluate() -> dict[str, float]:
        truth = examples.labels.run(validation.start, validation.stop)[:, 1]
        right = answer(head, examples, validation, precision) == truth
        parts = {f"val_accuracy_{name}": rows for name, rows in (categories or {}).items()}
        scores = {name: 100 * float(right[rows].mean()) for name, rows in parts.items()}
        return {"val_accuracy": 100 * float(right.mean()), **scores}

    return train(head, _optimiser(head, training), losses, training.steps, evaluate, checkpoint)


def reread(splits: dict[str, range]) -> list[range]:
    """The questions that `fit` reads again and again."""
    return [splits["train"], splits["val"][:CURVE_QUESTIONS]]


def answer(
    head: Head, examples: Examples, rows: range, precision: str, batch_size: int = 256
) -> NDArray[np.int16]:
    """The code of the likeliest answer to each question in `rows`."""
    device, starts = head.eval().cls.device, rows[::batch_size]
    runs = (np.arange(start, min(start + batch_size, rows.stop)) for start in starts)
    batches = replace(examples, operands=None).batches(runs, device, share=True)
    bar = progress("answering", batches, total=len(starts), leave=False, delay=5)
    found = [logits(head, batch, precision).argmax(dim=-1) for batch, _ in bar]
    return torch.cat(found).cpu().numpy().astype(np.int16)
