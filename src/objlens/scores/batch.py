"""Examples in batches, decoded while the model works on the batch before."""

import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from objlens.datasets.masks.annotated import Example
from objlens.datasets.masks.truth import TrueMasks
from objlens.scores.census import Census, census


@dataclass(frozen=True)
class Batch:
    examples: Sequence[Example]

    @property
    def masks(self) -> list[TrueMasks]:
        return [each.masks for each in self.examples if each.masks]

    @cached_property
    def censuses(self) -> list[Census]:
        return [*map(census, self.masks)]

    def rgb(self, device: torch.device) -> Tensor:
        """(batch, 3, side, side), from 0 to 1."""
        pixels = torch.from_numpy(np.stack([each.pixels for each in self.examples]))
        return pixels.to(device).permute(0, 3, 1, 2).contiguous() / 255


def batches(
    read: Callable[[str], Example], names: Sequence[str], size: int
) -> Generator[Batch, None, None]:
    # Decoding an image changes the warning filters, which threads share.
    with warnings.catch_warnings(), ThreadPoolExecutor(min(torch.get_num_threads(), 8)) as pool:
        coming = pool.map(read, names[:size])
        for start in range(size, len(names) + size, size):
            examples = list(coming)
            coming = pool.map(read, names[start : start + size])
            yield Batch(examples)
