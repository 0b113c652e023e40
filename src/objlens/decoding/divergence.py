"""How far apart two predictions of the next token are."""

import math

import torch
from torch import Tensor

from objlens.config.decoders import Divergence


def divergence(logits: Tensor, others: Tensor, form: Divergence) -> Tensor:
    """In nats, over the last axis; the others broadcast. With m the mean of p and q:

    `jensen-shannon` is ½·KL(p‖m) + ½·KL(q‖m). `reversed` is ½·KL(m‖p) + ½·KL(m‖q), which the code
    of DoLa and of HALC computes under that name.
    """
    p, q = logits.float().log_softmax(-1), others.float().log_softmax(-1)
    mean = torch.logaddexp(p, q) - math.log(2)
    if form == "reversed":
        return (mean.exp() * (mean - (p + q) / 2)).sum(-1)
    return (p.exp() * (p - mean) + q.exp() * (q - mean)).sum(-1) / 2
