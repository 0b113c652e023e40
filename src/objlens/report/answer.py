"""The answer for a user's own model: against each rival, where it is ahead, behind or tied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from objlens.config.scores import METRICS
from objlens.report import wording
from objlens.report.contest import Data
from objlens.report.verdicts import Lead, Outcome, Verdict
from objlens.report.wording import listed

# By a name of `--scores`, or by how a trained score's title starts: a heading, and its gist.
FAMILIES = {
    "binding": ("Binding", "do places on one object look alike?"),
    "masks": ("Masks", "do groups of tokens cover objects?"),
    "corloc": ("CorLoc", "does one box land on an object?"),
    "knn": ("Nearest neighbours", "do similar tokens share a class?"),
    "linear": ("Linear probe", "can one layer read off the classes?"),
    "tracking": ("Tracking", "do tokens follow an object through a video?"),
    "Probe": ("Probes", "can objects' properties be read off?"),
    "VQA": ("VQA", "can questions about objects be answered?"),
}


class Line(NamedTuple):
    """One family of scores."""

    family: str
    gist: str
    said: str


@dataclass(frozen=True)
class Answer:
    """The sentences of `overall` name every rival. `parts` has each data set's lines.

    `example` is the finding that speaks most clearly against the model, or else for it.
    """

    model: str
    overall: list[str]
    parts: dict[str, list[Line]]
    example: str


class _Meeting(NamedTuple):
    score: str
    rival: str
    lead: Lead


def answer(verdicts: Sequence[Verdict]) -> Answer | None:
    """None unless a model is marked as the user's own."""
    entrants = (each for v in verdicts for each in (*(s.entrant for s in v.standings), *v.absent))
    if not (own := next((each for each in entrants if each.own), None)):
        return None
    groups = wording.by_data(each for each in verdicts if each.ranking)
    overall = [*_generated(groups), *_overall(own.name, verdicts)]
    parts = {f"On {wording.tested_on_all(group)}": [*_lines(group)] for group in groups.values()}
    example = min((each for each in verdicts if each.own), key=_weight, default=None)
    return Answer(own.name, overall, parts, wording.sentence(example) if example else "")


def _weight(verdict: Verdict) -> tuple[bool, int, float]:
    """Photographs come first, then bad news, and then the gap that is furthest from a tie."""
    lead = verdict.subject.lead or verdict.subject.margin
    ends = lead and wording.gap(lead)[1]
    rank = {Outcome.BEHIND: 0, Outcome.AHEAD: 1}.get(lead.outcome, 2) if lead else 3
    return verdict.data.generated, rank, -ends[0] if ends else 0


def _generated(data: dict[Data, list[Verdict]]) -> Iterator[str]:
    if all(each.generated for each in data):
        yield wording.ONLY_GENERATED
    elif generated := [each.name for each in data if each.generated]:
        yield f"Some scores are on scenes that objlens generated: {listed(generated)}."


def _meetings(verdicts: Sequence[Verdict]) -> dict[str, list[_Meeting]]:
    """By rival, in the order in which the models were given."""
    found: dict[str, list[_Meeting]] = {}
    for verdict in verdicts:
        leads = {lead.other: lead for lead in verdict.own.over_models} if verdict.own else {}
        for rival in (each.entrant for each in verdict.standings if each.entrant.model in leads):
            meeting = _Meeting(verdict.title, rival.name, leads[rival.model])
            found.setdefault(rival.name, []).append(meeting)
    return found


def _overall(own: str, verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Rivals that fare alike share a sentence. A disagreement comes first, and then bad news."""
    forms: dict[str, list[str]] = {}
    for rival, met in _meetings(verdicts).items():
        outcomes = {each.lead.outcome for each in met}
        if {Outcome.AHEAD, Outcome.BEHIND} <= outcomes:
            form = "0 The scores disagree: {} is behind {} on some, and ahead on others."
        elif decided := next(iter(outcomes & {Outcome.AHEAD, Outcome.BEHIND}), None):
            rank, way, other = (1, "behind", "ahead")
            if decided == Outcome.AHEAD:
                rank, way, other = (2, "ahead of", "behind")
            where = f" on some scores, and {other} on none"
            if outcomes == {decided}:
                where = " on every score" * (len(met) > 1)
            form = f"{rank} {{}} is {way} {{}}{where}."
        elif reason := next((wording.REASONS[o] for o in wording.REASONS if o in outcomes), None):
            form = f"4 {{}} is neither ahead of nor behind {{}}: {reason}."
        else:
            form = "3 {} is tied with {}: every gap is too close to call."
        forms.setdefault(form, []).append(rival)
    for form in sorted(forms):
        yield form[2:].format(own, listed(forms[form]))


def _lines(verdicts: Sequence[Verdict]) -> Iterator[Line]:
    families: dict[tuple[str, str], list[Verdict]] = {}
    for each in verdicts:
        keys = [name for name, metrics in METRICS.items() if each.metric in metrics]
        key = keys[0] if keys else each.title.partition(",")[0]
        families.setdefault(FAMILIES.get(key, (key, each.question)), []).append(each)
    for (family, gist), members in families.items():
        clauses = [*_against_rivals(members), *_against_baselines(members)]
        yield Line(family, gist, "; ".join(clauses or ["no such score"]) + ".")


def _against_rivals(verdicts: Sequence[Verdict]) -> Iterator[str]:
    meetings, undecided = _meetings(verdicts), dict[Outcome, list[str]]()
    for outcome, way in ((Outcome.BEHIND, "behind"), (Outcome.AHEAD, "ahead of")):
        for rival, met in meetings.items():
            if some := [each for each in met if each.lead.outcome == outcome]:
                yield f"{way} {rival} {_by(some, len(met))}"
    for rival, met in meetings.items():
        outcomes = {each.lead.outcome for each in met}
        if not outcomes & {Outcome.AHEAD, Outcome.BEHIND}:
            undecided.setdefault(min(outcomes - {Outcome.TIE} or outcomes), []).append(rival)
    for outcome, rivals in undecided.items():
        yield f"{'tied with' if outcome == Outcome.TIE else 'no verdict against'} {listed(rivals)}"


def _by(some: Sequence[_Meeting], scores: int) -> str:
    points = f"{max(abs(each.lead.difference) for each in some):.1f}"
    if len(some) == 1:
        return f"in {some[0].score} " * (scores > 1) + f"by {points}"
    share = f"all {scores}" if len(some) == scores else f"{len(some)} of {scores}"
    return f"in {share}, by up to {points}"


def _against_baselines(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """A model with rivals is only told where it falls short. One without is told in any case."""
    own = [(each, each.own) for each in verdicts if each.own]
    margins = [(each, mine.margin) for each, mine in own if mine.margin]
    short = [(each, margin) for each, margin in margins if wording.shortfall(margin, each.lowest)]
    if short:
        names = dict.fromkeys(each.standing(margin.other).entrant.name for each, margin in short)
        which = short[0][0].title if len(short) == 1 else f"{len(short)} of {len(own)}"
        yield f"does not beat the baseline ({listed(names)})" + f" in {which}" * (len(own) > 1)
    elif own and not any(mine.lead for _, mine in own):
        clear = margins and all(margin.outcome == Outcome.AHEAD for _, margin in margins)
        yield "beats every baseline" if clear else "no verdict against the baselines"
