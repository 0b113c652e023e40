"""Turn stored evidence into ranked boxes. No backbone runs, and no image is read."""

from pathlib import Path

import torch

from objlens.backbones.device import default_device
from objlens.config.methods import Method
from objlens.config.progress import progress
from objlens.datasets.imageset import ImageSet
from objlens.discovery.location import locate_objects
from objlens.discovery.method import Grid
from objlens.store.evidence import read_evidence
from objlens.store.found import Ranked, write_found


def run(out: Path, *, images: Path, evidence: Path, method: Method, variant: int | None) -> None:
    names, device = ImageSet(images).names(), default_device()
    found = {}
    with progress(method.kind) as bar:
        for batch in read_evidence(evidence, variant):
            tensors = {
                name: torch.from_numpy(each).to(device) for name, each in batch.arrays.items()
            }
            located = locate_objects(tensors, Grid(*batch.grid), batch.frames, method)
            for row, objects in zip(batch.rows, located, strict=True):
                found[names[row]] = Ranked(boxes=objects.boxes, degenerate=objects.degenerate)
            bar.update(len(located))
    write_found(out, found)
