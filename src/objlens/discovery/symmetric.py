"""Symmetric matrices, stored as their upper triangle."""

import math

import torch
from torch import Tensor


def pack(matrices: Tensor) -> Tensor:
    """(..., n, n) to (..., n (n + 1) / 2)."""
    size = matrices.shape[-1]
    rows, columns = torch.triu_indices(size, size, device=matrices.device)
    return matrices[..., rows, columns]


def unpack(triangles: Tensor) -> Tensor:
    size = math.isqrt(2 * triangles.shape[-1])
    rows, columns = torch.triu_indices(size, size, device=triangles.device)
    matrices = triangles.new_empty(*triangles.shape[:-1], size, size)
    matrices[..., rows, columns] = triangles
    matrices[..., columns, rows] = triangles
    return matrices
