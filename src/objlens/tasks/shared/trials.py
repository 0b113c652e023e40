"""Short timed trials of each model on this hardware, with random weights and inputs.

A GPU is timed on whole batches. A CPU is timed on a few examples, and its time scaled up.
"""

from functools import cache
from typing import Any

import torch

from objlens.backbones.device import autocast, default_device
from objlens.tasks.shared import workloads
from objlens.tasks.shared.head_trial import mean_seconds, step_seconds, timed
from objlens.tasks.shared.meter import Pass, Shape

GPU_REPEATS = 10
SHALLOW, DEEPER = 2, 6


def hardware() -> str:
    if torch.cuda.is_available():
        return f"one {torch.cuda.get_device_name()}"
    return f"this CPU, in float32 on {torch.get_num_threads()} of its cores"


@cache
def trial(precision: str, name: str, *arguments: Any) -> Pass:
    """Of that function of `workloads`."""
    bench, repeats = _bench(precision), GPU_REPEATS if torch.cuda.is_available() else 1
    work = getattr(workloads, name)(bench, *arguments)

    def call() -> torch.Tensor:
        with autocast(bench.device, bench.precision):
            return work()

    made = timed(call)[1]
    return Pass(mean_seconds(call, repeats, warm=False) / len(made), tuple(made.shape[1:]))


def head_step(tokens: Shape, depth: int, batch_size: int, precision: str) -> float:
    """Every layer but the last costs the same, so two shallow heads give any depth's time."""
    size = _bench(precision).size(batch_size, workloads.CPU_QUESTIONS)
    shallow = _head_step(tokens, min(depth, SHALLOW), size, precision)
    if depth > SHALLOW:
        deeper = _head_step(tokens, DEEPER, size, precision)
        shallow += max(deeper - shallow, 0) * (depth - SHALLOW) / (DEEPER - SHALLOW)
    return shallow * batch_size / size


@cache
def _head_step(tokens: Shape, depth: int, size: int, precision: str) -> float:
    count, width = tokens or (0, 0)
    steps = GPU_REPEATS if torch.cuda.is_available() else 2
    return step_seconds(count, width, depth, size, _bench(precision).precision, steps)


def _bench(precision: str) -> workloads.Bench:
    """Many CPUs emulate bfloat16, so slowly that no trial would be short."""
    fast = precision if torch.cuda.is_available() else "float32"
    return workloads.Bench(default_device(), fast, timed=True)
