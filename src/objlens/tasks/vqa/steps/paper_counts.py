"""Compare a question set with the paper's Table 6, and say how it differs before models run."""

import json
from collections.abc import Mapping
from pathlib import Path

from objlens.config.errors import say
from objlens.tasks.vqa.counts import differences


def run(out: Path, *, questions: Path, name: str, expected: Mapping[str, int]) -> None:
    found = differences({name: questions}, {name: expected})
    for sentence in found:
        say(f"objlens: note: {sentence}")
    out.write_text(json.dumps({"format_version": 1, "differences": found}), encoding="utf-8")
