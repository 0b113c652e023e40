"""Each model's counted arithmetic. That of the shipped studies' models lies in `counts.json`.

So their estimates need neither torch nor the hub. After changing such a model, write the file anew
with `python -m objlens.tasks.shared.counts`.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.methods import EvidenceSettings
from objlens.engine.artifact import describe
from objlens.engine.costs import Basis

FILE = Path(__file__).with_suffix(".json")
STUDIES = ("paper", "pilot", "demo", "quick", "captions")
# Settings that change no example's arithmetic.
IGNORED = {
    "steps",
    "batch_size",
    "learning_rate",
    "warmup_steps",
    "half_life",
    "revision",
    "weights",
    "crop",
}
# timm has the same architectures, and builds them without the hub.
TWINS = {
    "hf:facebook/vit-mae-large": "timm:vit_large_patch16_224.mae",
    "hf:openai/clip-vit-base-patch32": "timm:vit_base_patch32_clip_quickgelu_224.openai",
}


class Count(NamedTuple):
    """FLOPs of an example, operations of a batch, parameters, and the shape of what comes out."""

    flops: float
    operations: int
    parameters: int
    shape: tuple[int, ...]


def count(basis: Basis, function: str, *arguments: Any) -> Count:
    """Of that function of `objlens.tasks.shared.workloads`."""
    if found := shipped().get(key(function, *arguments)):
        return found
    if not basis.builds:
        raise InputError("Its model must be built to be counted, which `objlens plan` does.")
    return counted(function, *arguments)


@cache
def counted(function: str, *arguments: Any) -> Count:
    from objlens.tasks.shared import counting

    twins = (
        replace(each, source=TWINS[each.source], revision="main")
        if isinstance(each, Backbone) and each.source in TWINS
        else each
        for each in arguments
    )
    return counting.count(function, *twins)


@cache
def shipped() -> dict[str, Count]:
    rows = json.loads(FILE.read_bytes())
    return {name: Count(*row)._replace(shape=tuple(row[-1])) for name, row in rows.items()}


@cache
def key(function: str, *arguments: Any) -> str:
    parts = [_telling(each) for each in arguments]
    names = (getattr(each, "source", getattr(each, "kind", None)) for each in arguments)
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:8]
    return " ".join([function, *filter(None, names), digest])


def _telling(argument: Any) -> Any:
    if not isinstance(known := describe(argument), dict):
        return known
    # A discovery method's fractions only weigh its cues.
    idle = (float, bool) if isinstance(argument, EvidenceSettings) else ()
    return {k: v for k, v in known.items() if k not in IGNORED and not isinstance(v, idle)}


def _lines() -> Iterator[str]:
    """Estimate every job of those studies in `params.yaml`, and note what that has counted."""
    from unittest.mock import patch

    from objlens.engine.artifact import lineage
    from objlens.engine.step_costs import estimate
    from objlens.engine.targets import Plan
    from objlens.tasks.shared import counts

    found: dict[str, Count] = {}

    def noting(basis: Basis, *call: Any) -> Count:
        return found.get(key(*call)) or found.setdefault(key(*call), counted(*call))

    plan = Plan()
    pages = (plan.planned(plan.settings.studies[name], "report") for name in STUDIES)
    with patch.object(counts, "count", noting):
        for job in lineage(*pages).values():
            estimate(job, Basis())
    return (f"{json.dumps(name)}: {json.dumps(found[name])}" for name in sorted(found))


if __name__ == "__main__":
    FILE.write_text("{\n" + ",\n".join(_lines()) + "\n}\n")
