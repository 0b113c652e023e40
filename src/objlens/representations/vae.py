"""A VAE with a broadcast decoder (Watters et al., 2019), sized as in Dittadi et al. (2022).

It is their base network, whose size is the one in Table 2, on every data set. Departure: the
reconstruction is drawn from the posterior mean.
"""

import torch
from torch import Tensor, nn

from objlens.config.trained import Domain, Vae
from objlens.representations.gaussians import Gaussian, log_density, per_image
from objlens.representations.layers import broadcast, halvings, scaled
from objlens.representations.representation import Encoding
from objlens.representations.trainable import Noise, Trainable, fresh_noise

TOKEN_SIZE = 64
DEVIATION = 0.1
# Two blocks work at each resolution.
CHANNELS = (64, 128, 128, 256)


class Block(nn.Module):
    """A residual block behind a gate that starts shut (Bachlechner et al., 2021)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate, self.layers = nn.Parameter(torch.zeros(())), nn.Sequential()
        for _ in range(2):
            self.layers.extend([nn.LeakyReLU(), nn.Conv2d(channels, channels, 3, padding=1)])

    def forward(self, features: Tensor) -> Tensor:
        return features + self.gate * self.layers(features)


def _stages(channels: list[int], resizers: list[nn.Module]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for here, after, resize in zip(channels, [*channels[1:], channels[-1]], resizers, strict=True):
        change = nn.Identity() if here == after else nn.Conv2d(here, after, 1)
        layers += [Block(here), Block(here), change, resize]
    return layers


class Model(Trainable):
    def __init__(self, settings: Vae, domain: Domain) -> None:
        super().__init__(settings, domain)
        size, latent = self.settings.image_size, self.settings.slots * TOKEN_SIZE
        channels = [scaled(full, settings.width) for full in CHANNELS]
        hidden = scaled(512, settings.width)
        self.encoder = nn.Sequential(
            nn.Conv2d(3, channels[0], 5, 2, 2),
            nn.LeakyReLU(),
            *_stages(channels, [nn.AvgPool2d(2), nn.AvgPool2d(2), nn.AvgPool2d(2), nn.Flatten()]),
            nn.LeakyReLU(),
            nn.Linear(channels[-1] * (size // 16) ** 2, hidden),
            nn.LeakyReLU(),
            nn.LayerNorm(hidden),
        )
        self.mean, self.log_variance = nn.Linear(hidden, latent), nn.Linear(hidden, latent)

        # The grid is 8×8 at 64 and 128 pixels. The doublings follow the last stages.
        doublings = min(halvings(size, 8), len(channels))
        self.grid = size >> doublings
        resizers: list[nn.Module] = [nn.Identity() for _ in channels[doublings:]]
        resizers += [nn.Upsample(scale_factor=2, mode="bilinear") for _ in range(doublings)]
        last = nn.Conv2d(channels[0], 3, 5, padding=2)
        self.decoder = nn.Sequential(
            nn.Conv2d(latent + 2, channels[-1], 5, padding=2),
            *_stages(channels[::-1], resizers),
            nn.LeakyReLU(),
            last,
        )
        for layer in (self.log_variance, last):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.get_parameter("bias"))

    def infer(self, pixels: Tensor) -> Gaussian:
        hidden = self.encoder(pixels)
        return Gaussian(self.mean(hidden).float(), (self.log_variance(hidden).float() / 2).exp())

    def decode(self, latents: Tensor) -> Tensor:
        return self.decoder(broadcast(latents, self.grid)).float().sigmoid()

    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        """The negative ELBO, for each value of the image."""
        posterior = self.infer(inputs)
        image = self.decode(posterior.sample(fresh_noise(inputs)))
        return {
            "nll": -log_density(inputs, image, DEVIATION).mean(),
            "kl": per_image(posterior.kl()) / inputs[0].numel(),
        }

    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        mean = self.infer(inputs).mean
        tokens = mean.unflatten(1, (-1, TOKEN_SIZE))
        return Encoding(tokens, reconstruction=self.decode(mean) if decode else None)
