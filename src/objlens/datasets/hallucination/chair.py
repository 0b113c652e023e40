"""What CHAIR needs beside the captions: each class's synonyms, and each image's true objects."""

import re
from collections.abc import Collection, Iterator, Mapping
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
    files: Collection[Path],
    wanted: Collection[str],
    objects_only: bool = False,
    named: Mapping[str, str] | None = None,
) -> Truth:
    """The truth of the wanted images, and of every image in a file that is not COCO's.

    Args:
        named: The file name, spelt as an id, of each wanted image that has one. It outranks the id.
            None if the ids were taken from these very files.
    """
    by_name = {name: image for image, name in (named or {}).items()}
    owners: dict[str, str] = {}  # the wanted image that each of COCO's ids stands for
    truth: Truth = {}
    human: list[tuple[str, str]] = []
    from_coco: set[str] = set()
    for path in files:
        values = records.parse(records.read_text(path), path)
        content = values[0]
        if not (isinstance(content, dict) and "annotations" in content):
            objects = _listed(values, path)
            if by_name and by_name.keys() <= objects.keys():
                objects = {
                    by_name.get(key, key): objects[key]
                    for key in objects
                    if key in by_name or key not in wanted
                }
        elif _is_instances(content):
            owners |= (own := _owners(content, wanted, named, path))
            objects = _instances(content, own, path)
            from_coco.update(objects)
        else:
            human += _captions(content, path)
            continue
        for image, names in objects.items():
            truth.setdefault(image, {"objects": [], "captions": []})["objects"] += names
    if lacking := [image for image in wanted if image not in truth]:
        raise InputError(
            f"The objects of {len(lacking)} of the {len(wanted)} captioned images are not in "
            f"{', '.join(map(str, files))}: {records.some(lacking)}. Give the instances file of "
            "their split, or remove the captions."
        )
    unowned = {*wanted} - {*owners.values()}
    for key, caption in human:
        if key in owners or key in unowned:
            truth[owners.get(key, key)]["captions"].append(caption)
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


def _owners(
    content: Any, wanted: Collection[str], named: Mapping[str, str] | None, path: Path
) -> dict[str, str]:
    """For each id of the file that is wanted, the name under which it is."""
    try:
        listed = {records.image_id(each["id"], path): each for each in content["images"]}
        given = {key: each.get("file_name") for key, each in listed.items()}
        files = {key: records.image_id(name, path) for key, name in given.items() if name}
    except (KeyError, TypeError, AttributeError) as error:
        raise _not_coco(path, error, "category_id") from None
    if named is None:
        return {image: image for image in wanted if image in listed}
    ids = {name: key for key, name in files.items()}
    numbers = [image for image in wanted if image not in named]
    if all(n in ids and n in listed for n in numbers) and any(ids[n] != n for n in numbers):
        raise InputError(
            f"{path}: each caption's number is one image's id there, and the number in another's "
            "file name, so either could be meant. Give each caption its image's `file_name`."
        )
    found = {image: image for image in numbers if image in listed}
    for image, name in named.items():
        # Labels without file names leave only the id.
        if name in ids or (image in listed and image not in files):
            found[ids.get(name, image)] = image
    return found


def _instances(content: Any, owners: Mapping[str, str], path: Path) -> dict[str, list[str]]:
    """Crowds count, and an image may have no object."""
    try:
        classes = content["categories"]
        names = {records.identifier(each["id"], path): str(each["name"]) for each in classes}
        found: dict[str, list[str]] = {image: [] for image in owners.values()}
        for key, each in _annotations(content, path):
            if key in owners:
                found[owners[key]].append(names[records.identifier(each["category_id"], path)])
    except (KeyError, TypeError) as error:
        raise _not_coco(path, error, "category_id") from None
    return found


def _captions(content: Any, path: Path) -> list[tuple[str, str]]:
    try:
        return [(key, str(each["caption"])) for key, each in _annotations(content, path)]
    except (KeyError, TypeError) as error:
        raise _not_coco(path, error, "caption") from None


def _annotations(content: Any, path: Path) -> Iterator[tuple[str, Any]]:
    return ((records.image_id(each["image_id"], path), each) for each in content["annotations"])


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
