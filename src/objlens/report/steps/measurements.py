"""Gather every number of a study in one file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from objlens.report.forms import write_csv
from objlens.report.measurements import read_measurements


def run(out: Path, *, measurements: Sequence[Mapping[str, Any]]) -> None:
    out.mkdir()
    write_csv(out / "item.csv", read_measurements(measurements))
