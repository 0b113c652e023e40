"""Prompts that are continued together, each in its own row of one cache."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import DynamicCache

from objlens.decoding.model import LanguageModel, Prefill
from objlens.decoding.reading import Cached, cached
from objlens.decoding.request import Branch


class Rows:
    """Prompts are read one at a time, and their caches are then padded on the left and joined.

    A single prompt is enough to keep a processor busy, and reading it alone avoids each model's
    rules for padding images. A single token is too little work, so the rows step together.

    Attributes:
        logits: (rows, vocabulary) float32, for each row's next token.
        states: (rows, layers, size), what each layer received to predict it. Only with `layers`.
        positions: (rows,) of that token.
        mask: (rows, cached tokens), false on padding.
        prompts: The tokens of each branch as first given, its image's included.
    """

    def __init__(
        self,
        model: LanguageModel,
        branches: Sequence[Branch],
        new_tokens: int,
        layers: bool = False,
    ) -> None:
        self.model, self.new_tokens, self._layers = model, new_tokens, layers
        found = model.memory.read(branches) if model.memory else self._read(branches)
        self.prompts, reads, self._pieces = zip(*found, strict=True)
        longest = max(map(len, self.prompts))
        model.check_length(longest, new_tokens)

        counts = [sum(piece[0][0].shape[2] for piece in pieces) for pieces in self._pieces]
        padding = max(counts) - torch.tensor(counts, device=model.device)
        self.mask = torch.arange(max(counts), device=model.device) >= padding[:, None]
        self.positions = torch.tensor([read.position for read in reads], device=model.device)
        self.logits = torch.stack([read.logits for read in reads]).float()
        self.states = torch.stack([read.states for read in reads])

    @cached_property
    def cache(self) -> DynamicCache:
        """The rows' caches are joined on first use, so a one-token reply skips that work."""
        cache, length = DynamicCache(), self.mask.shape[1]
        waiting = [list(zip(*pieces, strict=True)) for pieces in self._pieces]
        self._pieces = ()
        for index in range(len(waiting[0])):
            layers = [row.pop(0) for row in waiting]  # freed as they are copied
            keys = _joined([[keys for keys, _ in pieces] for pieces in layers], length)
            values = _joined([[values for _, values in pieces] for pieces in layers], length)
            cache.update(keys, values, index)
        return cache

    def append(self, tokens: Tensor) -> None:
        """Continue each row with its (rows, count) tokens."""
        cache, count = self.cache, tokens.shape[1]
        self.mask = pad(self.mask, (0, count), value=True)
        logits, self.states = self.model.step(
            tokens, self.mask, self.positions, cache, self._layers
        )
        self.positions, self.logits = self.positions + count, logits.float()

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. One may be named twice."""
        self.cache.reorder_cache(rows)
        self.mask, self.positions = self.mask[rows], self.positions[rows]
        self.logits, self.states = self.logits[rows], self.states[rows]

    def _read(self, branches: Sequence[Branch]) -> Iterator[tuple[Tensor, Prefill, list[Cached]]]:
        encoded: dict[tuple[int, int], Any] = {}
        for branch in branches:
            inputs = self.model.branch_inputs(branch)
            self.model.check_length(inputs["input_ids"].shape[1], self.new_tokens)
            cache, picture = DynamicCache(), (id(branch.image), id(branch.distort))
            read = self.model.prefill(inputs, cache, encoded.get(picture), self._layers)
            encoded[picture] = read.features
            yield inputs["input_ids"][0], read, [cached(cache)]


def _joined(rows: list[list[Tensor]], length: int) -> Tensor:
    """(rows, heads, length, head size), from each row's pieces of (1, heads, any, head size)."""
    whole = [torch.cat(pieces, 2) for pieces in rows]
    return torch.cat([pad(each, (0, 0, length - each.shape[2], 0)) for each in whole])
