"""Class segmentation by nearest neighbours, as Hummingbird (Balažević et al., NeurIPS 2023).

The first images fill a memory with tokens and their places' shares of each class. A place of a
later image mixes the shares of its nearest tokens in it. Unlike Hummingbird's, the memory is small,
has no augmented views, and comes from the same data set; so the figures are lower than published.
Hummingbird's holds up to ten million tokens of a separate training set, at about 500 pixels.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from objlens.datasets.masks.truth import MASK_SIZE
from objlens.datasets.sample import shuffled
from objlens.metrics.paired import Tally
from objlens.representations.segments import segments
from objlens.scores.batch import Batch
from objlens.scores.places import on_grid, samples

NEIGHBOURS, TEMPERATURE = 30, 0.02
MEMORY_IMAGES, MEMORY_TOKENS = 256, 8192  # at most; never more than half of the images


class Classes:
    """One layer's `class_miou`, pooled over the images that are not in the memory.

    The background is a class. One that the memory lacks cannot be found, so its pixels are ignored.
    """

    def __init__(self, images: int, grid: int) -> None:
        self.grid, self.remembered = grid, min(images // 2, MEMORY_IMAGES)
        # Tokens and their places' labels. Hundreds of small tensors would fragment the heap.
        self.entries: tuple[Tensor, ...] = ()
        self.entered = self.filled = 0  # images, and tokens
        self.memory: tuple[Tensor, Tensor, np.ndarray] | None = None
        # For each scored image, (3, classes): the pixels that are right, true, and predicted.
        self.counts: list[np.ndarray] = []

    def add(self, maps: Tensor, batch: Batch) -> None:
        """`maps` is (batch, width, rows, columns), and no finer than the grid."""
        for one, example, true in zip(maps.split(1), batch.examples, batch.masks, strict=True):
            assert true.classes is not None
            if self.entered < self.remembered:
                points = samples([true.classes], [true.vague], self.grid)[0]
                kept = rarest(points, MEMORY_TOKENS // self.remembered, shuffled(example.name))
                tokens = on_grid(one, self.grid).flatten(2)[0].T
                self._enter(normalize(tokens[kept.to(one.device)], dim=1), points[kept])
            else:
                self._score(one, true.classes[~true.vague], ~true.vague)

    def tallies(self) -> dict[str, Tally]:
        if not self.counts:
            return {}
        counts = np.pad(np.array(self.counts, np.float64), ((self.remembered, 0), (0, 0), (0, 0)))
        right, true, predicted = counts[..., counts[:, 1].any(axis=0)].transpose(1, 0, 2)
        return {"class_miou": Tally(100 * right, true + predicted - right)}

    def _enter(self, *parts: Tensor) -> None:
        self.entries = self.entries or tuple(p.new_empty(MEMORY_TOKENS, p.shape[1]) for p in parts)
        start, self.filled = self.filled, self.filled + len(parts[0])
        for whole, part in zip(self.entries, parts, strict=True):
            whole[start : self.filled] = part
        self.entered += 1

    def _score(self, one: Tensor, true: np.ndarray, sure: np.ndarray) -> None:
        if self.memory is None:
            if not self.filled:
                return
            self.memory = _closed(*(each[: self.filled] for each in self.entries))
        tokens, shares, names = self.memory
        predicted = segments(votes(one, tokens, shares, self.grid), (MASK_SIZE, MASK_SIZE))[0]
        column = np.searchsorted(names, true).clip(max=len(names) - 1)
        known = names[column] == true
        column, found = column[known], predicted[sure][known]
        parts = column[column == found], column, found
        self.counts.append(np.array([np.bincount(each, minlength=len(names)) for each in parts]))


def rarest(points: Tensor, count: int, seed: int) -> Tensor:
    """Up to `count` places, drawn to favour the image's small classes. No model plays a part.

    Args:
        points: (places, points) labels of classes.
    """
    holds = (points[:, :, None] == points.unique()).any(1).float()
    commonness = holds @ holds.sum(0)
    draws = torch.from_numpy(np.random.default_rng(seed).random(len(points)))
    order = (draws * commonness).argsort()
    return order[(points[order] >= 0).all(1)][:count]


def votes(one: Tensor, tokens: Tensor, shares: Tensor, grid: int) -> Tensor:
    """(1, classes, grid, grid) for one map (1, width, rows, columns).

    Args:
        tokens, shares: The memory: (entries, width) of unit length, and (entries, classes).
    """
    # Enlarging is linear, so it can follow the product, which is far cheaper on a coarse map.
    products = on_grid((one.permute(0, 2, 3, 1) @ tokens.T).permute(0, 3, 1, 2), grid)
    best, nearest = products.flatten(2)[0].T.topk(min(NEIGHBOURS, len(tokens)), sorted=False)
    cosines = best / on_grid(one, grid).norm(dim=1).view(-1, 1).clamp(min=1e-30)
    mixed = (cosines / TEMPERATURE).softmax(-1)[:, None] @ shares[nearest]
    return mixed.view(1, grid, grid, -1).permute(0, 3, 1, 2)


def _closed(tokens: Tensor, points: Tensor) -> tuple[Tensor, Tensor, np.ndarray]:
    """The memory's tokens, their shares of each class, and those classes' labels in order."""
    names, columns = points.unique(return_inverse=True)
    weights = torch.full(points.shape, 1 / points.shape[1])
    shares = torch.zeros(len(points), len(names)).scatter_add_(1, columns, weights)
    return tokens, shares.to(tokens.device), names.numpy()
