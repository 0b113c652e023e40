"""It has no runs of its own: it reads the verdicts and the scores of the other tasks."""

from dataclasses import replace

from objlens.config.models import GroundTruth
from objlens.config.study import Study
from objlens.engine.item import Drawing, Item, NotInStudyError, extended
from objlens.engine.task import Task, tasks
from objlens.tasks.scorecard import verdicts
from objlens.tasks.shared import datasets, representations
from objlens.tasks.shared.heads import grid
from objlens.tasks.vqa import choice
from objlens.tasks.vqa import runs as vqa

FEWEST_MODELS = 3
READ = ("scorecard", "probes", "segmentation", "vqa")


def _findings(study: Study) -> Drawing:
    names = grid(study).datasets
    kinds = {
        model: study.models[model].kind
        for model in grid(study).models
        if not isinstance(study.models[model], GroundTruth)
        and representations.labels(study, model).get("weights") != "random"
    }
    if len(kinds) < FEWEST_MODELS:
        raise NotInStudyError(
            f"it compares {FEWEST_MODELS} image models or more, with real weights. "
            f"Add some to studies.{study.name}.vqa.models."
        )
    sets = [
        {
            "name": datasets.shown(study, name),
            "parent": datasets.whole(study, name),
            "images": datasets.train_limit(study, name),
            "photographs": representations.domain(study, name).photographs,
            "depth": choice.nearest_depth(study, [name]),
        }
        for name in names
        if any(cell.model in kinds for cell in vqa.cells(study, name))
    ]
    cells = [cell for name in names for cell in vqa.cells(study, name)]
    title = "Which findings hold in this study"
    found = choice.with_floors(study, choice.drawing(study, "claims.table.table", title, cells))
    measured = [task for task in tasks() if task.section in READ and task.is_in(study)]
    every = tuple(m for t in measured for m in t.measurements(study))
    found = replace(found, measurements=every, papers=("vqa",), protocol=())
    return extended(found, verdicts=verdicts.judged(study), kinds=kinds, sets=sets)


TASK = Task(
    place=5,
    items=[
        Item(
            "paper_findings",
            "table",
            _findings,
            "The VQA paper's findings",
            datasets.follows_a_paper,
        )
    ],
    paper="vqa",
)
