"""A user's images with a file of scenes in CLEVR's format, in whatever words it uses."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError
from objlens.config.own_data import OwnScenes
from objlens.datasets.images import read_image, readable
from objlens.datasets.own import own_images
from objlens.datasets.own.own_images import SPLITS, labels_path
from objlens.datasets.scenewriter import Scene, write_scenes
from objlens.datasets.synthetic.clevr_json import SceneFile, stream_records
from objlens.datasets.synthetic.renders import crop_image

FEWEST_SCENES = 10  # which gives each split one
POSITIONS = ("3d_coords", "pixel_coords")

locate = own_images.image_folder


def files(settings: OwnScenes, root: Path) -> list[Path]:
    path = labels_path(settings)
    return [path, *(root / name for name in _names(path, root))]


def write(settings: OwnScenes, root: Path, out: Path) -> None:
    path = labels_path(settings)
    listing, names, positions = SceneFile(path), _names(path, root), _positions(path)
    if (most := listing.vocabulary.max_objects) > settings.max_objects:
        raise InputError(f"{path} has a scene of {most} objects. Set `max_objects: {most}`.")
    if len(set(names)) < len(names):
        raise InputError(f"{path} has two scenes of one image. Keep one.")
    kept, skipped = readable({name: root / name for name in names}, settings.skip_unreadable)
    digests = own_images.digests(kept, root)
    if len(set(digests.values())) < FEWEST_SCENES:
        raise InputError(f"{path} has under {FEWEST_SCENES} images, too few to split. Add more.")
    split = own_images.seeded_split(digests, settings.seed, path)
    rows = {part: [i for i, name in enumerate(names) if split.get(name) == part] for part in SPLITS}
    ((_, labels),) = listing.blocks(len(listing))

    def scenes() -> Iterator[Scene]:
        for row in (row for part in rows.values() for row in part):
            image, count = read_image(root / names[row]), labels.counts[row]
            pixels = crop_image(image, (0, 0, *image.size), settings.image_size)
            words = zip(
                listing.vocabulary.attributes.items(), labels.attributes[row].T, strict=True
            )
            named = {key: [values[c] for c in codes[:count]] for (key, values), codes in words}
            numbers = dict(zip("xy", positions[row].T, strict=True)) if positions else {}
            relations = labels.relations[row, :, :count, :count]
            yield Scene(names[row], pixels, None, named, numbers, relations)

    sizes = {name: len(part) for name, part in rows.items()}
    write_scenes(out, str(path), listing.vocabulary, sizes, scenes(), skipped=skipped)


def _names(path: Path, root: Path) -> list[str]:
    """Each scene's image, from `root`."""
    given: list[Any] = [scene.get("image_filename") for scene in stream_records(path, "scenes")]
    for position, name in enumerate(given):
        if not isinstance(name, str):
            raise InputError(f"{path}, scenes[{position}]: it has no image_filename. Add it.")
    found = own_images.find(given, root, path)
    return [found[name] for name in given]


def _positions(path: Path) -> list[NDArray[np.float64]] | None:
    """Each scene's (objects, 2) x and y, from the first of `POSITIONS` that all objects have."""
    for key in POSITIONS:
        try:
            return [
                np.array([each[key][:2] for each in scene["objects"]], float).reshape(-1, 2)
                for scene in stream_records(path, "scenes")
            ]
        except KeyError:
            continue
        except (TypeError, ValueError):
            raise InputError(f"{path}: each {key} must be a list of two numbers or more.") from None
    return None
