"""All that the engine knows of a task. It finds each as `TASK` in `objlens/tasks/NAME/task.py`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from objlens.config.study import Study
from objlens.engine.code import SOURCE_ROOT
from objlens.engine.costs import Cost
from objlens.engine.item import Item, Measurement


@dataclass(frozen=True, kw_only=True)
class Task:
    """Something that a study can measure or draw.

    Attributes:
        place: Tasks appear in this order, on the page and in `measurements.csv`.
        section: The key of a study that asks for its runs, if it has runs of its own.
        measurements: Those runs, for a study that has the section.
        items: Its tables and figures.
        paper: The one that they follow, as a key of `report.papers.PAPERS`.
        contests: Which models are compared, each a `tasks.shared.contests.Contest`. The
            findings, the scorecard and `differences.csv` are judged from these.
        costs: What each of its steps takes. One that runs on the submitting host needs no entry.
        page: Further arguments of the step that writes the page.
        off_protocol: Those departures of any item that the study `paper` refuses.
        follows_a_paper: If any task denies this, the study's items have no departures.
    """

    place: int = 100
    section: str | None = None
    measurements: Callable[[Study], Sequence[Measurement]] = lambda study: ()
    items: Sequence[Item] = ()
    paper: str | None = None
    contests: Callable[[Study], Iterable[Any]] = lambda study: ()
    costs: Mapping[str, Cost] = field(default_factory=dict)
    page: Callable[[Study], Mapping[str, Any]] = lambda study: {}
    off_protocol: Callable[[Study], Iterable[str]] = lambda study: ()
    follows_a_paper: Callable[[Study], bool] = lambda study: True

    def is_in(self, study: Study) -> bool:
        return bool(self.section and getattr(study, self.section))


@cache
def tasks() -> list[Task]:
    names = sorted(file.parent.name for file in SOURCE_ROOT.glob("objlens/tasks/*/task.py"))
    found = (import_module(f"objlens.tasks.{name}.task").TASK for name in names)
    return sorted(found, key=lambda task: task.place)
