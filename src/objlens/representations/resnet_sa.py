"""ResNet SA: Slot Attention on a ResNet34, with learned initial slots (Biza et al., 2023).

The rate decays exponentially, as the VQA study says. The study does not say how a 64-pixel image
gives a 16×16 map: here the encoder's last halving and one doubling of the decoder are left out.
"""

from math import gcd

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from objlens.config.trained import Domain, ResnetSa
from objlens.representations.layers import Cells, SlotDecoder, glorot, halvings, scaled
from objlens.representations.local_start import start_local
from objlens.representations.representation import Encoding
from objlens.representations.slot_attention import SlotAttention
from objlens.representations.trainable import Noise, Trainable
from objlens.training.loop import Optimiser, adam

SLOT_SIZE = 64
# The channels and blocks of each stage.
RESNET34 = ((64, 3), (128, 4), (256, 6), (512, 3))


def _normed(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    # 32 groups, unless a narrowed layer would then have one channel in each.
    return nn.Sequential(convolution, nn.GroupNorm(gcd(32, outputs // 2), outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = _normed(inputs, outputs, 3, stride)
        self.second = _normed(outputs, outputs, 3, 1)
        same = inputs == outputs and stride == 1
        self.skip = nn.Identity() if same else _normed(inputs, outputs, 1, stride)
        # Each block starts as its skip alone.
        nn.init.zeros_(self.second.get_parameter("1.weight"))

    def forward(self, features: Tensor) -> Tensor:
        return (self.skip(features) + self.second(self.first(features).relu())).relu()


class Model(Trainable):
    def __init__(self, settings: ResnetSa, domain: Domain) -> None:
        super().__init__(settings, domain)
        grid, channels = self.settings.grid, scaled(64, settings.width)
        times = halvings(self.settings.image_size, grid)
        # Three stages can halve the map. The stem does the rest: 7×7 with stride 4 on COCO.
        stride = 2 ** max(times - 3, 0)
        self.encoder = nn.Sequential(
            _normed(3, channels, 7 if stride > 1 else 3, stride), nn.ReLU()
        )
        inputs = channels
        for stage, (full, blocks) in enumerate(RESNET34):
            outputs = scaled(full, settings.width)
            self.encoder.append(Block(inputs, outputs, 2 if 1 <= stage <= times else 1))
            self.encoder.extend(Block(outputs, outputs, 1) for _ in range(blocks - 1))
            inputs = outputs
        self.encoder.append(Cells(inputs, grid))
        self.initial = nn.Parameter(torch.randn(self.settings.slots, SLOT_SIZE))
        self.attention = SlotAttention(inputs, SLOT_SIZE, 128, iterations=3)
        self.decoder = SlotDecoder(SLOT_SIZE, channels, grid, times, plain=2, last_kernel=1)
        glorot(self)
        if settings.initialisation == "local":
            self._start_local()

    @torch.no_grad()
    def _start_local(self) -> None:
        start_local(self.encoder, self.attention)
        # The ResNet's features are many and normalised, and would drown the positions.
        self.encoder[-1].get_parameter("positions.linear.weight").mul_(16)
        self.decoder.positions.linear.weight *= 3
        # It starts by drawing mid-grey, as SA does, whose pixels lie around zero.
        self.decoder.layers[-1].get_parameter("bias")[:3] = 0.5

    def slots(self, pixels: Tensor) -> Tensor:
        return self.attention(self.encoder(pixels), self.initial.expand(len(pixels), -1, -1))[0]

    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        image, _ = self.decoder(self.slots(inputs))
        return {"mse": mse_loss(image, inputs)}

    def optimiser(self) -> Optimiser:
        if not (rate := self.settings.encoder_learning_rate):
            return Optimiser([self.scheduled(adam(self))], clip=0.05)
        encoding = [self.initial, *self.encoder.parameters(), *self.attention.parameters()]
        encoder = self.scheduled(torch.optim.Adam(encoding, fused=True), rate)
        return Optimiser([encoder, self.scheduled(adam(self.decoder))], clip=0.05)

    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        slots = self.slots(inputs)
        if not decode:
            return Encoding(slots)
        image, masks = self.decoder(slots)
        return Encoding(slots, masks, image.clamp(0, 1))
