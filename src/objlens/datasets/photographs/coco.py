"""COCO's instances, at LOST's protocol: crowds are dropped, and corners are rounded."""

from collections.abc import Container
from dataclasses import replace
from pathlib import Path, PurePosixPath

from objlens.config.datasets import Coco
from objlens.config.errors import InputError
from objlens.datasets.images import list_images
from objlens.datasets.layout import find_below, read_lines, require_files
from objlens.datasets.masks.check import store
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.outlined import Outlined
from objlens.datasets.photographs.coco_file import read_instances
from objlens.datasets.sample import sample


def locate(settings: Coco, root: Path) -> Path:
    """The folder above the annotations' own: from itself, its parent, or something in it."""
    name = f"instances_{settings.split}.json"
    for folder in (root, *root.parents[:2]):
        inside = folder == root or root.name in {settings.split, "annotations", "images", name}
        if inside and any(folder.glob(f"annotations*/{name}")):
            return folder
    if found := find_below(root, f"annotations*/{name}", depth=2):
        return found.parents[1]
    raise InputError(f"{root} holds no annotations/{name}. {_layout(settings)}")


def files(settings: Coco, root: Path) -> list[Path]:
    """Every image in the split's folder: listing them is far cheaper than reading annotations."""
    instances, folder = parts(settings, locate(settings, root))
    return [instances, *list_images(folder)]


def write(settings: Coco, root: Path, out: Path, only: Path | None = None) -> list[str]:
    """Store the images that have an object.

    Args:
        only: The list that `settings.only` names.
    """
    root = locate(settings, root)
    path, folder = parts(settings, root)
    instances = read_instances(path)
    chosen = list(instances.images) if only is None else listed(instances.images, only, path)
    if settings.sample:
        chosen = sorted(sample(chosen, settings.sample))
    boxed = [name for name in chosen if instances.boxes(name)]
    remedy = "Complete the folder, or list the images to use in a file, and name it in `only`."
    require_files(folder, boxed, remedy)
    prefix = folder.relative_to(root).as_posix()
    names = {f"{prefix}/{name}": name for name in boxed}
    file = CocoMasks(replace(instances, has_masks=False))  # only the boxes are stored
    source = Outlined(root, file, names, published=True, unlabelled=len(chosen) - len(boxed))
    return store(out, source, names, settings.split, settings.skip_unreadable)


def listed(truth: Container[str], only: Path, source: Path) -> list[str]:
    """The images that the text file `only` names, with or without their folder."""
    lines = [line.replace("\\", "/") for line in read_lines(only)]
    names = [line if line in truth else PurePosixPath(line).name for line in lines]
    if not names:
        raise InputError(f"{only} lists no image. It should hold one file name a line.")
    if unknown := [name for name in names if name not in truth]:
        raise InputError(
            f"{len(unknown)} of the {len(names)} images in {only} are not in {source}, such "
            f"as {unknown[0]}. The list must be of the same split; COCO20k's is train2014."
        )
    return list(dict.fromkeys(names))


def parts(settings: Coco, root: Path) -> tuple[Path, Path]:
    """The instances file, and the folder of images."""
    instances = min(root.glob(f"annotations*/instances_{settings.split}.json"))
    for folder in (root / settings.split, root / "images" / settings.split):
        if folder.is_dir():
            return instances, folder
    raise InputError(f"{root} holds no {settings.split}/. {_layout(settings)}")


def _layout(settings: Coco) -> str:
    return (
        f"A COCO folder holds annotations/instances_{settings.split}.json, and the images in "
        f"{settings.split}/ or images/{settings.split}/."
    )
