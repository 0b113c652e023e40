"""The files of one split in a COCO folder, for the benchmarks that need no boxes."""

from pathlib import Path

from objlens.config.datasets import Coco
from objlens.config.errors import InputError
from objlens.datasets.layout import read_text, require
from objlens.datasets.records import identifier, parse


def annotations(kind: str, settings: Coco, root: Path) -> Path:
    """The split's `instances` or `captions`, below the folder that `coco.locate` gives."""
    require(root)
    name = f"{kind}_{settings.split}.json"
    if not (found := sorted(root.glob(f"annotations*/{name}"))):
        raise InputError(f"{root} holds no annotations/{name}. Add it from COCO's annotations.")
    return found[0]


def image_folder(settings: Coco, root: Path) -> str:
    require(root)
    return settings.split if (root / settings.split).is_dir() else f"images/{settings.split}"


def coco_images(settings: Coco, root: Path) -> dict[str, str]:
    """Each image's path below `root`, by its id."""
    path, folder = annotations("instances", settings, root), image_folder(settings, root)
    try:
        images = parse(read_text(path), path)[0]["images"]
        found = {identifier(each["id"], path): f"{folder}/{each['file_name']}" for each in images}
    except (KeyError, TypeError):
        found = {}
    if not found:
        raise InputError(f"{path} is not a COCO file. It needs `images`, with id and file_name.")
    return found
