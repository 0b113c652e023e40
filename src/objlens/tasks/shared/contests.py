"""A contest: the models and baselines that meet on one data set. Each task lists its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from objlens.config.datasets import Dataset, Photographs
from objlens.config.masks import Davis
from objlens.config.models import GroundTruth
from objlens.config.scenes import Sprites
from objlens.config.study import Study
from objlens.engine.item import Measurement
from objlens.report.contest import Data, Entrant, Measure
from objlens.tasks.shared import datasets


@dataclass(frozen=True)
class Contest:
    """All that judging needs to know of a task.

    Attributes:
        question: What the task asks of a model, as a heading.
        runs: Each entrant's, one for each seed.
        per_image: `MODULE.FUNCTION` below `objlens.tasks`. Given the arguments of the scoring
            step, it returns a `PerImage`. Null if the file of scores holds that itself.
        absence: Why a model of the scorecard takes no part. Empty if it does, or if nothing need
            be said.
        shared: Further arguments of `per_image`.
    """

    question: str
    data: Data
    measures: Sequence[Measure]
    runs: Mapping[Entrant, Sequence[Measurement]]
    per_image: str | None = None
    absence: Callable[[str], str] = lambda model: ""
    shared: Mapping[str, Any] = field(default_factory=dict)


def data(study: Study, dataset: str) -> Data:
    settings = datasets.source(study, dataset)[1]
    generated = isinstance(settings, Sprites)
    return Data(
        datasets.shown(study, dataset), "generated " * generated + noun(settings), generated
    )


def noun(settings: Dataset) -> str:
    if isinstance(settings, Davis):
        return "videos"
    return "photographs" if isinstance(settings, Photographs) else "scenes"


def entrant(study: Study, run: Measurement, called: str = "{}", **more: Any) -> Entrant:
    """The model of a run. `called` holds its name in braces, such as `{} at T-2`."""
    model = run.labels["model"]
    name = model + " (random weights)" * (run.labels.get("weights") == "random")
    if isinstance(study.models.get(model), GroundTruth):
        more["role"] = "ceiling"
    more["own"] = model == study.answer_for and "role" not in more
    return Entrant(called.replace("{}", model), called.replace("{}", name), **more)


def grouped(runs: Iterable[tuple[Entrant, Measurement]]) -> dict[Entrant, list[Measurement]]:
    found: dict[Entrant, list[Measurement]] = {}
    for each, run in runs:
        found.setdefault(each, []).append(run)
    return found


def unless_among(runs: Iterable[Measurement], reason: str) -> Callable[[str], str]:
    """An `absence`, for each model that has none of these runs."""
    models = {run.labels.get("model") for run in runs}
    return lambda model: "" if model in models else reason
