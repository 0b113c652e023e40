"""MONet (Burgess et al., 2019), sized as in Dittadi et al. (2022).

A U-Net cuts one mask after another from what is left, and a VAE redraws each masked part.

Departures: the masks' divergence is computed in log space, with no floor under the masks, and the
reconstruction is drawn from the posterior means. The VAE's encoder pads its convolutions for
images under 32 pixels, which would otherwise shrink to nothing.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, logsigmoid

from objlens.config.trained import SMALL_IMAGE, Domain, Monet
from objlens.representations.gaussians import Gaussian, log_density, mixed_units, per_image
from objlens.representations.layers import BroadcastConv, mlp, scaled
from objlens.representations.local_start import start_local
from objlens.representations.representation import Encoding
from objlens.representations.trainable import Noise, Trainable, fresh_noise
from objlens.training.loop import Optimiser

LATENT_SIZE = 16
FIRST_DEVIATION, OTHER_DEVIATION = 0.06, 0.1
BETA = GAMMA = 0.5


def _block(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    # A group for each channel is instance normalisation.
    return nn.Sequential(convolution, nn.GroupNorm(outputs, outputs), nn.ReLU())


class UNet(nn.Module):
    """Halves an image and its scope down to about 4×4 and back, and gives a logit a pixel."""

    def __init__(self, size: int, width: float) -> None:
        super().__init__()
        blocks = min(size.bit_length() - 2, 6)
        narrow, wide, hidden = (scaled(channels, width) for channels in (32, 64, 128))
        down = [narrow] * max(blocks - 3, 1)
        down += [wide] * (blocks - len(down))
        self.down = nn.ModuleList(_block(*pair) for pair in pairwise([4, *down]))
        flat = wide * (size >> (blocks - 1)) ** 2
        self.middle = nn.Sequential(nn.Flatten(), mlp(flat, hidden, hidden, flat), nn.ReLU())
        up = [*down[-2::-1], narrow]
        self.up = nn.ModuleList(_block(2 * a, b) for a, b in zip(down[::-1], up, strict=True))
        self.last = nn.Conv2d(narrow, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(block(skips[-1][..., ::2, ::2] if skips else features))
        features = self.middle(skips[-1]).view(skips[-1].shape)
        for block, skip in zip(self.up, reversed(skips), strict=True):
            features = block(torch.cat([interpolate(features, skip.shape[-2:]), skip], dim=1))
        return self.last(features).float()


class Model(Trainable):
    def __init__(self, settings: Monet, domain: Domain) -> None:
        super().__init__(settings, domain)
        size = side = self.settings.image_size
        channels = [scaled(full, settings.width) for full in (32, 32, 64, 64)]
        self.unet, self.encoder = UNet(size, settings.width), nn.Sequential()
        padding = int(size < 32)
        for pair in pairwise([4, *channels]):
            self.encoder.extend([nn.Conv2d(*pair, 3, 2, padding), nn.ReLU()])
            side = (side + 2 * padding - 1) // 2
        hidden = scaled(256, settings.width)
        self.encoder.extend([nn.Flatten(), mlp(channels[-1] * side**2, hidden, 2 * LATENT_SIZE)])
        self.decoder = nn.Sequential(BroadcastConv(LATENT_SIZE, channels[0], size + 8))
        for pair in pairwise(channels):
            self.decoder.extend([nn.ReLU(inplace=True), nn.Conv2d(*pair, 3)])
        self.decoder.extend([nn.ReLU(inplace=True), nn.Conv2d(channels[-1], 4, 1)])
        if settings.initialisation == "local":
            start_local(self.unet)

    def infer(self, pixels: Tensor) -> tuple[Tensor, Gaussian]:
        """Log masks, (batch, slots, side, side), and each slot's posterior."""
        scope, parts = torch.zeros_like(pixels[:, :1]), []
        for _ in range(self.settings.slots - 1):
            logits = self.unet(torch.cat([pixels, scope], dim=1))
            parts.append(scope + logsigmoid(logits))
            scope = scope + logsigmoid(-logits)
        log_masks = torch.cat([*parts, scope], dim=1)
        copies = pixels[:, None].expand(-1, self.settings.slots, -1, -1, -1)
        outputs = self.encoder(torch.cat([copies, log_masks[:, :, None]], dim=2).flatten(0, 1))
        mean, log_deviation = outputs.float().unflatten(0, (len(pixels), -1)).chunk(2, dim=-1)
        return log_masks, Gaussian(mean, log_deviation.exp())

    def decode(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Each slot's colours, (batch, slots, 3, side, side), and its guess at its log mask."""
        drawn = self.decoder(latents.flatten(0, 1)).float().contiguous()
        drawn = drawn.unflatten(0, latents.shape[:2])
        return drawn[:, :, :3].sigmoid(), drawn[:, :, 3].log_softmax(dim=1)

    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        log_masks, posterior = self.infer(inputs)
        colours, log_guesses = self.decode(posterior.sample(fresh_noise(inputs)))
        deviations = inputs.new_full((self.settings.slots, 1, 1, 1), OTHER_DEVIATION)
        deviations[0] = FIRST_DEVIATION
        densities = log_density(inputs[:, None], colours, deviations)
        joint = log_masks[:, :, None] + mixed_units(densities, self.settings.mixture)
        return {
            "nll": -per_image(joint.logsumexp(dim=1)),
            "kl": BETA * per_image(posterior.kl()),
            "mask_kl": GAMMA * per_image(log_masks.exp() * (log_masks - log_guesses)),
        }

    def optimiser(self) -> Optimiser:
        if self.settings.image_size <= SMALL_IMAGE:
            return super().optimiser()
        return Optimiser([self.scheduled(torch.optim.RMSprop(self.parameters()))])

    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        log_masks, posterior = self.infer(inputs)
        if not decode:
            return Encoding(posterior.mean)
        masks, (colours, _) = log_masks.exp(), self.decode(posterior.mean)
        return Encoding(posterior.mean, masks, (masks[:, :, None] * colours).sum(dim=1).clamp(0, 1))
