"""What a language model is asked, and what it replied.

Each is a JSON object with `format_version`, and a list under `prompts` or `replies`. A prompt has
`image`, a path below the data's folder, and either `image_id` (a caption is wanted) or `question`.
A reply is its prompt with `text`, its number of `tokens`, and whether it `finished` within the
limit. It may have `yes_probability` and `yes_log_odds`, and `changes`: pairs of a draft's text and
what replaced it.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from objlens.config.errors import InputError

FORMAT_VERSION = 1

Row = dict[str, Any]
Kind = Literal["prompts", "replies"]


def write_rows(path: Path, kind: Kind, rows: Sequence[Row]) -> None:
    content = {"format_version": FORMAT_VERSION, kind: rows}
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def read_rows(path: Path, kind: Kind) -> list[Row]:
    content = json.loads(path.read_bytes())
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer objlens. Upgrade, or delete the file.")
    return content[kind]


def read_replies(shards: Iterable[Path]) -> list[Row]:
    return [row for shard in shards for row in read_rows(shard, "replies")]
