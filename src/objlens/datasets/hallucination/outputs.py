"""A model's captions and answers, from objlens or from elsewhere, by image or by question."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from objlens.config.errors import InputError
from objlens.datasets.hallucination.pope import ID_KEYS, Question, file_name, objects_asked
from objlens.datasets.records import (
    IMAGE_KEYS,
    REPLY_KEYS,
    Record,
    column,
    identifier,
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
_QUESTION_KEYS = ("question", "prompt", "query", "text")


def read_captions(path: Path, key: str | None = None) -> dict[str, str]:
    rows = read_records(path)
    ids = [image_id(each, path) for each in column(rows, IMAGE_KEYS, path)]
    refuse_repeats(path, ids, "image ids")
    key = _text_key(rows, ("caption", *REPLY_KEYS), path, key)
    return dict(zip(ids, _texts(rows, key, path), strict=True))


def read_answers(
    path: Path, questions: Mapping[str, Question], key: str | None = None
) -> tuple[dict[str, str], bool]:
    """Answers by question id, and whether they had to be paired by their order."""
    rows = read_records(path)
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
    key = _text_key(rows, REPLY_KEYS, path, key)
    _check_questions(dict(zip(ids, rows, strict=True)), questions, key, path)
    return dict(zip(ids, _texts(rows, key, path), strict=True)), by_order


def _question_ids(
    rows: Sequence[Record], questions: Mapping[str, Question], path: Path
) -> tuple[list[str], bool]:
    if any(name in row for row in rows for name in ID_KEYS):
        return [identifier(each, path) for each in column(rows, ID_KEYS, path)], False
    by_content = {(file_name(each.image), each.text): key for key, each in questions.items()}
    asked = [(file_name(row.get("image")), _asked(row)) for row in rows]
    if len(by_content) == len(questions) and all(each in by_content for each in asked):
        return [by_content[each] for each in asked], False
    if len(rows) != len(questions):
        raise InputError(
            f"{path} has {len(rows)} answers without ids, for {len(questions)} questions. "
            "Give each its question_id."
        )
    return list(questions), True


def _check_questions(
    rows: Mapping[str, Record], questions: Mapping[str, Question], text_key: str, path: Path
) -> None:
    """Refuse an answer about another of the file's images, or about another object.

    POPE's splits share their ids, so only the object shows another split's answers.
    """
    images = {key: file_name(each.image) for key, each in questions.items()}
    known, other = set(images.values()), []
    for key, row in rows.items():
        image = file_name(row.get("image"))
        asked = objects_asked(_asked(row, text_key))
        meant = objects_asked(questions[key].text)
        if (image and image in known and image != images[key]) or (asked and not meant <= asked):
            other.append(key)
    if other:
        raise InputError(
            f"{path} answers other questions than those with the ids {some(other)}. It may be "
            "of another split, or in another order without ids. Give its own question file."
        )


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
