"""The normalised cut of a graph over patches, as TokenCut (Wang et al., CVPR 2022) takes it."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from objlens.discovery.components import component_at
from objlens.discovery.method import Found, Grid, from_masks

UNLINKED = 1e-5
EXHAUSTED = 1e-10  # a new direction this short is rounding error
SETTLED = 1e-6  # a residual well below the gaps that `UNLINKED` leaves between eigenvalues


def cut_object(links: Tensor, grid: Grid, quick: bool = False) -> Found:
    """Split the eigenvector at its mean, and take the component around its most extreme patch.

    Args:
        links: (batch, patches, patches) boolean, symmetric.
        quick: As for `second_eigenvector`.
    """
    vector = second_eigenvector(links, quick)
    side = vector > vector.mean(-1, keepdim=True)
    mask = component_at(side.unflatten(-1, grid), peak(vector))
    return from_masks(mask[:, None], is_degenerate(links))


def second_eigenvector(links: Tensor, quick: bool = False) -> Tensor:
    """(batch, patches) y of (D − W) y = λ D y for the second-smallest λ, positive at its extreme.

    W is 1 on links and `UNLINKED` elsewhere, and D holds its row sums. A graph in several pieces
    has eigenvalues about `UNLINKED` apart, which float32 cannot separate.

    Args:
        quick: Try Lanczos's method first, and decompose only the graphs on which it does not
            settle, which are those in many pieces.
    """
    weights = links.double().clamp_(min=UNLINKED)
    scale = weights.sum(-1).rsqrt()
    if quick:
        vector, unsettled = _lanczos(weights, scale)
        vector[unsettled] = _decomposed(weights[unsettled], scale[unsettled])
    else:
        vector = _decomposed(weights, scale)
    vector = vector * scale
    return vector * vector.gather(-1, peak(vector.abs())[:, None]).sign()


def _decomposed(weights: Tensor, scale: Tensor) -> Tensor:
    """The second eigenvector of `weights`, which are scaled on both sides, in place."""
    weights *= scale[:, :, None] * scale[:, None, :]
    return torch.linalg.eigh(weights).eigenvectors[..., -2]


def _lanczos(weights: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
    """The same vector, and whether it is in doubt. The first eigenvector is 1 / `scale`."""
    count, patches = scale.shape
    steps = 2 * math.isqrt(patches)
    basis, products = (scale.new_zeros(count, steps + 1, patches) for _ in range(2))
    basis[:, 0], scale = normalize(1 / scale, dim=-1), scale[:, None]
    start = torch.rand(patches, generator=torch.Generator().manual_seed(0), dtype=scale.dtype)
    vector = start.to(scale.device).expand_as(scale)
    for step in range(1, steps + 1):
        known = basis[:, :step]
        for _ in range(2):  # once leaves too much rounding error
            vector = torch.baddbmm(vector, vector @ known.mT, known, alpha=-1)
        length = vector.norm(dim=-1, keepdim=True)
        vector = vector / length.where(length > EXHAUSTED, torch.inf)
        basis[:, step] = vector[:, 0]
        vector = (vector * scale) @ weights * scale
        products[:, step] = vector[:, 0]
    values, mixtures = torch.linalg.eigh(basis @ products.mT)
    vector, product = ((mixtures[:, None, :, -1] @ each)[:, 0] for each in (basis, products))
    unsettled = (product - values[:, -1:] * vector).norm(dim=-1) >= SETTLED * values[:, -1]
    # The product is returned, since in it patches with the same links are equal to the last bits.
    return normalize(product, dim=-1), unsettled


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
