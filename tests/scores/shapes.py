"""Small photographs of coloured rectangles, with their COCO file."""

import json

import numpy as np
from PIL import Image

COLOURS = [(220, 40, 40), (40, 200, 60), (50, 70, 230)]


def rectangle(x, y, width, height):
    return [[x, y, x + width, y, x + width, y + height, x, y + height]]


def coco_file(path, images, categories=()):
    """`images` gives each name its size and its annotations."""
    content = {"images": [], "annotations": [], "categories": [*categories]}
    for number, (name, ((width, height), items)) in enumerate(images.items(), 1):
        content["images"] += [{"id": number, "file_name": name, "width": width, "height": height}]
        for item in items:
            usual = {"id": len(content["annotations"]) + 1, "image_id": number, "category_id": 1}
            content["annotations"] += [usual | {"iscrowd": 0, "bbox": [0, 0, 2, 2]} | item]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def photographs(folder, count=8, name="instances.json", images="", seed=0):
    """Each shows three rectangles side by side, whose colour is their class, on grey noise."""
    random, listed = np.random.default_rng(seed), {}
    (folder / images).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        pixels, items = random.integers(100, 140, (64, 80, 3), dtype=np.uint8), []
        for column in range(3):
            x, y, width, height, kind = random.integers([0, 0, 14, 20, 0], [4, 24, 19, 40, 3])
            box = [int(x) + 8 + 22 * column, int(y), int(width), int(height)]
            pixels[y : y + height, box[0] : box[0] + width] = COLOURS[kind]
            items += [{"bbox": box, "segmentation": rectangle(*box), "category_id": int(kind) + 1}]
        Image.fromarray(pixels).save(folder / images / f"shapes{number}.png")
        listed[f"shapes{number}.png"] = (80, 64), items
    return coco_file(folder / name, listed)
