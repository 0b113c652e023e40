"""STEVE (Singh et al., 2022) on single frames.

A discrete VAE turns the image into tokens, and a transformer predicts them from the slots. Masks
are the encoder's attention. The reconstruction is generated from the slots, token by token.

Departure: there is no predictor. It carries slots to the next frame, so one frame never trains it.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from objlens.config.trained import SMALL_IMAGE, Domain, Steve
from objlens.representations.layers import Cells, glorot, scaled
from objlens.representations.local_start import start_local
from objlens.representations.representation import Encoding
from objlens.representations.slot_attention import GaussianSlots, SlotAttention
from objlens.representations.token_decoder import TokenDecoder
from objlens.representations.trainable import Noise, Trainable, fresh_noise
from objlens.training.loop import Group, Optimiser, adam

FIRST_TEMPERATURE, LAST_TEMPERATURE = 1.0, 0.1


def _rectified(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """A convolution and a ReLU. Odd kernels are padded; even ones tile the image."""
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 if kernel % 2 else 0)
    nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
    nn.init.zeros_(layer.get_parameter("bias"))
    return nn.Sequential(layer, nn.ReLU(inplace=True))


@torch.no_grad()
def _centre(first: nn.Module) -> None:
    """Shift the first layer's bias, as if pixels lay around zero."""
    weight, bias = first.parameters()
    bias.sub_(weight.sum(dim=(1, 2, 3)) / 2)


def _gumbel(like: Tensor) -> Tensor:
    # Uniform numbers come several times faster than exponential ones, and can be exactly 0.
    return -(-torch.rand_like(like).clamp_(min=torch.finfo(like.dtype).tiny).log_()).log_()


class DiscreteVae(nn.Module):
    """One token for each 4×4 patch; with `coarse`, for each 8×8."""

    def __init__(self, vocabulary: int, channels: int, coarse: bool) -> None:
        super().__init__()
        self.encoder = nn.Sequential(_rectified(3, channels, 4, 4))
        if coarse:
            self.encoder.append(_rectified(channels, channels, 2, 2))
        self.encoder.extend(_rectified(channels, channels, 1) for _ in range(6))
        self.decoder = nn.Sequential(_rectified(vocabulary, channels, 1))
        for _ in range(3 if coarse else 2):
            self.decoder.extend(_rectified(channels, channels, kernel) for kernel in (3, 1, 1))
            self.decoder.extend([_rectified(channels, 4 * channels, 1), nn.PixelShuffle(2)])
        for half, sizes in ((self.encoder, (channels, vocabulary)), (self.decoder, (channels, 3))):
            half.append(nn.Conv2d(*sizes, 1))
            glorot(half[-1])

    @torch.no_grad()
    def start_local(self) -> None:
        """Tokens depend on colour more than on noise, and the first drawing is mid-grey."""
        _centre(self.encoder[0])
        self.encoder[-1].get_parameter("weight").mul_(10)
        self.decoder[-1].get_parameter("weight").mul_(0.1)
        self.decoder[-1].get_parameter("bias").fill_(0.5)


class SlotEncoder(nn.Module):
    def __init__(self, settings: Steve, slots: int, side: int, stride: int) -> None:
        super().__init__()
        size, channels = settings.slot_size, scaled(64, settings.width)
        self.side = side
        self.features = nn.Sequential(
            _rectified(3, channels, 5, stride),
            _rectified(channels, channels, 5),
            _rectified(channels, channels, 5),
            nn.Conv2d(channels, size, 5, padding=2),
            Cells(size, side),
        )
        self.initial = GaussianSlots(slots, size)
        self.attention = SlotAttention(size, size, size, settings.iterations, last_mlp=False)
        self.project = nn.Linear(size, size, bias=False)
        for part in (self.features[3:], self.attention, self.project):
            glorot(part)
        if settings.initialisation == "local":
            start_local(self)
            _centre(self.features[0])

    def forward(self, pixels: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
        """Slots, and their masks, (batch, slots, side, side)."""
        slots, attention = self.attention(self.features(pixels), self.initial(noise))
        return slots, attention.unflatten(-1, (self.side, self.side))


class Model(Trainable):
    def __init__(self, settings: Steve, domain: Domain) -> None:
        super().__init__(settings, domain)
        s, size = settings, self.settings.image_size
        stride = 4 if domain.photographs else 1 if size <= SMALL_IMAGE else 2
        self.grid = size // (8 if domain.photographs else 4)
        self.dvae = DiscreteVae(s.vocabulary, scaled(64, s.width), coarse=domain.photographs)
        if s.initialisation == "local":
            self.dvae.start_local()
        self.encoder = SlotEncoder(s, self.settings.slots, size // stride, stride)
        self.decoder = TokenDecoder(
            s.vocabulary, self.grid**2, s.slot_size, s.decoder_blocks, s.decoder_heads, s.dropout
        )

    def temperature(self, step: int) -> float:
        left = (1 + math.cos(math.pi * min(step / self.settings.temperature_steps, 1))) / 2
        return LAST_TEMPERATURE + left * (FIRST_TEMPERATURE - LAST_TEMPERATURE)

    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        """Each term is summed over an image. The two paths share no gradient."""
        logits = self.dvae.encoder(inputs).float().permute(0, 2, 3, 1)
        soft = ((logits + _gumbel(logits)) / self.temperature(step)).softmax(dim=-1)
        image = self.dvae.decoder(soft.permute(0, 3, 1, 2)).float()
        codes = (logits.detach() + _gumbel(logits)).argmax(dim=-1).flatten(1)
        slots, _ = self.encoder(inputs, fresh_noise(inputs))
        predicted = self.decoder(codes, self.encoder.project(slots)).float()
        entropy = cross_entropy(predicted.flatten(0, 1), codes.flatten(), reduction="sum")
        return {
            "squared_error": (image - inputs).square().sum() / len(inputs),
            "cross_entropy": entropy / len(inputs),
        }

    def optimiser(self) -> Optimiser:
        dvae = Group(adam(self.dvae), self.settings.dvae_learning_rate)
        encoder = self.scheduled(adam(self.encoder))
        decoder = self.scheduled(adam(self.decoder), self.settings.decoder_learning_rate)
        return Optimiser([dvae, encoder, decoder], clip=0.05, norm=math.inf)

    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        slots, masks = self.encoder(inputs, noise)
        if not decode:
            return Encoding(slots)
        codes = self.decoder.generate(self.encoder.project(slots)).view(-1, self.grid, self.grid)
        chosen = one_hot(codes, self.settings.vocabulary).float().permute(0, 3, 1, 2)
        return Encoding(slots, masks, self.dvae.decoder(chosen).float().clamp(0, 1))
