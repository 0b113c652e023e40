"""Label propagation as in DINO (Caron et al., ICCV 2021): masks follow the most similar tokens.

DINO's code takes all cosines and then discards those outside a patch's window, which are three
quarters of them. Here they are hardly computed; the result is the same.
"""

import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

RECENT = 7  # frames that are remembered beside the first
RADIUS = 12  # of the window, in patches across and down
NEIGHBOURS, TEMPERATURE = 5, 0.1
# Columns of patches that share a matrix product. Fewer waste fewer cosines, and multiply slower.
CPU_STRIP = 6


class Propagation:
    """Carries soft masks through a video, a frame at a time.

    Args:
        tokens: (width, rows, columns) of the first frame.
        masks: (rows, columns, masks) of the first frame.
    """

    def __init__(self, tokens: Tensor, masks: Tensor) -> None:
        # With the frames innermost, the part of a row that a window covers is one matrix.
        self.keys, self.masks = _unit(tokens)[:, :, None], masks[:, :, None]
        self.steps = 0

    def step(self, tokens: Tensor) -> Tensor:
        """The next frame's (rows, columns, masks), from its (width, rows, columns)."""
        queries = _unit(tokens)
        columns = queries.shape[1]
        strip = CPU_STRIP if queries.is_cpu else columns
        strips = [
            self._mix(queries, at, min(at + strip, columns)) for at in range(0, columns, strip)
        ]
        masks = torch.cat(strips, dim=1)
        if self.steps < RECENT:
            self.keys = torch.cat([self.keys, queries[:, :, None]], dim=2)
            self.masks = torch.cat([self.masks, masks[:, :, None]], dim=2)
        else:
            oldest = 1 + self.steps % RECENT
            self.keys[:, :, oldest], self.masks[:, :, oldest] = queries, masks
        self.steps += 1
        return masks

    def _mix(self, queries: Tensor, start: int, stop: int) -> Tensor:
        """The masks of the patches in some columns. A tie for the last place keeps all its keys."""
        reach = slice(max(start - RADIUS, 0), stop + RADIUS)
        cosines = self._cosines(queries, start, stop, reach)
        # The best keys lie in the rows with the best maxima, so few rows need a closer look.
        peaks = cosines.amax(2)
        rows = peaks.topk(min(NEIGHBOURS, len(peaks)), dim=0).indices.T
        every = torch.arange(len(rows), device=rows.device)
        likely = cosines[rows, every[:, None]].flatten(1)
        least = likely.topk(min(NEIGHBOURS, likely.shape[1])).values[:, -1]
        row, patch = (peaks >= least).nonzero(as_tuple=True)
        lines = cosines[row, patch]
        line, key = (lines >= least[patch, None]).nonzero(as_tuple=True)
        weights = (lines[line, key] / TEMPERATURE).exp()[:, None]
        chosen = self.masks[:, reach].flatten(1, 2)[row[line], key]
        sums = chosen.new_zeros(len(every), chosen.shape[1] + 1)
        sums.index_put_((patch[line],), torch.cat([weights * chosen, weights], 1), accumulate=True)
        return (sums[:, :-1] / sums[:, -1:]).unflatten(0, (len(queries), -1))

    def _cosines(self, queries: Tensor, start: int, stop: int, reach: slice) -> Tensor:
        """(rows of keys, patches, keys in a row), and minus infinity outside a patch's window."""
        rows, columns, frames, _ = self.keys.shape
        column = torch.arange(columns, device=queries.device)
        far = (column[start:stop, None] - column[reach]).abs() > RADIUS
        bar = torch.where(far, -torch.inf, 0.0).repeat_interleave(frames, 1).repeat(rows, 1)
        patches = queries[:, start:stop].flatten(0, 1)
        cosines = patches.new_full((rows, *bar.shape), -torch.inf)
        for row, keys in enumerate(self.keys[:, reach].flatten(1, 2)):
            near = slice(max(row - RADIUS, 0) * len(far), (row + RADIUS + 1) * len(far))
            torch.addmm(bar[near], patches[near], keys.T, out=cosines[row, near])
        return cosines


def winners(masks: Tensor, size: tuple[int, int]) -> Tensor:
    """Labels of `size` from (rows, columns, masks): each is enlarged, and stretched to 0 to 1."""
    large = interpolate(masks.permute(2, 0, 1).contiguous()[None], size, mode="bilinear")[0]
    low, high = large.amin((1, 2), keepdim=True), large.amax((1, 2), keepdim=True)
    flat = low == high
    return large.sub_(low.where(~flat, 0)).div_((high - low).where(~flat, 1)).max(0).indices


def _unit(tokens: Tensor) -> Tensor:
    return normalize(tokens.permute(1, 2, 0), dim=-1).contiguous()
