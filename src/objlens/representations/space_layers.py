"""The convolutions that SPACE's foreground and background are both built from."""

from math import gcd

from torch import nn


def activate(channels: int) -> list[nn.Module]:
    # Groups of at least four channels, and at most 16 groups.
    return [nn.CELU(), nn.GroupNorm(gcd(16, channels // 4), channels)]


def convolve(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """Divides the side by `stride`."""
    padding = (kernel - 1) // 2
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding), *activate(outputs))


def enlarge(inputs: int, outputs: int, factor: int) -> nn.Sequential:
    """Multiplies the side by `factor` with a pixel shuffle, then smooths."""
    spread = nn.Conv2d(inputs, outputs * factor**2, 1)
    return nn.Sequential(
        spread, nn.PixelShuffle(factor), *activate(outputs), convolve(outputs, outputs, 3)
    )
