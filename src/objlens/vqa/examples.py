"""Questions with their images' features and their texts' states, gathered into batches."""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from objlens.config.threads import ahead
from objlens.store.rows import Rows, StoredRows
from objlens.vqa.head import Batch

# On a GPU, texts are padded to a multiple of this, so that a few compiled shapes serve every batch.
BUCKET = 16
GPU_READERS = 6


class States(Protocol):
    """The text model's states, in float16. `stored` is as in `Rows`."""

    width: int
    stored: bool

    def fill(self, out: NDArray[Any], spans: NDArray[np.int64]) -> None:
        """Put each span's states at the start of its row of `out`, (texts, longest, width)."""


class StoredStates:
    stored = True

    def __init__(self, states: StoredRows) -> None:
        self.states, self.width = states, states.shape[1]

    def fill(self, out: NDArray[Any], spans: NDArray[np.int64]) -> None:
        for row, (start, stop) in zip(out, spans.tolist(), strict=True):
            self.states.read(row[: stop - start], start)


@dataclass(frozen=True)
class Held:
    """Some images' features, on the device.

    Attributes:
        tokens: (those images, tokens, width).
        places: (all images,), each one's row in `tokens`, or -1.
    """

    tokens: Tensor
    places: NDArray[np.int64]


@dataclass(frozen=True)
class Examples:
    """Only the rows of a batch are read, and the host holds nothing.

    Attributes:
        features: (images, tokens, width), or None for the question-only baseline.
        spans: (questions, 2), where each question's tokens start and stop.
        labels: (questions, 2), its row in `features`, and its answer's code.
        operands: (training questions, 2), the codes of the values compared, or -1. They follow
            each answer in a batch.
    """

    features: Rows | None
    states: States
    spans: StoredRows
    labels: StoredRows
    held: Held | None = None
    operands: StoredRows | None = None

    def batch(
        self, rows: NDArray[np.int64], gpu: bool = False, share: bool = False
    ) -> tuple[Batch, Tensor]:
        """The questions at `rows`, and their answers, in the host's memory.

        Images that are held are given by their places, until the batch is `moved`.

        Args:
            gpu: Pin the memory, and pad the texts to a bucket.
            share: Read an image once for all its questions. The batch's shape then varies.
        """

        def tensor(array: NDArray[Any]) -> Tensor:
            found = torch.tensor(array, dtype=torch.int64)
            return found.pin_memory() if gpu else found

        spans, (images, answers) = self.spans[rows], self.labels[rows].T
        lengths, bucket = spans[:, 1] - spans[:, 0], BUCKET if gpu else 1
        shape = len(rows), bucket * math.ceil(lengths.max() / bucket), self.states.width
        text = torch.empty(shape, dtype=torch.float16, pin_memory=gpu)
        text.numpy().view(np.uint16).fill(0)  # torch would start a pool of threads in each reader
        self.states.fill(text.numpy(), spans)

        image = shown = None
        if self.features is not None:
            if share:
                images, inverse = np.unique(images, return_inverse=True)
                shown = tensor(inverse)
            if self.held and (places := self.held.places[images]).min() >= 0:
                image = tensor(places)
            else:
                size = len(images), *self.features.shape[1:]
                dtype = getattr(torch, self.features.dtype.name)
                image = torch.empty(size, dtype=dtype, pin_memory=gpu)
                self.features.fill(image.numpy(), images)
        if self.operands is not None:
            answers = np.column_stack([answers, self.operands[rows]])
        return Batch(image, text, tensor(lengths), shown), tensor(answers)

    def moved(self, batch: Batch, device: torch.device) -> Batch:
        batch = batch.to(device)
        if self.held and batch.image is not None and batch.image.ndim == 1:
            return replace(batch, image=self.held.tokens.index_select(0, batch.image))
        return batch

    def batches(
        self, order: Iterable[NDArray[np.int64]], device: torch.device, share: bool = False
    ) -> Iterator[tuple[Batch, Tensor]]:
        """Each batch of `order` on the device. What is stored is read ahead."""
        gpu = device.type == "cuda"
        read, readers = partial(self.batch, gpu=gpu, share=share), GPU_READERS if gpu else 1
        if self.states.stored and (self.features is None or self.features.stored):
            found = ahead(ThreadPoolExecutor(readers), read, order, readers)
        else:  # an encoder takes turns with the head, on the same cores or device
            found = map(read, order)
        for batch, answers in found:
            yield self.moved(batch, device), answers.to(device, non_blocking=True)
