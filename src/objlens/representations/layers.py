"""Layers that several trained models share. Feature maps are (batch, channels, height, width)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d


def scaled(channels: int, width: float) -> int:
    """`channels` times `width`, as a multiple of 4."""
    return 4 * max(round(channels * width / 4), 1)


def halvings(size: int, grid: int) -> int:
    """How often `size` halves on the way to `grid`."""
    return (size // grid).bit_length() - 1


def mlp(*sizes: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers with an activation between them, and none at the end."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def glorot(module: nn.Module) -> None:
    """Start as TensorFlow and Flax layers do: Glorot-uniform weights and zero biases."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def coordinates(side: int, device: torch.device | None = None) -> Tensor:
    """(2, side, side): x, then y, each from -1 to 1."""
    line = torch.linspace(-1, 1, side, device=device)
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))


def broadcast(latents: Tensor, side: int) -> Tensor:
    """Tile (batch, size) over a grid, and add its coordinates: (batch, size + 2, side, side)."""
    tiles = latents[..., None, None].expand(-1, -1, side, side)
    grid = coordinates(side, latents.device).expand(len(latents), -1, -1, -1)
    return torch.cat([tiles, grid], dim=1).contiguous(memory_format=torch.channels_last)


class BroadcastConv(nn.Conv2d):
    """An unpadded 3×3 convolution over `broadcast(latents, side)`, which it never builds.

    Every cell holds the same latent, so the kernel's sum acts on it once.
    """

    def __init__(self, size: int, channels: int, side: int, bias: bool = True) -> None:
        super().__init__(size + 2, channels, 3, bias=bias)
        self.side = side

    def forward(self, latents: Tensor) -> Tensor:
        grid = conv2d(coordinates(self.side, latents.device), self.weight[:, -2:], self.bias)
        shifts = latents @ self.weight[:, :-2].sum(dim=(2, 3)).T
        return (shifts[:, None, None] + grid.permute(1, 2, 0).contiguous()).permute(0, 3, 1, 2)


class Positions(nn.Module):
    """Adds a linear map of each cell's distances to the four edges."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.side, self.linear = side, nn.Linear(4, channels)

    def forward(self, cells: Tensor) -> Tensor:
        """(batch, side * side or 1, channels) to (batch, side * side, channels)."""
        grid = (coordinates(self.side, cells.device).flatten(1).T + 1) / 2
        return cells + self.linear(torch.cat([grid, 1 - grid], dim=-1))


class Cells(nn.Module):
    """A feature map as a set, for Slot Attention: positions, a norm, then an MLP."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.positions = Positions(channels, side)
        self.mlp = nn.Sequential(nn.LayerNorm(channels), mlp(channels, channels, channels))

    def forward(self, features: Tensor) -> Tensor:
        return self.mlp(self.positions(features.flatten(2).mT))


class SlotDecoder(nn.Module):
    """Draws each slot on its own, from a copy of it in every cell of a grid, and mixes them.

    Args:
        doublings: The 5×5 layers that double the side. `plain` more keep it.
        last_kernel: Of the layer that gives colours and a mask logit.
    """

    def __init__(
        self, size: int, channels: int, grid: int, doublings: int, plain: int, last_kernel: int
    ) -> None:
        super().__init__()
        self.positions, self.layers = Positions(size, grid), nn.Sequential()
        for index in range(doublings + plain):
            if index < doublings:
                self.layers.append(nn.ConvTranspose2d(size, channels, 5, 2, 2, output_padding=1))
            else:
                self.layers.append(nn.Conv2d(size, channels, 5, padding="same"))
            self.layers.append(nn.ReLU(inplace=True))
            size = channels
        self.layers.append(nn.Conv2d(size, 4, last_kernel, padding="same"))

    def forward(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The image, (batch, 3, height, width), and the masks, (batch, slots, height, width)."""
        cells = self.positions(slots.flatten(0, 1)[:, None])
        drawn = self.layers(cells.unflatten(1, (self.positions.side, -1)).permute(0, 3, 1, 2))
        drawn = drawn.float().contiguous().unflatten(0, slots.shape[:2])
        masks = drawn[:, :, 3].softmax(dim=1)
        return (drawn[:, :, :3] * masks[:, :, None]).sum(dim=1), masks
