"""Questions with their images' features and their texts' states, gathered into batches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from objlens.vqa.head import Batch


@dataclass(frozen=True)
class Examples:
    """The arrays may be memory-mapped: only the rows of a batch are read.

    Attributes:
        features: (images, tokens, width), or None for the question-only baseline.
        states: (all tokens of the distinct texts, width).
        spans: (questions, 2), where each question's states start and stop.
        image, answer: (questions,), its row in `features`, and its answer's code.
    """

    features: NDArray[Any] | None
    states: NDArray[Any]
    spans: NDArray[np.int64]
    image: NDArray[np.integer]
    answer: NDArray[np.integer]

    def batch(self, rows: NDArray[np.int64], device: torch.device) -> tuple[Batch, Tensor]:
        """The questions at `rows`, and their answers."""

        def tensor(array: NDArray[Any]) -> Tensor:
            return torch.from_numpy(array).to(device)

        start, stop = self.spans[rows].T
        # Padding repeats a question's last token; the head masks it.
        tokens = np.minimum(start[:, None] + np.arange((stop - start).max()), stop[:, None] - 1)
        image = None if self.features is None else tensor(self.features[self.image[rows]]).float()
        batch = Batch(image, tensor(self.states[tokens]).float(), tensor(stop - start))
        return batch, tensor(self.answer[rows]).long()
