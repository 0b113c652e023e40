"""A control for guidance: maps of all annotated objects, the best that any method could find."""

from pathlib import Path

import numpy as np
from PIL import Image

from objlens.config.datasets import Coco
from objlens.config.errors import InputError
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.photographs.coco_folder import annotations, image_folder
from objlens.store.object_maps import write_maps
from objlens.store.prompts import read_rows

SIDE = 224  # at most, which keeps 500 maps under 100 MB


def run(out: Path, *, prompts: Path, settings: Coco, root: Path) -> None:
    file, folder = annotations("instances", settings, root), image_folder(settings, root)
    truth = CocoMasks(file)
    truth.require_masks()
    maps = {}
    for image in dict.fromkeys(row["image"] for row in read_rows(prompts, "prompts")):
        name = image.removeprefix(f"{folder}/")
        if name not in truth.instances.images:
            raise InputError(f"{file} lacks {name}, whose true masks are needed. Add it.")
        # Overlaps, and the boxes of objects without an outline, have a label other than 0 too.
        whole = Image.fromarray((truth.masks(name).objects != 0).astype(np.float32))
        whole.thumbnail((SIDE, SIDE), Image.Resampling.BOX)
        maps[image] = np.asarray(whole)
    write_maps(out, maps)
