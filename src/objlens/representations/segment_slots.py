"""Segment slots: a frozen ViT's tokens, averaged over each segment of `objlens segment`."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from objlens.backbones.vit import load_vit
from objlens.config.backbones import Backbone
from objlens.config.models import SegmentSlots
from objlens.discovery.attention import late_attention
from objlens.discovery.edges import follow_edges
from objlens.discovery.extraction import batch_size, image_evidence
from objlens.discovery.method import Grid, full_precision
from objlens.discovery.segments import segment_shares
from objlens.representations.representation import Encoding
from objlens.representations.vit import OnVit


class PooledSegments(OnVit):
    @torch.no_grad()
    def encode(self, pixels: Tensor) -> Encoding:
        """The masks are at the size of `pixels`. A slot with no segment has a token of zeros."""
        grid, tokens, masks = Grid(*self.vit.grid(pixels)), [], []
        for part in pixels.to(self.vit.device).split(batch_size(grid, self.vit.device)):
            seen = late_attention(self.vit, part, tokens=True)
            for place, image in enumerate(part):
                one = image_evidence(seen, place)
                shares = torch.zeros(self.settings.slots, *grid)
                with full_precision(shares):
                    found = segment_shares(one, grid, self.settings.slots)
                    shares[: len(found)] = found
                    # Squared, so that the faint shares of all other patches do not dilute a slot.
                    weights = normalize(shares.flatten(1).square(), p=1, dim=1)
                    tokens.append(weights @ one["tokens"])
                masks.append(follow_edges(shares.to(image.device), image))
        return Encoding(torch.stack(tokens).to(self.vit.device), torch.stack(masks))


def load(settings: SegmentSlots, device: torch.device, backbone: Backbone) -> PooledSegments:
    return PooledSegments(load_vit(backbone, device), settings)
