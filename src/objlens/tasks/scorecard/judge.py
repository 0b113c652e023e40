"""Judge a study's contests from what is stored, for `differences.csv` and `per_image.csv`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from objlens.metrics.paired import PerImage
from objlens.report.judging import Field, Run, judge, metrics
from objlens.report.output import Rows
from objlens.report.verdicts import Verdict, write_verdicts
from objlens.store.scores import read_per_image, read_scores

DIFFERENCES = ["metric", "dataset", "model", "other", "difference", "low", "high"]
PER_IMAGE = ["metric", "dataset", "model", "image", "value"]

Contests = Sequence[Mapping[str, Any]]


def verdicts(contests: Contests) -> list[Verdict]:
    return [
        verdict
        for each in contests
        for verdict in judge(each["question"], each["data"], each["measures"], _field(each))
    ]


def differences(contests: Contests, measurements: pd.DataFrame | None = None) -> Rows:
    """Each model less each other model and baseline. The verdicts are stored beside them."""
    judged = verdicts(contests)
    return Rows(gaps(judged)[DIFFERENCES], beside=partial(write_verdicts, verdicts=judged))


def gaps(judged: Sequence[Verdict]) -> pd.DataFrame:
    rows = [
        {"metric": verdict.metric, "dataset": verdict.data.name, "model": standing.entrant.model}
        | vars(lead)
        | {"verdict": str(lead.outcome)}
        for verdict in judged
        for standing in verdict.standings
        for lead in (*standing.over_models, *standing.over_baselines)
    ]
    data = pd.DataFrame(rows, columns=[*DIFFERENCES, "verdict"])
    return data.astype(dict.fromkeys(DIFFERENCES[4:], float))


def per_image(contests: Contests) -> Rows:
    """Each image's score, as a mean over seeds. An image without one has no row.

    A score that pools questions, objects or pixels is not the mean of these rows.
    """
    parts = {}  # a baseline may take part in several contests
    for contest in contests:
        field, dataset = _field(contest), contest["data"].name
        for metric, *_ in metrics(contest["measures"], field):
            for entrant, runs in field.items():
                tallies = [run.per_image.tallies.get(entrant.prefix + metric) for run in runs]
                if tallies and all(tallies):
                    values = np.mean([each.per_image for each in tallies if each], axis=0)
                    key = (metric, dataset, entrant.model)
                    columns = zip(PER_IMAGE, (*key, runs[0].per_image.images, values), strict=True)
                    parts[key] = pd.DataFrame(dict(columns)).dropna()
    return Rows(pd.concat(parts.values()) if parts else pd.DataFrame(columns=PER_IMAGE))


def _field(contest: Mapping[str, Any]) -> Field:
    sources = {run["scores"]: run["from"] for each in contest["entrants"] for run in each["runs"]}

    @cache  # a model and its baseline may share a file
    def read(path: Path) -> Run:
        scores = {score.name: score for score in read_scores(path)}
        if not contest["per_image"]:
            return Run(scores, PerImage.from_json(read_per_image(path)))
        if not all(each.exists() for each in _paths(sources[path])):
            return Run(scores, PerImage())
        module, function = contest["per_image"].rsplit(".", 1)
        tally = getattr(import_module(f"objlens.tasks.{module}"), function)
        return Run(scores, tally(**sources[path]))

    return {
        each["entrant"]: [read(run["scores"]) for run in each["runs"]]
        for each in contest["entrants"]
    }


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(each)
