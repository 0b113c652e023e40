"""A model's captions and answers, from objlens or from elsewhere, by image or by question."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from objlens.config.errors import InputError
from objlens.datasets.hallucination.pope import ID_KEYS, SPLITS, Question, objects_asked, split_in
from objlens.datasets.records import (
    IMAGE_KEYS,
    REPLY_KEYS,
    Record,
    column,
    identifier,
    image_file,
    image_id,
    key_name,
    read_records,
    refuse_repeats,
    some,
)

# LLaVA numbers the second and third splits from this and twice this, plus one.
_MERGED = re.compile(r"[12]000\d{4}")
# Beside such a key, `answer` or `caption` is most likely the truth.
_GENERATED = re.compile(r"(model|pred|predicted|generated)_(answer|caption|output|response|text)")
_QUESTION_KEYS = ("question", "prompt", "query", "text", "input")
_REPLY_KEYS = (*REPLY_KEYS, "filtered_resps")
# Keys that number the rows in the questions' order, from 0 or from 1.
_PLACE_KEYS = ("doc_id", "index", "idx", "sample_id")
# What lmms-eval's `doc` says of the question. Its `answer` is the truth, and stays there.
_OF_DOC = (*IMAGE_KEYS, "image_source", "question", "category")


def read_captions(path: Path, key: str | None = None) -> tuple[dict[str, str], dict[str, str]]:
    """Captions by image id, and the file name that each has, if any, spelt as an id."""
    rows = _rows(path)
    files = [image_file(row) for row in rows]
    try:
        ids = [image_id(each, path) for each in column(rows, IMAGE_KEYS, path)]
        refuse_repeats(path, ids, "image ids")
    except InputError:
        if not all(files):
            raise
        ids = [image_id(each, path) for each in files]
    named = {each: image_id(file, path) for each, file in zip(ids, files, strict=True) if file}
    refuse_repeats(path, (named.get(each, each) for each in ids), "image ids")
    key = _text_key(rows, ("caption", *_REPLY_KEYS), path, key)
    return dict(zip(ids, _texts(rows, key, path), strict=True)), named


def read_answers(
    path: Path, questions: Mapping[str, Question], key: str | None = None, split: str = ""
) -> tuple[dict[str, str], bool]:
    """Answers by question id, and whether they had to be paired by their order.

    Args:
        split: The one that the questions' file is named after, if any.
    """
    splits = {each.split for each in questions.values()} - {""} or {split} - {""}
    rows = _of_splits(_rows(path), splits, path)
    ids, by_order = _question_ids(rows, questions, path)
    refuse_repeats(path, ids, "question ids")
    if unknown := [each for each in ids if each not in questions]:
        remedy = "Give the file that these answers are to."
        if any(map(_MERGED.fullmatch, unknown)):
            remedy = "LLaVA numbers all three splits so: give its llava_pope_test.jsonl instead."
        raise InputError(
            f"{path} answers questions that are not in the question file: {some(unknown)}. {remedy}"
        )
    wordings = {each.text for each in questions.values() if each.text}
    if all(str(row.get("text")) in wordings for row in rows):
        for row in rows:
            row["question"] = row.pop("text")
    key = _text_key(rows, _REPLY_KEYS, path, key)
    _check_questions(dict(zip(ids, rows, strict=True)), questions, key, path)
    told = any(_split(row) or objects_asked(_asked(row, key)) for row in rows)
    if not told and splits and (named := split_in(path)) and named not in splits:
        raise InputError(
            f"{path} is named after the {named} split, and the questions are the {min(splits)} "
            "split's. Give its own question file or, if it does answer these, rename it."
        )
    return dict(zip(ids, _texts(rows, key, path), strict=True)), by_order


def _rows(path: Path) -> list[Record]:
    """With what identifies each brought up from inside it, where evaluation harnesses keep that."""
    rows = read_records(path)
    for row in rows:
        for name, inner in [*row.items()]:
            if isinstance(inner, dict):
                keys = _OF_DOC if name == "doc" else ("question_id", "image_id")
                row |= {key: inner[key] for key in keys if key in inner and key not in row}
    return rows


def _split(row: Record) -> str:
    said = (str(row.get(key)).strip().lower() for key in ("category", "split"))
    return next((each for each in said if each in SPLITS), "")


def _of_splits(rows: list[Record], splits: set[str], path: Path) -> list[Record]:
    """A log of all three splits may be scored on one."""
    kept = [row for row in rows if not splits or _split(row) in {"", *splits}]
    if not kept:
        raise InputError(
            f"{path} answers the {_split(rows[0])} split, and the questions are the {min(splits)} "
            "split's. Give its own question file."
        )
    return kept


def _question_ids(
    rows: Sequence[Record], questions: Mapping[str, Question], path: Path
) -> tuple[list[str], bool]:
    ids = []
    if any(name in row for row in rows for name in ID_KEYS):
        ids = [identifier(each, path) for each in column(rows, ID_KEYS, path)]
    # Ids start again in each split, so those of several splits say little.
    merged = len({_split(row) for row in rows}) > 1
    if (merged or not ids) and (found := _by_content(rows, questions, path)):
        return found, False
    if ids:
        return ids, False
    if len(rows) != len(questions):
        raise InputError(
            f"{path} has {len(rows)} answers without ids, for {len(questions)} questions. "
            "Give each its question_id."
        )
    keys = list(questions)
    for name in (name for name in _PLACE_KEYS if name in rows[0]):
        places = [identifier(each, path) for each in column(rows, [name], path)]
        for first in (0, 1):
            numbered = {str(place): key for place, key in enumerate(keys, first)}
            if numbered.keys() == {*places}:
                return [numbered[place] for place in places], False
        if {*places} == {*keys}:
            return places, False
        raise InputError(
            f"{path}: its '{name}' does not number the questions, so its order may not be theirs. "
            "Give each answer its question_id."
        )
    return keys, True


def _by_content(
    rows: Sequence[Record], questions: Mapping[str, Question], path: Path
) -> list[str] | None:
    """By split, image and object. A question that is asked twice takes its answers in turn."""
    by_split = all(each.split for each in questions.values())

    def subject(split: str, image: str, text: str) -> tuple[str, str, object]:
        return split * by_split, image, objects_asked(text) or text

    waiting = defaultdict(list)
    for key, each in reversed([*questions.items()]):
        waiting[subject(each.split, _image(each.image, path), each.text)].append(key)
    found = []
    for row in rows:
        if not (keys := waiting[subject(_split(row), _shown(row, path), _asked(row))]):
            return None
        found.append(keys.pop())
    return found if all(_shown(row, path) and _asked(row) for row in rows) else None


def _check_questions(
    rows: Mapping[str, Record], questions: Mapping[str, Question], text_key: str, path: Path
) -> None:
    """Refuse an answer about another image, another object or another split.

    POPE's splits share their ids and images, so only an object or a split's name tells them apart.
    """
    images = {key: _image(each.image, path) for key, each in questions.items()}
    known, other = set(images.values()), []
    for key, row in rows.items():
        image, question = _shown(row, path), questions[key]
        comparable = image in known or (image_file(row) and (image + images[key]).isdecimal())
        asked = objects_asked(_asked(row, text_key))
        if (
            (image and images[key] and comparable and image != images[key])
            or (asked and not objects_asked(question.text) <= asked)
            or len({_split(row), question.split} - {""}) > 1
        ):
            other.append(key)
    if other:
        raise InputError(
            f"{path} answers other questions than those with the ids {some(other)}. It may be "
            "of another split, or in another order without ids. Give its own question file."
        )


def _shown(row: Record, path: Path) -> str:
    """The image that an answer names, if any."""
    given = (row.get(key) for key in ("image", "image_source", "image_id"))
    return _image(image_file(row) or next(filter(None, given), ""), path)


def _image(given: object, path: Path) -> str:
    return image_id(given, path) if type(given) in (int, str) and str(given).strip() else ""


def _asked(row: Record, text_key: str | None = None) -> str:
    keys = (key for key in _QUESTION_KEYS if key in row and key != text_key)
    return next((str(row[key]).strip() for key in keys), "")


def _text_key(records: Sequence[Record], usual: Sequence[str], path: Path, key: str | None) -> str:
    """The key of what the model wrote: `key`, or else the only usual one in use.

    Where two differ, one may well be the question or the true answer, so neither is guessed at.
    """
    if key:
        return key_name(key)
    keys = [*usual, *filter(_GENERATED.fullmatch, records[0])]
    used = [name for name in keys if name in records[0]] or [usual[0]]
    for other in used[1:]:
        if any(record.get(other) != record.get(used[0]) for record in records):
            raise InputError(
                f"{path} has both '{used[0]}' and '{other}'. Say with --key which the model wrote."
            )
    return used[0]


def _texts(records: Sequence[Record], key: str, path: Path) -> list[str]:
    found = column(records, [key], path)
    # Batched generation leaves each text in a list of its own.
    found = [each[0] if isinstance(each, list) and len(each) == 1 else each for each in found]
    for number, text in enumerate(found, 1):
        if not isinstance(text, str):
            raise InputError(f"{path}: '{key}' of record {number} is {text!r:.40}, not text.")
    return found
