"""The classes in each image of a COCO instances file, which POPE's questions are built from."""

from pathlib import Path

from objlens.config.errors import InputError
from objlens.datasets.photographs.coco_file import read_instances


def read_classes(path: Path) -> dict[str, set[str]]:
    """By file name. Crowds count. Names that differ only in case or spacing are one class."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a COCO instances file.")
    instances, spelt = read_instances(path), dict[str, str]()
    names = {}
    for key, given in instances.categories.items():
        name = " ".join(given.replace("_", " ").split())
        names[key] = spelt.setdefault(name.casefold(), name)
    for image, items in instances.annotations.items():
        for item in items:
            if not names.get(item["category_id"]):
                raise InputError(
                    f"{path}: an annotation of {image} has the category_id {item['category_id']}, "
                    "which has no name under `categories`. Name it, so that it can be asked about."
                )
    return {
        image: {names[item["category_id"]] for item in items}
        for image, items in instances.annotations.items()
    }


def nothing_to_ask(path: Path, per_image: int, setting: str) -> InputError:
    remedy = f"Lower {setting}" if per_image > 1 else "Give a file with more classes"
    return InputError(
        f"No image of {path} both holds {per_image} of its classes and lacks {per_image}, as "
        f"POPE's questions need. {remedy}."
    )
