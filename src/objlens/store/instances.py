"""`instances.json`: found objects as a COCO instances file, with RLE masks and scores."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as rle

from objlens.store.atomic import write_text

INSTANCES = "instances.json"
CHECKSUM = "objlens_sha256"  # under `info`; it tells our own file from a user's, or one they edited


class Annotated(NamedTuple):
    """An image's size, and the `annotation` of each of its objects."""

    width: int
    height: int
    annotations: Sequence[dict[str, Any]]


def annotation(mask: NDArray[np.bool_], score: float) -> dict[str, Any]:
    """The COCO annotation of a (height, width) mask. Its `bbox` encloses the mask."""
    coded = rle.encode(np.asfortranarray(mask).view(np.uint8))
    return {
        "category_id": 1,
        "iscrowd": 0,
        "score": score,
        "bbox": rle.toBbox(coded).tolist(),
        "area": int(rle.area(coded)),
        "segmentation": {"size": coded["size"], "counts": coded["counts"].decode()},
    }


def write_instances(path: Path, found: Mapping[str, Annotated]) -> None:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for name, number in _numbers(found).items():
        width, height, objects = found[name]
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for each in objects:
            annotations.append({"id": len(annotations) + 1, "image_id": number, **each})
    content = {
        "licenses": [],
        "categories": [{"id": 1, "name": "object", "supercategory": "object"}],
        "images": images,
        "annotations": annotations,
    }
    info = {"description": "Model-labelled by objlens discover", CHECKSUM: _checksum(content)}
    write_text(path, json.dumps({"info": info, **content}) + "\n")


def is_own_instances(path: Path) -> bool:
    """Whether the file is as `write_instances` left it."""
    try:
        content = json.loads(path.read_bytes())
        return content.pop("info")[CHECKSUM] == _checksum(content)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False


def _numbers(names: Iterable[str]) -> dict[str, int]:
    """Image ids: the numbers that the files are named by, as COCO's are, or else from 1."""
    stems = {name: Path(name).stem for name in sorted(names)}
    if all(stem.isdecimal() and len(stem) < 16 for stem in stems.values()):
        numbers = {name: int(stem) for name, stem in stems.items()}
        if len(set(numbers.values())) == len(numbers):
            return numbers
    return {name: number for number, name in enumerate(stems, 1)}


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
