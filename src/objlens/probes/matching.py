"""A probe, and the matching of its predictions to objects (Appendix B.4)."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from objlens.config.errors import InputError

HIDDEN = 256

# Each property's predictions, (batch, candidates, classes or columns).
Predictions = dict[str, Tensor]


@dataclass(frozen=True)
class Targets:
    """The objects of some images. Real ones come first; what lies in the padding is ignored.

    Attributes:
        counts: (images,) on the CPU.
        categorical: Each (images, max_objects), class codes.
        numerical: Each (images, max_objects, columns), standardised.
    """

    counts: Tensor
    categorical: dict[str, Tensor]
    numerical: dict[str, Tensor]

    def take(self, rows: Tensor, device: torch.device) -> "Targets":
        categorical, numerical = (
            {name: values[rows].to(device) for name, values in group.items()}
            for group in (self.categorical, self.numerical)
        )
        return Targets(self.counts[rows], categorical, numerical)


class Probe(nn.Module):
    """An MLP that predicts one object from each token.

    With `whole`, as for the VAE, it reads all tokens at once and predicts that many objects.

    Args:
        shape: One image's (tokens, width).
        outputs: Each property's number of classes or columns.
    """

    def __init__(self, shape: tuple[int, ...], outputs: dict[str, int], whole: bool) -> None:
        super().__init__()
        self.outputs, self.whole = outputs, whole
        together = shape[0] if whole else 1
        self.inputs = together * shape[1]
        self.mlp = nn.Sequential(
            nn.Linear(self.inputs, HIDDEN),
            nn.LeakyReLU(),
            nn.Linear(HIDDEN, together * sum(outputs.values())),
        )

    def forward(self, tokens: Tensor) -> Predictions:
        joined = self.mlp(tokens.flatten(1) if self.whole else tokens).view(*tokens.shape[:2], -1)
        return dict(zip(self.outputs, joined.split([*self.outputs.values()], -1), strict=True))


def costs(predictions: Predictions, targets: Targets) -> Tensor:
    """(batch, max_objects, candidates): cross-entropies plus each number's mean squared error."""
    terms = [
        -predictions[name].log_softmax(-1).mT.take_along_dim(codes[..., None], dim=1)
        for name, codes in targets.categorical.items()
    ]
    terms += [
        (predictions[name][:, None] - values[:, :, None]).square().mean(-1)
        for name, values in targets.numerical.items()
    ]
    return torch.stack(terms).sum(0)


def match(cost: Tensor, counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The cheapest way to give each real object a candidate of its own.

    Returns:
        For each real object: its image, its place there, and its candidate.
    """
    tables = cost.detach().cpu().numpy()
    if not np.isfinite(tables).all():
        raise InputError("The probe's loss is no longer finite. Lower probes.learning_rate.")
    if counts.max() > cost.shape[2]:
        raise InputError(
            f"A probe needs a token for each object, but a scene has {int(counts.max())} objects "
            f"and the model gives {cost.shape[2]} tokens. Raise its slots or image_size."
        )
    pairs = [linear_sum_assignment(t[:n]) for t, n in zip(tables, counts.tolist(), strict=True)]
    places, chosen = torch.from_numpy(np.concatenate(pairs, axis=1)).to(cost.device)
    return torch.repeat_interleave(counts).to(cost.device), places, chosen
