"""A study's `scorecard:` section, and the verdicts on the scores of every task."""

from objlens.engine.costs import Cost, one
from objlens.engine.task import Task
from objlens.tasks.scorecard import findings, items, pictured, rates, runs, verdicts
from objlens.tasks.scorecard.brief import brief
from objlens.tasks.scorecard.subjects import subjects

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
        runs.STEP: Cost(True, 0.2, rates.items, few=200),
        pictured.STEP: Cost(True, 5, one, small_mb=16_000),
    },
)
