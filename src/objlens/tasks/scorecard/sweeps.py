"""The quick scores along one axis: layers, input sizes, or a run's checkpoints."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from objlens.report.fonts import fit_fonts, wrapped
from objlens.report.measurements import model_names
from objlens.report.output import Plot, Table
from objlens.report.style import SERIES
from objlens.tasks.scorecard.findings import BASELINES, MEASURES

PANELS_A_ROW, NAME = 4, 36  # the second in letters
NOTES = {
    "Layer": "Layers count from 0. The last is the model's own output, as the scorecard has it.",
    "Pixels": "A size is rounded to whole patches of the model. Every size is scored on one grid.",
    "Checkpoint": "A checkpoint stands at the number in its name, or else at its place in order.",
}
CHOICE = "Picking the best of these on the same images flatters it."


def table(measurements: pd.DataFrame, axis: str, places: Mapping[str, int] | None) -> Table:
    points = _points(measurements, axis, places)
    keys = ["Data", "Model", axis, *["File"] * ("File" in points)]
    values = points.pivot(index=keys, columns="Score", values="Value")[points["Score"].unique()]
    return Table(points[keys].drop_duplicates().join(values, on=keys), (NOTES[axis], CHOICE))


def figure(measurements: pd.DataFrame, axis: str, places: Mapping[str, int] | None) -> Plot:
    points = _points(measurements, axis, places)
    trivial = measurements[measurements["model"].isna()].dropna(subset="value")
    panels = points.groupby(["Data", "metric"], sort=False)
    columns = min(len(panels), PANELS_A_ROW)
    rows = -(-len(panels) // columns)
    drawn = Figure(figsize=(max(2.3 * columns, 4.5), 1))
    colours = {name: SERIES[at % len(SERIES)] for at, name in enumerate(points["Model"].unique())}
    handles = {}
    for at, ((dataset, metric), part) in enumerate(panels, 1):
        axes = drawn.add_subplot(rows, columns, at)
        for model, line in part.groupby("Model", sort=False):
            colour = colours[model]
            [handles[model]] = axes.plot(line[axis], line["Value"], "o-", ms=3, color=colour)
            axes.fill_between(line[axis], line["Low"], line["High"], color=colour, alpha=0.15, lw=0)
        floor = trivial[(trivial["dataset"] == dataset) & (trivial["metric"] == metric)]["value"]
        if len(floor):
            handles["Best shared baseline"] = axes.axhline(floor.max(), color="0.4", ls="--", lw=1)
        where = f"\n{wrapped(str(dataset), 24)}" * (points["Data"].nunique() > 1)
        axes.set(title=part["Score"].iloc[0] + where, xlabel=axis)
        if axis == "Pixels":
            axes.set_xticks(np.unique(part[axis]))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    names = [wrapped(str(name), NAME) for name in handles]
    across = min(max(columns - 1, 1), 3)
    drawn.legend([*handles.values()], names, loc="outside lower center", ncols=across)
    drawn.set_figheight(2.1 * rows + 0.25 * -(-len(names) // across))
    bands = (
        "Bands are each score's own 95% interval over images. The dashed line is the best of "
        f"{', '.join(BASELINES.values())}."
    )
    return Plot(
        drawn, points.drop(columns="metric"), (NOTES[axis], bands, CHOICE, *fit_fonts(drawn))
    )


def _points(
    measurements: pd.DataFrame, axis: str, places: Mapping[str, int] | None
) -> pd.DataFrame:
    """`places` gives each `method` its place on the axis. By default, the number in it does."""
    rows = measurements[measurements["metric"].isin(MEASURES)].dropna(subset=["model", "method"])
    method = rows["method"].astype(str)
    place = method.map(places) if places else method.str.extract(r"(\d+)")[0]
    if axis != "Layer":  # a file that two drawings share may hold layers too
        place = place.mask(method.str.fullmatch(r"layer \d+"))
    points = pd.DataFrame(
        {
            "Data": rows["dataset"],
            "Model": model_names(rows),
            axis: pd.to_numeric(place).astype("Int64"),
            **({"File": method} if places else {}),
            "metric": rows["metric"],
            "Score": rows["metric"].map(lambda metric: MEASURES[metric].title),
            **{name.title(): rows[name] for name in ("value", "low", "high")},
        }
    ).dropna(subset=axis)
    order = points.groupby(["Data", "Model"], sort=False).ngroup()
    return points.iloc[np.lexsort((points[axis], order))].astype({axis: int})
