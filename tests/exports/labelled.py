"""One small data set of photographs, saved as people and their tools save it."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask
from scores.shapes import COLOURS, rectangle

from objlens.api.photographs import opened
from objlens.config.scores import Quick

WIDTH, HEIGHT = 120, 90


def scenes(count=8):
    """By name: the pixels, and three boxes `x, y, width, height` with their classes."""
    random, found = np.random.default_rng(0), {}
    for number in range(count):
        pixels, things = random.integers(115, 125, (HEIGHT, WIDTH, 3), dtype=np.uint8), []
        for column in range(3):
            x, y, width, height, kind = random.integers(
                [0, 2, 18, 20, 0], [8, 45, 26, 42, 3]
            ).tolist()
            x += 4 + 39 * column
            pixels[y : y + height, x : x + width] = COLOURS[kind]
            things.append(([x, y, width, height], kind + 1))
        found[f"p{number}.png"] = pixels, things
    return found


SCENES = scenes()


def photographs(folder, change=lambda image: image, **options):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, (pixels, _) in SCENES.items():
        change(Image.fromarray(pixels)).save(Path(folder, name), **options)


def content():
    images, items = [], []
    for key, (name, (_, things)) in enumerate(SCENES.items(), 1):
        images.append({"id": key, "file_name": name, "width": WIDTH, "height": HEIGHT})
        for box, kind in things:
            item = {"id": len(items) + 1, "image_id": key, "category_id": kind, "iscrowd": 0}
            items.append(item | {"bbox": list(box), "segmentation": rectangle(*box)})
    return {"images": images, "annotations": items, "categories": []}


def coco(folder, change=lambda content: None):
    """`change` edits the file's content. Photographs are added unless there are some."""
    if not Path(folder, "images").exists():
        photographs(Path(folder, "images"))
    change(edited := content())
    (file := Path(folder, "labels.json")).write_text(json.dumps(edited))
    return file


def label_map(name, step=1):
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for label, ((x, y, width, height), _) in enumerate(SCENES[name][1], 1):
        labels[y : y + height, x : x + width] = label * step
    return labels


def masks(folder, change=lambda labels: labels):
    """`change` gives what is saved in place of each array of labels."""
    if not Path(folder, "images").exists():
        photographs(Path(folder, "images"))
    Path(folder, "masks").mkdir(exist_ok=True)
    for name in SCENES:
        made = change(label_map(name))
        image = Image.fromarray(made) if isinstance(made, np.ndarray) else made
        image.save(Path(folder, "masks", name))
    return Path(folder)


def runs(item):
    coded = mask.merge(mask.frPyObjects(item["segmentation"], HEIGHT, WIDTH))
    return coded | {"counts": coded["counts"].decode()}


def partition(labels):
    """The same for any numbering of the objects."""
    _, first, places = np.unique(labels, return_index=True, return_inverse=True)
    return np.where(labels > 0, first[places].reshape(labels.shape) + 1, labels).tobytes()


def seen(data, **options):
    """All that a score is taken from: each image's pixels, boxes and masks."""
    found, result = opened(data, None, **options), []
    for name in found.sample(None):
        example = found.example(name, 16, Quick(crop=False))
        true = example.masks and (partition(example.masks.objects), example.masks.vague.tobytes())
        boxes = sorted(example.boxes.round(6).tolist())
        result.append((Path(name).stem, example.pixels.tobytes(), boxes, true))
    return result
