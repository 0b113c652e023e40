"""A control for guidance: a method's maps, each shifted to a random wrong place."""

from pathlib import Path

from objlens.decoding.overlay import shuffled
from objlens.store.object_maps import read_maps, write_maps
from objlens.store.prompts import read_rows
from objlens.tasks.hallucination.steps.replies import own_seed


def run(out: Path, *, prompts: Path, maps: Path, seed: int) -> None:
    found = read_maps(maps, {row["image"] for row in read_rows(prompts, "prompts")})
    seeds = {name: own_seed(seed, {"image": name}) for name in found}
    write_maps(out, {name: shuffled(values, seeds[name]) for name, values in found.items()})
