"""DINOSAURv2: slots that reconstruct a frozen ViT's patch tokens (Seitzer et al., 2023).

Departures, both so that it trains on the features that the DINOv2 row has stored anyway: tokens
are taken after the ViT's final norm, not before it, and photographs are not flipped.
"""

from math import isqrt

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from objlens.config.trained import Dinosaur, Domain
from objlens.representations.layers import glorot, mlp
from objlens.representations.local_start import start_local
from objlens.representations.representation import Encoding
from objlens.representations.slot_attention import GaussianSlots, SlotAttention
from objlens.representations.trainable import Noise, Trainable, fresh_noise
from objlens.training.loop import Group, Optimiser, adam


class Model(Trainable):
    def __init__(self, settings: Dinosaur, domain: Domain, patches: int, width: int) -> None:
        super().__init__(settings, domain)
        size, hidden = settings.slot_size, self.settings.decoder_size
        self.encoder = nn.Sequential(nn.LayerNorm(width), mlp(width, width, size))
        self.initial = GaussianSlots(self.settings.slots, size)
        self.attention = SlotAttention(size, size, settings.mlp_size, settings.iterations)
        self.positions = nn.Parameter(0.02 * torch.randn(patches, size))
        self.decoder = nn.Sequential(mlp(size, hidden, hidden, hidden), nn.ReLU())
        self.to_features, self.to_mask = nn.Linear(hidden, width), nn.Linear(hidden, 1, bias=False)
        glorot(self)
        if settings.initialisation == "local":
            start_local(self.attention)

    def slots(self, features: Tensor, noise: Noise) -> Tensor:
        return self.attention(self.encoder(features), self.initial(noise))[0]

    def decode(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """Features, (batch, patches, width), and masks, (batch, slots, patches)."""
        hidden = self.decoder(slots[:, :, None] + self.positions)
        masks = self.to_mask(hidden).float().softmax(dim=1)
        # Masks sum to 1, so the last linear layer can follow the mixing: once, not once a slot.
        return self.to_features((masks * hidden).sum(dim=1)).float(), masks[..., 0]

    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        features, _ = self.decode(self.slots(inputs, fresh_noise(inputs)))
        return {"mse": mse_loss(features, inputs)}

    def optimiser(self) -> Optimiser:
        s = self.settings
        group = Group(adam(self), s.learning_rate, s.warmup_steps, s.half_life, s.warmup_steps)
        return Optimiser([group], clip=1.0)

    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        slots = self.slots(inputs, noise)
        if not decode:
            return Encoding(slots)
        _, masks = self.decode(slots)
        return Encoding(slots, masks.unflatten(-1, (isqrt(len(self.positions)), -1)))
