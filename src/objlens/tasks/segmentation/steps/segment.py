"""Store what a model makes of the first test images. Each array is there if the model has it.

| HDF5 name | Holds |
|---|---|
| `rows` | (images,) their rows in the data set |
| `segments` | (images, height, width), each pixel's strongest mask, at the data set's size |
| `squared_error` | (images,) of the reconstruction, at the size that the model sees |
| `reconstructions` | (at most `PICTURES`, side, side, 3) uint8 |
"""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from objlens.backbones.device import autocast, default_device
from objlens.config.models import Model
from objlens.config.progress import progress
from objlens.config.threads import threads
from objlens.config.trained import Trained
from objlens.datasets.imageset import ImageSet
from objlens.metrics.segmentation import squared_error
from objlens.representations.extraction import batches
from objlens.representations.fit import read_inputs
from objlens.representations.representation import load_representation
from objlens.representations.segments import segments
from objlens.store import hdf5
from objlens.tasks.shared.trained import open_trained, readers

PICTURES = 8


def run(
    out: Path,
    *,
    images: Path,
    root: Path | None,
    model: Model,
    limit: int | None,
    precision: str,
    **rest: Any,
) -> None:
    """`rest` is what else `open_trained`, or a frozen model's `load`, takes."""
    device, scenes = default_device(), ImageSet(images, root)
    rows = scenes.splits["test"][:limit]
    size = scenes.image(rows[0]).size[::-1]
    count = threads()
    if isinstance(model, Trained):
        trained, source = open_trained(images, root, model, **rest)
        count = readers(source)
        read: Any = partial(read_inputs, trained, source)
        encode: Any = partial(trained.encode, decode=True)
    else:
        frozen = load_representation(model, device, **rest)
        read, encode = lambda batch: frozen.prepare([*map(scenes.image, batch)]), frozen.encode

    found: dict[str, list[Any]] = defaultdict(list)
    with progress("segmenting", total=len(rows)) as bar:
        for inputs in batches(read, rows, device, count):
            with torch.no_grad(), autocast(device, precision):
                encoding = encode(inputs)
            if encoding.masks is not None:
                found["segments"] += list(segments(encoding.masks, size))
            if encoding.reconstruction is not None:
                drawn = encoding.reconstruction.float().cpu().numpy()
                found["squared_error"] += map(squared_error, inputs.numpy(), drawn)
                shown = drawn[: PICTURES - len(found["reconstructions"])].transpose(0, 2, 3, 1)
                found["reconstructions"] += list((255 * shown.clip(0, 1)).round().astype(np.uint8))
            bar.update(len(inputs))

    with hdf5.create(out, "segments") as file:
        for name, values in {"rows": rows, **found}.items():
            file.create_dataset(name, data=np.array(values), compression="gzip")
