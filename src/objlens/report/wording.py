"""Verdicts in words, the same in the terminal, in the scorecard and on the page."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence

from objlens.report.contest import FEWEST_IMAGES, Data
from objlens.report.verdicts import Lead, Outcome, Standing, Verdict

RULE = (
    "Scores are percentages. Models meet the same images, so one is ahead of another only if the "
    "95% interval of their difference, found by resampling whole images, leaves out zero. The "
    f"spread over seeds widens it. There is no verdict on fewer than {FEWEST_IMAGES} images (32 "
    "for binding), or on a score that was trained with one seed."
)
GENERATED = (
    "Scores on generated scenes stand apart: objlens draws these shapes itself, and models "
    "may rank otherwise on photographs."
)
PHOTOGRAPHS = (
    "To score photographs, run objlens compare with --data coco500, which downloads 500 images of "
    "COCO, or --data with a COCO file of your own."
)
ONLY_GENERATED = "These scores are on scenes that objlens generated, not on photographs."
ROLES = {"baseline": "trivial baseline", "ceiling": "true properties"}
BASELINE = {
    Outcome.AHEAD: "beats the baseline",
    Outcome.BEHIND: "worse than the baseline",
    Outcome.TIE: "not clearly better than the baseline",
}
NO_BETTER = (Outcome.TIE, Outcome.BEHIND)
REASONS = {
    Outcome.TOO_FEW: "there are too few test images to judge",
    Outcome.ONE_SEED: "there is no verdict on one seed",
    Outcome.UNPAIRED: "there is no verdict without each image's score",
}
NAMED = 4  # models, scores or data sets in a sentence. More are counted
HEAD_START = "their baselines alone differ by"


def shown_end(end: float) -> float:
    """An end of a gap's interval, to one decimal. It never rounds to zero: its sign decides."""
    return math.copysign(max(abs(round(end, 1)), 0.1), end) if end else 0.0


def listed(names: Collection[str]) -> str:
    *most, last = names or [""]
    return f"{', '.join(most)} and {last}" if most else last


def by_data(verdicts: Iterable[Verdict]) -> dict[Data, list[Verdict]]:
    """Generated scenes come last."""
    groups: dict[Data, list[Verdict]] = {}
    for verdict in sorted(verdicts, key=lambda each: each.data.generated):
        groups.setdefault(verdict.data, []).append(verdict)
    return groups


def cautions(data: Collection[Data]) -> list[str]:
    generated = [each.generated for each in data]
    return [GENERATED, *[PHOTOGRAPHS] * all(generated)] if any(generated) else []


def tested_on(verdict: Verdict) -> str:
    count = f"{verdict.images:,} " if verdict.images else ""
    return f"{count}{verdict.data.noun} of {verdict.data.name}"


def tested_on_all(verdicts: Sequence[Verdict]) -> str:
    """For the scores on one data set. A score leaves out the images that it has no value on."""
    most = max(verdicts, key=lambda each: each.images or 0)
    return "up to " * (len({each.images for each in verdicts}) > 1) + tested_on(most)


def summary(verdicts: Sequence[Verdict]) -> str:
    """How every score comes out and against whom, to follow the name of the data."""
    said: dict[str, list[str]] = {}
    for verdict in (each for each in verdicts if each.ranking):
        first, _, rest = verdict.title.partition(", ")
        for clause in _clauses(verdict):
            said.setdefault(clause, []).append(f"{first} ({rest})" if rest else first)
    clauses = (f"{each} in {counted(titles, 'scores')}" for each, titles in said.items())
    return f"{'; '.join(clauses)}." if said else ""


def _clauses(verdict: Verdict) -> Iterator[str]:
    best, models = verdict.ranking[0], [s for s in verdict.standings if s.entrant.role == "model"]
    name, lead, margin = best.entrant.name, best.lead, best.margin
    baseline = margin and f"the baseline ({verdict.standing(margin.other).entrant.name})"
    if best.is_ahead:
        rivals = [each.entrant.name for each in models if each is not best]
        yield f"{name} is ahead of {counted(rivals, 'other models')}"
    elif lead and lead.outcome == Outcome.TIE and len(models) == 2:
        yield f"{listed([each.entrant.name for each in models])} are {Outcome.TIE}"
    elif lead and lead.outcome == Outcome.TIE:
        yield f"the best of {len(models)} models are {Outcome.TIE}"
    elif (deciding := lead or margin) and deciding.outcome in REASONS:
        yield REASONS[deciding.outcome]
    elif margin is None:
        yield f"{name} scores {best.value:.1f}"
    elif margin.outcome == Outcome.AHEAD:
        yield f"{name} beats {baseline}"
    if margin and margin.outcome in NO_BETTER:
        which = "its own baseline" if verdict.standing(margin.other).entrant.of else baseline
        yield f"{'the best model' if lead else name} does not clearly beat {which}"


def counted(names: Collection[str], plural: str) -> str:
    return f"{len(names)} {plural}" if len(names) > NAMED else listed(names)


def remark(standing: Standing) -> str:
    """Its verdict among the models, then against the baselines, then whatever else is known."""
    entrant, lead, margin = standing.entrant, standing.lead, standing.margin
    role = ROLES.get(entrant.role)
    against = margin and BASELINE.get(margin.outcome, margin.outcome)
    if lead and margin and margin.outcome in REASONS and lead.outcome != margin.outcome:
        against = f"against the baseline, {against}"
    parts = [role, lead and lead.outcome, lead and _head_start(lead), against, entrant.remark]
    return "; ".join(dict.fromkeys(str(part) for part in parts if part))


def sentence(verdict: Verdict) -> str:
    """Who is ahead, by how much, how surely, and on what."""
    where = f"on {tested_on(verdict)}"
    if not verdict.ranking:
        return f"{verdict.title}: only true properties were scored, {where}."
    best = verdict.subject
    name, lead, margin = best.entrant.name, best.lead, best.margin
    if not (deciding := lead or margin):
        return f"{verdict.title}: {name} scores {best.value:.1f} {where}."
    other = verdict.standing(deciding.other).entrant.name
    said = f"{_against(name, other if lead else f'the baseline ({other})', deciding)} {where}"
    if reason := REASONS.get(deciding.outcome) or _head_start(deciding):
        said += f"; {reason}"
    if lead and margin and (short := shortfall(margin, verdict.lowest)):
        subject = "but it" if lead.outcome == Outcome.AHEAD else f"and {name}"
        baseline = verdict.standing(margin.other).entrant.name
        said += f", {subject} is {short} ({baseline})"
    return f"{verdict.title}: {said}."


def shortfall(margin: Lead, lowest: bool) -> str:
    """Empty unless the model fails to beat its baseline. That is said even without a verdict."""
    if margin.outcome in NO_BETTER:
        return BASELINE[margin.outcome]
    worse = margin.difference > 0 if lowest else margin.difference < 0
    return f"{'above' if lowest else 'below'} the baseline" if worse else ""


def gap(lead: Lead) -> tuple[float, tuple[float, float] | None]:
    """The gap is told as a positive number, and its interval in the same direction."""
    if lead.low is None or lead.high is None:
        return abs(lead.difference), None
    sign = 1 if lead.difference >= 0 else -1
    low, high = sorted(shown_end(sign * end) for end in (lead.low, lead.high))
    return abs(lead.difference), (low, high)


def _head_start(lead: Lead) -> str:
    """Why it is a tie, where its interval alone would say otherwise."""
    ends = gap(lead)[1]
    clear = ends and (ends[0] > 0 or ends[1] < 0)
    hidden = lead.outcome == Outcome.TIE and lead.difference and clear
    return f"{HEAD_START} {abs(lead.head_start):.1f} points" if hidden else ""


def _against(name: str, other: str, lead: Lead) -> str:
    points, ends = gap(lead)
    by = f"{points:.1f} points" + (" (95% interval {:.1f} to {:.1f})".format(*ends) if ends else "")
    match lead.outcome:
        case Outcome.AHEAD:
            return f"{name} is ahead of {other} by {by}"
        case Outcome.BEHIND:
            return f"{name} is behind {other} by {by}"
        case Outcome.TIE:
            return f"{name} and {other} are too close to call, with a gap of {by}"
    return f"{name} scores {'above' if lead.difference > 0 else 'below'} {other} by {by}"
