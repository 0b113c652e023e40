"""Tiny data sets in their publishers' layouts."""

import json
from types import SimpleNamespace

from PIL import Image

EDGES = ("xmin", "ymin", "xmax", "ymax")


def study(**datasets):
    return SimpleNamespace(datasets=datasets)


def photo(path, shade=128, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (40, 30), (shade, 0, 0)).save(path, **options)
    return path


def bndbox(box):
    edges = "".join(f"<{edge}>{value}</{edge}>" for edge, value in zip(EDGES, box, strict=True))
    return f"<bndbox>{edges}</bndbox>"


def voc(parent, objects=None, year=2007):
    """`objects` maps a stem to its boxes, as VOC writes them. Returns the year's folder."""
    objects = objects or {"a": [(1, 1, 20, 30)], "b": [(11, 11, 30, 20), (1, 1, 4, 4)]}
    folder = parent / "VOCdevkit" / f"VOC{year}"
    (folder / "Annotations").mkdir(parents=True)
    (folder / "ImageSets/Main").mkdir(parents=True)
    (folder / "ImageSets/Main/trainval.txt").write_text("".join(f"{stem}\n" for stem in objects))
    part = f"<part><name>head</name>{bndbox((2, 2, 3, 3))}</part>"
    for stem, boxes in objects.items():
        items = "".join(
            f"<object><difficult>1</difficult>{part}{bndbox(box)}</object>" for box in boxes
        )
        (folder / f"Annotations/{stem}.xml").write_text(f"<annotation>{items}</annotation>")
        photo(folder / f"JPEGImages/{stem}.jpg")
    return folder


def coco(root, split="train2014", images="."):
    """Image 1 has an object and a crowd, 2 only a crowd, 3 nothing, and 4 an object."""
    items = [(1, [0.4, 1.6, 10.4, 10.2], 0), (1, [0, 0, 40, 30], 1), (2, [0, 0, 9, 9], 1)]
    items.append((4, [5, 5, 20, 20], 0))
    content = {
        "images": [{"id": key, "file_name": f"{key}.jpg"} for key in (1, 2, 3, 4)],
        "annotations": [
            {"id": n, "image_id": key, "bbox": box, "iscrowd": crowd, "category_id": 1}
            for n, (key, box, crowd) in enumerate(items)
        ],
        "categories": [{"id": 1, "name": "thing"}],
    }
    for image in content["images"]:
        photo(root / images / split / image["file_name"])
    instances = root / f"annotations/instances_{split}.json"
    instances.parent.mkdir()
    instances.write_text(json.dumps(content))
    return instances


def vqa(root, rows, text=".", images="."):
    """`rows` are (image id, answer type, answer), the same in both splits."""
    (root / text).mkdir(parents=True, exist_ok=True)
    for split in ("train2014", "val2014"):
        ids = [{"question_id": n, "image_id": row[0]} for n, row in enumerate(rows)]
        asked = [{**key, "question": f"{split} {key['question_id']}?"} for key in ids]
        answered = [
            {**key, "answer_type": kind, "multiple_choice_answer": answer}
            for key, (_, kind, answer) in zip(ids, rows, strict=True)
        ]
        questions = root / text / f"v2_OpenEnded_mscoco_{split}_questions.json"
        questions.write_text(json.dumps({"questions": asked}))
        annotations = root / text / f"v2_mscoco_{split}_annotations.json"
        annotations.write_text(json.dumps({"annotations": answered[::-1]}))
        for key in {row[0] for row in rows}:
            photo(root / images / split / f"COCO_{split}_{key:012d}.jpg")
    return root
