"""SPACE's background: a mixture of components, whose masks an LSTM proposes in turn."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from objlens.representations.gaussians import Gaussian, break_stick
from objlens.representations.layers import BroadcastConv, mlp, scaled
from objlens.representations.space_layers import convolve, enlarge
from objlens.representations.trainable import Noise

LATENT_SIZE = 32
STATE_SIZE = 64


@dataclass(frozen=True)
class Mixture:
    """The components of a batch. Latents and distributions are (batch, components, size).

    Attributes:
        log_masks: (batch, components, side, side).
        colours: (batch, components, 3, side, side).
    """

    log_masks: Tensor
    colours: Tensor
    mask_latents: Tensor
    mask_posterior: Gaussian
    colour_posterior: Gaussian


def _encoder(channels: list[int], size: int, outputs: int) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, after in pairwise(channels):
        layers.extend([nn.Conv2d(inputs, after, 3, 2, 1, bias=False), *_activate(after)])
    return layers.extend([nn.Flatten(), nn.Linear(channels[-1] * (size // 16) ** 2, outputs)])


def _activate(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ELU()]


class Recurrence(nn.Module):
    """An LSTM with a learned first state, and the Gaussian that a state stands for."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(inputs, STATE_SIZE)
        self.first = nn.Parameter(torch.zeros(2, 1, STATE_SIZE))
        self.head = nn.Linear(STATE_SIZE, 2 * LATENT_SIZE)

    def start(self, batch: int) -> tuple[Tensor, ...]:
        return self.first.expand(-1, batch, -1).unbind()


class Background(nn.Module):
    def __init__(self, size: int, components: int, width: float) -> None:
        super().__init__()
        self.components = components
        c16, c32, c64, c128, c256 = (scaled(16 << power, width) for power in range(5))
        self.encoder = _encoder([3, c64, c64, c64, c64], size, STATE_SIZE).append(nn.ELU())
        self.first_latent = nn.Parameter(torch.zeros(1, LATENT_SIZE))
        self.posterior, self.prior = Recurrence(LATENT_SIZE + STATE_SIZE), Recurrence(LATENT_SIZE)
        third = 4 if size % 32 == 0 else 2
        self.mask_decoder = nn.Sequential(
            convolve(LATENT_SIZE, c256, 1),
            enlarge(c256, c256, 4),
            enlarge(c256, c128, 2),
            enlarge(c128, c64, third),
            enlarge(c64, c16, size // (8 * third)),
            convolve(c16, c16, 3),
            nn.Conv2d(c16, 1, 3, padding=1),
        )
        self.colour_encoder = _encoder([4, c32, c32, c64, c64], size, 2 * LATENT_SIZE)
        self.colour_decoder = nn.Sequential(BroadcastConv(LATENT_SIZE, c32, size + 8, bias=False))
        for _ in range(3):
            self.colour_decoder.extend([*_activate(c32), nn.Conv2d(c32, c32, 3, bias=False)])
        self.colour_decoder.extend([*_activate(c32), nn.Conv2d(c32, 3, 1)])
        sizes = LATENT_SIZE, STATE_SIZE, STATE_SIZE, 2 * LATENT_SIZE
        self.colour_prior = mlp(*sizes, activation=nn.ELU)

    def forward(self, pixels: Tensor, noise: Noise | None) -> Mixture:
        """Without noise, every latent is its posterior's mean."""
        batch, code = len(pixels), self.encoder(pixels).float()
        state, outputs = self.posterior.start(batch), []
        latents = [self.first_latent.expand(batch, -1)]
        for _ in range(self.components):
            state = self.posterior.cell(torch.cat([latents[-1], code], dim=1), state)
            outputs.append(self.posterior.head(state[0]))
            latents.append(Gaussian.from_softplus(outputs[-1]).sample(noise))
        mask_latents = torch.stack(latents[1:], dim=1)
        # The last component takes what is left, so its own mask is never drawn.
        log_masks = torch.zeros_like(pixels[:, :1])
        if self.components > 1:
            logits = self.mask_decoder(mask_latents[:, :-1].flatten(0, 1)[..., None, None])
            log_masks = break_stick(logits[:, 0].unflatten(0, (batch, -1)))

        copies = pixels[:, None].expand(-1, self.components, -1, -1, -1)
        floored = (log_masks.exp() + 1e-5).log()[:, :, None]
        encoded = self.colour_encoder(torch.cat([floored, copies], dim=2).flatten(0, 1))
        posterior = Gaussian.from_softplus(encoded.unflatten(0, (batch, -1)))
        colours = self.colour_decoder(posterior.sample(noise).flatten(0, 1)).float().sigmoid()
        mask_posterior = Gaussian.from_softplus(torch.stack(outputs, dim=1))
        colours = colours.contiguous().unflatten(0, (batch, -1))
        return Mixture(log_masks, colours, mask_latents, mask_posterior, posterior)

    def priors(self, mask_latents: Tensor) -> tuple[Gaussian, Gaussian]:
        """Of a mask's latent given those before it, and of a colour latent given its mask's."""
        states = [self.prior.start(len(mask_latents))]
        for latent in mask_latents.unbind(dim=1)[:-1]:
            states.append(self.prior.cell(latent, states[-1]))
        masks = self.prior.head(torch.stack([state[0].float() for state in states], dim=1))
        colours = self.colour_prior(mask_latents)
        return Gaussian.from_softplus(masks), Gaussian.from_softplus(colours)
