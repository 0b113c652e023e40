"""MultiCNN: a CNN for each slot, then one linear layer that all share (Appendix B.1)."""

import torch
from torch import Tensor, nn

from objlens.config.models import MultiCnn
from objlens.representations import cnn


class Encoder(nn.Module):
    """Stored pixels, (batch, side, side, 3) from 0 to 255, to (batch, slots, 64)."""

    width = 64

    def __init__(self, settings: MultiCnn) -> None:
        super().__init__()
        assert settings.slots is not None
        self.networks = nn.ModuleList(cnn.Encoder(settings) for _ in range(settings.slots))
        self.project = nn.Linear(4 * 4 * 64, self.width)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.project(torch.stack([net(pixels).flatten(1) for net in self.networks], dim=1))
