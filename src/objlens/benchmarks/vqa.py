"""Training a head: against the plain version, with its data, and as the data grows tenfold."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from objlens.backbones.device import default_device
from objlens.benchmarks import vqa_data
from objlens.benchmarks.measure import FULL, Scale, case
from objlens.benchmarks.vqa_plain import PlainHead
from objlens.tasks.shared.head_trial import (
    ANSWERS,
    TEXT_WIDTH,
    lengths,
    mean_seconds,
    random_batch,
    step_seconds,
    tuned,
)
from objlens.training.loop import adam
from objlens.vqa import order
from objlens.vqa.examples import Examples
from objlens.vqa.head import Batch

BATCH_SIZE = 128
# Tokens, their width and the depth; then the steps that a CPU is timed on.
SHALLOW, DEEP, TOY = (256, 1024, 2, 1), (7, 64, 15, 3), (4, 8, 1, 1)
GPU_STEPS = 100


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    return [*shallow(scale), *deep(scale), vqa_data.tenfold()]


def shallow(scale: Scale) -> list[dict[str, Any]]:
    return _cases(*scale.pick(SHALLOW, TOY))


def deep(scale: Scale) -> list[dict[str, Any]]:
    return _cases(*scale.pick(DEEP, TOY), with_t5=scale)


def _cases(
    tokens: int, width: int, depth: int, steps: int, with_t5: Scale | None = None
) -> list[dict[str, Any]]:
    gpu, name = torch.cuda.is_available(), f"T-{depth} on {tokens}x{width}"
    precision, steps, cases = "bfloat16" if gpu else "float32", GPU_STEPS if gpu else steps, []

    def add(label: str, ours: float, plain: float, **more: float) -> None:
        cases.append(case(label, ours, plain, questions_per_s=BATCH_SIZE / ours, **more))

    plain = _plain_seconds(tokens, width, depth, steps)
    add(name, step_seconds(tokens, width, depth, BATCH_SIZE, precision, steps), plain)

    # Much of the lead comes from cheaper dropout, so it is measured without any, too.
    undropped = tuned(width, depth, precision, dropout=0)
    inputs = random_batch(tokens, width, BATCH_SIZE)
    ours = mean_seconds(lambda: undropped(*inputs), steps)
    add(f"{name}, at dropout 0", ours, _plain_seconds(tokens, width, depth, steps, dropout=0))

    step = tuned(width, depth, precision)
    with vqa_data.stored(tokens, width) as examples:
        whole, waiting = _whole(step, examples, steps + 2)
    add(f"{name}, reading its data", whole, plain, waiting_percent=100 * waiting / whole)

    if with_t5:  # over the disk budget. The plain version gives T5 one padded batch.
        with vqa_data.stored(tokens, width, precision, with_t5) as examples:
            states: Any = examples.states
            texts = [[1] * length for length in lengths(BATCH_SIZE)]
            steps = GPU_STEPS if gpu else 1
            plain += mean_seconds(lambda: states.encoder.embed(texts), steps, warm=gpu)
            whole, t5 = _whole(step, examples, steps, warm=gpu)
        add(f"{name}, running T5-base", whole, plain, t5_percent=100 * t5 / whole)
    return cases


def _plain_seconds(tokens: int, width: int, depth: int, steps: int, dropout: float = 0.1) -> float:
    """Eager and in float32, with the same fused optimiser, and padded to the longest question."""
    head = PlainHead(width, TEXT_WIDTH, ANSWERS, depth, dropout=dropout).to(default_device())
    rule, (batch, answers) = adam(head), random_batch(tokens, width, BATCH_SIZE)
    assert batch.image is not None
    image, text = batch.image.float(), batch.text[:, : int(batch.lengths.max())].float()

    def step() -> None:
        rule.zero_grad()
        cross_entropy(head(image, text, batch.lengths), answers).backward()
        rule.step()

    return mean_seconds(step, steps)


def _whole(
    step: Callable[[Batch, torch.Tensor], None], examples: Examples, steps: int, warm: bool = True
) -> tuple[float, float]:
    """The seconds of a step, and those of it that the host spends getting the batch."""
    rows = order.batches(range(len(examples.spans)), BATCH_SIZE, seed=0)
    batches, waits = examples.batches(rows, default_device()), []

    def call() -> None:
        start = time.perf_counter()
        inputs = next(batches)
        waits.append(time.perf_counter() - start)
        step(*inputs)

    if torch.cuda.is_available():  # so that every bucket is compiled
        mean_seconds(call, GPU_STEPS)
    return mean_seconds(call, steps, warm), float(np.mean(waits[-steps:]))
