"""What CHAIR needs beside the captions: each class's synonyms, and each image's true objects."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize

from objlens.config.errors import InputError
from objlens.datasets import records

# By image id: `objects`, the annotated classes, and `captions`, written by people.
Truth = dict[str, dict[str, list[str]]]

FORM = '{"IMAGE ID": ["dog", "couch"]}'


def read_synonyms(path: Path) -> dict[str, str]:
    """The class of each term, from lines that give a class and then its other names."""
    classes: dict[str, str] = {}
    text = normalize("NFC", records.read_text(path).lower())
    for number, line in enumerate(text.splitlines(), 1):
        if line.lstrip().startswith("#"):
            continue
        if line.lstrip().startswith(("{", "[", "<")):
            raise InputError(f"{path} should hold lines such as: dog, puppy, beagle")
        cells = (" ".join(cell.replace('"', " ").split()) for cell in re.split("[,;\t|]", line))
        terms = [cell for cell in cells if cell]
        for term in terms:
            if classes.setdefault(term, terms[0]) != terms[0]:
                raise InputError(
                    f"{path}, line {number}: {term!r:.60} names both {classes[term]!r:.60} and "
                    f"{terms[0]!r:.60}. Keep one."
                )
    if not classes:
        raise InputError(f"{path} is empty. It should hold lines such as: dog, puppy, beagle")
    return classes


def annotation_files(given: Collection[Path]) -> list[Path]:
    """The files, with those in any folder, and the captions that lie beside COCO's instances."""
    files = []
    for path in given:
        found = [path]
        if path.is_dir():
            found = [*path.glob("instances*.json"), *path.glob("annotations*/instances*.json")]
        if not found:
            raise InputError(f"{path} holds no COCO instances file. Give one, or {FORM}.")
        for file in sorted(found):
            captions = file.with_name(file.name.replace("instances", "captions"))
            files += [file, captions] if captions.is_file() else [file]
    return list({file.resolve(): file for file in files}.values())


def read_truth(
    files: Collection[Path], wanted: Collection[str], objects_only: bool = False
) -> Truth:
    """The truth of the wanted images, and of every image in a file that is not COCO's."""
    truth: Truth = {}
    human: list[tuple[str, str]] = []
    from_coco: set[str] = set()
    for path in files:
        values = records.parse(records.read_text(path), path)
        content = values[0]
        if not (isinstance(content, dict) and "annotations" in content):
            objects = _listed(values, path)
        elif _is_instances(content):
            objects = _instances(content, wanted, path)
            from_coco.update(objects)
        else:
            human += _captions(content, wanted, path)
            continue
        for image, names in objects.items():
            truth.setdefault(image, {"objects": [], "captions": []})["objects"] += names
    if lacking := [image for image in wanted if image not in truth]:
        raise InputError(
            f"The objects of {len(lacking)} of the {len(wanted)} captioned images are not in "
            f"{', '.join(map(str, files))}: {records.some(lacking)}. Give the instances file of "
            "their split, or remove the captions."
        )
    for image, caption in human:
        truth[image]["captions"].append(caption)
    bare = [image for image in wanted if image in from_coco and not truth[image]["captions"]]
    if bare and not objects_only:
        raise InputError(
            f"No human captions were found for {len(bare)} of the {len(wanted)} images, so CHAIR "
            f"would be too high: {records.some(bare)}. Give COCO's captions file of their split "
            "too. For data that has none, `objlens score chair` takes --objects-only."
        )
    return truth


def _is_instances(content: dict[str, Any]) -> bool:
    match content["annotations"]:
        case [{"caption": _}, *_]:
            return False
        case [{"bbox": _}, *_]:
            return True
    return "categories" in content


def _instances(content: Any, wanted: Collection[str], path: Path) -> dict[str, list[str]]:
    """Crowds count, and an image may have no object."""
    try:
        classes = content["categories"]
        names = {records.identifier(each["id"], path): str(each["name"]) for each in classes}
        images = (records.image_id(each["id"], path) for each in content["images"])
        found: dict[str, list[str]] = {image: [] for image in images if image in wanted}
        for image, annotation in _annotations(content, found, path):
            found[image].append(names[records.identifier(annotation["category_id"], path)])
    except (KeyError, TypeError) as error:
        raise _not_coco(path, error, "category_id") from None
    return found


def _captions(content: Any, wanted: Collection[str], path: Path) -> list[tuple[str, str]]:
    try:
        return [(key, str(each["caption"])) for key, each in _annotations(content, wanted, path)]
    except (KeyError, TypeError) as error:
        raise _not_coco(path, error, "caption") from None


def _annotations(content: Any, wanted: Collection[str], path: Path) -> Iterator[tuple[str, Any]]:
    for annotation in content["annotations"]:
        if (image := records.image_id(annotation["image_id"], path)) in wanted:
            yield image, annotation


def _not_coco(path: Path, error: Exception, key: str) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(
        f"{path} is not a whole COCO file ({cause}). Each annotation needs image_id and {key}, "
        "and instances need their `images` and `categories`, since CHAIR goes by class."
    )


def _listed(values: list[Any], path: Path) -> dict[str, list[str]]:
    rows = records.as_records(values, path)
    ids = [records.image_id(each, path) for each in records.column(rows, records.IMAGE_KEYS, path)]
    records.refuse_repeats(path, ids, "image ids")
    lists = records.column(rows, ("objects", "gt_objects", "mscoco_gt_words", "text"), path)
    for image, names in zip(ids, lists, strict=True):
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise InputError(f"{path}: image {image} has {names!r:.40}, not names as in {FORM}.")
    return dict(zip(ids, lists, strict=True))
