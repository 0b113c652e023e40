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
TIED = 1e-11  # eigenvalues this close differ by rounding alone


def cut_object(links: Tensor, grid: Grid, quick: bool = False) -> Found:
    """Split the eigenvector at its mean, and take the component around its most extreme patch.

    Args:
        links: (batch, patches, patches) boolean, symmetric.
        quick: As for `second_eigenvector`.
    """
    vector = second_eigenvector(links, quick)
    mask = component_at(above_mean(vector).unflatten(-1, grid), peak(vector))
    return from_masks(mask[:, None], is_degenerate(links))


def second_eigenvector(links: Tensor, quick: bool = False) -> Tensor:
    """(batch, patches) y of (D − W) y = λ D y for the second-smallest λ, positive at its extreme.

    W is 1 on links and `UNLINKED` elsewhere, and D holds its row sums. A graph in several pieces
    has eigenvalues about `UNLINKED` apart, which float32 cannot separate. A symmetric graph has
    several such y. Every machine takes the same: the nearest to one fixed vector.

    Args:
        quick: Try Lanczos's method first, and decompose only the graphs on which it does not
            settle, which are those in many pieces.
    """
    weights = links.double().clamp_(min=UNLINKED)
    scale = weights.sum(-1).rsqrt()
    seeded = torch.Generator().manual_seed(0)
    start = torch.rand(links.shape[-1], generator=seeded, dtype=scale.dtype).to(scale.device)
    if quick:
        vector, unsettled = _lanczos(weights, scale, start)
        vector[unsettled] = _decomposed(weights[unsettled], scale[unsettled], start)
    else:
        vector = _decomposed(weights, scale, start)
    vector = vector * scale
    return vector * vector.gather(-1, peak(vector.abs())[:, None]).sign()


def _decomposed(weights: Tensor, scale: Tensor, start: Tensor) -> Tensor:
    """The second eigenvector of `weights`, which are scaled on both sides, in place."""
    weights *= scale[:, :, None] * scale[:, None, :]
    values, vectors = torch.linalg.eigh(weights)
    return _nearest(values[:, :-1], vectors[..., :-1], start[None])


def _nearest(values: Tensor, vectors: Tensor, start: Tensor) -> Tensor:
    """`start`'s part along the eigenvectors of the last eigenvalue, at length 1."""
    parts = (start[:, None] @ vectors)[:, 0] * (values >= values[:, -1:] - TIED)
    return normalize((vectors @ parts[..., None])[..., 0], dim=-1)


def _lanczos(weights: Tensor, scale: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
    """The same vector, and whether it is in doubt. The first eigenvector is 1 / `scale`."""
    count, patches = scale.shape
    steps = 2 * math.isqrt(patches)
    basis, products = (scale.new_zeros(count, steps + 1, patches) for _ in range(2))
    basis[:, 0], scale = normalize(1 / scale, dim=-1), scale[:, None]
    vector = start.expand_as(scale)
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
    mixture = _nearest(values, mixtures, basis @ start)
    vector, product = ((mixture[:, None] @ each)[:, 0] for each in (basis, products))
    unsettled = (product - values[:, -1:] * vector).norm(dim=-1) >= SETTLED * values[:, -1]
    # The product is returned, since in it patches with the same links are equal to the last bits.
    return normalize(product, dim=-1), unsettled


def peak(values: Tensor) -> Tensor:
    """The first patch at the maximum."""
    return (values >= values.amax(-1, keepdim=True) - _rounding(values)).byte().argmax(-1)


def above_mean(values: Tensor) -> Tensor:
    return values > values.mean(-1, keepdim=True) + _rounding(values)


def _rounding(values: Tensor) -> Tensor:
    """How far apart rounding may put patches that are equal, such as those with the same links."""
    return 1e-9 * values.abs().amax(-1, keepdim=True)


def is_degenerate(links: Tensor, among: Tensor | None = None) -> Tensor:
    """(batch,) whether all pairs of patches are linked, or none. `among` picks the patches."""
    pairs = ~torch.eye(links.shape[-1], dtype=torch.bool, device=links.device)
    if among is not None:
        pairs = pairs & among[:, :, None] & among[:, None, :]
    return ~(links & pairs).any((1, 2)) | ~(~links & pairs).any((1, 2))
