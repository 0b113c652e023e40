"""What a study publishes: measurements, and the tables and figures drawn from them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from objlens.config.errors import InputError
from objlens.config.study import Study
from objlens.engine.artifact import Artifact, Outside, lineage


class NotInStudyError(InputError):
    """The study lacks what an item needs. The message says which setting would add it."""


@dataclass(frozen=True)
class Measurement:
    """An artifact written with `write_scores`, and the columns that its rows carry.

    Attributes:
        labels: Of `task`, `dataset`, `model`, `backbone`, `weights`, `method`, `depth` and `seed`.
    """

    labels: Mapping[str, Any]
    scores: Artifact


@dataclass(frozen=True)
class Drawing:
    """A call of `objlens.tasks.TASK.MODULE.FUNCTION(**arguments)`, for a Table, Plot or Rows.

    Attributes:
        function: `TASK.MODULE.FUNCTION`.
        arguments: The same kinds of values as in `Artifact.arguments`.
        measurements: If any, passed too, as the data frame `measurements`.
        off_protocol: Each setting that differs from the one the paper prescribes. These are
            departures too, and the `paper` study refuses them.
        departures: Every other way, known before running, in which it departs from the paper.
        protocol: How its runs were made. A study that follows no paper has this in place of
            departures. In all three, a line that is not true of every run names its own.
        modules: Each `TASK.MODULE` that the function imports by name.
        papers: The papers it follows, if not its task's paper. See `report/papers.py`.
    """

    function: str
    title: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    measurements: tuple[Measurement, ...] = ()
    off_protocol: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    papers: tuple[str, ...] = ()
    protocol: tuple[str, ...] = ()

    def artifact(self, name: str) -> Artifact:
        """The stored folder that it is drawn into, which another drawing may read."""
        arguments = {
            "function": self.function,
            "title": self.title,
            "arguments": self.arguments,
            "measurements": entries(self.measurements),
            "departures": [*self.off_protocol, *self.departures],
            "protocol": self.protocol,
            "papers": self.papers,
        }
        runs = lineage(*Artifact("draw", name, arguments).inputs).values()
        records = {f"{run.step}/{run.path.name}": run.record for run in runs if run.is_stored}
        modules = (self.function.rpartition(".")[0], *self.modules)
        return Artifact(
            "draw",
            name,
            {**arguments, "records": Outside(None, dict(sorted(records.items())))},
            suffix="",
            modules=tuple(f"objlens.tasks.{module}" for module in modules),
        )


def extended(
    base: Drawing, off_protocol: Iterable[str] = (), departures: Iterable[str] = (), **more: Any
) -> Drawing:
    """A drawing with further lines, none twice, and `more` arguments."""
    return replace(
        base,
        arguments={**base.arguments, **more},
        off_protocol=tuple(dict.fromkeys([*base.off_protocol, *off_protocol])),
        departures=tuple(dict.fromkeys([*base.departures, *departures])),
    )


def entries(measurements: Iterable[Measurement]) -> list[dict[str, Any]]:
    """The measurements in the form that a step receives."""
    return [{"labels": each.labels, "scores": each.scores} for each in measurements]


@dataclass(frozen=True)
class Item:
    """A table or figure, such as `table13` or `object_dino/corloc`, in whichever study has it.

    Attributes:
        kind: `data` is a CSV file alone. The page offers it to download, if it has a `part`.
        part: Its heading on the page, if not that of all galleries, tables or figures.
        shown: Whether it says anything of a study that the rest of the page does not. If not, the
            page leaves it out, and it is still a target.
    """

    name: str
    kind: Literal["table", "figure", "data"]
    plan: Callable[[Study], Drawing]
    part: str | None = None
    shown: Callable[[Study], bool] = lambda study: True


def measurements_behind(items: Iterable[Item], study: Study) -> list[Measurement]:
    """Every measurement of those items that the study has, once."""
    found = {}
    for item in items:
        with suppress(NotInStudyError):
            for each in item.plan(study).measurements:
                found[each.labels["method"], each.scores.path] = each
    return list(found.values())
