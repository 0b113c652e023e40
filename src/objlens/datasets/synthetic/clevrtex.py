"""CLEVRTex, as its authors publish it: an image, a mask and a JSON file for each scene."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from objlens.config.errors import InputError
from objlens.config.scenes import ClevrTex
from objlens.datasets.layout import MAX_DEPTH, require
from objlens.datasets.scenes import Vocabulary
from objlens.datasets.scenewriter import Scene, write_scenes
from objlens.datasets.synthetic import audit, renders
from objlens.datasets.synthetic.entities import mismatch
from objlens.datasets.synthetic.geometry import GROUND

PREFIX = "CLEVRTEX_full_"
ENDINGS = (".json", ".png", "_flat.png")
SIZE, CROP = (320, 240), (64, 24, 256, 216)

# The 60 materials are a property only: their names mean nothing to a text model.
VOCABULARY = Vocabulary(
    {"size": ("small", "medium", "large"), "shape": ("cube", "sphere", "cylinder", "monkey")},
    tuple(GROUND),
    ClevrTex.max_objects,
)


def files(settings: ClevrTex, root: Path | None) -> list[Path]:
    stems = chain(*_ranges(settings, root).values())
    paths = [Path(stem + ending) for stem in stems for ending in ENDINGS]
    if missing := next((path for path in paths if not path.is_file()), None):
        raise InputError(
            f"{missing} is missing. Each scene needs its {', '.join(ENDINGS)} files. "
            "Unpack the archive again."
        )
    return paths


def write(settings: ClevrTex, root: Path | None, out: Path) -> None:
    assert root is not None
    ranges = _ranges(settings, root)
    sizes = {split: getattr(settings, split) for split in ranges}
    notes: Counter[str] = Counter()

    def scenes(split: str) -> Iterator[Scene]:
        found = 0
        for stem in ranges[split]:
            scene = _scene(stem, settings.image_size)
            if renders.keep(renders.all_in_view(scene), settings.drop_hidden, notes):
                yield scene
                found += 1
                if found == sizes[split]:
                    return
        raise InputError(
            f"{root} has only {found:,} {split} scenes with every object in view. "
            f"Lower {split} from {sizes[split]:,}, or turn drop_hidden off."
        )

    stream = chain(*map(scenes, ranges))
    check = partial(audit.check_ground_relations, root)
    write_scenes(out, str(root), VOCABULARY, sizes, stream, notes, check)


def _ranges(settings: ClevrTex, root: Path | None) -> dict[str, Sequence[str]]:
    """Each official split's scenes: a tenth for test, a tenth for validation, then training."""
    assert root is not None
    stems = _stems(root)
    first, second = len(stems) // 10, len(stems) // 5
    ranges = {"test": stems[:first], "val": stems[first:second], "train": stems[second:]}
    for split, members in ranges.items():
        if len(members) < getattr(settings, split):
            raise InputError(
                f"{root} has {len(stems):,} of CLEVRTex's 50,000 scenes, which leaves "
                f"{len(members):,} for {split}. Lower {split} from {getattr(settings, split):,}, "
                "or unpack all five parts."
            )
    return dict(ranges)


def _stems(root: Path) -> list[str]:
    """Every scene's path without its ending, in order."""
    require(root)
    stems: dict[int, str] = {}
    # One level more than usual, since the scenes lie in numbered subfolders.
    for level in range(MAX_DEPTH + 2):
        for path in root.glob("[!.]*/" * level + PREFIX + "[0-9]" * 6 + ".json"):
            stem = str(path.with_suffix(""))
            other = Path(stems.setdefault(int(stem[-6:]), stem) + ".json")
            if other != path and not other.samefile(path):
                raise InputError(f"{other} and {path} are one scene. Give a path with one copy.")
        if stems:
            break
    missing = next((index for index in range(len(stems) or 1) if index not in stems), None)
    if missing is not None:
        raise InputError(
            f"{root} has no {PREFIX}{missing:06d}.json. It should hold the folder clevrtex_full, "
            "with all five parts unpacked into it."
        )
    return [stems[index] for index in range(len(stems))]


def _scene(stem: str, side: int) -> Scene:
    described, picture, flat = (Path(stem + ending) for ending in ENDINGS)
    try:
        scene = json.loads(described.read_bytes())
        indices = [each["index"] for each in scene["objects"]]
        labels = renders.read_labels(scene, ("size", "material", "shape"))
    except renders.MALFORMED as error:
        raise mismatch(
            described, f"it is not a scene's JSON ({type(error).__name__}: {error})"
        ) from None
    if indices != list(range(1, len(indices) + 1)):
        raise mismatch(described, "its objects are not numbered in order from 1")
    mask = np.asarray(renders.read_png(flat, SIZE))
    if mask.ndim != 2 or mask.dtype != np.uint8 or mask.max() > len(indices):
        raise mismatch(flat, f"it is not a map of the labels 0 to {len(indices)}")
    pixels = renders.crop_image(renders.read_png(picture, SIZE), CROP, side)
    return Scene(described.stem, pixels, renders.crop_mask(mask, CROP, side), *labels)
