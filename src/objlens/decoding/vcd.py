"""Visual contrastive decoding (Leng et al., CVPR 2024): move away from a noised image's logits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from objlens.config.decoders import Vcd
from objlens.decoding.loop import continue_together
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import Branch, Reply, Request


def decode(
    model: LanguageModel, settings: Vcd, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    def mix(clean: Tensor, noisy: Tensor) -> Tensor:
        return (1 + settings.alpha) * clean - settings.alpha * noisy

    seeds = [each.seed if each.noise_seed is None else each.noise_seed for each in requests]
    second = [
        Branch(each.image, each.prompt, Noise(settings.noise_step, seed))
        for each, seed in zip(requests, seeds, strict=True)
    ]
    return continue_together(
        model, requests, second, mix, settings.temperature, max_new_tokens, settings.cutoff
    )


@dataclass(frozen=True)
class Noise:
    """Equal to another that adds the same noise, so that a noised picture can be recognised."""

    step: int
    seed: int

    def __call__(self, pixels: Tensor) -> Tensor:
        return noised(pixels, self.step, self.seed)


def noised(pixels: Tensor, step: int, seed: int) -> Tensor:
    """Preprocessed pixels at `step` of a forward diffusion with VCD's sigmoid schedule."""
    rates = 1e-5 + (0.005 - 1e-5) * torch.linspace(-6, 6, 1000, dtype=torch.float64).sigmoid()
    kept = float((1 - rates[: step + 1]).prod())
    # NumPy's stream is unrelated to torch's, from which the same seed draws the tokens.
    noise = np.random.default_rng(seed).standard_normal(pixels.shape, dtype=np.float32)
    return kept**0.5 * pixels + (1 - kept) ** 0.5 * torch.from_numpy(noise)
