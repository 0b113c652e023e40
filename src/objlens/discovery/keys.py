"""The evidence that LOST, TokenCut and MaskCut share: the last layer's keys."""

from torch import Tensor
from torch.nn.functional import normalize

from objlens.backbones.vit import ViT
from objlens.config.methods import EvidenceSettings
from objlens.discovery.method import Batch, Evidence


def extract(vit: ViT, batch: Batch, settings: EvidenceSettings) -> Evidence:
    """`keys`: (batch, patches, width) float16, with the heads side by side."""
    evidence: Evidence = {}

    def keep(_layer: int, _q: Tensor, k: Tensor, _v: Tensor) -> None:
        evidence["keys"] = k[:, :, vit.prefix_tokens :].transpose(1, 2).flatten(2).half()

    vit.visit(batch.pixels, keep, layers=[-1])
    return evidence


def key_products(evidence: Evidence, *, centre: bool, cosine: bool) -> Tensor:
    """(batch, patches, patches), in float64 so that no link hangs on the order of a sum."""
    keys = evidence["keys"].double()
    if centre:
        keys = keys - keys.mean(1, keepdim=True)
    if cosine:
        keys = normalize(keys, dim=-1)
    return keys @ keys.mT
