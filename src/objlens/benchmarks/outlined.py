"""Photographs with outlined objects, to time things on."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from objlens.benchmarks.features import write_jpegs
from objlens.config.errors import InputError
from objlens.config.own_data import OwnBoxes
from objlens.datasets.masks.sources import annotated
from objlens.datasets.own import own_boxes

OBJECTS, CLASSES = 7, 80  # in an image and in all, as in COCO


def outlined(folder: Path, count: int, data: Path | None = None) -> tuple[Path, list[Path]]:
    """A COCO file and its images.

    Args:
        data: Such a file, which is taken whole; or a folder of JPEGs, which get ellipses for
            objects, and are shifted to make more if need be. By default, JPEGs are generated.
    """
    if data and data.is_file():
        settings = OwnBoxes(path=str(data := data.absolute()))
        root = own_boxes.locate(settings, data)
        return data, [root / name for name in annotated(settings, root).names]
    folder.mkdir(exist_ok=True)
    if data is None:
        write_jpegs(data := folder, count)
    if not (sources := sorted(data.absolute().rglob("*.jpg"))):
        raise InputError(f"{data} is no COCO file, and no folder with .jpg files. Give one.")

    random, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    files, images, annotations = [folder / f"photo{n}.jpg" for n in range(count)], [], []
    for number, file in enumerate(files):
        times, place = divmod(number, len(sources))
        with Image.open(sources[place]) as image:
            width, height = size = image.size
            if times:  # a plain copy would be left out of the scores
                shift = (random.uniform(0.1, 0.9, 2) * size).astype(int).tolist()
                ImageChops.offset(image, *shift).save(file, quality=90)
            else:
                file.symlink_to(sources[place])
        images.append({"id": number, "file_name": file.name, "width": width, "height": height})
        for kind in random.integers(CLASSES, size=OBJECTS).tolist():
            outline = size * (
                random.uniform(0.22, 0.78, 2) + circle * random.uniform(0.03, 0.22, 2)
            )
            shape = {"category_id": kind, "segmentation": [outline.ravel().tolist()]}
            annotations.append({"image_id": number} | shape)
    labels = folder / "instances.json"
    labels.write_text(json.dumps({"images": images, "annotations": annotations}), encoding="utf-8")
    return labels, files
