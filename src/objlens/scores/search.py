"""The nearest of millions of unit vectors, which stay on disk.

The vectors are sorted into cells around centres, and a query searches only the cells that are
nearest to it. Each cell is read once for all the queries that search it, in one matrix product.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from objlens.store.shelves import Shelf

EXACT = 2**15  # so many vectors are one cell
CELLS, MOST_CELLS = 1.0, 2048  # times the root of the number of vectors
PROBES, FIRST = 32, 2
DRAWN, ROUNDS = 24, 4  # vectors for each centre to be learnt from, and how often it moves
AT_ONCE = 2**22  # cosines
FAR = -2.0


class Index:
    """`vectors` are (count, width). A sorted copy is written to `scratch`."""

    def __init__(
        self, vectors: Shelf, scratch: Path, device: torch.device, exact: int = EXACT
    ) -> None:
        self.device, count = device, len(vectors)
        if count <= exact:
            self.centres, self.sorted = torch.zeros(1, *vectors.shape, device=device), vectors
            self.rows, self.ends = torch.arange(count), [0, count]
            return
        self.centres = self._centres(vectors, min(round(CELLS * math.sqrt(count)), MOST_CELLS))
        cells = torch.cat([self._cells(self._read(vectors, each)) for each in vectors.blocks()])
        self.rows = cells.argsort(stable=True)
        self.ends = [0, *cells.bincount(minlength=len(self.centres)).cumsum(0).tolist()]
        self.sorted, filled = Shelf(scratch), self.ends[:-1]
        for block in vectors.blocks():
            rows = vectors[block]
            for cell, members in _groups(cells[block]):
                self.sorted.add(rows[members.numpy()], at=filled[cell])
                filled[cell] += len(members)

    def nearest(
        self, queries: Tensor, count: int, barred: range = range(0)
    ) -> tuple[Tensor, Tensor]:
        """(queries, count) cosines and rows, in no order. If too few are found, the rest are `FAR`.

        Args:
            barred: Rows that are never found.
        """
        best = queries.new_full((len(queries), count), FAR)
        found = torch.zeros_like(best, dtype=torch.long)
        least = best[:, 0].clone()
        allowed = (self.rows < barred.start) | (self.rows >= barred.stop)
        for cell, asking in self._searches(queries, allowed):
            for block in self.sorted.blocks(range(*self.ends[cell : cell + 2])):
                kept = allowed[block].nonzero()[:, 0]
                vectors = torch.from_numpy(self.sorted[block])[kept].to(self.device).float()
                rows = self.rows[block][kept].to(self.device)
                for some in asking.split(max(AT_ONCE // len(rows), 1)) if len(rows) else ():
                    cosines = queries[some] @ vectors.T
                    gains = (cosines.amax(1) > least[some]).nonzero()[:, 0]
                    some = some[gains]
                    top, at = torch.cat([best[some], cosines[gains]], 1).topk(count, sorted=False)
                    earlier = found[some].gather(1, at.clamp(max=count - 1))
                    found[some] = earlier.where(at < count, rows[(at - count).clamp(min=0)])
                    best[some], least[some] = top, top.amin(1)
        return best, found

    def _searches(self, queries: Tensor, allowed: Tensor) -> Iterator[tuple[int, Tensor]]:
        """Cells, with their queries. The nearest come first, and then few others gain anything."""
        filled = [allowed[a:b].any() for a, b in zip(self.ends, self.ends[1:], strict=False)]
        cells = torch.tensor(filled).nonzero()[:, 0].to(self.device)
        centres, probes = self.centres[cells].T, min(PROBES, len(cells))
        parts = queries.split(AT_ONCE // len(self.centres))
        nearest = cells[torch.cat([(each @ centres).topk(probes).indices for each in parts])]
        for ranks in (nearest[:, :FIRST], nearest[:, FIRST:]):
            for cell, members in _groups(ranks.flatten()):
                yield cell, members // ranks.shape[1]

    def _centres(self, vectors: Shelf, count: int) -> Tensor:
        random = np.random.default_rng(0)
        chosen = random.choice(len(vectors), DRAWN * count, replace=False).tolist()
        drawn = torch.from_numpy(np.concatenate([vectors[at : at + 1] for at in chosen])).float()
        self.centres = drawn[:count].to(self.device)
        for _ in range(ROUNDS):
            # Summed on the CPU, since a GPU adds in another order each time.
            sums = torch.zeros_like(drawn[:count])
            sums.index_add_(0, self._cells(drawn.to(self.device)).long(), drawn)
            self.centres = normalize(sums).to(self.device)
        return self.centres

    def _cells(self, vectors: Tensor) -> Tensor:
        parts = vectors.split(AT_ONCE // len(self.centres))
        return torch.cat([(each @ self.centres.T).max(1).indices for each in parts]).short().cpu()

    def _read(self, vectors: Shelf, block: slice) -> Tensor:
        return torch.from_numpy(vectors[block]).to(self.device).float()


def _groups(labels: Tensor) -> Iterator[tuple[int, Tensor]]:
    """Each label that occurs, with its places in order."""
    ordered, places = labels.sort(stable=True)
    met, counts = ordered.unique_consecutive(return_counts=True)
    return zip(met.tolist(), places.split(counts.tolist()), strict=False)
