"""The CorLoc tables."""

from collections.abc import Mapping, Sequence

import pandas as pd

from objlens.report.measurements import model_names
from objlens.report.output import Table

PUBLISHED = "published (not ours)"
NOTES = (
    "corloc: the percentage of images in which the method's first box has an IoU of at least 0.5 "
    "with a true box. low and high bound its 95% interval over images, by Wilson's method.",
    "degenerate: the percentage of images on which the method had nothing to go by, such as a "
    "graph with every edge or none. They get the whole image as their box.",
    "whole-image and centred-box are fixed boxes that ignore the image.",
)


def corloc(
    measurements: pd.DataFrame,
    published: Sequence[float | None],
    remarks: Sequence[str] = (),
    names: Mapping[str, str] | None = None,
) -> Table:
    """`published` has an entry for each measured row, in order. `names` are the backbones'."""
    table = _scores(measurements).assign(**{PUBLISHED: pd.array(published, dtype=float)})
    note = (
        f"{PUBLISHED}: the figure reported for that method and backbone on the whole official data "
        "set, if there is one. The manual of objlens gives the sources, in docs/discovery.md."
    )
    notes = (*NOTES, *[note] * int(table[PUBLISHED].notna().any()), *remarks)
    called = measurements.assign(model=measurements["model"].replace(dict(names or {})))
    shown = table.assign(backbone=_scores(called)["backbone"])
    return Table(table, notes, _degenerate(shown), on_page=shown)


def weights(measurements: pd.DataFrame, rows: Mapping[str, Sequence[float | None]]) -> Table:
    """Table 5. `rows` gives each method's shares of q, k and v, then the paper's CorLoc."""
    table = _scores(measurements)
    departures = _degenerate(table)
    given = pd.DataFrame.from_dict(dict(rows), "index", float, ["W_q", "W_k", "W_v", PUBLISHED])
    shares = ["W_q", "W_v", "W_k"]  # the paper's order
    table = table.join(given[shares].map("{:g}".format).join(given[PUBLISHED]), on="method")
    table["method"] = table["method"].mask(table["method"].isin(given.index), "object-dino")
    columns = ["method", "backbone", *shares, "images", "corloc", "low", "high", "degenerate"]
    note = f"{PUBLISHED}: the paper's Table 5, on all of VOC07 with its own backbone."
    return Table(table[[*columns, PUBLISHED]], (*NOTES, note), departures)


def _scores(measurements: pd.DataFrame) -> pd.DataFrame:
    scores = measurements[measurements["metric"] == "corloc"].reset_index(drop=True)
    degenerate = measurements.loc[measurements["metric"] == "degenerate", "value"]
    return pd.DataFrame(
        {
            "dataset": scores["dataset"],
            "method": scores["method"],
            "backbone": model_names(scores.astype({"model": "string"})),
            "images": scores["samples"],
            "corloc": scores["value"],
            "low": scores["low"],
            "high": scores["high"],
            "degenerate": degenerate.to_numpy(),
        }
    )


def _degenerate(table: pd.DataFrame) -> tuple[str, ...]:
    rows = table[table["degenerate"] >= 50]
    return tuple(
        f"{row.method} on {row.backbone} is degenerate on most of {row.dataset}, so its score is "
        "largely the whole-image box's. Its threshold does not suit that backbone."
        for row in rows.itertuples()
    )
