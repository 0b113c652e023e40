"""From a model's soft masks to a label for each pixel."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate


def segments(masks: Tensor, size: tuple[int, ...]) -> NDArray[np.uint16]:
    """(batch, masks, rows, columns), resized bilinearly, to the strongest mask: (batch, *size)."""
    resized = interpolate(masks.float(), size, mode="bilinear")
    return resized.argmax(dim=1).cpu().numpy().astype(np.uint16)
