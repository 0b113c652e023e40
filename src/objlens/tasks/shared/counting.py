"""Counts of each model's arithmetic on one example, by running it under torch's FLOP counter.

A model is built on the `meta` device, where tensors have shapes and no numbers, so that a large one
takes a second. One that needs numbers is run on the CPU, with random weights.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

from objlens.tasks.shared import workloads
from objlens.tasks.shared.counts import Count
from objlens.tasks.shared.workloads import Bench, Work

# The counter knows only a GPU's fused attention.
ATTENTION = {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: lambda q, k, v, *_, **__: (
        sdpa_flop_count(q, k, v)
    )
}


def count(name: str, *arguments: Any) -> Count:
    """Of that function of `workloads`."""
    workload = getattr(workloads, name)
    if name != "evidence":  # what follows the backbone depends on the numbers
        # Whatever else is wrong is raised again on the CPU.
        with suppress(Exception), torch.device("meta") as meta:
            return _count(workload(Bench(meta), *arguments))
    return _count(workload(Bench(torch.device("cpu")), *arguments))


class _Operations(TorchDispatchMode):
    """Counts those that would start a kernel, and the parameters that they read."""

    def __init__(self) -> None:
        super().__init__()
        self.count, self.parameters = 0, dict[int, int]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not func.is_view
        self.parameters |= {id(arg): arg.numel() for arg in args if isinstance(arg, nn.Parameter)}
        return func(*args, **kwargs or {})


def _count(work: Work) -> Count:
    with FlopCounterMode(display=False, custom_mapping=ATTENTION) as flops, _Operations() as seen:
        made = work()
    each = flops.get_total_flops() / len(made)
    return Count(each, seen.count, sum(seen.parameters.values()), tuple(made.shape[1:]))
