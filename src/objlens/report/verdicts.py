"""The one rule for who is ahead, and the judged scores that every form of a verdict is read from.

The scorecard, the report, the terminal and `differences.csv` only word what stands here.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from objlens.config.errors import damaged
from objlens.report.contest import FEWEST_IMAGES, Data, Entrant

FORMAT_VERSION = 1
FILE = "verdicts.json"


class Outcome(StrEnum):
    AHEAD = "ahead"
    BEHIND = "behind"
    TIE = "too close to call"
    TOO_FEW = "too few test images to judge"
    ONE_SEED = "no verdict on one seed"
    UNPAIRED = "no verdict without each image's score"


def outcome(
    gain: float,
    interval: Sequence[float] | None,
    images: int | None,
    one_seed: bool,
    head_start: float = 0,
    fewest: int = FEWEST_IMAGES,
) -> Outcome:
    """How one entrant fares against another on the same images.

    Args:
        gain, interval: By how much it is better, and the 95% interval of that.
        one_seed: Whether either was trained, and only once.
        head_start: The gain that it has even on features that say nothing of the image.
    """
    if gain == 0:
        return Outcome.TIE
    if images is not None and images < fewest:
        return Outcome.TOO_FEW
    if interval and interval[0] <= max(head_start, 0) and interval[1] >= min(head_start, 0):
        return Outcome.TIE
    if one_seed:
        return Outcome.ONE_SEED
    if not interval:
        return Outcome.UNPAIRED
    return Outcome.AHEAD if interval[0] > 0 else Outcome.BEHIND


@dataclass(frozen=True)
class Lead:
    """A model's score less that of `other`, with the 95% interval of that difference.

    Attributes:
        head_start: The difference between their own baselines, if a lead must exceed that.
    """

    other: str
    difference: float
    low: float | None
    high: float | None
    outcome: Outcome
    head_start: float = 0


@dataclass(frozen=True)
class Standing:
    """An entrant's score, as a mean over its seeds. Its leads are over the strongest first."""

    entrant: Entrant
    value: float
    low: float | None
    high: float | None
    over_models: tuple[Lead, ...] = ()
    over_baselines: tuple[Lead, ...] = ()

    @property
    def lead(self) -> Lead | None:
        """The comparison with another model that decides its verdict."""
        return _deciding(self.over_models)

    @property
    def margin(self) -> Lead | None:
        """The comparison with a baseline that decides whether it beats them all."""
        return _deciding(self.over_baselines)

    @property
    def is_ahead(self) -> bool:
        """Whether it is ahead of every other model."""
        return self.lead is not None and self.lead.outcome == Outcome.AHEAD


@dataclass(frozen=True)
class Verdict:
    """One score on one data set.

    Attributes:
        images: How many have a value, if each image's is known.
        standings: In the order of the settings.
        absent: The entrants that have no such score. Their remarks say why.
    """

    question: str
    metric: str
    title: str
    meaning: str
    lowest: bool
    data: Data
    images: int | None
    standings: tuple[Standing, ...]
    absent: tuple[Entrant, ...] = ()

    @property
    def ranking(self) -> list[Standing]:
        """The models, best first."""
        models = (each for each in self.standings if each.entrant.role == "model")
        return sorted(models, key=lambda each: each.value, reverse=not self.lowest)

    @property
    def own(self) -> Standing | None:
        """That of the user's own model."""
        return next((each for each in self.ranking if each.entrant.own), None)

    @property
    def subject(self) -> Standing:
        """The model that this score's sentence is about."""
        return self.own or self.ranking[0]

    @property
    def plotted(self) -> list[Standing]:
        """The ranking, and then the other entrants, best first."""
        rest = (each for each in self.standings if each.entrant.role != "model")
        return [*self.ranking, *sorted(rest, key=lambda each: each.value, reverse=not self.lowest)]

    def standing(self, model: str) -> Standing:
        return next(each for each in self.standings if each.entrant.model == model)


def grid(verdicts: Sequence[Verdict]) -> tuple[list[Entrant], list[list[float | None]]]:
    """The entrants, models first, and each one's value in each verdict."""
    found = {each.entrant.name: each.entrant for v in verdicts for each in v.standings}
    entrants = sorted(found.values(), key=lambda each: each.role == "baseline")
    columns = [{each.entrant.name: each.value for each in v.standings} for v in verdicts]
    return entrants, [[column.get(each.name) for column in columns] for each in entrants]


def write_verdicts(folder: Path, verdicts: Iterable[Verdict]) -> None:
    content = {"format_version": FORMAT_VERSION, "verdicts": [asdict(each) for each in verdicts]}
    (folder / FILE).write_text(json.dumps(content, allow_nan=False), encoding="utf-8")


def read_verdicts(folder: Path) -> list[Verdict]:
    try:
        return [_verdict(**each) for each in json.loads((folder / FILE).read_bytes())["verdicts"]]
    except (ValueError, KeyError, TypeError):
        raise damaged(folder / FILE, "it holds no verdicts") from None


def _deciding(leads: Sequence[Lead]) -> Lead | None:
    """To be ahead, a model must be ahead of every other. One that is ahead of it puts it behind."""
    rank = {Outcome.BEHIND: 0, Outcome.AHEAD: 2}
    return min(leads, key=lambda lead: rank.get(lead.outcome, 1), default=None)


def _verdict(data: Any, standings: Any, absent: Any, **rest: Any) -> Verdict:
    return Verdict(
        data=Data(**data),
        standings=tuple(_standing(**each) for each in standings),
        absent=tuple(Entrant(**each) for each in absent),
        **rest,
    )


def _standing(entrant: Any, value: float, low: float, high: float, **leads: Any) -> Standing:
    read = {
        key: tuple(Lead(**lead | {"outcome": Outcome(lead["outcome"])}) for lead in each)
        for key, each in leads.items()
    }
    return Standing(Entrant(**entrant), value, low, high, **read)
