"""Whole commands, start-up included, each against the work that it cannot avoid."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from objlens.benchmarks import compare
from objlens.benchmarks.outlined import outlined
from objlens.benchmarks.processes import bare, case, objlens, python
from objlens.config.errors import InputError, nearest
from objlens.decoding.request import CAPTION

# The bare script's time for more images than this is scaled from so many.
IMAGES, SAMPLE, CAPTIONS, TOKENS = 10, 50, 2, "32"
LOOKED_AT = 50  # at most
REGISTERS = "hf:facebook/dinov2-with-registers-small@0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
SMOLVLM = "hf:HuggingFaceTB/SmolVLM-256M-Instruct@d039ab0d4b9311b617e8ffec1d06c8464364aeb3"

Cases = Iterator[dict[str, Any]]


def run(
    data: Path | None = None, images: int | None = None, only: str | None = None
) -> list[dict[str, Any]]:
    """`discover` and `segment` run at their cheap settings. Real weights are downloaded once."""
    if only is not None and only not in COMMANDS:
        raise InputError(f"--only: '{only}' is not timed here. {nearest(only, COMMANDS)}")
    with TemporaryDirectory() as temporary:
        labels, files = outlined(Path(temporary, "photos"), images or IMAGES, data)
        chosen = [COMMANDS[only]] if only else COMMANDS.values()
        return [each for timed in chosen for each in timed(Path(temporary), labels, files)]


def _compare(folder: Path, labels: Path, files: list[Path]) -> Cases:
    """`status` is timed on what it leaves."""
    compare.fetch(folder, files, compare.DINOV2, compare.RESNET)
    yield from compare.cases(folder, labels, files, SAMPLE)
    yield case(_named("status", files), objlens(folder, "status"), bare(folder, "stamps", files))


def _evaluate(folder: Path, labels: Path, files: list[Path]) -> Cases:
    script = "import sys, objlens; objlens.evaluate('dinov2-small', sys.argv[1])"
    baseline = bare(folder, "passes", files, "224", compare.DINOV2, most=SAMPLE)
    yield case(_named("evaluate", files), python(folder, "-c", script, labels)[0], baseline)


def _look(folder: Path, labels: Path, files: list[Path]) -> Cases:
    """With four layers of each model, and then with the last alone."""
    shown, models = files[:LOOKED_AT], (compare.DINOV2, compare.RESNET)
    compare.fetch(folder, shown, *models)
    baseline = bare(folder, "passes", shown, "224", *models)
    options = (f"--data={labels}", f"--models=dinov2-small,{compare.RESNET}")
    for name, more in (("look", ()), ("look --layers -1", ("--layers", "-1"))):
        yield case(_named(name, shown), objlens(folder, "look", *shown, *options, *more), baseline)


def _discover(folder: Path, labels: Path, files: list[Path]) -> Cases:
    baseline = bare(folder, "passes", files, "308", REGISTERS, most=SAMPLE)
    ours = objlens(folder, "discover", *files, "--method", "objlens", "--out", "found")
    yield case(_named("discover", files), ours, baseline)


def _segment(folder: Path, labels: Path, files: list[Path]) -> Cases:
    baseline = bare(folder, "passes", files, "224", REGISTERS, most=SAMPLE)
    cheap = ("--backbone", "dinov2-reg-small", "--size", "224")
    ours = objlens(folder, "segment", *files, *cheap, "--out", "segments")
    yield case(_named("segment", files), ours, baseline)


def _score(folder: Path, labels: Path, files: list[Path]) -> Cases:
    (predicted := folder / "predicted").mkdir()
    for seed, file in enumerate(files):
        blocks = Image.fromarray(np.random.default_rng(seed).integers(7, size=(6, 8), dtype="u1"))
        with Image.open(file) as image:
            blocks.resize(image.size, Image.Resampling.NEAREST).save(predicted / f"{file.stem}.png")
    ours = objlens(folder, "score", "masks", "--data", labels, "--masks", predicted, "--given-only")
    yield case(
        _named("score masks", files), ours, bare(folder, "overlaps", files, labels, predicted)
    )


def _describe(folder: Path, labels: Path, files: list[Path]) -> Cases:
    """The command takes one photograph."""
    for number, file in enumerate(files[:CAPTIONS], 1):
        baseline = bare(folder, "caption", [file], SMOLVLM, TOKENS, CAPTION)
        ours = objlens(folder, "describe", file, "--max-new-tokens", TOKENS)
        yield case(f"describe, photograph {number}", ours, baseline)


def _named(command: str, files: list[Path]) -> str:
    return f"{command}, {len(files):,} images"


COMMANDS: dict[str, Callable[[Path, Path, list[Path]], Cases]] = {
    "compare": _compare,
    "evaluate": _evaluate,
    "look": _look,
    "discover": _discover,
    "segment": _segment,
    "score": _score,
    "describe": _describe,
}
