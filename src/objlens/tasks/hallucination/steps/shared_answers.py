"""One shard of every decoder's answers to POPE, so that each picture is encoded and read once."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from objlens.backbones.device import default_device
from objlens.config.backbones import Backbone
from objlens.config.decoders import Decoder
from objlens.config.progress import progress
from objlens.datasets.layout import require
from objlens.decoding.decode import generate
from objlens.decoding.model import load_model
from objlens.decoding.reading import Memory
from objlens.store.object_maps import read_maps
from objlens.store.prompts import read_rows, write_rows
from objlens.tasks.hallucination.steps.replies import own_seed, replied, requests, resume, save


def run(
    out: Path,
    *,
    prompts: Path,
    root: Path,
    language_model: Backbone,
    decoders: Sequence[Decoder],
    maps: Sequence[Path | None],
    precision: str,
    max_new_tokens: int,
    seed: int,
    batch_size: int,
    shard: int,
    shards: int,
    checkpoint: Path,
) -> None:
    """A reply's `decoder` is a place in `decoders` and `maps`. Shards take whole images."""
    by_image = groupby(read_rows(prompts, "prompts"), lambda row: row["image"])
    images = [list(rows) for _, rows in by_image][shard::shards]
    done = resume(checkpoint)
    if pending := images[len(done) :]:
        require(root)
        model = load_model(language_model, default_device(), precision)
        names = {rows[0]["image"] for rows in pending}
        found = {path: read_maps(path, names) if path else {} for path in set(maps)}
        for rows in progress("images", pending, total=len(images), initial=len(done)):
            model.memory, answers = Memory(model), []
            name = rows[0]["image"]
            noise = own_seed(seed, {"image": name})
            plain = requests("pope", rows, root, {}, seed)
            for place, (decoder, path) in enumerate(zip(decoders, maps, strict=True)):
                asked = [
                    replace(each, object_map=found[path].get(name), noise_seed=noise)
                    for each in plain
                ]
                for start in range(0, len(rows), batch_size):
                    batch = slice(start, start + batch_size)
                    replies = generate(model, decoder, asked[batch], max_new_tokens)
                    answers += [each | {"decoder": place} for each in replied(rows[batch], replies)]
            done.append(answers)
            save(checkpoint, answers)
    write_rows(out, "replies", [row for answers in done for row in answers])
