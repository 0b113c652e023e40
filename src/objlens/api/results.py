"""A study's numbers, and the predictions behind them, as data frames."""

import os
from contextlib import chdir
from typing import Any, Literal

import pandas as pd

from objlens.api.predictions import READERS
from objlens.config.errors import InputError, nearest
from objlens.engine import published
from objlens.engine.artifact import resolve
from objlens.engine.targets import Plan
from objlens.report.measurements import LABELS, read_measurements


def load_results(
    study: str, *, folder: str | os.PathLike[str] = ".", partial: bool = False
) -> pd.DataFrame:
    """The rows of the study's `measurements.csv`, for the settings that `params.yaml` has now.

    They are read from the store, so they are never out of date.

    Args:
        folder: The one that holds `params.yaml`.
        partial: Give the runs that are finished, rather than refuse when some are not.
    """
    with _inside(folder):
        return read_measurements(resolve(_finished(study, partial)))


def load_predictions(
    study: str,
    task: Literal["vqa", "discovery", "hallucination"],
    *,
    folder: str | os.PathLike[str] = ".",
    partial: bool = False,
) -> pd.DataFrame:
    """What each model said of each test question, image or prompt, one a row.

    The first columns name the run, as in `load_results`, whose other arguments these are too.
    """
    if task not in READERS:
        raise InputError(f"There are no predictions of the task '{task}'. {nearest(task, READERS)}")
    with _inside(folder):
        frames = [
            rows.assign(**run["labels"])[[*run["labels"], *rows]]
            for run in _finished(study, partial, task)
            if (rows := READERS[task](run["scores"])) is not None
        ]
    found = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    labels = [name for name in LABELS if name in found]
    whole = dict.fromkeys({"depth", "seed"} & {*labels}, "Int64")
    return found[[*labels, *found.columns.drop(labels)]].astype(whole)


def _inside(folder: str | os.PathLike[str]) -> "chdir[str | os.PathLike[str]]":
    if not os.path.isdir(folder):  # noqa: PTH112
        raise InputError(f"{folder} is not a folder. Give the one that holds params.yaml.")
    return chdir(folder)


def _finished(study: str, partial: bool, task: str | None = None) -> list[dict[str, Any]]:
    """Each run's `labels`, and the artifact of its `scores`."""
    plan = Plan()
    target = f"{published.folder(plan.settings.study(study))}/measurements.csv"
    every = plan.target(target).arguments["measurements"]
    if not (wanted := [each for each in every if task in (None, each["labels"]["task"])]) and task:
        raise InputError(f"The study '{study}' has no {task} section. Name another task.")
    done = [each for each in wanted if each["scores"].path.exists()]
    if len(done) < len(wanted) and not partial:
        raise InputError(
            f"Only {len(done)} of the {len(wanted)} runs of '{study}' are finished and "
            f"current. Run `snakemake {target}`, or pass partial=True."
        )
    return done
