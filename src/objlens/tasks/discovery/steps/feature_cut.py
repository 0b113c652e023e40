"""Box each image's main object from a representation's own tokens. It needs no attention.

It is the `objlens` method, with the tokens' likeness in place of attention: a softmax over the
cosines between tokens, less the image's mean.
"""

from pathlib import Path
from typing import Any

import numpy as np
from torch.nn.functional import normalize

from objlens.backbones.device import autocast, default_device
from objlens.config.errors import InputError
from objlens.config.methods import Objlens, RegionEvidence
from objlens.config.models import Features, Model
from objlens.config.progress import progress
from objlens.datasets.imageset import ImageSet
from objlens.discovery.location import locate_objects
from objlens.discovery.method import Grid
from objlens.discovery.objlens import rank
from objlens.representations.features import FeatureFile
from objlens.representations.representation import load_representation
from objlens.store.found import Ranked, write_found
from objlens.tasks.shared.sampling import sampled_rows


def run(
    out: Path,
    *,
    images: Path,
    root: Path | None,
    limit: int | None,
    model: Model,
    temperature: float,
    regions: RegionEvidence,
    precision: str,
    **weights: Any,
) -> None:
    """`weights` is what the model's kind loads: a `backbone`, or a `file`."""
    dataset, device, found = ImageSet(images, root), default_device(), {}
    rows = sampled_rows(dataset, limit)
    if isinstance(model, Features):
        file = FeatureFile(weights["file"], [dataset.name(row) for row in rows])
    else:
        frozen = load_representation(model, device, **weights)

    for place, row in enumerate(progress("feature-cut", rows)):
        image = dataset.image(row)
        if isinstance(model, Features):
            encoding = file.read([place])
        else:
            with autocast(device, precision):
                encoding = frozen.encode(frozen.prepare([image]))
        if encoding.grid is None or min(encoding.grid) < 2:
            raise InputError(
                f"discovery.models: {getattr(model, 'backbone', None) or weights['file']} gives "
                "tokens that are no map of the image. Remove the model from that list."
            )
        grid = Grid(*encoding.grid)
        tokens = encoding.tokens[0, -grid.rows * grid.columns :].half().float().cpu()
        tokens = normalize(tokens - tokens.mean(0), dim=-1)
        ranked = rank((tokens @ tokens.T / temperature).softmax(-1), grid, regions)
        evidence = {name: each[None] for name, each in ranked.items()}
        (objects,) = locate_objects(evidence, grid, np.array([image.size * 2], float), Objlens())
        found[dataset.name(row)] = Ranked(boxes=objects.boxes, degenerate=objects.degenerate)
    write_found(out, found)
