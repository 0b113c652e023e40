"""Muon (Jordan et al., 2024): momentum whose matrix is made nearly orthogonal before each update.

It is `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"` and no weight decay, so it takes
Adam's rate. That one works in bfloat16, which many CPUs emulate slowly, and takes no convolutions.
This one works in float32, on all matrices of one shape at once.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor

from objlens.training.loop import Optimiser

MOMENTUM = 0.95
# The Newton–Schulz iteration: its rounds, and the coefficients of its odd quintic.
ROUNDS, LINEAR, CUBIC, QUINTIC = 5, 3.4445, -4.775, 2.0315
# The root mean square of a typical update of Adam, at rate 1.
ADAM_SIZE = 0.2
# A layer with fewer inputs or outputs, such as one that gives colours, is left to Adam.
NARROWEST = 8


class Muon(torch.optim.Optimizer):
    """A convolution's kernel counts as a matrix with a row for each channel."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 1e-3})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
        for matrices in by_shape.values():
            gradients = torch.stack([matrix.grad for matrix in matrices]).flatten(2)
            state = self.state[matrices[0]]
            if "momentum" not in state:
                state["momentum"] = torch.zeros_like(gradients)
            state["momentum"].lerp_(gradients, 1 - MOMENTUM)
            updates = _orthogonal(gradients.lerp_(state["momentum"], MOMENTUM))
            rate = group["lr"] * ADAM_SIZE * max(updates.shape[1:]) ** 0.5
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.sub_(update.reshape(matrix.shape), alpha=rate)


def with_muon(optimiser: Optimiser) -> Optimiser:
    """The same rates and clipping, with Muon for the matrices and Adam for the other weights."""
    groups = []
    for group in optimiser.groups:
        weights = group.rule.param_groups[0]["params"]
        matrices = [each for each in weights if _is_matrix(each)]
        rest = torch.optim.Adam([each for each in weights if not _is_matrix(each)], fused=True)
        groups += [replace(group, rule=rest)]
        groups += [replace(group, rule=Muon(matrices))] if matrices else []
    return replace(optimiser, groups=groups)


def _is_matrix(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.flatten(1).shape) >= NARROWEST


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(ROUNDS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=LINEAR)
    return matrices
