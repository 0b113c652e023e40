"""Adding a study to `params.yaml` as text, so that all else in the file stays byte for byte."""

import io
import shutil
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from objlens.config.errors import InputError
from objlens.config.load import load_settings
from objlens.store import locks
from objlens.store.atomic import atomic

USUAL_NAME = "compare"


def add_study(
    params: Path, study: Mapping[str, Any], asked: str | None, check: Callable[[Path, str], object]
) -> str:
    """Return its name. The file changes only if `check` accepts the draft of it, under that name.

    No study is ever replaced. An editor takes no lock, so if the file is saved while `check`
    runs, the study is added anew to what was saved.
    """
    with locks.writing(params.resolve()):
        while True:
            before = params.read_bytes()
            load_settings(params)
            with suppress(_ChangedError):
                return _add(params, before, study, asked, check)


class _ChangedError(InputError):
    pass


def _add(
    params: Path,
    before: bytes,
    study: Mapping[str, Any],
    asked: str | None,
    check: Callable[[Path, str], object],
) -> str:
    text = before.decode("utf-8")
    studies = YAML(typ="safe", pure=True).load(text).get("studies") or {}
    names = (USUAL_NAME + (f"-{number}" if number > 1 else "") for number in count(1))
    name = asked if asked is not None else next(n for n in names if studies.get(n, study) == study)
    if studies.get(name, study) != study:
        raise InputError(f"{params} has another study named '{name}'. Choose another name.")
    if name in studies:
        check(params, name)
        return name

    with atomic(params.resolve()) as draft:
        draft.write_bytes(_appended(params, text, name, study).encode())
        shutil.copymode(params, draft)
        try:
            load_settings(draft)
            check(draft, name)
        except InputError as error:
            cause = str(error).replace(str(draft), f"with the new study, {params}")
            raise InputError(f"{cause} {params} was not changed.") from None
        if params.read_bytes() != before:
            raise _ChangedError
    return name


def _appended(params: Path, text: str, name: str, study: Mapping[str, Any]) -> str:
    document = YAML().load(text)
    studies = document.get("studies")
    if not studies or studies.fa.flow_style():
        raise InputError(f"{params} has no indented block `studies:` to add to. Restore it.")

    lines = text.split("\n")
    later = [line for line, *_ in document.lc.data.values() if line > studies.lc.line]
    end = min(later, default=len(lines))
    while not lines[end - 1].strip() or lines[end - 1].startswith(("#", "...")):
        end -= 1  # what stands above the next key is that key's
    block = textwrap.indent(_dump(name, study), " " * studies.lc.col)
    ending = "\r" * ("\r\n" in text)
    lines[end:end] = [line + ending for line in ["", *block.split("\n")[:-1]]]
    return "\n".join(lines)


def _dump(name: str, study: Mapping[str, Any]) -> str:
    """A setting a line, with anything deeper in braces."""
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 10_000
    sections = {key: CommentedMap(v) if isinstance(v, dict) else v for key, v in study.items()}
    for section in sections.values():
        if isinstance(section, CommentedMap):
            section.fa.set_block_style()
    yaml.dump({name: sections}, text)
    return text.getvalue()
