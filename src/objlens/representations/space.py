"""SPACE (Lin et al., 2020), sized and scheduled as in Dittadi et al. (2022).

A cell's token is its presence probability and the means of its appearance (32), scale (2), shift
(2) and depth (1). There are 64 tokens, as that library returns; the study's 69 counts the masks,
which come as the cells' and then the background's.

Departures: `encode` takes posterior means and presence probabilities where the library samples.
The boundary loss leaves out its constant. Layers that keep the side are 3×3, where the library's
4×4 ones lose a pixel, and every group norm has groups of at least four channels, at most 16.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from objlens.config.trained import SMALL_IMAGE, Domain, Space
from objlens.representations.gaussians import log_density, mixed_units, per_image
from objlens.representations.representation import Encoding
from objlens.representations.space_background import Background
from objlens.representations.space_foreground import Foreground, Proposals
from objlens.representations.trainable import Noise, Trainable, fresh_noise
from objlens.training.loop import Optimiser, adam

SCALE_DEVIATION = 0.1
# The library scales by 1000 a kernel whose border holds one over a glimpse's 32² pixels.
BOUNDARY_WEIGHT, BOUNDARY_DEVIATION = 1000 / 32**2, 0.7
# Keeps a logarithm finite where the foreground covers all or nothing.
FLOOR = 1e-5


class Model(Trainable):
    def __init__(self, settings: Space, domain: Domain) -> None:
        super().__init__(settings, domain)
        size = self.settings.image_size
        self.small = size <= SMALL_IMAGE
        self.foreground = Foreground(size, settings.grid, settings.glimpse_size, settings.width)
        self.background = Background(size, settings.slots, settings.width)

    def annealed(self, step: int) -> tuple[float, float, float]:
        """The prior probability of presence, the prior mean of scale, and the temperature."""
        done = step / self.settings.anneal_steps
        return (
            float(np.interp(done, (0.2, 0.5), (0.5, 0.05) if self.small else (0.1, 0.01))),
            float(np.interp(done, (0.5, 1), (0, self.settings.box_logit))),
            float(np.interp(done, (0, 2.5 if self.small else 1), (2.5, 0.5))),
        )

    def draw(
        self, cells: Proposals, presence: Tensor, noise: Noise | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        colours, opacity, shares = self.foreground.draw(cells, presence, noise)
        if self.settings.colours == "full":
            colours = colours / (opacity + FLOOR)
        return colours, opacity, shares

    def losses(self, inputs: Tensor, step: int) -> dict[str, Tensor]:
        noise, (prior, scale_mean, temperature) = fresh_noise(inputs), self.annealed(step)
        cells = self.foreground.propose(inputs, noise)
        logit = cells.presence_logit
        presence = ((logit + torch.rand_like(logit).logit(1e-7)) / temperature).sigmoid()
        colours, opacity, _ = self.draw(cells, presence, noise)
        mixture = self.background(inputs, noise)
        mask_prior, colour_prior = self.background.priors(mixture.mask_latents)

        deviation = 0.15 if self.small else 0.05
        components, objects = (
            mixed_units(log_density(seen, drawn, deviation), self.settings.mixture)
            for seen, drawn in ((inputs[:, None], mixture.colours), (inputs, colours))
        )
        behind = (components + mixture.log_masks[:, :, None]).logsumexp(dim=1)
        likelihood = torch.logaddexp(
            objects + (opacity + FLOOR).log(),
            behind + (1 - opacity + FLOOR).log(),
        )
        presence_kl = logit.sigmoid() * (logsigmoid(logit) - math.log(prior))
        presence_kl += (-logit).sigmoid() * (logsigmoid(-logit) - math.log1p(-prior))
        boundary = inputs.new_zeros(len(inputs))
        if step < self.settings.anneal_steps:
            overlap = BOUNDARY_WEIGHT * self.foreground.borders(cells, presence) * opacity
            boundary = (overlap / BOUNDARY_DEVIATION) ** 2 / 2
        terms = {
            "nll": -likelihood,
            "presence_kl": presence_kl,
            "appearance_kl": cells.appearance.kl(),
            "scale_kl": cells.scale.kl(scale_mean, SCALE_DEVIATION),
            "shift_kl": cells.shift.kl(),
            "depth_kl": cells.depth.kl(),
            "mask_kl": mixture.mask_posterior.kl(*mask_prior),
            "component_kl": mixture.colour_posterior.kl(*colour_prior),
            "boundary": boundary,
        }
        return {name: per_image(values) for name, values in terms.items()}

    def optimiser(self) -> Optimiser:
        foreground = self.scheduled(torch.optim.RMSprop(self.foreground.parameters()))
        background = self.scheduled(adam(self.background), self.settings.background_learning_rate)
        return Optimiser([foreground, background], clip=1.0)

    def represent(self, inputs: Tensor, noise: Noise, decode: bool) -> Encoding:
        cells = self.foreground.propose(inputs, None)
        presence = cells.presence_logit.sigmoid()
        means = [part.mean for part in (cells.appearance, cells.scale, cells.shift, cells.depth)]
        tokens = torch.cat([presence, *means], dim=-1)
        if not decode:
            return Encoding(tokens)
        colours, opacity, shares = self.draw(cells, presence, None)
        mixture = self.background(inputs, None)
        behind = (1 - opacity) * mixture.log_masks.exp()
        image = opacity * colours + (behind[:, :, None] * mixture.colours).sum(dim=1)
        return Encoding(tokens, torch.cat([opacity * shares, behind], dim=1), image.clamp(0, 1))
