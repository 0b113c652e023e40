"""Store images as a head's encoder reads them: `tokens`, (images, size, size, 3) uint8.

They take the place of features, so they lie uncompressed and any row can be read alone.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from objlens.config.progress import progress
from objlens.datasets.imageset import ImageSet
from objlens.store import hdf5


def run(out: Path, *, images: Path, root: Path | None, size: int) -> None:
    source = ImageSet(images, root)
    with hdf5.create(out, "features") as file:
        stored = hdf5.reserve(file, "tokens", (len(source), size, size, 3), "uint8")
        for row in progress("pixels", range(len(source))):
            stored[row] = np.asarray(
                source.image(row).resize((size, size), Image.Resampling.BILINEAR)
            )
