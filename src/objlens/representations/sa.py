"""SA: the Slot Attention autoencoder (Locatello et al., 2020), sized as in Dittadi et al. (2022).

Departure: the encoder's features are normalised cell by cell, as in the original, and not over
the whole map.
"""

from torch import Tensor, nn
from torch.nn.functional import mse_loss

from objlens.config.trained import SMALL_IMAGE, Domain, Sa
from objlens.representations.layers import Cells, SlotDecoder, glorot, halvings, scaled
from objlens.representations.local_start import start_local
from objlens.representations.representation import Encoding
from objlens.representations.slot_attention import GaussianSlots, SlotAttention
from objlens.representations.trainable import Noise, Trainable, fresh_noise

SLOT_SIZE = 64


class Model(Trainable):
    def __init__(self, settings: Sa, domain: Domain) -> None:
        super().__init__(settings, domain)
        size, encoder_grid = self.settings.image_size, self.settings.encoder_grid
        channels = scaled(32 if size <= SMALL_IMAGE else 64, settings.width)
        self.encoder = nn.Sequential()
        for index in range(4):
            stride = 2 if 1 <= index <= halvings(size, encoder_grid) else 1
            self.encoder.append(nn.Conv2d(channels if index else 3, channels, 5, stride, 2))
            self.encoder.append(nn.ReLU(inplace=True))
        self.encoder.append(Cells(channels, encoder_grid))
        self.initial = GaussianSlots(self.settings.slots, SLOT_SIZE)
        self.attention = SlotAttention(channels, SLOT_SIZE, 128, iterations=3)
        grid = self.settings.decoder_grid
        doublings = halvings(size, grid)
        self.decoder = SlotDecoder(SLOT_SIZE, channels, grid, doublings, max(3 - doublings, 1), 3)
        glorot(self)
        if settings.initialisation == "local":
            start_local(self.encoder, self.attention)

    def slots(self, pixels: Tensor, noise: Noise) -> Tensor:
        return self.attention(self.encoder(2 * pixels - 1), self.initial(noise))[0]

    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        image, _ = self.decoder(self.slots(inputs, fresh_noise(inputs)))
        return {"mse": mse_loss(image, 2 * inputs - 1)}

    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        slots = self.slots(inputs, noise)
        if not decode:
            return Encoding(slots)
        image, masks = self.decoder(slots)
        return Encoding(slots, masks, (image.clamp(-1, 1) + 1) / 2)
