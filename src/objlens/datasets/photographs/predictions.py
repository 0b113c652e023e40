"""Boxes in COCO's results format, `[{"image_id": 9, "bbox": [x, y, w, h], "score": 0.9}, ...]`."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from objlens.config.errors import InputError
from objlens.datasets.imageset import Box
from objlens.datasets.photographs.coco_file import ImageIds, box_of
from objlens.datasets.records import identifier, image_file, image_id

FORM = '[{"image_id": 9, "bbox": [x, y, width, height], "score": 0.9}]'

# What an `image_id` is: the id in the labels, or the number in the file's name.
Ids = Literal["labels", "names"]


def are_named(results: list[Any]) -> bool:
    """Whether each entry has its image's file name, which says more than any number."""
    return bool(results) and all(isinstance(each, dict) and image_file(each) for each in results)


def best_boxes(results: list[Any], path: Path, by_name: bool = False) -> dict[str, Box]:
    """By image id or name, the corners of the box with the highest score; of equals, the first."""
    found: dict[str, list[tuple[float | None, Box]]] = defaultdict(list)
    for number, item in enumerate(results, 1):
        try:
            if not isinstance(item, dict):
                raise TypeError(f"it is {item!r:.40}")
            x, y, width, height = box_of(item, "it")
            score = None if item.get("score") is None else float(item["score"])
            if score is not None and math.isnan(score):
                raise ValueError("its score is not a number")
            key = image_file(item) if by_name else identifier(item["image_id"], path)
            found[key].append((score, (x, y, x + width, y + height)))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path}, entry {number}: {cause}. COCO's results are {FORM}."
            ) from None
    for key, boxes in found.items():
        if len(boxes) > 1 and any(score is None for score, _ in boxes):
            raise InputError(
                f"{path} has {len(boxes)} boxes for the image {key}, and CorLoc takes one. Give "
                "each a `score`, or keep the best."
            )
    return {key: max(boxes, key=lambda box: box[0] or 0)[1] for key, boxes in found.items()}


def name_ids(
    keys: Collection[str],
    ids: ImageIds | None,
    names: Collection[str],
    path: Path,
    meant: Ids | None = None,
) -> dict[str, str]:
    """The image of each id that has one.

    Args:
        ids: Those of the ground truth, if it is a COCO file. VOC has none, and some detectors
            ignore them: the id is then the file's name, or the number in it.
    """
    stems, numbers = defaultdict(set), defaultdict(set)
    for name in names:
        stem = image_id(name, path)
        for spelling in (stem, stem.replace("_", "")):  # 2008_000008 becomes 2008000008
            stems[spelling].add(name)
        if len(runs := re.findall("[0-9]+", stem)) == 1:  # frame_0008 becomes 8
            numbers[identifier(runs[0], path)].add(name)
    named = {key: stems[image_id(key, path)] or numbers[key] for key in keys}
    by_stem = {key: min(near) for key, near in named.items() if len(near) == 1}
    by_id = {key: known for key in keys if ids and (known := ids.name(key))}
    if meant:
        return by_id if meant == "labels" else by_stem
    if by_id and len(by_stem) >= len(by_id) and by_stem != by_id:
        raise InputError(
            f"{path}: {len(by_id)} of its {len(keys)} image ids are ids of the ground truth, and "
            f"{len(by_stem)} are file names of other images, so either could be meant. Pass "
            "--ids names if each is the number in its file's name, or else --ids labels."
        )
    return by_id or by_stem
