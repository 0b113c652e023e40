"""KL-AE and VQ-AE: the encoders of latent diffusion's f16 autoencoders (Rombach et al., 2022).

Tokens are the KL posterior's mean, or the VQ latents before quantisation, row by row.
transformers has this encoder, with the same names for its weights, as Chameleon's tokenizer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers.models.chameleon.configuration_chameleon import ChameleonVQVAEConfig
from transformers.models.chameleon.modeling_chameleon import ChameleonVQVAEEncoder

from objlens.backbones.saved import read_tensors
from objlens.config.errors import InputError
from objlens.config.models import Ldm
from objlens.representations.representation import Encoding

WIDTHS = {"kl": 16, "vq": 8}


@dataclass(frozen=True)
class Latents:
    module: nn.ModuleDict
    settings: Ldm
    device: torch.device

    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        """From -1 to 1."""
        size: Any = (self.settings.image_size,) * 2
        resized = [image.convert("RGB").resize(size, Image.Resampling.BICUBIC) for image in images]
        return torch.from_numpy(np.array(resized)).permute(0, 3, 1, 2) / 127.5 - 1

    @torch.no_grad()
    def encode(self, pixels: Tensor) -> Encoding:
        maps = self.module["quant_conv"](self.module["encoder"](pixels.to(self.device)))
        return Encoding(maps[:, : WIDTHS[self.settings.latent]].flatten(2).mT)


def load(settings: Ldm, device: torch.device, file: Path | None = None) -> Latents:
    """`file` is a Lightning checkpoint. Only `weights: random` goes without one."""
    config = ChameleonVQVAEConfig(
        latent_channels=WIDTHS[settings.latent],
        double_latent=settings.latent == "kl",  # means, then log-variances
        base_channels=128,
        channel_multiplier=[1, 1, 2, 2, 4],
        num_res_blocks=2,
        # These two place attention in the last level, whatever the size of the input.
        resolution=256,
        attn_resolutions=[16],
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        encoder = ChameleonVQVAEEncoder(config)
        channels = encoder.conv_out.out_channels
        module = nn.ModuleDict({"encoder": encoder, "quant_conv": nn.Conv2d(channels, channels, 1)})
    if settings.weights == "pretrained":
        if file is None:
            raise InputError(f"The {settings.latent}-f16 autoencoder was given no checkpoint.")
        module.load_state_dict(_weights(file, module, f"{settings.latent}-f16"))
    return Latents(module.eval().requires_grad_(False).to(device), settings, device)


def _weights(file: Path, module: nn.Module, name: str) -> dict[str, Tensor]:
    remedy = f"Give the model.ckpt from latent diffusion's {name}.zip, or set `path: null`."
    state = {key.removeprefix("state_dict."): each for key, each in read_tensors(file).items()}
    wanted = {key: weight.shape for key, weight in module.state_dict().items()}
    found = {key: state[key] for key in state if key.startswith(("encoder.", "quant_conv."))}
    if wrong := [k for k in wanted | found if wanted.get(k) != getattr(found.get(k), "shape", 0)]:
        raise InputError(
            f"{file} is not the {name} autoencoder: {len(wrong)} of the encoder's weights are "
            f"missing, extra or of another shape, such as {wrong[0]}. {remedy}"
        )
    return found
