"""Run a backbone over a data set, and store what a discovery method needs of each image."""

from pathlib import Path

from objlens.backbones.device import default_device
from objlens.backbones.patches import load_patches
from objlens.config.backbones import Backbone
from objlens.config.methods import EvidenceSettings
from objlens.config.progress import progress
from objlens.datasets.imageset import ImageSet
from objlens.discovery.extraction import extract_evidence
from objlens.store.evidence import write_evidence


def run(
    out: Path,
    *,
    images: Path,
    root: Path | None,
    limit: int | None,
    backbone: Backbone,
    settings: EvidenceSettings,
    precision: str,
) -> None:
    dataset = ImageSet(images, root)
    rows = dataset.sampled_rows(limit)
    vit = load_patches(backbone, default_device(), settings)
    pictures = ((row, dataset.image(row)) for row in progress(settings.kind, rows))
    batches = extract_evidence(pictures, vit, settings, precision)
    write_evidence(out, (done.stored() for done in batches))
