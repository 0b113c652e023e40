"""Notes which files in the hub's cache belong to each model, so that a purge can be detected.

A receipt is the small file in `data/` which says that a model was downloaded, and at which commit.
"""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from objlens.store.atomic import tag, write_text

# Not in the receipt, which every result's record quotes.
FETCHED = Path(".snakemake/objlens/fetched")
Model = TypeVar("Model", bound=Any)


def note(receipt: Path, snapshot: Path | None, revision: str) -> None:
    """Remember what `snapshot` holds. It is None for an architecture that needs no file."""
    files = []
    if snapshot and snapshot.parent.name == "snapshots":  # a user's own folder is not in the cache
        # Without its reference, a job that has no network cannot find a branch's snapshot.
        found = [*snapshot.rglob("*"), snapshot.parents[1] / "refs" / revision]
        files = [file.relative_to(snapshot.parents[2]) for file in found if file.is_file()]
    write_text(FETCHED / tag(receipt), json.dumps(sorted(map(str, files))))


def missing(receipt: Path) -> list[Path] | None:
    """The noted files that the cache has lost, named from its top. None if none were noted."""
    from huggingface_hub.constants import HF_HUB_CACHE

    with suppress(OSError, ValueError):
        files = map(Path, json.loads((FETCHED / tag(receipt)).read_bytes()))
        return [file for file in files if not (HF_HUB_CACHE / file).is_file()]
    return None


def pinned(model: Model, receipt: Path) -> Model:
    """The model at the receipt's commit, since its branch may have moved on the hub."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if commit := json.loads(receipt.read_bytes())["commit"]:
            return replace(model, revision=commit)
    return model
