"""A file of questions as people save it: CSV with any usual separator, JSON or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from objlens.config.errors import InputError
from objlens.datasets.layout import read_text
from objlens.datasets.records import json_values

HEADER_WITHIN = 50  # rows
SEPARATORS = ",;\t|"
NEEDED = ("image", "question", "answer")
# Other headings of the image's column, in order of preference.
IMAGE_HEADINGS = ("image", "image_filename", "image_path", "filename", "file_name", "file", "photo")
SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")

# The keys under which a JSON file may hold its list.
LISTS = ("questions", "annotations", "data")

# Where it stands, such as `line 3`, and its cells.
Record = tuple[str, dict[str, str]]


class Row(NamedTuple):
    """Every cell is text. `split` and `category` may be empty."""

    place: str
    image: str
    question: str
    answer: str
    split: str
    category: str


def read_rows(path: Path) -> list[Row]:
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path} holds a null byte, so it is not UTF-8 text. Save it again.")
    is_json = path.suffix.lower() in (".json", ".jsonl") or re.match(r"\s*(\[\s*)?\{", text)
    records = _json if is_json else _table
    rows = [_row(path, *record) for record in records(path, text)]
    if not rows:
        raise InputError(f"{path} has no question. Add some.")
    unsplit = [row for row in rows if not row.split]
    if 0 < len(unsplit) < len(rows):
        raise InputError(
            f"{path}, {unsplit[0].place}: the split is empty. Give every row one, or none."
        )
    return rows


def _row(path: Path, place: str, cells: dict[str, str]) -> Row:
    text = {key: " ".join(normalize("NFC", cells.get(key, "")).split()) for key in Row._fields[1:]}
    text["image"] = cells.get("image", "").strip()
    for key in NEEDED:
        if not text[key]:
            raise InputError(f"{path}, {place}: it has no {key}. Add it, or remove the row.")
    if split := text["split"]:
        if split.casefold() not in SPLIT_NAMES:
            raise InputError(f"{path}, {place}: the split {split!r} is not train, val or test.")
        text["split"] = SPLIT_NAMES[split.casefold()]
    return Row(place, **text)


def _columns(path: Path, headings: Sequence[str]) -> dict[str, int]:
    """The places of the headings that mean something."""
    names = ["_".join(heading.casefold().replace("-", " ").split()) for heading in headings]
    wanted = {key: key for key in Row._fields[1:]}
    wanted["image"] = next((name for name in IMAGE_HEADINGS if name in names), "image")
    if twice := [name for name in wanted.values() if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Keep one.")
    return {key: names.index(name) for key, name in wanted.items() if name in names}


def _table(path: Path, text: str) -> Iterator[Record]:
    separator, skipped, header = _header(path, text)
    columns = _columns(path, header)
    width = max(place for place, heading in enumerate(header, 1) if heading.strip())
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{path}, line {line}: it has more cells than the header. Put text that holds "
                    f"{separator!r} in double quotes."
                )
            if any(cell.strip() for cell in cells) and cells != header:  # files are often joined
                named = {key: cells[at] for key, at in columns.items() if at < len(cells)}
                yield f"line {line}", named
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: not valid CSV ({error}). Close its quotation marks, and double "
            "any inside a cell."
        ) from None


def _header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The separator, the header's line, and its cells. Titles may stand above it."""
    nearest: dict[str, int] = {}
    for number, line in enumerate(islice(io.StringIO(text), HEADER_WITHIN), 1):
        for separator in SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if set(NEEDED) <= (found := _columns(path, cells)).keys():
                    return separator, number, cells
                nearest = max(nearest, found, key=len)
    raise InputError(
        f"{path} has no column named {' or '.join(key for key in NEEDED if key not in nearest)}. "
        "It needs a header such as image,question,answer, or JSON objects with those keys."
    )


def _json(path: Path, text: str) -> Iterator[Record]:
    for place, record in _json_records(path, text):
        try:
            values = list(record.values())
            cells = {key: _text(values[at]) for key, at in _columns(path, [*record]).items()}
        except (ValueError, AttributeError) as error:
            cause = error if isinstance(record, dict) else f"it is {record!r:.40}"
            raise InputError(
                f"{path}, {place}: not an object of texts ({cause}). Each question is "
                '{"image": ..., "question": ..., "answer": ...}.'
            ) from None
        yield place, cells


def _json_records(path: Path, text: str) -> list[tuple[str, Any]]:
    """From one list, perhaps under a key, or from one object after another."""
    # Numbers keep their spelling: 2.50 is not 2.5.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    found, line, counted = [], 1, 0
    for start, value in json_values(text, path, decoder):
        line, counted = line + text.count("\n", counted, start), start
        found.append((f"line {line}", value))
    listed = found[0][1] if len(found) == 1 else None
    if isinstance(listed, dict):
        listed = next((value for key, value in listed.items() if key.lower() in LISTS), None)
    if isinstance(listed, list):
        return [(f"entry {number}", record) for number, record in enumerate(listed, 1)]
    return found


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | None):
        return (value or "").encode().decode()  # refuses half a surrogate pair
    raise ValueError(f"{value!r:.40} is not one text")
