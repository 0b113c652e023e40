"""Draw one table or figure in all its forms, with the `.json` that says where it came from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from objlens.report.forms import write_csv, write_plot, write_table
from objlens.report.measurements import read_measurements
from objlens.report.output import Rows, Table
from objlens.report.papers import PAPERS
from objlens.report.style import style
from objlens.report.wording import listed

FORMAT_VERSION = 1
NAMED = 6  # runs in a sentence. The .json has them all


def run(
    out: Path,
    *,
    function: str,
    title: str,
    arguments: Mapping[str, Any],
    measurements: Sequence[Mapping[str, Any]],
    departures: Sequence[str],
    records: Mapping[str, Path],
    papers: Sequence[str] = (),
    protocol: Sequence[str] = (),
) -> None:
    module, name = function.rsplit(".", 1)
    draw = getattr(import_module(f"objlens.tasks.{module}"), name)
    if measurements:
        arguments = {**arguments, "measurements": read_measurements(measurements)}

    runs = {
        run: json.loads(record.read_bytes()) if record.exists() else None
        for run, record in records.items()
    }

    cited = [PAPERS[key] for key in papers]
    out.mkdir()
    with style():
        drawn = draw(**arguments)
        protocol = [*(drawn.protocol if isinstance(drawn, Table) else ()), *protocol]
        drawn = replace(drawn, notes=(*drawn.notes, *protocol, *_remarks(runs), *_adoption(runs)))
        departures = list(dict.fromkeys([*departures, *drawn.departures]))
        if isinstance(drawn, Table):
            write_table(out / "item", drawn, title, departures, cited)
        elif isinstance(drawn, Rows):
            write_csv(out / "item.csv", drawn.data)
            drawn.beside(out)
        else:
            write_plot(out / "item", drawn, departures, cited)

    about = {
        "format_version": FORMAT_VERSION,
        "title": title,
        "notes": drawn.notes,
        "protocol": protocol,  # these are among the notes
        "departures": departures,
        "papers": [asdict(paper) for paper in cited],
        "runs": runs,
    }
    (out / "item.json").write_text(json.dumps(about, indent=1), encoding="utf-8")


def _remarks(runs: Mapping[str, Any]) -> list[str]:
    """The remarks in the runs' records, each prefixed with its artifact's name."""
    said = (
        f"{_called(name)}: {remark}"
        for name, run in runs.items()
        for remark in (run or {}).get("remarks", ())
    )
    return list(dict.fromkeys(said))


def _called(run: str) -> str:
    return Path(run).name.rpartition("-")[0]


def _adoption(runs: Mapping[str, Any]) -> list[str]:
    """A note, if any run comes from other code than today's. A mere change of name needs none."""
    carried = [
        [each for each in (run or {}).get("adopted", ()) if each["code"] or each["new_settings"]]
        for run in runs.values()
    ]
    if not any(carried):
        return []
    reasons = dict.fromkeys(" ".join(each["reason"].split()) for run in carried for each in run)
    why = "; ".join(filter(None, reasons)) or "no reason given"
    names = dict.fromkeys(_called(run) for run, each in zip(runs, carried, strict=True) if each)
    return [
        f"Earlier code made {sum(map(bool, carried))} of the {len(runs)} results behind this"
        f"{f', those of {listed(names)}' * (len(names) <= NAMED)}. "
        f"They were kept with objlens adopt, and not made again ({why})."
    ]
