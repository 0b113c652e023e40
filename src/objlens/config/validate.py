"""Plain data to settings dataclasses, stopping at the first fault with its place and remedy.

pydantic derives a schema from the dataclasses and does the checking. This module only adjusts that
schema to YAML, and words pydantic's errors. pydantic is imported late, since that is slow and a
job that finds its settings remembered never needs it.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from objlens.config.errors import nearest

Place = tuple[str | int, ...]

# The keys under which a pydantic schema holds others.
_PARTS = ("schema", "definitions", "fields", "choices", "items_schema", "values_schema")


class SettingError(Exception):
    def __init__(self, place: Place, cause: str) -> None:
        self.place, self.cause = place, cause


def build(kind: Any, value: Any, place: Place = ()) -> Any:
    """`value` as an instance of the type `kind`."""
    from pydantic import ValidationError

    try:
        return _validator(kind).validate_python(_plain(value))
    except ValidationError as errors:
        found = errors.errors()
    # A misspelt key is a missing one too, and its spelling is what to correct.
    error = next(
        (each for each in found if each["type"] == "unexpected_keyword_argument"), found[0]
    )
    raise _worded(error, kind, place)


def _plain(value: Any) -> Any:
    """Without YAML's own types, which would reach fingerprints: keys and dates are text."""
    if type(value) in (str, int, float, bool, NoneType):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return json.loads(json.dumps(value, default=str))


@cache
def _validator(kind: Any) -> Any:
    from pydantic import TypeAdapter
    from pydantic_core import SchemaValidator, core_schema

    before = core_schema.no_info_before_validator_function
    whole: Any = TypeAdapter(kind).core_schema
    shared = {each["ref"]: each for each in whole.get("definitions", ())}

    def section(schema: Any) -> Any:
        return shared.get(schema.get("schema_ref"), schema).get("cls")

    def adjusted(schema: Any) -> Any:
        if isinstance(schema, list):
            return [adjusted(each) if isinstance(each, dict) else each for each in schema]
        schema = schema | {key: adjusted(schema[key]) for key in _PARTS if key in schema}
        match schema:
            case {"type": "dataclass-args"}:
                return schema | {"extra_behavior": "forbid"}
            case {"type": "union", "choices": choices} if all(map(section, choices)):
                kinds = {name: each for each in choices for name in _kinds(section(each))}
                return core_schema.tagged_union_schema(kinds, "kind")
            case {"type": "dict", "values_schema": of} if "choices" in of or section(of):
                return before(_entries, schema)
            case {"type": "literal", "expected": [int(), *_]}:
                return before(_whole, schema)
            # Strict, so that neither `true` nor "5" passes for a number.
            case {"type": "int"}:
                return before(_whole, schema | {"strict": True})
            case {"type": "float"}:
                return schema | {"strict": True, "allow_inf_nan": False}
            case {"type": "bool"}:
                return schema | {"strict": True}
        return schema

    return SchemaValidator(adjusted(whole))


def _whole(value: Any) -> Any:
    """`steps: 6e5` is a float to YAML."""
    exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if exact else value


def _entries(value: Any) -> Any:
    """Null is how a study removes an inherited entry."""
    if isinstance(value, dict | NoneType):
        return {name: entry for name, entry in (value or {}).items() if entry is not None}
    return value


def _worded(error: Any, kind: Any, place: Place) -> SettingError:
    given, holder = error["input"], None
    for key in error["loc"]:
        if len(options := _options(kind)) > 1:  # pydantic names the choice that it took
            kind = next((each for each in options if key in _kinds(each)), Any)
        else:
            holder, kind, place = options[0], _inside(options[0], key), (*place, key)
    kinds = [name for option in _options(kind) for name in _kinds(option)]

    match error["type"]:
        case "unexpected_keyword_argument":
            cause = f"unknown key. {nearest(str(place[-1]), _keys(holder))}"
        case "missing" if is_dataclass(holder):
            place, cause = place[:-1], f"needs the key '{place[-1]}'"
        case "missing":
            place, cause = place[:-1], f"{given!r:.60} should have {len(get_args(holder))} items"
        case "union_tag_invalid":
            name = str(given["kind"])
            place, cause = (*place, "kind"), f"unknown kind '{name}'. {nearest(name, kinds)}"
        case "union_tag_not_found" if isinstance(given, dict):
            cause = f"needs a 'kind'. {nearest('', kinds)}"
            for typo in (key for key in given if "'kind'" in nearest(key, ["kind"])):
                return SettingError((*place, typo), "unknown key. Did you mean 'kind'?")
        case "union_tag_not_found" | "dataclass_type" | "dict_type" | "model_attributes_type":
            cause = f"must hold 'key: value' pairs, not {given!r:.60}"
        case "tuple_type":
            cause = f"{given!r:.60} should be a [list]"
        case "literal_error":
            choices = [str(each) for option in _options(kind) for each in get_args(option)]
            cause = f"{given!r:.60} is not valid. {nearest(str(given), choices)}"
        case "value_error":
            cause = str(error["ctx"]["error"])
        case _:
            said = error["msg"].removeprefix("Input ").removeprefix("Tuple ")
            cause = f"{given!r:.60} {said.replace(' after validation', '')}"
    return SettingError(place, cause if cause.endswith((".", "?")) else f"{cause}.")


def _options(kind: Any) -> list[Any]:
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    return [option for option in options if option is not NoneType]


def _inside(kind: Any, key: str | int) -> Any:
    """The type of a section's field, or of a list's or a mapping's items."""
    if is_dataclass(kind):
        return get_type_hints(kind).get(str(key), Any)
    return (get_args(kind) or [Any])[0 if get_origin(kind) is tuple else -1]


def _keys(section: Any) -> list[str]:
    return [field.name for field in fields(section)]


def _kinds(section: Any) -> tuple[str, ...]:
    """What a section's `kind` may be."""
    hint = section.__dataclass_fields__.get("kind") if is_dataclass(section) else None
    return get_args(hint.type) if hint and get_origin(hint.type) is Literal else ()
