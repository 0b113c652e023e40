"""Rank correlations over models: Figures 5, 10 and 17 of the VQA paper."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from objlens.metrics.ranks import EXACT_UP_TO, FEWEST, spearman
from objlens.report.output import Plot
from objlens.tasks.vqa.panels import (
    GREY,
    PAGE,
    SMALL,
    Kinds,
    looks,
    named,
    over_seeds,
    panels,
    scores,
    wrapped,
)

LEVEL = 0.05
ACROSS = 3
CELL = (0.4, 0.19)  # inches
PROPERTY = {"accuracy": "{} accuracy", "r2": "{} R²"}
STATISTICS = ["rho", "p", "models"]
METHOD = (
    "Spearman's ρ over the models' means, with average ranks for ties and no baselines. The "
    f"two-sided p is exact for up to {EXACT_UP_TO} models, and from Student's t for more. n/a: "
    f"fewer than {FEWEST} models have both scores, or all tie in one."
)
COLOURED = f"A cell is coloured only if p < {LEVEL}."


def properties(measurements: pd.DataFrame, kinds: Kinds) -> Plot:
    """Figure 5: overall accuracy against each property's probe, a point for each model."""
    runs, keys = scores(measurements, "accuracy"), ["dataset", "model"]
    look = looks(runs, kinds)
    probed = over_seeds(_probes(measurements), ["dataset", "property", "model"], "probe")
    probed = probed.drop(columns="seeds").rename(columns={"low": "probe_low", "high": "probe_high"})
    data = probed.merge(over_seeds(runs, keys, "accuracy"), on=keys)

    # Each data set starts a row of panels.
    cells: list[pd.DataFrame | None] = []
    for _, rows in data.groupby("dataset", sort=False):
        cells += [None] * (-len(cells) % ACROSS)
        for _, points in rows.groupby("property", sort=False):
            found = spearman(points["probe"], points["accuracy"])
            cells.append(points.assign(**dict(zip(STATISTICS, found, strict=True))))
    height = 1.45 if len(cells) > 3 * ACROSS else 2.0
    figure, grid = panels(len(cells), ACROSS, height, look.values())
    for place, (axes, cell) in enumerate(zip(grid, cells, strict=True)):
        if cell is None:
            axes.remove()
            continue
        for model, x, y in cell[["model", "probe", "accuracy"]].to_numpy():
            axes.plot(x, y, **look[model].point)
        first = cell.iloc[0]
        axes.margins(0.1)
        statement = _statement(first["rho"], first["p"])
        axes.set_xlabel(f"{first['property']} (%)\n{statement}", size=SMALL, labelpad=1)
        if place % ACROSS == 0:
            axes.set_ylabel(f"{wrapped(first['dataset'], 1.1)}\nVQA accuracy (%)", size=SMALL)
    note = "Each point is a model's mean over seeds; the .csv has the 95% intervals."
    shown = pd.concat([cell for cell in cells if cell is not None], ignore_index=True)
    return Plot(figure, named(shown, look), (note, METHOD))


def properties_by_category(measurements: pd.DataFrame) -> Plot:
    """Figure 10: each property's probe against each category of questions."""
    found = []
    for dataset, rows in measurements.groupby("dataset", sort=False):
        asked, probed = _categories(rows), _means(_probes(rows), "property")
        found += [
            (dataset, name, category, *spearman(probed[name].reindex(asked.index), asked[category]))
            for name in probed
            for category in asked
        ]
    data = pd.DataFrame(found, columns=["dataset", "property", "category", *STATISTICS])
    titles = _titles(measurements)
    return Plot(_matrices(data, "property", "category", titles), data, (METHOD, COLOURED))


def categories(measurements: pd.DataFrame) -> Plot:
    """Figure 17: each pair of categories, and the mean over the pairs.

    On the paper's own tables this mean does not give the values in the paper's text, nor does a
    mean that counts the diagonal or Overall.
    """
    found = []
    for dataset, rows in measurements.groupby("dataset", sort=False):
        asked = _categories(rows).drop(columns="Overall")
        # A lone category has no pair. An empty pair keeps its data set's panel in the figure.
        asked = asked if asked.shape[1] > 1 else asked.assign(**{"(no other)": np.nan})
        found += [(dataset, a, b, *spearman(asked[a], asked[b])) for a, b in combinations(asked, 2)]
    data = pd.DataFrame(found, columns=["dataset", "first", "second", *STATISTICS])
    data["mean_rho"] = data.groupby("dataset")["rho"].transform("mean")

    titles = _titles(measurements)
    for dataset, rho in data.groupby("dataset")["rho"]:
        part = f" over {rho.count()} of {len(rho)} pairs" if 0 < rho.count() < len(rho) else ""
        titles[str(dataset)] += f"; mean ρ {_number(rho.mean())}{part}"
    note = "The mean is over the pairs of distinct categories whose ρ is defined."
    return Plot(_matrices(data, "second", "first", titles), data, (METHOD, COLOURED, note))


def _probes(measurements: pd.DataFrame) -> pd.DataFrame:
    """The rows of each property's score, without floors, and with a column `property`."""
    rows = measurements[measurements["task"] == "probe"]
    parts = (metric.partition("/") for metric in rows["metric"])
    names = [PROPERTY[score].format(of) if score in PROPERTY else None for score, _, of in parts]
    return rows.assign(property=pd.Series(names, rows.index, object)).dropna(subset="property")


def _categories(rows: pd.DataFrame) -> pd.DataFrame:
    """(models, Overall and each category) of one data set."""
    rows = rows[(rows["task"] == "vqa") & rows["metric"].str.fullmatch("accuracy(/.+)?")]
    # A user's own category may have any name.
    special = {"accuracy": "Overall", "accuracy/Overall": "Overall questions"}
    names = rows["metric"].replace(special).str.removeprefix("accuracy/")
    return _means(rows.assign(category=names), "category")


def _means(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    means = rows.groupby(["model", column])["value"].mean().unstack(column)
    return means[list(rows[column].unique())]


def _titles(measurements: pd.DataFrame) -> dict[str, str]:
    """No model is named in a matrix, so its title says how many have random weights."""
    titles = {}
    for dataset, rows in scores(measurements, "accuracy").groupby("dataset", sort=False):
        random = rows.loc[rows["weights"] == "random", "model"].nunique()
        titles[str(dataset)] = f"{dataset}: {rows['model'].nunique()} models" + (
            f", {random} with random weights" if random else ""
        )
    return titles


def _matrices(data: pd.DataFrame, down: str, across: str, titles: Mapping[str, str]) -> Figure:
    """A matrix for each data set, one below another, with cells of one size."""
    groups = data.groupby("dataset", sort=False)
    heights, widest = groups[down].nunique().tolist(), groups[across].nunique().max()
    # The paper's 14 columns fill a page. More make the figure wider, not the numbers smaller.
    width = max(min(1.9 + CELL[0] * widest, PAGE), 1.4 + CELL[0] * widest, 4.5)
    figure = Figure(figsize=(width, CELL[1] * sum(heights) + 0.68 * len(heights) + 0.2))
    grid = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    scale = ScalarMappable(Normalize(-1, 1), colormaps["RdBu"])
    for axes, (dataset, cells) in zip(grid, groups, strict=True):
        _matrix(axes, cells, down, across, scale)
        axes.set_xlim(-0.5, widest - 0.5)
        axes.set_title(wrapped(titles[str(dataset)], width - 2), loc="left", size=SMALL + 1)
    shrink = min(2.5 / figure.get_figheight(), 1)
    bar = figure.colorbar(scale, ax=list(grid), shrink=shrink, pad=0.02, fraction=0.03)
    bar.set_label(f"ρ, where p < {LEVEL}", size=SMALL)
    bar.set_ticks([-1, 0, 1])
    bar.ax.tick_params(labelsize=SMALL)
    return figure


def _matrix(axes: Axes, cells: pd.DataFrame, down: str, across: str, scale: ScalarMappable) -> None:
    (ys, rows), (xs, columns) = cells[down].factorize(), cells[across].factorize()
    colours = np.zeros((len(rows), len(columns), 4))
    for y, x, rho, p in zip(ys, xs, cells["rho"], cells["p"], strict=True):
        colours[y, x] = scale.to_rgba(rho) if p < LEVEL else (0.95, 0.95, 0.95, 1)
        ink = GREY if np.isnan(rho) else "white" if p < LEVEL and abs(rho) > 0.6 else "black"
        axes.text(x, y, _number(rho), ha="center", va="center", size=SMALL - 0.5, color=ink)
    edges = (np.arange(size + 1) - 0.5 for size in (len(columns), len(rows)))
    axes.pcolormesh(*edges, colours, edgecolor="white", linewidth=0.5)
    # Cells are too narrow for the word that categories have in common.
    short = [str(name).replace("Compare ", "Comp. ").replace(" ", "\n") for name in columns]
    axes.set_xticks(range(len(columns)), short, size=SMALL - 1.5)
    axes.set_yticks(range(len(rows)), rows, size=SMALL)
    axes.tick_params(length=0)
    axes.set(frame_on=False, ylim=(len(rows) - 0.5, -0.5))


def _number(rho: float) -> str:
    return "n/a" if np.isnan(rho) else f"{rho:z.2f}"


def _statement(rho: float, p: float) -> str:
    if np.isnan(rho):
        return "ρ n/a"
    return f"ρ = {_number(rho)}, " + ("p < 0.001" if p < 0.001 else f"p = {p:.3f}")
