"""Keep small copies of a few test images, so that galleries are drawn without the raw data.

| HDF5 name | Holds |
|---|---|
| `ROW` | (height, width, 3) uint8, the image in that row of the data set |
| its attribute `size` | The width and height of the original |
"""

from pathlib import Path

import numpy as np

from objlens.datasets.imageset import ImageSet
from objlens.store import hdf5

IMAGES, SIDE = 48, 256


def run(out: Path, *, images: Path, root: Path | None) -> None:
    dataset = ImageSet(images, root)
    with hdf5.create(out, "pictures") as file:
        for row in dataset.sampled_rows(IMAGES):
            image = dataset.image(row)
            size = image.size
            image.thumbnail((SIDE, SIDE))
            stored = file.create_dataset(str(row), data=np.asarray(image), compression="gzip")
            stored.attrs["size"] = size
