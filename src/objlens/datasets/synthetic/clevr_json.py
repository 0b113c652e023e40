"""CLEVR's JSON files of scenes and of questions, read and written a record at a time."""

import json
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from objlens.config.errors import InputError
from objlens.datasets.json_stream import JsonFile
from objlens.datasets.scenes import Scenes, Vocabulary
from objlens.store.atomic import atomic

ATTRIBUTES = ("size", "color", "material", "shape")
MAX_OBJECTS = 100
MAX_NAMES = 255  # the values of one attribute
MAX_RELATIONS = 16
LIST_WITHIN_BYTES = 10_000_000  # so that a large file of another kind is refused at once
NAME = re.compile(r"[^.,;:?!]{1,100}")  # it goes into sentences


class Picture(NamedTuple):
    """The fields by which a question names its scene."""

    image_index: int
    image_filename: str | None
    split: str | None


class Node(NamedTuple):
    """A step of a program. `inputs` are the positions of earlier steps."""

    function: str
    inputs: list[int]
    values: list[str]


@dataclass(frozen=True)
class Recorded:
    """A question of a file, with its answer as text: `yes`, `3`, `cube`."""

    picture: Picture
    program: list[Node]
    answer: str


class SceneFile:
    """A file of scenes. Opening it reads it once, to check it and to learn its vocabulary."""

    def __init__(self, path: Path) -> None:
        self.path = path
        values: dict[str, set[str]] = {}
        relations: set[str] | None = None
        indices, most = array("q"), 0
        for picture, objects, related in self._scenes():
            place = f"{path}, scene {picture.image_index}"
            indices.append(picture.image_index)
            most = max(most, len(objects))
            if objects:
                relations = set(related) if relations is None else relations
                if set(related) != relations:
                    raise InputError(f"{place}: its relationships are not those of earlier scenes.")
            for thing in objects:
                values = values or {name: set() for name in thing}
                if odd := thing.keys() ^ values.keys():
                    raise InputError(f"{place}: only some objects have a {min(odd)}. Add the rest.")
                for name, value in thing.items():
                    values[name].add(value)
                    if len(values[name]) > MAX_NAMES:
                        raise InputError(
                            f"{path} has over {MAX_NAMES} values of {name}. Merge some."
                        )
        if not values:
            raise InputError(f"{path} holds no object, so there is nothing to ask about.")
        ordered = np.sort(indices)
        if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            raise InputError(
                f"{path} has two scenes with image_index {repeated[0]}. Keep one split a file."
            )
        attributes = {name: tuple(sorted(found)) for name, found in values.items()}
        self.vocabulary = Vocabulary(attributes, tuple(sorted(relations or ())), most)
        self._length = len(indices)

    def __len__(self) -> int:
        return self._length

    def blocks(self, size: int) -> Iterator[tuple[list[Picture], Scenes]]:
        vocabulary, scenes = self.vocabulary, self._scenes()
        most, names = vocabulary.max_objects, vocabulary.attributes
        code = {name: {value: i for i, value in enumerate(names[name])} for name in names}
        while block := list(islice(scenes, size)):
            counts = np.array([len(objects) for _, objects, _ in block], np.uint8)
            codes = np.zeros((len(block), most, len(names)), np.uint8)
            relations = np.zeros((len(block), len(vocabulary.relations), most, most), bool)
            for row, (_, objects, related) in enumerate(block):
                for i, thing in enumerate(objects):
                    codes[row, i] = [code[name][thing[name]] for name in names]
                    for r, relation in enumerate(vocabulary.relations):
                        for j in related[relation][i]:
                            relations[row, r, i, j] = True
            yield [picture for picture, _, _ in block], Scenes(vocabulary, counts, codes, relations)

    def _scenes(self) -> Iterator[tuple[Picture, list[dict[str, str]], dict[str, list[list[int]]]]]:
        for position, record in enumerate(stream_records(self.path, "scenes")):
            try:
                picture = _picture({"image_index": position} | record)
                objects = _objects(record)
                yield picture, objects, _relationships(record, len(objects))
            except ValueError as error:
                raise InputError(f"{self.path}, scenes[{position}]: {error}.") from None


def read_questions(path: Path) -> Iterator[Recorded]:
    """Questions as CLEVR released them, or as its generator writes them."""
    for position, record in enumerate(stream_records(path, "questions")):
        try:
            steps, answer = record.get("program"), record.get("answer")
            if not isinstance(steps, list) or not steps or answer is None:
                raise ValueError("it needs a program and an answer, which CLEVR's test split lacks")
            program = [_node(step, index) for index, step in enumerate(steps)]
            yield Recorded(_picture(record), program, _answer(answer))
        except ValueError as error:
            raise InputError(f"{path}, questions[{position}]: {error}.") from None


def write_questions(path: Path, info: dict[str, Any], records: Iterable[str]) -> int:
    """Write questions that are already JSON, one a line. Returns how many."""
    count = 0
    with atomic(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write(f'{{"info": {json.dumps(info)}, "questions": [')
        for count, record in enumerate(records, 1):
            file.write(f'{"," * (count > 1)}\n{{"question_index": {count - 1}, {record[1:]}')
        file.write("\n]}\n")
    return count


def _picture(record: dict[str, Any]) -> Picture:
    index = _whole(record.get("image_index"))
    if index is None or not 0 <= index < 2**63:
        raise ValueError("image_index must be a whole number, from 0")
    name, split = record.get("image_filename"), record.get("split")
    return Picture(index, str(name) if name else None, str(split) if split else None)


def _objects(record: dict[str, Any]) -> list[dict[str, str]]:
    listed = record.get("objects")
    if not isinstance(listed, list) or not all(isinstance(thing, dict) for thing in listed):
        raise ValueError("it needs a list of objects")
    if len(listed) > MAX_OBJECTS:
        raise ValueError(f"it has {len(listed)} objects, and the limit is {MAX_OBJECTS}")
    objects = []
    for thing in listed:
        given = {name: thing[name] for name in ATTRIBUTES if thing.get(name) is not None}
        if not given:
            raise ValueError(f"an object has none of {', '.join(ATTRIBUTES)}")
        for name, value in given.items():
            if not isinstance(value, str) or not NAME.fullmatch(_word(value)):
                raise ValueError(f"{name} must be a short name without punctuation: {value!r:.40}")
        objects.append({name: _word(value) for name, value in given.items()})
    return objects


def _relationships(record: dict[str, Any], count: int) -> dict[str, list[list[int]]]:
    related = record.get("relationships") or {}
    if not isinstance(related, dict) or len(related) > MAX_RELATIONS:
        raise ValueError(f"relationships must map at most {MAX_RELATIONS} names to lists")
    found = {}
    for name, rows in related.items():
        if not _word(name) or not isinstance(rows, list) or len(rows) != count:
            raise ValueError(f"relationships.{name} needs one list for each of the {count} objects")
        found[_word(name)] = lists = [_positions(row, count) for row in rows]
        if any(row is None or i in row for i, row in enumerate(lists)):
            raise ValueError(f"relationships.{name} must list other objects, from 0 to {count - 1}")
    return found


def _node(step: Any, index: int) -> Node:
    # The released files say `function`; the generator says `type`, and once said `side_inputs`.
    function = step.get("function", step.get("type")) if isinstance(step, dict) else None
    if not isinstance(function, str):
        raise ValueError(f"step {index} of the program names no function")
    inputs = _positions(step.get("inputs") or [], index)
    values = step.get("value_inputs", step.get("side_inputs")) or []
    if inputs is None:
        raise ValueError(f"the inputs of step {index} must be earlier steps")
    if not isinstance(values, list):
        raise ValueError(f"the value_inputs of step {index} must be a list")
    return Node(_word(function), inputs, [_word(str(value)) for value in values])


def _answer(answer: Any) -> str:
    number = _whole(answer)
    text = _word(str(answer if number is None else number))
    return {"true": "yes", "false": "no"}.get(text, text)


def _positions(listed: Any, count: int) -> Any:
    """A list of whole numbers below `count`, or None."""
    if not isinstance(listed, list):
        return None
    numbers = [item if type(item) is int else _whole(item) for item in listed]
    return numbers if all(n is not None and 0 <= n < count for n in numbers) else None


def _whole(value: Any) -> int | None:
    """3, also as 3.0 or "3", which is how tools that pass through a table save it."""
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() else None
    return int(value) if type(value) in (int, float) and value % 1 == 0 else None


@lru_cache(maxsize=1000)
def _word(text: str) -> str:
    """Names are read without regard to case or spacing: "Red " is not a second red."""
    text = text.encode().decode()  # refuses half a surrogate pair
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def stream_records(path: Path, key: str) -> Iterator[dict[str, Any]]:
    """The entries of the list under `key`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a CLEVR {key} file, in JSON.")
    found = False
    for name, record, start, length in JsonFile(path).entries():
        if name == key and length:
            if not isinstance(record, dict):
                raise InputError(f"{path}: each entry of '{key}' must be a JSON object.")
            found = True
            yield record
        elif not found and start > LIST_WITHIN_BYTES:
            break
    if not found:
        raise InputError(
            f'{path} lists no {key}. It should hold {{"{key}": [...]}}, as CLEVR does.'
        )
