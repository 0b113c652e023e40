"""The checkpoints of a training run, from a pattern of files."""

import glob
import os
import re
from pathlib import Path

from objlens.config.backbones import FACTORY, HUB
from objlens.config.errors import InputError
from objlens.config.scorecard import MOST_CHECKPOINTS
from objlens.config.study import Catalogue

FINAL = re.compile("last|latest|final", re.IGNORECASE)
UNITS = {"": 1, "K": 1000, "M": 1_000_000}


def is_pattern(model: str, catalogue: Catalogue) -> bool:
    """Whether a model on the command line is a pattern, and not a name or a file."""
    known = model in catalogue.models or model in catalogue.backbones or os.path.lexists(model)
    return glob.escape(model) != model and not known and not model.startswith((*HUB, FACTORY))


def checkpoint_files(pattern: str) -> dict[str, int]:
    """Each file with its step or epoch, in that order.

    That is the first number in their paths that differs between them. Where it does not tell them
    all apart, they are counted from 1, with any such as `last.pth` after the numbered ones.
    """
    found = glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
    files = sorted(filter(os.path.isfile, found))
    if not files:
        raise InputError(f"No file matches the checkpoints' pattern '{pattern}'. Correct it.")
    if len(files) > MOST_CHECKPOINTS:
        raise InputError(
            f"{len(files):,} files match '{pattern}', over the limit of {MOST_CHECKPOINTS} "
            "checkpoints. Narrow the pattern, as `epoch*0.pth` does."
        )
    numbers = {file: _numbers(file) for file in files}
    most = max(map(len, numbers.values()))
    numbered = sorted((f for f in files if len(numbers[f]) == most), key=numbers.__getitem__)
    if len({numbers[file] for file in numbered}) < len(numbered):
        numbered = []
    others = [file for file in files if file not in numbered]
    if unplaced := [file for file in others if not FINAL.search(Path(file).name)]:
        raise InputError(
            f"The name of {unplaced[0]} does not say where it comes among the files of "
            f"'{pattern}'. Narrow the pattern to the numbered ones, and any `last` or `final`."
        )
    columns = zip(*(numbers[file] for file in numbered), strict=True)
    steps = next((column for column in columns if len(set(column)) > 1), ())
    if len(set(steps)) == len(files):
        return dict(zip(numbered, steps, strict=True))
    return {file: place for place, file in enumerate([*numbered, *others], 1)}


def _numbers(file: str) -> tuple[int, ...]:
    """`step10k` is 10,000."""
    found = re.findall(r"(\d+)(?:([kKM])(?![a-zA-Z]))?", file)
    return tuple(int(digits) * UNITS[unit.upper()] for digits, unit in found)
