"""DINO-seg's evidence: where the class token looks in the last layer."""

from objlens.backbones.vit import ViT
from objlens.config.errors import InputError
from objlens.config.methods import EvidenceSettings
from objlens.discovery.method import Batch, Evidence


def extract(vit: ViT, batch: Batch, settings: EvidenceSettings) -> Evidence:
    """`attention`: (batch, heads, patches)."""
    if not vit.class_token:
        raise InputError(f"{vit.name} has no class token for DINO-seg. Choose another method.")
    return {"attention": vit.attention(batch.pixels, [-1])[:, 0, :, 0, vit.prefix_tokens :]}
