"""A study's findings, as the page shows them: each a sentence, beside a plot of its intervals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from objlens.report import wording
from objlens.report.verdicts import Outcome, Standing, Verdict

Axis = tuple[float, float]


@dataclass(frozen=True)
class Bar:
    """One row of a plot. `at`, `start` and `stop` are percentages of the plot's width."""

    name: str
    kind: str
    value: float
    remark: str
    at: float
    start: float
    stop: float


@dataclass(frozen=True)
class Finding:
    """One score on one data set.

    Attributes:
        meaning: What the score means, without sentences that an earlier finding already shows.
        remarks: How the models fare against the baselines, whatever else is known of an entrant,
            and why any model has no such score.
        gap: The difference that the sentence judges, if it has an interval.
        zero: The position of a gap of zero on that bar's own axis.
        head_start: Where on that axis the gap between their own baselines lies, if that counts.
    """

    question: str
    title: str
    sentence: str
    meaning: str
    remarks: list[str]
    lowest: bool
    axis: Axis
    bars: list[Bar]
    gap: Bar | None = None
    zero: float = 0
    head_start: float | None = None

    @property
    def words(self) -> list[str]:
        """The text in which a reader may meet a new term."""
        bars = [*self.bars, *filter(None, [self.gap])]
        plot = [*(f"{b.name}: {b.remark}" for b in bars), "hatched" * (self.head_start is not None)]
        return [self.title, self.sentence, *plot, *self.remarks]


@dataclass(frozen=True)
class Group:
    """The findings on one data set."""

    title: str
    summary: str
    cautions: list[str]
    findings: list[Finding]


def findings(verdicts: Sequence[Verdict]) -> list[Group]:
    groups, explained = [], set[str]()
    by_data = wording.by_data(each for each in verdicts if each.ranking)
    for data, group in by_data.items():
        found = []
        for verdict in group:
            meaning = re.split(r"(?<=\.) ", verdict.meaning)
            found.append(_finding(verdict, " ".join(s for s in meaning if s not in explained)))
            explained.update(meaning)
        first_generated = data == next((each for each in by_data if each.generated), None)
        cautions = wording.cautions(by_data) if first_generated else []
        # The answer for a user's own model stands in place of a count of each score's winner.
        summary = "" if any(each.own for each in verdicts) else wording.summary(group)
        groups.append(Group(f"On {data.noun} of {data.name}", summary, cautions, found))
    return groups


def _finding(verdict: Verdict, meaning: str) -> Finding:
    ends = [end for each in verdict.standings for end in _ends(each)]
    low, high = 10 * (min(ends) // 10), 10 * (max(ends) // 10 + (max(ends) != 100))
    axis = min(low, high - 10), high

    def bar(each: Standing) -> Bar:
        kind, places = "ahead" if each.is_ahead else each.entrant.role, _places(_ends(each), axis)
        return Bar(each.entrant.name, kind, each.value, wording.remark(each), *places)

    return Finding(
        verdict.question,
        verdict.title,
        wording.sentence(verdict),
        meaning,
        _remarks(verdict),
        verdict.lowest,
        axis,
        [*map(bar, verdict.plotted)],
        **_gap(verdict.subject),
    )


def _remarks(verdict: Verdict) -> list[str]:
    """Those who share a remark share its line."""
    said: dict[str, list[str]] = {}
    for one in verdict.ranking:
        if one.lead and one.margin:
            if one.margin.outcome == Outcome.AHEAD:
                said.setdefault(wording.BASELINE[Outcome.AHEAD], []).append(one.entrant.name)
            # The sentence says this of its subject.
            elif one is not verdict.subject and (
                short := wording.shortfall(one.margin, verdict.lowest)
            ):
                baseline = verdict.standing(one.margin.other).entrant.name
                said.setdefault(f"{short} ({baseline})", []).append(one.entrant.name)
    for each in (standing.entrant for standing in verdict.standings):
        said.setdefault(each.remark, []).append(each.name)
    for each in verdict.absent:
        said.setdefault(f"no such score ({each.remark})", []).append(each.name)
    return [f"{r[0].upper()}{r[1:]}: {wording.listed(names)}." for r, names in said.items() if r]


def _gap(best: Standing) -> dict[str, Any]:
    lead = best.lead or best.margin
    points, ends = wording.gap(lead) if lead else (0, None)
    if lead is None or ends is None:
        return {}
    values = [0, lead.head_start if lead.difference >= 0 else -lead.head_start, points, *ends]
    margin = 0.1 * (max(values) - min(values)) or 1
    zero, start, *places = _places(values, (min(values) - margin, max(values) + margin))
    bar = Bar("The gap", "gap", points, lead.outcome, *places)
    return {"gap": bar, "zero": zero, "head_start": start if start > zero else None}


def _ends(standing: Standing) -> list[float]:
    """Its value, and the ends of its interval."""
    value = standing.value
    return [value, *(value if end is None else end for end in (standing.low, standing.high))]


def _places(values: Sequence[float], axis: Axis) -> list[float]:
    return [round(100 * (value - axis[0]) / (axis[1] - axis[0]), 1) for value in values]
