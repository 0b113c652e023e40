"""SPACE's foreground: each cell of a grid may propose one object, and draws it in a box.

A box is a scale, its share of the image's side, and a centre from -1 to 1; each is (x, y).
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from objlens.backbones.device import autocast
from objlens.representations.gaussians import Gaussian
from objlens.representations.layers import halvings, scaled
from objlens.representations.space_layers import activate, convolve, enlarge
from objlens.representations.trainable import Noise

APPEARANCE_SIZE = 32


@dataclass(frozen=True)
class Proposals:
    """Each cell's posteriors, (batch, cells, size), and the box that its glimpse was cut from."""

    presence_logit: Tensor
    appearance: Gaussian
    scale: Gaussian
    shift: Gaussian
    depth: Gaussian
    box_scale: Tensor
    box_centre: Tensor


def _centres(count: int, like: Tensor) -> Tensor:
    """Of `count` pixels that span -1 to 1."""
    return (2 * torch.arange(count, device=like.device) + 1) / count - 1


def _resample(maps: Tensor, places: Tensor) -> Tensor:
    """Read (..., channels, side, side) bilinearly at `places`, (..., 2, n): n x's, then n y's.

    Boxes are upright, so this is two matrix products. Outside the maps lie zeros.
    """
    side = maps.shape[-1]
    weights = (1 - (places[..., None] - _centres(side, maps)).abs() * side / 2).relu()
    # bfloat16 is too coarse for colours whose likelihood has a deviation of 0.05.
    with autocast(maps.device, "float32"):
        across = torch.einsum("...chw,...xw->...chx", maps.float(), weights[..., 0, :, :])
        return torch.einsum("...yh,...chx->...cyx", weights[..., 1, :, :], across)


def cut(images: Tensor, scale: Tensor, centre: Tensor, size: int) -> Tensor:
    """What each box holds, (batch, cells, channels, size, size)."""
    return _resample(images[:, None], centre[..., None] + scale[..., None] * _centres(size, images))


def paste(glimpses: Tensor, scale: Tensor, centre: Tensor, size: int) -> Tensor:
    """Each glimpse in its box on an empty image, (batch, cells, channels, size, size)."""
    places = (_centres(size, glimpses) - centre[..., None]) / (scale[..., None] + 1e-9)
    return _resample(glimpses, places)


class Foreground(nn.Module):
    def __init__(self, size: int, grid: int, glimpse_size: int, width: float) -> None:
        super().__init__()
        self.size, self.grid, self.glimpse_size = size, grid, glimpse_size
        c16, c32, c64, c128, c256 = (scaled(16 << power, width) for power in range(5))
        self.encoder = nn.Sequential()
        for index, pair in enumerate(pairwise([3, c16, c32, c64, c128, c256])):
            halves = index < halvings(size, grid)
            self.encoder.append(convolve(*pair, 4 if halves and index < 3 else 3, 1 + halves))
        self.encoder.append(convolve(c256, c128, 1))
        self.lateral = nn.Sequential(convolve(c128, c128, 3), convolve(c128, c128, 3))
        self.joint = convolve(2 * c128, c128, 3)
        # Presence, then a mean and a deviation for scale (2), shift (2) and depth (1).
        self.heads = nn.Linear(c128, 11)

        # Both networks are laid out for 32 pixels. Smaller glimpses lose halvings and doublings.
        spare = halvings(32, glimpse_size)
        self.glimpse_encoder = nn.Sequential(convolve(3, c16, 3))
        for index, pair in enumerate(pairwise([c16, c32, c64, c128])):
            self.glimpse_encoder.append(convolve(*pair, *((4, 2) if index < 3 - spare else (3, 1))))
            if index == 0:
                self.glimpse_encoder.append(convolve(c32, c32, 3))
        self.glimpse_encoder.extend([nn.Conv2d(c128, c256, 4), *activate(c256)])
        self.glimpse_encoder.extend([nn.Flatten(), nn.Linear(c256, 2 * APPEARANCE_SIZE)])
        self.glimpse_decoder = nn.Sequential(convolve(APPEARANCE_SIZE, c256, 1))
        for pair in pairwise([c256, *[c128, c128, c64, c32, c16][spare:]]):
            self.glimpse_decoder.append(enlarge(*pair, 2))
        self.glimpse_decoder.append(nn.Conv2d(c16, 4, 3, padding=1))

    def propose(self, pixels: Tensor, noise: Noise | None) -> Proposals:
        """Without noise, glimpses are cut from the mean boxes."""
        features = self.encoder(pixels)
        features = self.joint(torch.cat([features, self.lateral(features)], dim=1))
        presence, *outputs = self.heads(features.flatten(2).mT).float().split([1, 4, 4, 2], dim=-1)
        scale, shift, depth = map(Gaussian.from_softplus, outputs)
        line = _centres(self.grid, pixels)
        cells = torch.stack(torch.meshgrid(line, line, indexing="xy"), dim=-1).flatten(0, 1)
        box = scale.sample(noise).sigmoid(), cells + shift.sample(noise).tanh() * 2 / self.grid
        glimpses = cut(pixels, *box, self.glimpse_size)
        encoded = self.glimpse_encoder(glimpses.flatten(0, 1)).unflatten(0, glimpses.shape[:2])
        appearance = Gaussian.from_softplus(encoded)
        return Proposals(8.8 * presence.tanh(), appearance, scale, shift, depth, *box)

    def draw(
        self, proposals: Proposals, presence: Tensor, noise: Noise | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Blend the objects, the nearer over the farther.

        Returns:
            Colours, (batch, 3, side, side); opacity, (batch, 1, side, side); and each cell's share
            of the foreground, (batch, cells, side, side).
        """
        latents = proposals.appearance.sample(noise)
        drawn = self.glimpse_decoder(latents.flatten(0, 1)[..., None, None]).float().sigmoid()
        colours, opacity = drawn.unflatten(0, latents.shape[:2]).split([3, 1], dim=2)
        opacity = opacity * presence[..., None, None]
        glimpses = torch.cat([colours * opacity, opacity], dim=2)
        layers = paste(glimpses, proposals.box_scale, proposals.box_centre, self.size)
        nearness = (-proposals.depth.sample(noise)).sigmoid()[..., None]
        shares = (100 * layers[:, :, 3] * nearness).softmax(dim=1)
        blended = (layers * shares[:, :, None]).sum(dim=1)
        return blended[:, :3], blended[:, 3:], shares

    def borders(self, proposals: Proposals, presence: Tensor) -> Tensor:
        """How many present boxes have their border on each pixel, (batch, 1, side, side)."""
        border = round(6 * self.glimpse_size / 32)
        inner = presence.new_zeros(1, 1, 1, *[self.glimpse_size - 2 * border] * 2)
        frame = pad(inner, [border] * 4, value=1)
        frames = paste(frame, proposals.box_scale, proposals.box_centre, self.size)
        return (frames * presence[..., None, None]).sum(dim=1)
