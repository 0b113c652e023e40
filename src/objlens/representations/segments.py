"""From a model's soft masks to a label for each pixel."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate


def segments(masks: Tensor, size: tuple[int, ...]) -> NDArray[np.uint16]:
    """(batch, masks, rows, columns), resized bilinearly, to the strongest mask: (batch, *size)."""
    masks = masks.float().contiguous(memory_format=torch.channels_last)  # several times as fast
    return interpolate(masks, size, mode="bilinear").max(1).indices.cpu().numpy().astype(np.uint16)
