"""Fetch DeGF's image generator into the hub's cache, so that later jobs need no network."""

import json
from pathlib import Path

from objlens.config.backbones import Backbone
from objlens.decoding.generator import fetch_generator
from objlens.store import fetched


def run(out: Path, *, generator: Backbone) -> None:
    content = {"source": generator.source, "commit": fetch_noted(generator, out).name}
    out.write_text(json.dumps(content), encoding="utf-8")


def fetch_noted(generator: Backbone, receipt: Path) -> Path:
    wanted = fetched.pinned(generator, receipt)
    fetched.note(receipt, folder := fetch_generator(wanted), wanted.revision)
    return folder
