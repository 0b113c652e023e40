"""VQA accuracy by model and category."""

from collections import defaultdict

import numpy as np
import pandas as pd

from objlens.metrics.intervals import t_interval
from objlens.report.measurements import model_names
from objlens.report.output import Table
from objlens.tasks.vqa.counts import PaperCounts, differences
from objlens.tasks.vqa.floors import Questions, at_baseline, floor_notes

OVER_ANSWERS = {"balanced_accuracy": "Balanced accuracy", "f1": "F1"}
SPREAD, AT_BASELINE = " ±", "Still at baseline"


def table(
    measurements: pd.DataFrame,
    questions: Questions | None = None,
    paper_counts: PaperCounts | None = None,
) -> Table:
    """Tables 7 to 13: one data set and depth."""
    runs = labelled(measurements)
    data = by_category(runs, ["Model"])
    # A column, since the .csv carries no notes.
    if found := at_baseline(measurements, questions):
        names, said = runs.groupby("model")["Model"].first(), defaultdict(list)
        for each in found:
            said[names[each.model]].append(f"{each.categories}{each.seeds}")
        data[AT_BASELINE] = ["; ".join(said[name]) for name in data["Model"]]
    return Table(data, all_notes(measurements, questions, paper_counts))


def overview(
    measurements: pd.DataFrame,
    questions: Questions | None = None,
    paper_counts: PaperCounts | None = None,
) -> Table:
    """Every data set, depth and model, with the baselines."""
    data = by_category(labelled(measurements), ["Data", "Model", "Head"], over_answers=True)
    means = "Balanced accuracy and F1 are means over answers, so rare answers count in full."
    return Table(data, (*all_notes(measurements, questions, paper_counts), means))


def all_notes(
    measurements: pd.DataFrame, questions: Questions | None, paper_counts: PaperCounts | None
) -> tuple[str, ...]:
    counts = differences(questions or {}, paper_counts)
    return *notes(measurements), *floor_notes(measurements, questions), *counts


def labelled(runs: pd.DataFrame) -> pd.DataFrame:
    """With the columns that name a table's rows: `Data`, `Model` and `Head`."""
    heads = ["none" if pd.isna(depth) else f"T-{depth:.0f}" for depth in runs["depth"]]
    return runs.assign(Data=runs["dataset"], Model=model_names(runs), Head=heads)


def by_category(runs: pd.DataFrame, keys: list[str], over_answers: bool = False) -> pd.DataFrame:
    """`keys`, the means over seeds, and then, if any row has several seeds, each `COLUMN ±`.

    A category with no test question keeps its column, empty.
    """
    names, taken = {"accuracy": "Overall"}, {*keys, "Overall", *OVER_ANSWERS.values()}
    for metric in runs["metric"].unique():
        if metric.startswith("accuracy/"):
            category = metric.removeprefix("accuracy/")  # a user's own may have any name
            names[metric] = f"{category} questions" if category in taken else category
    names |= OVER_ANSWERS if over_answers else {}
    groups = runs.assign(column=runs["metric"].map(names)).groupby([*keys, "column"], sort=False)
    means, spreads = (
        groups["value"].agg(how).unstack("column").reindex(columns=list(names.values()))
        for how in ("mean", _half_width)
    )
    data = runs[keys].drop_duplicates().join(means, on=keys)
    if spreads.notna().to_numpy().any():
        data = data.join(spreads.add_suffix(SPREAD), on=keys)
    return data.reset_index(drop=True)


def _half_width(values: pd.Series) -> float:
    interval = None if values.isna().any() else t_interval(values)
    return (interval[1] - interval[0]) / 2 if interval else np.nan


def notes(measurements: pd.DataFrame) -> tuple[str, ...]:
    overall = measurements.query("metric == 'accuracy'")
    sizes = overall.groupby("dataset", sort=False)["samples"].first()
    tested = ", ".join(f"{size:,} on {dataset}" for dataset, size in sizes.items())
    seeded = overall.dropna(subset="seed")
    counts = seeded.groupby(["model", "dataset", "depth"], sort=False)["seed"].nunique()
    seeds = counts.groupby("model", sort=False).agg(_seeds)
    every = overall["model"].nunique()
    over = "; ".join(
        f"{said}" + (f" for {', '.join(models.index)}" if len(models) < every else "")
        for said, models in seeds.groupby(seeds, sort=False)
    )
    found = [f"Percent of test questions answered rightly ({tested}); {over or 'no seeds'}."]
    if (counts > 1).any():
        found.append("± is half the width of Student's 95% interval over seeds.")
    return tuple(found)


def _seeds(counts: pd.Series) -> str:
    fewest, most = counts.min(), counts.max()
    if fewest < most:
        return f"mean of {fewest} to {most} seeds"
    return "one seed" if most == 1 else f"mean of {most} seeds"
