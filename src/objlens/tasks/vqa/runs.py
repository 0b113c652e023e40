"""The grid of the VQA study: which heads are trained, and their scores."""

from dataclasses import replace
from typing import Any, NamedTuple

from objlens.config.study import Study
from objlens.config.vqa import COUNTED_BASELINES, Override, Where
from objlens.config.vqa_seeds import asked_seeds, less_excluded, listed_seeds, seeds
from objlens.engine.artifact import Artifact
from objlens.engine.item import Measurement, NotInStudyError
from objlens.engine.outside import per_plan
from objlens.tasks.shared import representations
from objlens.tasks.shared.datasets import shown
from objlens.tasks.shared.heads import grid, run
from objlens.tasks.shared.questions import questions


class Cell(NamedTuple):
    """The runs that differ only in their seed. `model` may be a baseline."""

    dataset: str
    model: str
    depth: int


@per_plan
def cells(study: Study, dataset: str) -> list[Cell]:
    """Every cell that has a run, in the settings' order. Majority baselines are at every depth."""
    vqa = grid(study)
    found = (Cell(dataset, m, depth) for m in (*vqa.models, *vqa.baselines) for depth in vqa.depths)
    return [cell for cell in found if asked_seeds(study, *cell)]


def heads(study: Study, cell: Cell) -> list[dict[str, Any]]:
    """Each seed's `labels`, and its trained head as `run`."""
    shared = {**labels(study, cell.dataset, cell.model), "depth": cell.depth}
    return [
        {"labels": {**shared, "seed": s}, "run": run(study, *cell, s)} for s in seeds(study, *cell)
    ]


def labels(study: Study, dataset: str, model: str) -> dict[str, Any]:
    """The columns of `measurements.csv` that all depths and seeds share."""
    found = {"task": "vqa", "dataset": shown(study, dataset), "model": model}
    if model in study.models:
        found |= representations.labels(study, model)
    text = study.text_models[grid(study).text_model]
    if model not in COUNTED_BASELINES and text.weights == "random":
        found["weights"] = "random"
    return found


@per_plan
def accuracy(study: Study, dataset: str, model: str, depth: int) -> list[Measurement]:
    """One measurement a seed. `model` may be a baseline; a majority has no depth or seed."""
    shared, asked = labels(study, dataset, model), questions(study, dataset)

    def scores(name: str, answers: Artifact) -> Artifact:
        return Artifact("accuracy", name, {"questions": asked, "answers": answers}, ".json")

    if model in COUNTED_BASELINES:
        answers = Artifact(COUNTED_BASELINES[model], dataset, {"questions": asked})
        return [Measurement(shared, scores(f"{dataset}-{model}", answers))]
    return [
        Measurement(each["labels"], scores(each["run"].name, each["run"]))
        for each in heads(study, Cell(dataset, model, depth))
    ]


def accuracies(study: Study, chosen: list[Cell]) -> list[Measurement]:
    """Those of several cells. A majority counts once on a data set, at however many depths."""
    once = (cell._replace(depth=0) if cell.model in COUNTED_BASELINES else cell for cell in chosen)
    return [found for cell in dict.fromkeys(once) for found in accuracy(study, *cell)]


def measurements(study: Study) -> list[Measurement]:
    return accuracies(study, [cell for name in grid(study).datasets for cell in cells(study, name)])


def long_run(study: Study) -> tuple[Cell, dict[str, Any]]:
    """Figure 8's long run, as `heads` gives one. Its seed is the model's first not excluded."""
    vqa, place = grid(study), f"studies.{study.name}.vqa"
    if (long := vqa.long_run) is None:
        raise NotInStudyError(f"it needs a long run. Add {place}.long_run.")
    if long.dataset not in vqa.datasets or long.model not in vqa.models:
        raise NotInStudyError(
            f"{place}.long_run is of {long.model} on {long.dataset}. "
            "Choose one of the study's models and data sets."
        )
    cell = Cell(long.dataset, long.model, long.depth)
    seed = less_excluded(study, long.dataset, long.model, [*listed_seeds(study, long.model)])[0]
    longer = Override(where=Where(), steps=long.times * vqa.training(*cell).steps)
    changed = replace(study, vqa=replace(vqa, overrides=(*vqa.overrides, longer)))
    shown = {**labels(study, long.dataset, long.model), "depth": long.depth, "seed": seed}
    return cell, {"labels": shown, "run": run(changed, *cell, seed)}
