"""The plausibility cut-off of contrastive decoding (Li et al., ACL 2023)."""

import math

from torch import Tensor


def plausible_only(scores: Tensor, logits: Tensor, cutoff: float) -> Tensor:
    """Ban the tokens that `logits` make less likely than `cutoff` times the likeliest."""
    floor = logits.amax(-1, keepdim=True) + (math.log(cutoff) if cutoff else -math.inf)
    return scores.masked_fill(logits < floor, -math.inf)
