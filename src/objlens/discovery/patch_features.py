"""The evidence that LOST, TokenCut and MaskCut share: the last layer's keys, or its values.

Their papers read DINO's keys. DINOv2-S's keys are so alike that the papers' thresholds link every
patch, and centred keys score about as the whole image does, so the shipped settings read values.

For the table in docs/measured.md, each method tried 24 settings: keys or values, centred or not,
and 6 thresholds. The base model's best are in params.yaml. On `dinov2-reg-small` at size 308, the
best thresholds were 0.32 (MaskCut, TokenCut) and 7.4 (LOST); there Object-DINO's was 1, and
DINO-seg did best with head 2 and a mass of 0.92.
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
