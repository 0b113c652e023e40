"""The sentence that says where a model loses most, as it is stored beside `splits.csv`."""

from collections.abc import Iterable
from pathlib import Path

SPLITS, PART, FILE = "splits", "Where the gap lies", "weakness.txt"


def write_weakness(folder: Path, sentence: str) -> None:
    (folder / FILE).write_text(sentence, encoding="utf-8")


def read_weakness(drawings: Iterable[Path]) -> str:
    """Empty unless one of the stored folders is that of the splits."""
    files = (folder / FILE for folder in drawings)
    return next((file.read_text(encoding="utf-8") for file in files if file.exists()), "")
