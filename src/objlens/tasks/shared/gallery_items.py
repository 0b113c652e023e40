"""Hits and misses on a study's first data set."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from objlens.config.study import Study
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing, Measurement, NotInStudyError
from objlens.tasks.shared import datasets


def model_name(run: Measurement, name: str = "") -> str:
    return (name or run.labels["model"]) + " (random weights)" * (run.labels["weights"] == "random")


def gallery(
    study: Study,
    base: Drawing,
    function: str,
    what: str,
    dataset: str,
    runs: Iterable[tuple[str, Measurement]],
) -> Drawing:
    """`base` has the departures of these runs, and of no others."""
    images = datasets.images(study, dataset)
    pictures = Artifact("pictures", datasets.source(study, dataset)[0], images)
    shared: dict[str, Any] = {"images": images["images"], "pictures": pictures}
    entries = [{"name": name, **run.scores.arguments, **shared} for name, run in runs]
    if not entries:
        raise NotInStudyError(f"the study '{study.name}' runs no model on {dataset}. Add one.")
    title = f"{what} on {datasets.shown(study, dataset)}: hits and misses"
    return replace(
        base, function=function, title=title, arguments={"runs": entries}, measurements=()
    )
