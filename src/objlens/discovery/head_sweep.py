"""Object-DINO's evidence under several settings, from one pass of the backbone."""

from objlens.backbones.vit import ViT
from objlens.config.methods import SweepEvidence
from objlens.discovery.heads import summarise, unit_vectors
from objlens.discovery.method import Batch, Evidence


def extract(vit: ViT, batch: Batch, settings: SweepEvidence) -> Evidence:
    """`N/graph` and `N/saliency` for the Nth of the choices, as `heads.summarise` gives them."""
    units = unit_vectors(vit, batch)
    evidence: Evidence = {}
    for number, choice in enumerate(settings.choices):
        summary = summarise(units, choice)
        evidence |= {f"{number}/{name}": summary[name] for name in ("graph", "saliency")}
    return evidence
