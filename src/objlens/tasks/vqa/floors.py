"""The categories in which a head has not yet left its baseline, and so cannot rank models."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from objlens.config.vqa import BASELINES
from objlens.datasets.questionset import QuestionSet
from objlens.metrics.accuracy import accuracy_by_category
from objlens.questions.blind import family_answers
from objlens.report.wording import listed

# Each data set's questions, by the name that its measurements carry.
Questions = Mapping[str, Path]

CATEGORY = "accuracy/"
STANDARD_ERRORS = 1.96
NOTE = (
    "These scores are still at the baseline, so do not rank models by them: {}. The baseline is "
    "the commonest answer to each kind of question, or the question-only head if that is shown "
    "and does better."
)


class AtBaseline(NamedTuple):
    """Some seeds of a head, and their categories, in words. `seeds` is empty if they are all."""

    dataset: str
    model: str
    depth: float
    categories: str
    seeds: str


def stuck(measurements: pd.DataFrame, questions: Questions, by_seed: bool = False) -> pd.DataFrame:
    """A row for each data set, model, depth and category. `stuck` is whether it is at baseline.

    A model is at baseline if its lead over the best baseline is at most 1.96 standard errors.
    `by_seed` judges each run, in place of the mean over seeds.
    """
    rows = measurements[measurements["metric"].str.startswith(CATEGORY)].dropna(subset="value")
    keys = ["dataset", "model", "depth", "metric"]
    means = rows.groupby(keys, sort=False, dropna=False)[["value", "samples"]].mean().reset_index()
    blind = means["model"].isin(BASELINES)
    counted = [_family_scores(name, path) for name, path in questions.items() if path.exists()]
    floors = pd.concat([means[blind], *counted]).groupby(["dataset", "metric"])["value"].max()
    runs = rows[~rows["model"].isin(BASELINES)] if by_seed else means[~blind]
    found = runs.merge(floors.rename("floor").reset_index(), on=["dataset", "metric"])
    variance = sum(found[column] * (100 - found[column]) for column in ("value", "floor"))
    noise = STANDARD_ERRORS * np.sqrt(variance / found["samples"])
    category = found["metric"].str.removeprefix(CATEGORY)
    return found.assign(category=category, stuck=found["value"] - found["floor"] <= noise)


def at_baseline(measurements: pd.DataFrame, questions: Questions | None) -> list[AtBaseline]:
    """Each run is judged alone, since a mean would hide one seed that never learnt a category."""
    found = []
    judged = stuck(measurements, questions or {}, by_seed=True)
    for _, runs in judged.groupby(["dataset", "model", "depth"], sort=False):
        dataset, model, depth = runs[["dataset", "model", "depth"]].iloc[0]
        seeds: dict[str, list[str]] = {}
        for seed, rows in runs.groupby("seed"):
            if rows["stuck"].any():
                every = len(rows) > 1 and rows["stuck"].all()
                which = "every category" if every else listed([*rows["category"][rows["stuck"]]])
                seeds.setdefault(which, []).append(f"{seed:.0f}")
        for which, some in seeds.items():
            named = f" (seed{'s' * (len(some) > 1)} {listed(some)})"
            named *= len(some) < runs["seed"].nunique()
            found.append(AtBaseline(dataset, model, depth, which, named))
    return found


def floor_notes(measurements: pd.DataFrame, questions: Questions | None) -> tuple[str, ...]:
    """One note, or none. Runs that are stuck in the same categories are named together."""
    seeing = measurements[~measurements["model"].isin(BASELINES)]
    runs: dict[tuple[str, str], list[str]] = {}
    for each in at_baseline(measurements, questions):
        where = f" on {each.dataset}" * (seeing["dataset"].nunique() > 1)
        head = f" at T-{each.depth:.0f}" * (seeing["depth"].nunique() > 1)
        runs.setdefault((each.categories, where), []).append(f"{each.model}{head}{each.seeds}")
    said = [f"{which} for {listed(models)}{where}" for (which, where), models in runs.items()]
    return (NOTE.format("; ".join(said)),) if said else ()


def _family_scores(dataset: str, path: Path) -> pd.DataFrame:
    asked = QuestionSet(path)
    test = slice(asked.splits["test"].start, asked.splits["test"].stop)
    truth = asked.answer[test], asked.category[test], asked.categories
    scores = accuracy_by_category(family_answers(asked), *truth)
    rows = [(dataset, score.metric, score.value) for score in scores]
    return pd.DataFrame(rows, columns=["dataset", "metric", "value"]).astype({"value": float})
