"""What the VQA figures share: each model's look, means over seeds, panels and legends.

Throughout, `kinds` maps each model to its `kind`, in the order in which the models are shown.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from objlens.config.models import nature
from objlens.metrics.intervals import t_interval
from objlens.report import fonts
from objlens.report.measurements import model_names
from objlens.report.style import colour_and_marker

Kinds = Mapping[str, str]

PAGE = 7.0  # inches across
SMALL = 8  # points
LETTER = 0.062  # inches across, at that size
LINE = 0.17  # inches down
MARKER_SIZES = {"*": 8, "P": 7, "X": 7, "p": 6}  # thin shapes, whose fill must show
GREY = "0.4"
ACCURACY = "Accuracy (%)"
MEANS = "Means over seeds, with Student's 95% interval where there are several."


@dataclass(frozen=True)
class Look:
    """How a model is drawn. `name` says so if its weights are random."""

    name: str
    colour: str
    marker: str
    object_centric: bool

    @property
    def point(self) -> dict[str, Any]:
        return {
            "color": self.colour,
            "marker": self.marker,
            "markersize": MARKER_SIZES.get(self.marker, 5),
            "markerfacecolor": self.colour if self.object_centric else "white",
            "markeredgewidth": 0.5 if self.object_centric else 0.9,
            "linestyle": "none",
        }

    @property
    def line(self) -> dict[str, Any]:
        return self.point | {"linestyle": "-" if self.object_centric else "--", "linewidth": 1.1}


def looks(measurements: pd.DataFrame, kinds: Kinds) -> dict[str, Look]:
    """For the models that were measured: those in `kinds`, then any baselines."""
    names = dict(zip(measurements["model"], model_names(measurements), strict=True))
    centric = {model for model, kind in kinds.items() if nature(kind).object_centric}
    return {
        model: Look(names[model], *colour_and_marker(model), model in centric)
        for model in [*kinds, *names]
        if model in names
    }


def named(data: pd.DataFrame, look: Mapping[str, Look]) -> pd.DataFrame:
    """The data as it is published, with each model's shown name."""
    return data.assign(model=[look[model].name for model in data["model"]])


def scores(measurements: pd.DataFrame, metric: str, task: str = "vqa") -> pd.DataFrame:
    return measurements[(measurements["task"] == task) & (measurements["metric"] == metric)]


def over_seeds(rows: pd.DataFrame, keys: Sequence[str], name: str) -> pd.DataFrame:
    """The keys, the mean of `value` as `name`, its `low` and `high`, and the count of `seeds`.

    One undefined seed leaves the mean undefined: the others alone would be a biased choice.
    """
    found = []
    for key, group in rows.groupby(list(keys), sort=False, dropna=False)["value"]:
        values = group.to_numpy(float)
        interval = None if np.isnan(values).any() else t_interval(values)
        found.append((*key, values.mean(), *(interval or [np.nan] * 2), len(values)))
    return pd.DataFrame(found, columns=[*keys, name, "low", "high", "seeds"])


def wrapped(text: str, inches: float) -> str:
    return fonts.wrapped(text, max(int(inches / LETTER), 8))


def panels(
    count: int, across: int, height: float, key: Iterable[Look], lines: bool = False
) -> tuple[Figure, list[Axes]]:
    """A page-wide grid of panels, each `height` inches high, under a legend of `key`."""
    key = list(key)
    labels = [wrapped(look.name, PAGE / 2.5) for look in key]
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = min(int(PAGE / ((0.6 if lines else 0.4) + LETTER * longest)), len(key))
    rows = -(-sum(label.count("\n") + 1 for label in labels) // columns)

    across = min(across, count)
    down = -(-count // across)
    size = PAGE, down * height + LINE * (rows + 2)
    figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(h_pad=0.07))
    grid = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for axes in grid:
        axes.grid()
        axes.tick_params(labelsize=SMALL)
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(nbins=5)
    mixed = len({look.object_centric for look in key}) > 1
    figure.legend(
        [Line2D([], [], **(look.line if lines else look.point)) for look in key],
        labels,
        loc="outside upper center",
        ncols=columns,
        fontsize=SMALL,
        handlelength=3 if lines else 1,
        columnspacing=1.2,
        title="Filled markers: object-centric" if mixed else None,
        title_fontsize=SMALL,
    )
    return figure, grid


def say_empty(axes: Axes, why: str) -> None:
    axes.set(xticks=[], yticks=[])
    axes.text(0.5, 0.5, why, ha="center", va="center", color=GREY, transform=axes.transAxes)


def keep_to_percent(axes: Axes) -> None:
    """An interval over few seeds can reach far outside what an accuracy can be."""
    low, high = axes.get_ylim()
    margin = 0.03 * (min(high, 100) - max(low, 0))
    axes.set_ylim(max(low, -margin), min(high, 100 + margin))
