"""The arithmetic of `layout`: how well tokens' answers agree with the cells that were disturbed."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
IMAGES = 4  # in a round


def orders(grid: tuple[int, int], stored: tuple[int, int] | None) -> NDArray[np.int64]:
    """The cells by rows or by columns, from each corner. The usual order comes first.

    A map has `stored` them in a shape that rules out some.
    """
    cells = np.arange(math.prod(grid)).reshape(grid)
    every = [each[::y, ::x] for each in (cells, cells.T) for y in (1, -1) for x in (1, -1)]
    return np.array([each.ravel() for each in every if stored in (None, each.shape)])


def sharp(answers: Values) -> NDArray[np.bool_]:
    """The tokens that answer in one image alone."""
    return answers.max(1) > 0.97 * answers.sum(1)


def contrasts(rounds: Sequence[Values]) -> Values:
    """(tokens, images), of length 1 or, for a token that answers to all alike, less."""
    parts = []
    for each in rounds:
        moved = np.nan_to_num(each, posinf=0)
        for axis in (1, 0, 1):  # some tokens are livelier than others, and so are some images
            moved = moved / (moved.mean(axis, keepdims=True) + 1e-30)
        contrast = moved - moved.mean(1, keepdims=True)
        lengths = np.linalg.norm(contrast, axis=1, keepdims=True)
        parts.append(contrast / np.hypot(lengths, 0.2 * np.quantile(lengths, 0.75) + 1e-3))
    return np.hstack(parts) / math.sqrt(len(rounds))


def codes(rounds: Sequence[NDArray[np.int64]], grid: tuple[int, int]) -> Values:
    """As `contrasts`, for tokens that each see one cell of `grid`, from each round's labels."""
    parts = []
    for each in rounds:
        down, across = map(_overlaps, grid, each.shape)
        disturbed = each == np.arange(IMAGES)[:, None, None]
        shares = (down @ disturbed @ across.T).reshape(IMAGES, -1).T - 1 / IMAGES
        parts.append(shares / np.maximum(np.linalg.norm(shares, axis=1, keepdims=True), 0.3))
    return np.hstack(parts) / math.sqrt(len(rounds))


@cache
def _overlaps(cells: int, others: int) -> Values:
    """The share of each of so many equal cells of a line that lies in each of the others."""
    edges = np.arange(others + 1) * cells / others - np.arange(cells)[:, None]
    return np.diff(edges.clip(0, 1), axis=1)


def align(gains: Values, cost: float) -> tuple[int, NDArray[np.int64], float]:
    """The order and the rising places with the highest total, less `cost` for each gap in them."""
    ways, shifts, count = gains.shape
    sums = np.pad(gains.cumsum(2), ((0, 0), (0, 0), (1, 0)))
    # The best total of the first so many cells, if the next has so many extra tokens before it.
    totals, starts = np.zeros_like(sums), np.zeros_like(sums)
    earlier = np.full((ways, count + 1), -np.inf)
    for shift in range(shifts):
        starts[:, shift] = earlier - cost - sums[:, shift]
        starts[:, shift, 0] = 0
        totals[:, shift] = sums[:, shift] + np.maximum.accumulate(starts[:, shift], axis=1)
        earlier = np.maximum(earlier, totals[:, shift])
    order, shift = map(int, np.unravel_index(totals[..., -1].argmax(), (ways, shifts)))
    places, end, total = np.arange(count), count, float(totals[order, shift, -1])
    while end:
        start = int(starts[order, shift, : end + 1].argmax())
        places[start:end] += shift
        end, shift = start, int(totals[order, :shift, start].argmax()) if start else 0
    return order, places, total
