"""A comparison's own file: a study, with the names that the user chose and the user's `changes`."""

import io
import json
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from objlens.config.errors import InputError, say
from objlens.config.load import Settings, comparison_file, parse, saved_comparisons
from objlens.config.study import PAPER
from objlens.store import locks
from objlens.store.atomic import atomic

USUAL_NAME = "compare"
HEADING = """\
# A study that `objlens compare` wrote. The command rewrites all but `changes`, which overrides the
# rest, as in `changes: {vqa: {steps: 5000}}`. In a study folder, `snakemake` makes its files too.
"""


def free_name(asked: str | None, settings: Settings) -> str:
    """A comparison may take the name of an earlier one, but not that of a study of params.yaml."""
    taken = {PAPER, *settings.studies} - {*settings.comparisons}
    usual = (USUAL_NAME + (f"-{number}" if number > 1 else "") for number in count(1))
    name = asked if asked is not None else next(each for each in usual if each not in taken)
    if name in taken:
        raise InputError(f"params.yaml has a study named '{name}'. Choose another --name.")
    if name not in settings.comparisons and comparison_file(name).exists():
        raise InputError(f"{comparison_file(name)} is not objlens's. Choose another --name.")
    return name


def earlier(name: str) -> Mapping[str, Any]:
    """What the file holds now. Empty if there is none."""
    text = saved_comparisons().get(name)
    return parse(comparison_file(name), text) if text else {}


def text(study: Mapping[str, Any], names: Mapping[str, str], changes: Any) -> bytes:
    """A setting a line, with anything deeper in braces."""
    document = CommentedMap()
    for key, value in json.loads(json.dumps({"names": names, **study})).items():
        document[key] = CommentedMap(value) if isinstance(value, dict) else value
        if value and isinstance(value, dict):
            document[key].fa.set_block_style()
    document["changes"] = changes or {}
    yaml, written = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 10_000
    yaml.dump(document, written)
    return (HEADING + written.getvalue()).encode()


def save(name: str, content: bytes) -> None:
    """If that drops anything from the file, its former content is kept beside it."""
    file = comparison_file(name)
    with locks.in_turn("comparisons"):
        if (before := saved_comparisons().get(name)) == content:
            return
        if before and not _holds(parse(file, content), parse(file, before)):
            _write(kept := file.with_suffix(".previous"), before)
            say(f"This replaces the comparison in {file}, which is now {kept}.")
        _write(file, content)


def _write(file: Path, content: bytes) -> None:
    with atomic(file) as partial:
        partial.write_bytes(content)


def _holds(new: Any, old: Any) -> bool:
    if isinstance(new, Mapping) and isinstance(old, Mapping):
        return all(key in new and _holds(new[key], value) for key, value in old.items())
    if isinstance(new, list) and isinstance(old, list):
        return all(each in new for each in old)
    return bool(new == old)
