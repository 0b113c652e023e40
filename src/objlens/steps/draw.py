"""Draw one table or figure in all its forms, with the `.json` that says where it came from."""

import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from objlens.report.forms import write_plot, write_table
from objlens.report.measurements import read_measurements
from objlens.report.output import Table
from objlens.report.style import style

FORMAT_VERSION = 1


def run(
    out: Path,
    *,
    function: str,
    title: str,
    arguments: Mapping[str, Any],
    measurements: Sequence[Mapping[str, Any]],
    departures: Sequence[str],
    records: Mapping[str, Path],
) -> None:
    module, name = function.rsplit(".", 1)
    draw = getattr(import_module(f"objlens.report.{module}"), name)
    if measurements:
        arguments = {**arguments, "measurements": read_measurements(measurements)}

    out.mkdir()
    with style():
        drawn = draw(**arguments)
        departures = list(dict.fromkeys([*departures, *drawn.departures]))
        if isinstance(drawn, Table):
            write_table(out / "item", drawn, title, departures)
        else:
            write_plot(out / "item", drawn)

    about = {
        "format_version": FORMAT_VERSION,
        "title": title,
        "notes": drawn.notes,
        "departures": departures,
        "runs": {
            run: json.loads(record.read_bytes()) if record.exists() else None
            for run, record in records.items()
        },
    }
    (out / "item.json").write_text(json.dumps(about, indent=1), encoding="utf-8")
