"""An accuracy table from the runs finished so far, as text."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from objlens.report.layout import EMPTY
from objlens.report.measurements import LABELS, read_measurements
from objlens.tasks.vqa.tables import SPREAD, by_category, labelled

GAP = "--"
# The drawing functions that have a partial form, and the columns that name their rows.
KEYS = {"vqa.tables.table": ["Model"], "vqa.tables.overview": ["Data", "Model", "Head"]}


def partial_table(
    function: str, title: str, runs: Sequence[Mapping[str, Any]], departures: Sequence[str]
) -> str:
    """Each run has `labels`, and `scores`: a stored file, or None if the run is not finished."""
    keys, done = KEYS[function], [run for run in runs if run["scores"]]
    wanted = labelled(pd.DataFrame([run["labels"] for run in runs], columns=LABELS, dtype=object))
    wanted["done"] = [bool(run["scores"]) for run in runs]
    rows = wanted.groupby(keys, sort=False)["done"].agg(done="sum", wanted="size").reset_index()
    columns = ["Overall"]
    if done:
        means = by_category(labelled(read_measurements(done)), keys, over_answers=len(keys) > 1)
        columns = [name for name in means.columns if name not in keys and not name.endswith(SPREAD)]
        rows = rows.merge(means, how="left", on=keys)

    lines = [
        [*row[keys], f"{row['done']}/{row['wanted']}", *(_cell(row, name) for name in columns)]
        for _, row in rows.iterrows()
    ]
    align = ["left"] * len(keys) + ["right"] * (1 + len(columns))
    state = "Complete" if len(done) == len(runs) else "PARTIAL"
    return "\n".join(
        [
            f"{title}\n{state}: {len(done)} of {len(runs)} runs have finished.\n",
            tabulate(lines, [*keys, "Seeds", *columns], colalign=align, disable_numparse=True),
            f"\nSeeds: finished/wanted. {GAP}: none has finished. *: some have not. "
            "±: Student's 95% interval.",
            *(f"Departs from the paper: {line}" for line in departures),
        ]
    )


def _cell(row: pd.Series, column: str) -> str:
    if not row["done"]:
        return GAP
    if pd.isna(row[column]):
        return EMPTY
    spread = row.get(column + SPREAD)
    text = f"{row[column]:.1f}" + ("" if pd.isna(spread) else f" ± {spread:.1f}")
    return text + "*" * int(row["done"] < row["wanted"])
