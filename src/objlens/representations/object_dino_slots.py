"""Object-DINO slots: a frozen ViT's tokens, averaged over the regions that its chosen heads find.

Object-DINO cuts its heads' graph of patches in two, and boxes one piece of the object's side. Here
the other side is one slot, and k-means shares out the object's side among the rest. Nothing is
trained.
"""

import torch
from torch import Tensor

from objlens.backbones.vit import load_vit
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import ObjectDinoSlots
from objlens.discovery.clusters import k_means
from objlens.discovery.cut import above_mean, second_eigenvector
from objlens.discovery.extraction import batch_size
from objlens.discovery.heads import summarise, unit_vectors
from objlens.discovery.method import Batch, Grid, full_precision
from objlens.discovery.symmetric import unpack
from objlens.representations.representation import Encoding
from objlens.representations.vit import OnVit

FAR = 1000


class PooledRegions(OnVit):
    @torch.no_grad()
    def encode(self, pixels: Tensor) -> Encoding:
        """Every patch lies in one region. A region with none has a token of zeros."""
        grid = Grid(*self.vit.grid(pixels))
        parts = pixels.to(self.vit.device).split(batch_size(grid, self.vit.device))
        masks = torch.cat(
            [regions(self._graph(p, grid), grid, self.settings) for p in parts]
        ).float()
        patches = self.vit.tokens(pixels).float()
        with full_precision(patches):
            tokens = masks / masks.sum(dim=-1, keepdim=True).clamp(min=1) @ patches
        return Encoding(tokens, masks.unflatten(-1, grid))

    def _graph(self, pixels: Tensor, grid: Grid) -> Tensor:
        units = unit_vectors(self.vit, Batch([], pixels, grid))
        return unpack(summarise(units, self.settings)["graph"].double())


def regions(graph: Tensor, grid: Grid, settings: ObjectDinoSlots) -> Tensor:
    """(batch, slots, patches) boolean, from a (batch, patches, patches) graph in float64."""
    assert settings.slots is not None
    if settings.slots > graph.shape[-1]:
        raise InputError(
            f"{graph.shape[-1]} patches cannot make {settings.slots} slots. Raise image_size."
        )
    objects = above_mean(second_eigenvector(graph > settings.threshold))
    places = torch.cartesian_prod(*(torch.arange(side).to(graph) / side for side in grid))
    products = graph + settings.nearness * places @ places.T
    # To k-means the background is one far point, so that it takes exactly one slot.
    far = FAR * products.abs().amax((1, 2), keepdim=True)
    background = ~objects[:, :, None] & ~objects[:, None]
    products = products.where(objects[:, :, None] & objects[:, None], far * background)
    return k_means(products, settings.slots, settings.restarts, settings.seed)


def load(settings: ObjectDinoSlots, device: torch.device, backbone: Backbone) -> PooledRegions:
    return PooledRegions(load_vit(backbone, device), settings)
