"""The normalised cut of a graph over patches, as TokenCut (Wang et al., CVPR 2022) takes it."""

import torch
from torch import Tensor

from objlens.discovery.components import component_at
from objlens.discovery.method import Found, Grid, from_masks

UNLINKED = 1e-5


def cut_object(links: Tensor, grid: Grid) -> Found:
    """Split the eigenvector at its mean, and take the component around its most extreme patch.

    Args:
        links: (batch, patches, patches) boolean, symmetric.
    """
    vector = second_eigenvector(links)
    side = vector > vector.mean(-1, keepdim=True)
    mask = component_at(side.unflatten(-1, grid), peak(vector))
    return from_masks(mask[:, None], is_degenerate(links))


def second_eigenvector(links: Tensor) -> Tensor:
    """(batch, patches) y of (D − W) y = λ D y for the second-smallest λ, positive at its extreme.

    W is 1 on links and `UNLINKED` elsewhere, and D holds its row sums. A graph in several pieces
    has eigenvalues about `UNLINKED` apart, which float32 cannot separate.
    """
    weights = links.double().clamp_(min=UNLINKED)
    scale = weights.sum(-1).rsqrt()
    weights *= scale[:, :, None] * scale[:, None, :]
    vector = torch.linalg.eigh(weights).eigenvectors[..., -2] * scale
    return vector * vector.gather(-1, peak(vector.abs())[:, None]).sign()


def peak(values: Tensor) -> Tensor:
    """The first patch at the maximum. Patches with the same links differ by rounding alone."""
    margin = 1e-9 * values.abs().amax(-1, keepdim=True)
    return (values >= values.amax(-1, keepdim=True) - margin).byte().argmax(-1)


def is_degenerate(links: Tensor, among: Tensor | None = None) -> Tensor:
    """(batch,) whether all pairs of patches are linked, or none. `among` picks the patches."""
    pairs = ~torch.eye(links.shape[-1], dtype=torch.bool, device=links.device)
    if among is not None:
        pairs = pairs & among[:, :, None] & among[:, None, :]
    return ~(links & pairs).any((1, 2)) | ~(~links & pairs).any((1, 2))
