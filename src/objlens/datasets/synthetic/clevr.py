"""The official CLEVR v1.0 folder. It has no masks, and so no boxes.

Its training scenes come first, then its validation scenes; its test scenes are not published.

About half of those 85,000 scenes have at most six objects, which is too few for the paper's split.
A scene whose image is absent is left out.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from objlens.config.errors import InputError
from objlens.config.scenes import Clevr
from objlens.datasets.layout import find_below, require
from objlens.datasets.scenewriter import Scene, write_scenes
from objlens.datasets.synthetic import clevr_json, renders
from objlens.datasets.synthetic.entities import mismatch

FIRST = "CLEVR_train_scenes.json"
SIZE = (480, 320)
# The view that the paper's crop gives of DeepMind's renders, which are two thirds as wide.
CROP = (96, 24, 384, 312)
FOCAL_LENGTH = 525  # In pixels.


def files(settings: Clevr, root: Path | None) -> list[Path]:
    parts = _parts(root)
    images = [path for folder in parts.values() for path in sorted(folder.glob("CLEVR_*.png"))]
    return [*parts, *images]


def write(settings: Clevr, root: Path | None, out: Path) -> None:
    notes: Counter[str] = Counter()
    scenes = (
        scene
        for listing, folder in _parts(root).items()
        for scene in _scenes(settings, listing, folder, notes)
    )
    sizes = {"train": settings.train, "val": settings.val, "test": settings.test}
    vocabulary = renders.clevr_vocabulary(settings.max_objects)
    write_scenes(out, str(root), vocabulary, sizes, scenes, notes)


def _parts(root: Path | None) -> dict[Path, Path]:
    """Each scenes file that is present, with the folder of its images."""
    assert root is not None
    require(root)
    first = root if root.is_file() else find_below(root, FIRST)
    if first is None or first.name != FIRST:
        raise InputError(
            f"{root} should hold CLEVR_v1.0, with scenes/{FIRST} and images/train. "
            "Unpack CLEVR_v1.0.zip there."
        )
    top = first.absolute().parent.parent
    if not (top / "images" / "train").is_dir():
        raise InputError(f"{top} has scenes but no images/train. Unpack CLEVR_v1.0.zip there.")
    parts = {
        first.with_name(f"CLEVR_{part}_scenes.json"): top / "images" / part
        for part in ("train", "val")
    }
    return {listing: folder for listing, folder in parts.items() if listing.is_file()}


def _scenes(settings: Clevr, listing: Path, folder: Path, notes: Counter[str]) -> Iterator[Scene]:
    attributes = renders.clevr_vocabulary(settings.max_objects).attributes
    for index, scene in enumerate(clevr_json.stream_records(listing, "scenes")):
        try:
            if not renders.fits(len(scene["objects"]), settings.max_objects, notes):
                continue
            picture = folder / Path(scene["image_filename"]).name
            labels, in_view = renders.read_labels(scene, attributes), _all_in_view(scene)
        except renders.MALFORMED as error:
            fault = f"scene {index} is not a CLEVR scene ({type(error).__name__}: {error})"
            raise mismatch(listing, fault) from None
        if not picture.is_file():
            notes["left out for want of an image"] += 1
        elif renders.keep(in_view, settings.drop_hidden, notes):
            pixels = renders.crop_image(renders.read_png(picture, SIZE), CROP, settings.image_size)
            yield Scene(picture.stem, pixels, None, *labels)


def _all_in_view(scene: dict[str, Any]) -> bool:
    """Whether the crop keeps every object. With no masks, each object is treated as a ball."""
    x, y, depth = np.array([each["pixel_coords"] for each in scene["objects"]], float).T
    radius = FOCAL_LENGTH * np.array([each["3d_coords"][2] for each in scene["objects"]]) / depth
    left, top, right, bottom = CROP
    return bool((np.max([left - x, x - right, top - y, y - bottom], axis=0) < radius).all())
