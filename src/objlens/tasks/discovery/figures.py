"""Object-DINO's plots: which heads are chosen, and the sweeps over clusters and temperature."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from objlens.report.measurements import model_names
from objlens.report.output import Plot

STRONG = 50  # percent of images
BAND = "Bands are 95% bootstrap intervals over images."


def head_frequency(measurements: pd.DataFrame, name: str) -> Plot:
    """Figures 13 and 15, and the same for any backbone."""
    data = measurements["metric"].str.extract(r"/(?P<layer>\d+)/(?P<head>\d+)").astype(int)
    data["chosen"] = measurements["value"]
    shares = data.pivot(index="layer", columns="head", values="chosen")
    strong, last = shares >= STRONG, shares.iloc[-1]

    figure = Figure(figsize=(10, 3.6))
    every, final, counts = figure.subplots(1, 3, width_ratios=[1.2, 1, 1])
    figure.suptitle(_subject(measurements, name))
    picture = every.imshow(shares, vmin=0, vmax=100, origin="lower", aspect="auto")
    figure.colorbar(picture, ax=every, format="%d%%")
    for layer, head in zip(*strong.to_numpy().nonzero(), strict=True):
        every.add_patch(Rectangle((head - 0.5, layer - 0.5), 1, 1, fill=False, color="red"))
    every.set(title="(a) All heads", xlabel="Head", ylabel="Layer")

    final.plot(last, "o")
    final.plot(last[last < STRONG], "o", color="black", fillstyle="none", markersize=12)
    final.axhline(last.mean(), color="grey", linestyle="--")
    final.set(title=f"(b) Last layer (mean {last.mean():.0f}%)", ylim=(-6, 106))
    final.set(xlabel="Head", ylabel="Chosen (% of images)")

    counts.bar(shares.index, strong.sum(axis=1))
    counts.set(title="(c) Strong heads per layer", xlabel="Layer", ylabel="Heads")
    counts.set_ylim(0, shares.shape[1])
    for axis in (every.xaxis, every.yaxis, final.xaxis, counts.xaxis, counts.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5]))
    note = (
        f"A head is strong (red box) if it is in the chosen cluster for at least {STRONG}% of "
        "images; the paper states no bound. The last layer's other heads are circled."
    )
    return Plot(figure, data, (note,))


def davies_bouldin(measurements: pd.DataFrame, name: str) -> Plot:
    """Figure 8."""
    data = _points(measurements, clusters=measurements["metric"].str.split("/").str[1].astype(int))
    figure = Figure(figsize=(5, 3.4))
    axes = figure.subplots()
    _curve(axes, data, "clusters")
    best = data.sort_values("value").iloc[0]
    axes.plot(best["clusters"], best["value"], "o", color="black", fillstyle="none", markersize=12)
    axes.set(xlabel="Clusters K", ylabel="Davies-Bouldin score (lower is better)")
    axes.set(xticks=data["clusters"], title=_subject(measurements, name))
    note = f"The mean over images of the score of each image's heads; the lowest is circled. {BAND}"
    return Plot(figure, data.rename(columns={"value": "davies_bouldin"}), (note,))


def temperature(measurements: pd.DataFrame, values: Mapping[str, float], name: str) -> Plot:
    """Figure 10. `values` gives each method's temperature; other methods are fixed boxes."""
    data = _points(
        measurements,
        method=measurements["method"],
        temperature=measurements["method"].map(values),
        metric=measurements["metric"],
    )
    swept, fixed = data[data["temperature"].notna()], data[data["temperature"].isna()]
    figure = Figure(figsize=(9, 3.4))
    left, right = figure.subplots(1, 2)
    figure.suptitle(_subject(measurements[measurements["metric"] == "corloc"], name))
    for axes, metric in ((left, "object_score"), (right, "corloc")):
        _curve(axes, swept[swept["metric"] == metric], "temperature")
        axes.set(xscale="log", xlabel="Temperature τ")
        axes.set_xticks(list(values.values()), [f"{value:g}" for value in values.values()])
        axes.minorticks_off()
    left.axhline(50, color="grey", linestyle="--", label="chance")
    boxes = fixed[fixed["metric"] == "corloc"]
    for name, value, dashes in zip(boxes["method"], boxes["value"], ("--", ":"), strict=True):
        right.axhline(value, color="grey", linestyle=dashes, label=name)
    left.set_ylabel("Object-centric score (%)")
    right.set_ylabel("CorLoc (%)")
    left.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    note = (
        "The object-centric score is the chance that a patch inside a true box is brighter, in the "
        f"chosen heads' inverted map, than one outside every box. {BAND}"
    )
    departure = "The paper does not define its object-centric score, so this one is our own."
    return Plot(figure, data, (note,), (departure,))


def _points(measurements: pd.DataFrame, **first: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(first).join(measurements[["value", "low", "high", "samples"]])


def _curve(axes: Axes, data: pd.DataFrame, x: str) -> None:
    axes.plot(data[x], data["value"], "o-")
    axes.fill_between(data[x], data["low"], data["high"], alpha=0.2, linewidth=0)


def _subject(measurements: pd.DataFrame, name: str) -> str:
    first = measurements.iloc[0]
    shown = model_names(measurements.assign(model=name)).iloc[0]
    return f"{shown}, {first['samples']:,} images of {first['dataset']}"
