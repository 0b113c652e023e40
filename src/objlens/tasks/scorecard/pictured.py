"""Plan the report's panels: for each data set, one job that runs a few models on a few images."""

from dataclasses import replace
from typing import Any

from objlens.config.study import Study
from objlens.engine.artifact import Artifact, Outside, resolve
from objlens.tasks.scorecard.runs import Runs, every
from objlens.tasks.shared import datasets

STEP = "views"


def scores(runs: Runs) -> dict[str, Artifact]:
    """Each model's, of its first seed. The one that the study answers for comes first."""
    models = sorted(runs.section.models, key=lambda model: model != runs.study.answer_for)
    return {model: runs.scores(model)[0].scores for model in models}


def pictured(study: Study) -> list[dict[str, Any]]:
    """What `panels.of_report` takes, for each data set."""
    found = []
    for runs in every(study) if study.scorecard else ():
        jobs, shared = scores(runs), {**runs.data, "precision": study.precision}
        models = [
            {
                key: _if_there(value)
                for key, value in job.arguments.items()
                if key not in (*shared, "per_object")
            }
            for job in jobs.values()
        ]
        if shared["root"]:  # a deleted data set is not downloaded again for four pictures
            shared["root"] = replace(shared["root"], download=None)
        arguments = {**shared, "scores": [*jobs.values()], "models": models}
        kinds = dict.fromkeys(module for job in jobs.values() for module in job.modules)
        views = Artifact(STEP, runs.dataset, arguments, modules=(*kinds,))
        dataset = datasets.shown(study, runs.dataset)
        found.append({"dataset": dataset, "models": [*jobs], "views": views})
    return found


def _if_there(value: Any) -> Any:
    """Trained weights and their features are no inputs, so that pictures never make them again.

    The scores needed them, so they exist unless the user has deleted them since.
    """
    return Outside(value, resolve(value)) if isinstance(value, Artifact) else value
