"""One shard of a language model's captions or answers. A killed job keeps what it has finished."""

import hashlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from objlens.backbones.device import default_device
from objlens.config.backbones import Backbone
from objlens.config.decoders import Decoder
from objlens.config.progress import progress
from objlens.datasets.images import read_image
from objlens.datasets.layout import require
from objlens.decoding.decode import generate
from objlens.decoding.model import load_model
from objlens.decoding.request import Reply, Request, Task, request_for
from objlens.store.object_maps import read_maps
from objlens.store.prompts import Row, read_rows, write_rows


def run(
    out: Path,
    *,
    task: Task,
    prompts: Path,
    root: Path,
    language_model: Backbone,
    decoder: Decoder,
    maps: Path | None,
    precision: str,
    max_new_tokens: int,
    seed: int,
    batch_size: int,
    shard: int,
    shards: int,
    checkpoint: Path,
) -> None:
    """Shards take whole batches in turn, so not even rounding depends on their number."""
    rows = read_rows(prompts, "prompts")
    starts = range(0, len(rows), batch_size)[shard::shards]
    done = resume(checkpoint)
    if pending := [rows[start : start + batch_size] for start in starts[len(done) :]]:
        require(root)
        model = load_model(language_model, default_device(), precision)
        found = read_maps(maps, {row["image"] for row in rows}) if maps else {}
        for batch in progress("batches", pending, total=len(starts), initial=len(done)):
            asked = requests(task, batch, root, found, seed)
            replies = generate(model, decoder, asked, max_new_tokens=max_new_tokens)
            done.append(replied(batch, replies))
            save(checkpoint, done[-1])
    write_rows(out, "replies", [row for batch in done for row in batch])


def requests(
    task: Task, rows: Sequence[Row], root: Path, maps: Mapping[str, Any], seed: int
) -> list[Request]:
    """Questions on one image share its object, which lets the model encode it once."""
    images = {name: read_image(root / name) for name in {row["image"] for row in rows}}
    return [
        request_for(
            task,
            images[row["image"]],
            row.get("question"),
            seed=own_seed(seed, row),
            object_map=maps.get(row["image"]),
        )
        for row in rows
    ]


def replied(rows: Sequence[Row], replies: Sequence[Reply]) -> list[Row]:
    """Each prompt with its reply, as `store.prompts` describes."""
    found = []
    for row, each in zip(rows, replies, strict=True):
        own = row | {"text": each.text, "tokens": len(each.tokens), "finished": each.finished}
        if (odds := each.yes_log_odds) is not None:
            own |= {"yes_log_odds": odds, "yes_probability": (1 + math.tanh(odds / 2)) / 2}
        if each.changes is not None:
            own["changes"] = each.changes
        found.append(own)
    return found


def own_seed(seed: int, row: Row) -> int:
    """A prompt's seed, which depends on neither its place in the sample nor its folder's name."""
    key = json.dumps([seed, row["image"].rpartition("/")[2], row.get("question")])
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])


def save(checkpoint: Path, batch: Sequence[Row]) -> None:
    with checkpoint.open("a", encoding="utf-8") as file:
        file.write(json.dumps(batch) + "\n")


def resume(checkpoint: Path) -> list[list[Row]]:
    """The finished batches, one a line. All from a cut or damaged line on is removed."""
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    checkpoint.touch()
    done, size = [], 0
    with suppress(ValueError):
        for line in checkpoint.read_bytes().split(b"\n")[:-1]:
            done.append(json.loads(line))
            size += len(line) + 1
    os.truncate(checkpoint, size)
    return done
