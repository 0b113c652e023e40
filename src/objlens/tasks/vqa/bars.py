"""Bars for each model: Figures 2, 4, 7, 15, 16 and 18 to 27 of the VQA paper."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from objlens.metrics.accuracy import error_reduction
from objlens.report.output import Plot
from objlens.tasks.vqa.floors import Questions, floor_notes
from objlens.tasks.vqa.panels import (
    ACCURACY,
    GREY,
    LETTER,
    MEANS,
    PAGE,
    SMALL,
    Kinds,
    Look,
    looks,
    named,
    over_seeds,
    scores,
    wrapped,
)

ACROSS = 4
NAMES = 2.2  # inches, at most
BAR = 0.19  # inches
NUMBER = 0.42  # inches, beside the longest bar
HATCH = "////"
AXES = {"accuracy": ACCURACY, "error_reduction": "Decrease in error (%)"}
ONE_SEED = "A single run has the 95% bootstrap interval over test images."

# Each data set's number of training images, the smallest first. None stands for all that there are.
Images = Mapping[str, int | None]


def accuracy(measurements: pd.DataFrame, kinds: Kinds) -> Plot:
    """Figures 2 and 4: a panel for each data set."""
    data = _overall(measurements)
    return _bars(data, list(data["dataset"]), looks(measurements, kinds), MEANS, ONE_SEED)


def categories(
    measurements: pd.DataFrame,
    kinds: Kinds,
    shown: Sequence[str],
    questions: Questions | None = None,
) -> Plot:
    """Figures 18 to 27: a panel for each data set and each category in `shown`."""
    look, runs = looks(measurements, kinds), scores(measurements, "accuracy")
    keys = ["dataset", "model", "seed"]
    # A data set whose questions lack the category stores no score for it, but keeps its panel.
    rows = pd.concat(
        runs[keys]
        .merge(scores(measurements, f"accuracy/{name}"), "left", keys)
        .assign(category=name)
        for name in shown
    )
    data = over_seeds(rows, ["dataset", "category", "model"], "accuracy")
    asked = rows.groupby(["dataset", "category"])["samples"].max().fillna(0).astype(int)
    data = data.join(asked.rename("questions"), on=["dataset", "category"])
    titles = [
        f"{dataset}\n{category}: {count:,} question{'s' * (count != 1)}"
        for dataset, category, count in data[["dataset", "category", "questions"]].to_numpy()
    ]
    note = "n/a: no test question is of this category."
    plotted = measurements[measurements["metric"].isin([f"accuracy/{name}" for name in shown])]
    notes = (MEANS, *[note] * bool((asked == 0).any()), *floor_notes(plotted, questions))
    return _bars(data, titles, look, *notes)


def sizes(measurements: pd.DataFrame, kinds: Kinds, images: Images) -> Plot:
    """Figure 15: a panel for each size."""
    data = _overall(measurements)
    data.insert(1, "images", data["dataset"].map(images).astype("Int64"))
    titles = [f"{dataset}\n{_count(images[dataset])} images" for dataset in data["dataset"]]
    return _bars(data, titles, looks(measurements, kinds), MEANS, ONE_SEED)


def reductions(measurements: pd.DataFrame, kinds: Kinds, images: Images) -> Plot:
    """Figures 7 and 16: from the data set with the fewest `images` to each of the others."""
    look, runs = looks(measurements, kinds), scores(measurements, "accuracy")
    smallest = next(iter(images))
    before = runs.loc[runs["dataset"] == smallest, ["model", "seed", "value"]]
    pairs = runs[runs["dataset"] != smallest].merge(
        before.rename(columns={"value": "before"}), on=["model", "seed"]
    )
    pairs["value"] = error_reduction(pairs["before"], pairs["value"])
    data = over_seeds(pairs, ["dataset", "model"], "error_reduction")
    data.insert(1, "from_images", images[smallest])
    data.insert(2, "to_images", data["dataset"].map(images).astype("Int64"))
    start = _count(images[smallest])
    titles = [f"{name}\n{start} to {_count(images[name])} images" for name in data["dataset"]]
    note = (
        "Each seed's error is compared with its own on the smallest set; a negative bar is a rise. "
        "n/a: a seed had no error to reduce."
    )
    return _bars(data, titles, look, note, MEANS)


def _overall(measurements: pd.DataFrame) -> pd.DataFrame:
    runs, keys = scores(measurements, "accuracy"), ["dataset", "model"]
    single = runs.drop_duplicates(keys, keep=False).set_index(keys)[["low", "high"]]
    return over_seeds(runs, keys, "accuracy").set_index(keys).fillna(single).reset_index()


def _count(images: int | None) -> str:
    return "all" if images is None else f"{images:,}"


def _bars(data: pd.DataFrame, titles: Sequence[str], look: Mapping[str, Look], *notes: str) -> Plot:
    """A panel for each distinct title, given one for each row of `data`. All share one scale."""
    value = next(column for column in AXES if column in data)
    groups = data.assign(title=titles).groupby("title", sort=False)
    names = [wrapped(each.name, NAMES) for each in look.values()]
    margin = 0.2 + LETTER * max(len(line) for name in names for line in name.splitlines())
    across = min(len(groups), ACROSS)
    down = -(-len(groups) // across)
    width = min((PAGE - margin) / across, 3.5)
    height = BAR * len(names) * max(name.count("\n") + 1 for name in names)
    figure = Figure(figsize=(margin + width * across, down * (height + 1.0) + 0.25))

    left, right = 0.0, 100.0
    if value != "accuracy":
        ends = np.nan_to_num(data[[value, "low", "high"]].to_numpy(float))
        left, right = 1.05 * min(ends.min(), 0), 1.05 * max(ends.max(), 1)
    limits = left, left + (right - left) * width / (width - NUMBER)
    locator = MaxNLocator(4 if width > 1.7 else 2, steps=[1, 2, 2.5, 5, 10])
    ticks = [tick for tick in locator.tick_values(left, right) if left <= tick <= right]
    for place, (title, rows) in enumerate(groups):
        axes = figure.add_subplot(down, across, place + 1)
        _panel(axes, rows.set_index("model")[[value, "low", "high"]], look, left, right)
        lines = (wrapped(line, width - 0.2) for line in str(title).splitlines())
        axes.set_title("\n".join(lines), size=SMALL)
        axes.set_xlabel(AXES[value], size=SMALL)
        axes.set_yticks(range(len(names)), names if place % across == 0 else [""] * len(names))
        axes.set(xticks=ticks, xlim=limits, ylim=(len(names) - 0.4, -0.6))

    if any(each.object_centric for each in look.values()):
        key = Patch(facecolor="0.6", edgecolor="white", hatch=HATCH, label="Object-centric")
        figure.legend(handles=[key], loc="outside lower left", fontsize=SMALL, borderpad=0)
    return Plot(figure, named(data, look), notes)


def _panel(
    axes: Axes, rows: pd.DataFrame, look: Mapping[str, Look], left: float, right: float
) -> None:
    """Each number stands to the right of its bar and interval, which is cut off at `right`."""
    for place, (model, each) in enumerate(look.items()):
        write = partial(
            axes.annotate, xytext=(3, -0.5), textcoords="offset points", va="center", size=SMALL
        )
        if model not in rows.index:
            write("not run", (0, place), color=GREY, style="italic")
            continue
        mean, low, high = np.clip(rows.loc[model].to_numpy(float), left, right)
        end = np.nanmax([0, mean, high])
        write("n/a" if np.isnan(mean) else f"{mean:z.1f}", (end, place))
        if not np.isnan(mean):
            hatch = HATCH if each.object_centric else None
            axes.barh(place, mean, 0.76, color=each.colour, hatch=hatch, ec="white", linewidth=0)
        if not np.isnan(low):
            # A cut end has no cap.
            ends = rows.loc[model].to_numpy(float)[1:]
            caps = [bool(left <= at <= right) for at in ends]
            axes.plot([low, high], [place] * 2, "k|-", linewidth=0.9, markersize=4, markevery=caps)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.spines["left"].set_visible(False)
    axes.spines["bottom"].set_bounds(left, right)
    axes.grid(axis="x")
    axes.tick_params(labelsize=SMALL, left=False)
