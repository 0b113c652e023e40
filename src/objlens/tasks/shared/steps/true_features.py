"""Store every scene's true properties as features."""

from pathlib import Path

from objlens.datasets.sceneset import SceneSet
from objlens.representations.ground_truth import tokens
from objlens.store import hdf5

# Scenes held at a time. The first block of training scenes sets the scale of the numbers.
BLOCK = 10_000


def run(out: Path, *, images: Path) -> None:
    scenes = SceneSet(images)
    first = scenes.splits["train"][:BLOCK]
    scale = scenes.properties(first.start, first.stop).moments()
    with hdf5.create(out, "features") as file:
        for start in range(0, len(scenes), BLOCK):
            block = tokens(scenes.properties(start, start + BLOCK), scenes.categories, scale)
            if not start:
                stored = hdf5.reserve(file, "tokens", (len(scenes), *block.shape[1:]), "float16")
            stored[start : start + BLOCK] = block.astype("float16")
