"""Times a VQA head's training step on random inputs of the usual sizes."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from objlens.backbones.device import default_device
from objlens.training.loop import adam
from objlens.vqa.examples import BUCKET
from objlens.vqa.head import Batch, Head
from objlens.vqa.passes import learner

TEXT_WIDTH, ANSWERS = 768, 24
# Percentiles of the T5 tokens in 2,190 questions generated about sprites. Their mean is 18.5.
LENGTHS = {
    0: 7,
    5: 9,
    15: 11,
    25: 13,
    45: 16,
    55: 18,
    65: 20,
    75: 23,
    85: 28,
    95: 32,
    99: 37,
    100: 45,
}


def step_seconds(
    tokens: int, width: int, depth: int, batch_size: int, precision: str, steps: int = 3
) -> float:
    """The mean time of `steps` training steps on this hardware, after a warm-up.

    Inputs are random and ready: questions of the usual lengths in T5-base's width, and images of
    `tokens` by `width`, or none if `tokens` is 0. Dropout is 0.1. A GPU compiles first.
    """
    step = tuned(width if tokens else None, depth, precision)
    inputs = random_batch(tokens, width, batch_size)
    return mean_seconds(lambda: step(*inputs), steps)


def tuned(
    width: int | None, depth: int, precision: str, compiled: bool = True, dropout: float = 0.1
) -> Callable[[Batch, torch.Tensor], None]:
    """A new head's training step."""
    if torch.cuda.is_available():
        torch.compiler.reset()  # each head's shapes count towards one limit of compilations
    head = Head(width, TEXT_WIDTH, ANSWERS, depth, dropout=dropout).to(default_device())
    learn, rule = learner(head, precision, compiled), adam(head)

    def step(batch: Batch, answers: torch.Tensor) -> None:
        learn(batch, answers)
        rule.step()

    return step


def random_batch(tokens: int, width: int, size: int) -> tuple[Batch, torch.Tensor]:
    device, counts = default_device(), torch.from_numpy(lengths(size))
    image = torch.randn(size, tokens, width).half() if tokens else None
    text = torch.randn(size, -(-int(counts.max()) // BUCKET) * BUCKET, TEXT_WIDTH).half()
    return Batch(image, text, counts).to(device), torch.randint(ANSWERS, (size,)).to(device)


def mean_seconds(call: Callable[[], object], steps: int, warm: bool = True) -> float:
    def calls(count: int) -> None:
        for _ in range(count):
            call()

    if warm:  # a CUDA graph is compiled, tried and recorded before it is replayed
        timed(lambda: calls(10 if torch.cuda.is_available() else 1))
    return timed(lambda: calls(steps))[0] / steps


def lengths(count: int) -> NDArray[np.int64]:
    """A typical sample of question lengths, shuffled."""
    places = 100 * np.arange(1, count + 1) / (count + 1)
    found = np.interp(places, list(LENGTHS), list(LENGTHS.values())).round().astype(np.int64)
    return np.random.default_rng(0).permutation(found)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that a call takes, the GPU's queue included, and its result."""
    start = time.perf_counter()
    result = call()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result
