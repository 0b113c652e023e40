"""Object-DINO slots: a frozen ViT's tokens, averaged over the regions that its chosen heads find.

Object-DINO cuts one object out of its heads' graph of patches. Here k-means splits the same graph
into `slots` regions, putting together the patches that are linked alike. Nothing is trained.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from objlens.backbones.vit import ViT, load_vit
from objlens.config.backbones import Backbone
from objlens.config.models import ObjectDinoSlots
from objlens.discovery.clusters import k_means
from objlens.discovery.extraction import batch_size
from objlens.discovery.heads import summarise, unit_vectors
from objlens.discovery.method import Batch, Grid, full_precision
from objlens.discovery.symmetric import unpack
from objlens.errors import InputError
from objlens.upstream.representation import Encoding


@dataclass(frozen=True)
class PooledRegions:
    vit: ViT
    settings: ObjectDinoSlots

    @property
    def module(self) -> torch.nn.Module:
        return self.vit.module

    def prepare(self, images: Sequence[Image.Image]) -> Tensor:
        return self.vit.pixels(images, (self.settings.image_size, self.settings.image_size))

    @torch.no_grad()
    def encode(self, pixels: Tensor) -> Encoding:
        """Every patch lies in one region. A region with none has a token of zeros."""
        grid = Grid(*self.vit.grid(pixels))
        parts = pixels.to(self.vit.device).split(batch_size(grid, self.vit.device))
        masks = torch.cat([self._regions(Batch([], part, grid)) for part in parts]).float()
        patches = self.vit.tokens(pixels).float()
        with full_precision(patches):
            tokens = masks / masks.sum(dim=-1, keepdim=True).clamp(min=1) @ patches
        return Encoding(tokens, masks.unflatten(-1, grid))

    def _regions(self, batch: Batch) -> Tensor:
        """(batch, slots, patches) boolean."""
        settings, patches = self.settings, batch.grid.rows * batch.grid.columns
        assert settings.slots is not None
        if settings.slots > patches:
            raise InputError(
                f"{patches} patches cannot make {settings.slots} slots. Raise image_size."
            )
        graph = unpack(summarise(unit_vectors(self.vit, batch), settings)["graph"].double())
        return k_means(graph @ graph.mT, settings.slots, settings.restarts, settings.seed)


def load(settings: ObjectDinoSlots, device: torch.device, backbone: Backbone) -> PooledRegions:
    return PooledRegions(load_vit(backbone, device), settings)
