"""HALC's fields of view around a box, and the tokens that their disagreements suggest."""

from collections.abc import Sequence

import torch
from torch import Tensor

from objlens.config.decoders import Halc
from objlens.decoding.detector import Box
from objlens.decoding.divergence import divergence

Crop = tuple[int, int, int, int]
LEAST_SIDE = 8  # pixels


def fields_of_view(box: Box, scales: Sequence[float], size: tuple[int, int]) -> list[Crop]:
    """In pixels: the box with its sides scaled about its centre, and clipped to the image."""

    def span(low: float, high: float, scale: float, side: int) -> tuple[int, int]:
        centre, half = side * (low + high) / 2, max(side * scale * (high - low), LEAST_SIDE) / 2
        return max(round(centre - half), 0), min(round(centre + half), side)

    crops = []
    for scale in scales:
        left, right = span(box.left, box.right, scale, size[0])
        top, bottom = span(box.top, box.bottom, scale, size[1])
        crops.append((left, top, right, bottom))
    return crops


def candidates(logits: Tensor, settings: Halc) -> list[int]:
    """From (views, vocabulary): the best tokens of the most divergent pairs, both ways round."""
    first, second = torch.triu_indices(len(logits), len(logits), 1, device=logits.device)
    apart = divergence(logits[first], logits[second], settings.divergence)
    order = apart.argsort(descending=True, stable=True)[: settings.pairs]
    pairs = torch.stack([first[order], second[order]], 1)
    own, other = logits[pairs.flatten()], logits[pairs.flip(1).flatten()]
    best = ((1 + settings.alpha) * own - settings.alpha * other).argmax(-1)
    return list(dict.fromkeys(best.tolist()))
