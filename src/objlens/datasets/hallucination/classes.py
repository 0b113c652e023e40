"""The classes in each image of a COCO instances file, which POPE's questions are built from."""

from pathlib import Path

from objlens.config.errors import InputError
from objlens.datasets.photographs.coco_file import read_instances


def read_classes(path: Path) -> dict[str, set[str]]:
    """By file name. Crowds count. Names that differ only in case or spacing are one class."""
    instances, spelt = read_instances(path), dict[str, str]()
    names = {}
    for key, given in instances.categories.items():
        name = " ".join(given.replace("_", " ").split())
        names[key] = spelt.setdefault(name.casefold(), name)
    kinds = {image: {each.kind for each in instances.items(image)} for image in instances.images}
    for image, found in kinds.items():
        for kind in (kind for kind in found if not names.get(kind or "")):
            raise InputError(
                f"{path}: an annotation of {image} has the category_id {kind}, which has no name "
                "under `categories`. Name it, so that it can be asked about."
            )
    return {image: {names[kind or ""] for kind in found} for image, found in kinds.items()}


def nothing_to_ask(path: Path, per_image: int, setting: str) -> InputError:
    remedy = f"Lower {setting}" if per_image > 1 else "Give a file with more classes"
    return InputError(
        f"No image of {path} both holds {per_image} of its classes and lacks {per_image}, as "
        f"POPE's questions need. {remedy}."
    )
