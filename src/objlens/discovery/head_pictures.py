"""The maps that the Object-DINO paper's Figures 11, 12 and 14 show, for a few images."""

import torch

from objlens.backbones.vit import ViT
from objlens.config.methods import SweepEvidence, Weights
from objlens.discovery.heads import head_maps, mean_maps, saliency, summarise, unit_vectors
from objlens.discovery.method import Batch, Evidence, full_precision

ALONE = Weights(k=0, v=0), Weights(q=0, v=0), Weights(q=0, k=0)


def extract(vit: ViT, batch: Batch, settings: SweepEvidence) -> Evidence:
    """Maps are as `heads.saliency` gives them. All but `ensembles` are under the first choice.

    Returns:
        `picture`: (batch, height, width, 3) uint8, what the backbone saw.
        `ensembles`: (batch, choices, patches), from the chosen heads.
        `components`: (batch, 3, patches), from their queries, keys and values alone.
        `last_heads`, `last_chosen`: (batch, heads, patches) and (batch, heads).
    """
    units, first = unit_vectors(vit, batch), settings.choices[0]
    summaries = [summarise(units, choice) for choice in settings.choices]
    chosen = summaries[0]["chosen"]
    with full_precision(chosen):
        components = [
            mean_maps(head_maps(units, first.temperature, weights), chosen[:, None].float())
            for weights in ALONE
        ]
        last_heads = head_maps(units[-1:], first.temperature, first.weights)[:, 0]
    rgb = batch.pixels.cpu() * vit.std + vit.mean
    return {
        "picture": (255 * rgb).round().byte().permute(0, 2, 3, 1),
        "ensembles": torch.stack([summary["saliency"] for summary in summaries], 1),
        "components": saliency(torch.cat(components, 1)),
        "last_heads": saliency(last_heads),
        "last_chosen": chosen[:, -1],
    }
