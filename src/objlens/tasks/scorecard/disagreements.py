"""Each image's score for the first model and its best rival, and where the two differ most."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from objlens.report.fonts import fit_fonts, wrapped
from objlens.report.output import Plot, Table
from objlens.report.style import SERIES
from objlens.report.verdicts import read_verdicts
from objlens.tasks.scorecard.extremes import ranked

LISTED = 5
LINE = 28  # letters of a label, which may be capitals
NEAR = 0.07  # of the axes. Points that are closer share a label
EXTREMES = (
    "These images have the highest and the lowest differences, so they say nothing of the usual "
    "image. per_image.csv has every image, score and model."
)

# A data set: its `name`, and the `scores` of each model, the first model's first.
Data = Mapping[str, Any]


def table(verdicts: Path, data: Sequence[Data]) -> Table:
    found = (_values(verdicts, each)[0] for each in data)
    ends = (pd.concat([each.head(LISTED), each.tail(LISTED)]) for each in found)
    return Table(pd.concat(each.drop_duplicates("Image") for each in ends), (EXTREMES,))


def figure(verdicts: Path, data: Sequence[Data]) -> Plot:
    drawn, found = Figure(figsize=(3.6, 3.8 * len(data))), [_values(verdicts, e) for e in data]
    for axes, each in zip(drawn.subplots(len(data), squeeze=False)[:, 0], found, strict=True):
        _scatter(axes, *each)
    note = "Each point is an image. The report has pictures of the numbered ones."
    return Plot(drawn, pd.concat(values for values, _ in found), (note, *fit_fonts(drawn)))


def _values(verdicts: Path, data: Data) -> tuple[pd.DataFrame, list[int]]:
    """A row for each image, the first model's greatest lead first; and those that are pictured."""
    models, chosen = [*data["scores"]], ranked([*data["scores"].values()])
    wanted = data["name"], chosen.metric
    verdict = next(v for v in read_verdicts(verdicts) if (v.data.name, v.metric) == wanted)
    model, other = (verdict.standing(models[at]).entrant.name for at in chosen.models[:2])
    first, second = chosen.values[:2]
    columns = {"Data": data["name"], "Score": verdict.title, "Model": model, "Other": other}
    columns |= {"Image": chosen.images, "Value": first, "Other's value": second}
    return pd.DataFrame(columns | {"Difference": first - second}).loc[chosen.rows], chosen.shown


def _scatter(axes: Axes, values: pd.DataFrame, shown: Sequence[int]) -> None:
    both, about = values[["Other's value", "Value"]], values.iloc[0]
    points, marked = both.to_numpy(float), both.loc[[*shown]].to_numpy(float)
    low, high = points.min() - 6, points.max() + 6
    axes.plot([low, high], [low, high], color="0.6", lw=1)
    axes.scatter(points[:, 0], points[:, 1], s=9, color=SERIES[0], alpha=0.55, lw=0)
    axes.scatter(marked[:, 0], marked[:, 1], s=20, color=SERIES[1])
    labels: dict[tuple[float, float], list[str]] = {}
    for number, (x, y) in sorted(enumerate(marked.tolist(), 1), key=lambda e: -e[1][1]):
        near = (at for at in labels if np.hypot(at[0] - x, at[1] - y) < NEAR * (high - low))
        labels.setdefault(next(near, (x, y)), []).append(str(number))
    for place, numbers in labels.items():
        axes.annotate(
            ", ".join(sorted(numbers)), place, (0, 5), "data", "offset points", size=8, ha="center"
        )
    title = f"{about['Score']} on {about['Data']}"
    title, xlabel, ylabel = (wrapped(e, LINE, 3) for e in (title, about["Other"], about["Model"]))
    ylabel += f"\n(higher on {(values['Difference'] > 0).sum()} of {len(values)})"
    axes.set_title(title, size=9)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(low, high), ylim=(low, high), aspect="equal")
