"""A study's `scorecard:` section, and the verdicts on the scores of every task."""

from objlens.engine.artifact import Artifact
from objlens.engine.costs import Cost, one
from objlens.engine.task import Task
from objlens.tasks.scorecard import findings, items, pictured, runs, verdicts
from objlens.tasks.scorecard.brief import brief
from objlens.tasks.scorecard.subjects import subjects
from objlens.tasks.shared.sizes import test_images


def _images(job: Artifact, exact: bool) -> float:
    """`images` bounds neither a training split nor the frames of videos."""
    data, most = job.arguments["data"], job.arguments["settings"].images
    is_bound = most and not (getattr(data, "has_training", False) or data.kind == "davis")
    return min(test_images(job, exact), most if is_bound else float("inf"))


TASK = Task(
    place=60,
    section="scorecard",
    measurements=runs.measurements,
    items=items.ITEMS,
    contests=findings.contests,
    page=lambda study: {
        "verdicts": verdicts.judged(study),
        "subjects": subjects(study),
        "pictured": pictured.pictured(study),
        "brief": brief(study),
    },
    costs={
        runs.STEP: Cost(True, 0.2, _images, few=200),
        pictured.STEP: Cost(True, 5, one, small_mb=16_000),
    },
)
