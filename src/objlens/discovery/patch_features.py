"""The evidence that LOST, TokenCut and MaskCut share: the last layer's keys, or its values.

Their papers read DINO's keys. DINOv2's are so alike that the papers' thresholds link every patch.
"""

from torch import Tensor
from torch.nn.functional import normalize

from objlens.backbones.vit import ViT
from objlens.config.methods import FeatureEvidence
from objlens.discovery.method import Batch, Evidence


def extract(vit: ViT, batch: Batch, settings: FeatureEvidence) -> Evidence:
    """`features`: (batch, patches, width) float16, with the heads side by side."""
    evidence: Evidence = {}

    def keep(_layer: int, _q: Tensor, k: Tensor, v: Tensor) -> None:
        patches = (k if settings.features == "keys" else v)[:, :, vit.prefix_tokens :]
        evidence["features"] = patches.transpose(1, 2).flatten(2).half()

    vit.visit(batch.pixels, keep, layers=[-1])
    return evidence


def feature_products(evidence: Evidence, *, centre: bool, cosine: bool) -> Tensor:
    """(batch, patches, patches), in float64 so that rounding cannot decide a link."""
    features = evidence["features"].double()
    if centre:
        features = features - features.mean(1, keepdim=True)
    if cosine:
        features = normalize(features, dim=-1)
    return features @ features.mT
