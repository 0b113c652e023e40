"""A text model's states in float16, such that on a CPU no text's batch changes them.

Padding changes the order of attention's sums, and a matrix product of few rows takes another
kernel. So a CPU's batches hold texts of one length, repeated if they are few.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from objlens.backbones.device import autocast
from objlens.store.rows import StoredRows

if TYPE_CHECKING:
    from objlens.backbones.text import TextEncoder

BATCH_SIZE, FEWEST_TOKENS = 128, 64


def embedded(
    encoder: "TextEncoder", texts: Sequence[list[int]], precision: str
) -> list[NDArray[np.float16]]:
    """Each tokenised text's states, (its tokens, width)."""
    exact = encoder.device.type == "cpu"
    groups = defaultdict(list)
    for row in sorted(range(len(texts)), key=lambda row: len(texts[row])):
        groups[len(texts[row]) if exact else 0].append(row)

    found: dict[int, NDArray[np.float16]] = {}
    for group in groups.values():
        for start in range(0, len(group), BATCH_SIZE):
            rows = group[start : start + BATCH_SIZE]
            batch = [texts[row] for row in rows]
            batch += batch[:1] * (math.ceil(FEWEST_TOKENS / len(batch[0])) - len(batch))
            with autocast(encoder.device, precision):
                states = encoder.embed(batch)
            found |= {row: each.half().numpy() for row, each in zip(rows, states, strict=False)}
    return [found[row] for row in range(len(texts))]


class ComputedStates:
    """`States` from stored tokens."""

    stored = False

    def __init__(self, encoder: "TextEncoder", tokens: StoredRows, precision: str) -> None:
        self.encoder, self.tokens, self.precision = encoder, tokens, precision
        self.width: int = encoder.width

    def fill(self, out: NDArray[Any], spans: NDArray[np.int64]) -> None:
        distinct, which = np.unique(spans, axis=0, return_inverse=True)
        texts = [self.tokens.run(start, stop).tolist() for start, stop in distinct.tolist()]
        states = embedded(self.encoder, texts, self.precision)
        for row, text in zip(out, which.ravel().tolist(), strict=True):
            row[: len(states[text])] = states[text]
