"""The likelihoods and divergences of the variational models, element by element, in float32.

`torch.distributions` has them all, but checks its arguments: that waits for the GPU at every
step, and turns a run that diverges into a traceback.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad, softplus

from objlens.representations.trainable import Noise


class Gaussian(NamedTuple):
    mean: Tensor
    deviation: Tensor

    @classmethod
    def from_softplus(cls, outputs: Tensor) -> "Gaussian":
        """From a layer whose last axis holds the means, then the deviations before a softplus."""
        mean, raw = outputs.float().chunk(2, dim=-1)
        return cls(mean, softplus(raw) + 1e-4)

    def sample(self, noise: Noise | None) -> Tensor:
        """A draw that gradients pass through. Without noise, the mean."""
        if noise is None:
            return self.mean
        return self.mean + self.deviation * noise(*self.mean.shape[1:])

    def kl(self, mean: Tensor | float = 0.0, deviation: Tensor | float = 1.0) -> Tensor:
        """KL(self ‖ another Gaussian)."""
        ratio = self.deviation / deviation
        return (ratio**2 + ((self.mean - mean) / deviation) ** 2 - 1) / 2 - ratio.log()


def log_density(values: Tensor, mean: Tensor, deviation: Tensor | float) -> Tensor:
    scale = torch.as_tensor(deviation) * math.sqrt(2 * math.pi)
    return -(((values - mean.float()) / deviation) ** 2) / 2 - scale.log()


def mixed_units(densities: Tensor, mixture: str) -> Tensor:
    """Log densities, (..., 3, side, side), of what one part of a mixture explains."""
    return densities.sum(dim=-3, keepdim=True) if mixture == "pixels" else densities


def break_stick(logits: Tensor) -> Tensor:
    """Log masks, (batch, K, ...), from the (batch, K - 1, ...) logits of each one's share.

    Each mask takes its share of what those before it left, and the last takes the rest.
    """
    logits = logits.float()
    rest = (0, 0) * (logits.ndim - 2)
    left = pad(logsigmoid(-logits).cumsum(dim=1), (*rest, 1, 0))
    return left + pad(logsigmoid(logits), (*rest, 0, 1))


def per_image(values: Tensor) -> Tensor:
    """The sum for each image, averaged over the batch."""
    return values.sum() / len(values)
