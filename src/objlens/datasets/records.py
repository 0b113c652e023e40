"""Captions, questions and answers as people save them: JSON or JSON Lines, under various keys."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from objlens.config.errors import InputError
from objlens.datasets.layout import read_text

# The keys under which tools put their list of records.
LISTS = (
    *("annotations", "sentences", "imgtoeval", "captions", "answers", "questions", "results"),
    *("data", "outputs", "predictions", "prompts", "replies", "logs"),
)
IMAGE_KEYS = (
    *("image_id", "img_id", "imgid", "image", "file_name", "filename", "image_path"),
    *("id", "question_id"),  # in LLaVA's output a caption's image is its `question_id`
)
FILE_KEYS = (*IMAGE_KEYS, "image_name", "image_file", "image_source", "img", "img_path", "path")
REPLY_KEYS = ("answer", "text", "response", "output", "prediction", "pred", "generated_text")

Record = dict[str, Any]

_SPACE = re.compile(r"\s*")
_NUMBERED_IMAGE = re.compile(r"(?:COCO_[a-z]+\d{4}_)?(\d+)", re.IGNORECASE | re.ASCII)
_IMAGE_SUFFIX = re.compile(r"\.(jpe?g|png|webp|bmp|tiff?|heic|avif)$", re.IGNORECASE)


def parse(text: str, path: Path) -> list[Any]:
    """The JSON values in a text: one, or one after another."""

    def distinct(pairs: list[tuple[str, Any]]) -> Record:
        record = dict(pairs)
        if len(record) < len(pairs):
            refuse_repeats(path, [key for key, _ in pairs], "keys")
        record.pop("segmentation", None)  # most of a COCO file, and gigabytes in memory
        return record

    decoder = json.JSONDecoder(object_pairs_hook=distinct)
    if not (values := [value for _, value in json_values(text, path, decoder)]):
        raise InputError(f"{path} is empty. Give JSON or JSON Lines.")
    return values


def json_values(text: str, path: Path, decoder: json.JSONDecoder) -> Iterator[tuple[int, Any]]:
    """Each value, after the place in the text where it starts."""
    position = 0
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            value, position = decoder.raw_decode(text, space.end())
            yield space.end(), value
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is neither JSON nor JSON Lines ({error}). Save it again, whole."
        ) from None


def read_records(path: Path) -> list[Record]:
    return as_records(parse(read_text(path), path), path)


def as_records(values: list[Any], path: Path) -> list[Record]:
    """Records with lower-case keys. `{ID: TEXT}` gives records with `id` and `text`."""
    found = values[0] if len(values) == 1 else values
    if isinstance(found, dict):
        held = (value for key, value in found.items() if key_name(key) in LISTS)
        found = next((value for value in held if isinstance(value, list | dict)), found)
    if isinstance(found, dict):
        if any(key_name(key) in (*IMAGE_KEYS, *REPLY_KEYS) for key in found):
            found = [found]
        else:
            found = [
                {"id": key, **(value if isinstance(value, dict) else {"text": value})}
                for key, value in found.items()
            ]
    if not isinstance(found, list) or not found:
        raise InputError(f"{path} holds no records. Give a list of objects, or one a line.")
    for number, record in enumerate(found, 1):
        if not isinstance(record, dict):
            raise InputError(
                f"{path}: record {number} is {record!r:.40}. Give objects, each with an id."
            )
    return [{key_name(key): value for key, value in record.items()} for record in found]


def column(records: Sequence[Record], keys: Sequence[str], path: Path) -> list[Any]:
    """Each record's value under the first of `keys` that any record has."""
    key = next((key for key in keys if any(key in record for record in records)), keys[0])
    for number, record in enumerate(records, 1):
        if record.get(key) is None:
            raise InputError(
                f"{path}: record {number} has no '{key}'; its keys are {some(record)}. "
                "Add it, or rename the key."
            )
    return [record[key] for record in records]


def identifier(value: Any, path: Path) -> str:
    """One spelling for 42, 42.0 and "042"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (int, str) or not (text := str(value).strip()):
        raise InputError(f"{path}: {value!r:.40} is not an id. Give a whole number or a name.")
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def image_id(value: Any, path: Path) -> str:
    """The same, and for a file name such as `val2014/COCO_val2014_000000000042.jpg`."""
    name = identifier(value, path).replace("\\", "/").rpartition("/")[2]
    stem = _IMAGE_SUFFIX.sub("", name)
    numbered = _NUMBERED_IMAGE.fullmatch(stem)
    return identifier(numbered[1] if numbered else stem, path)


def image_file(record: Record) -> str:
    """The name of its image's file, under any of the usual keys. Empty if it has none."""
    given = (record.get(key) for key in FILE_KEYS)
    return next((each for each in given if type(each) is str and _IMAGE_SUFFIX.search(each)), "")


def refuse_repeats(path: Path, ids: Iterable[str], what: str) -> None:
    if repeated := [each for each, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} repeats these {what}: {some(repeated)}. Keep one of each.")


def some(names: Collection[str], limit: int = 10) -> str:
    """The first few, for a message."""
    shown = ", ".join(f"{name:.60}" for name in list(names)[:limit]) or "none"
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def key_name(key: str) -> str:
    """`imageId` and `Image ID` are `image_id`."""
    return re.sub(r"[ -]|(?<=[a-z])(?=I[dD]$)", "_", key.strip()).lower()
