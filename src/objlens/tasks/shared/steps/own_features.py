"""Store the features of a user's own file, in the order of a data set's images."""

from pathlib import Path

from objlens.config.progress import progress
from objlens.datasets.imageset import ImageSet
from objlens.representations.features import FeatureFile
from objlens.store import hdf5

BLOCK = 64


def run(out: Path, *, images: Path, file: Path) -> None:
    names = ImageSet(images).names()
    source = FeatureFile(file, names)
    shape = (len(names), *source.read([0]).tokens.shape[1:])
    with hdf5.create(out, "features") as stored:
        tokens = hdf5.reserve(stored, "tokens", shape, "float16")
        for start in progress("features", range(0, len(names), BLOCK)):
            rows = range(len(names))[start : start + BLOCK]
            tokens[rows.start : rows.stop] = source.read(rows).tokens.numpy()
