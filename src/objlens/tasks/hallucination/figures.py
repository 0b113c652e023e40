"""Scores against the guidance weight: CHAIR in Figure 9, and POPE for each object map."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from objlens.report.measurements import model_names
from objlens.report.output import Plot
from objlens.tasks.hallucination.tables import leading

PANELS = {"chair_s": "CHAIR_S (%)", "chair_i": "CHAIR_I (%)", "recall": "Recall (%)"}
CHANGES = {"auc/change": "Change in AUC (points)", "accuracy/change": "Change in accuracy (points)"}


def alpha(
    measurements: pd.DataFrame, values: Mapping[str, float], protocol: str, reference: bool
) -> Plot:
    """`values` gives each method's weight; any other method is regular decoding."""
    data = leading(measurements, reference).query("metric in @PANELS")
    data = data.assign(alpha=data["method"].map(values))
    data = data[["method", "alpha", "metric", "value", "low", "high", "samples"]]

    figure = Figure(figsize=(10, 3.2))
    figure.suptitle(f"{model_names(measurements).iloc[0]}, {data['samples'].iloc[0]:,} images")
    for axes, (metric, label) in zip(figure.subplots(1, 3), PANELS.items(), strict=True):
        rows = data[data["metric"] == metric]
        swept = rows[rows["alpha"].notna()]
        axes.plot(swept["alpha"], swept["value"], "o-", label="guided")
        axes.fill_between(swept["alpha"], swept["low"], swept["high"], alpha=0.2, linewidth=0)
        for value in rows.loc[rows["alpha"].isna(), "value"]:
            axes.axhline(value, color="grey", linestyle="--", label="regular (α = 1)")
        axes.set(xlabel="Weight of the original image, α", ylabel=label, xticks=swept["alpha"])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    note = (
        "The logits are α times the original image's plus 1 − α times the highlighted image's, as "
        "in the paper's Eq. 7. Bands are 95% bootstrap intervals over images. Lower CHAIR is "
        "better, unless recall falls with it."
    )
    return Plot(figure, data, (note, protocol))


def guidance(
    measurements: pd.DataFrame, points: Mapping[str, Sequence[Any]], baseline: str, reference: bool
) -> Plot:
    """`points` gives each method's decoder and weight."""
    data = leading(measurements, reference).query("metric in @CHANGES")
    decoder, weight = zip(*(points[method] for method in data["method"]), strict=True)
    data = data.assign(decoder=decoder, alpha=weight)
    data = data[["decoder", "alpha", "metric", "value", "low", "high", "samples"]]

    figure = Figure(figsize=(9, 3.8))
    figure.suptitle(f"{model_names(measurements).iloc[0]}, {data['samples'].iloc[0]:,} questions")
    for axes, (metric, label) in zip(figure.subplots(1, 2), CHANGES.items(), strict=True):
        axes.axhline(0, color="grey", linestyle="--", label=f"{baseline} (α = 1)")
        lines = data[data["metric"] == metric].groupby("decoder", sort=False)
        for place, (name, rows) in enumerate(lines):
            across = rows["alpha"] + 0.012 * (place - (len(lines) - 1) / 2)  # so that bars show
            (line,) = axes.plot(across, rows["value"], "o-", label=name)
            axes.vlines(across, rows["low"], rows["high"], line.get_color(), linewidth=1)
        ticks = sorted(set(weight))
        axes.set(xlabel="Weight of the original image, α", ylabel=label, xticks=ticks)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    note = (
        f"Each point is the difference from the decoder {baseline} on the same questions, and its "
        "bar a 95% paired bootstrap interval over images. Higher is better. If the object map "
        "matters, a method's line lies above those of a shuffled map and a fixed box."
    )
    return Plot(figure, data, (note,))
