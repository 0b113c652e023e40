"""Plan the judging of a study: the contests of all its tasks, as the arguments of one drawing."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from objlens.config.study import PAPER, Study
from objlens.engine.artifact import Artifact, Outside, resolve
from objlens.engine.item import Drawing
from objlens.engine.outside import per_plan
from objlens.engine.task import tasks
from objlens.report.contest import Entrant
from objlens.tasks.shared.contests import Contest

# The sections that the scorecard shows.
SCORED = ("scorecard", "discovery", "probes", "vqa")


def differences(study: Study, sections: Collection[str] | None = None) -> Drawing:
    contests = _contests(study, sections)
    runs = [run for each in contests for runs in each.runs.values() for run in runs]
    readers = (each.per_image.rpartition(".")[0] for each in contests if each.per_image)
    return Drawing(
        "scorecard.judge.differences",
        "Paired differences",
        {"contests": [_arguments(each, compared(study), study.answer_for) for each in contests]},
        tuple({run.scores.location: run for run in runs}.values()),
        modules=tuple(dict.fromkeys(readers)),
    )


def per_image(study: Study) -> Drawing:
    function, title = "scorecard.judge.per_image", "Scores of each image"
    return replace(differences(study), function=function, title=title, measurements=())


@per_plan
def judged(study: Study, sections: tuple[str, ...] | None = None) -> Artifact:
    """The folder that `read_verdicts` reads. With `sections`, it needs no other section's runs."""
    return differences(study, sections).artifact("differences")


@per_plan
def compared(study: Study) -> list[str]:
    """The image models that the scorecard sets side by side. Empty if the study has none."""
    listed = (study.scorecard, study.probes, study.vqa)
    named = (model for each in listed if each for model in each.models or ())
    models = [model for model in dict.fromkeys(named) if model in study.models]
    return [] if study.name == PAPER else models


def _contests(study: Study, sections: Collection[str] | None) -> list[Contest]:
    """Those of the scorecard come first."""
    order = {section: place for place, section in enumerate(SCORED)}
    chosen = [task for task in tasks() if sections is None or task.section in sections]
    chosen.sort(key=lambda task: order.get(str(task.section), len(order)))
    return [each for task in chosen if task.is_in(study) for each in task.contests(study)]


def _arguments(contest: Contest, models: Sequence[str], own: str | None) -> dict[str, Any]:
    """The outputs behind a score are read if they are stored. A verdict never recomputes them."""

    def source(scores: Artifact) -> Outside:
        if not contest.per_image:
            return Outside(None, None)
        downloads = tuple(each for each in scores.inputs if not each.is_stored)
        return Outside(None, resolve({**scores.arguments, **contest.shared}), downloads)

    absent = (Entrant(m, m, remark=contest.absence(m), own=m == own) for m in models)
    entrants = {**contest.runs, **{each: () for each in absent if each.remark}}
    return {
        **{key: getattr(contest, key) for key in ("question", "data", "measures", "per_image")},
        "entrants": [
            {
                "entrant": each,
                "runs": [{"scores": r.scores, "from": source(r.scores)} for r in runs],
            }
            for each, runs in entrants.items()
        ],
    }
