"""CNN: a few convolutions that are trained with the VQA head (Appendix B.1, Table 3)."""

from torch import Tensor, nn

from objlens.config.models import Cnn
from objlens.representations.cnn_layers import LAYERS


class Encoder(nn.Module):
    """Stored pixels, (batch, side, side, 3) from 0 to 255, to (batch, 16, 64), row by row."""

    def __init__(self, settings: Cnn) -> None:
        super().__init__()
        assert settings.image_size is not None
        self.layers, self.width = nn.Sequential(), 3
        for kernel, stride, channels in LAYERS[settings.image_size]:
            self.layers.extend([nn.Conv2d(self.width, channels, kernel, stride), nn.ReLU()])
            self.width = channels

    def forward(self, pixels: Tensor) -> Tensor:
        return self.layers(pixels.permute(0, 3, 1, 2) / 255).flatten(2).mT
