"""The scorecard: a row for each score and model, and as a paper prints it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from objlens.report import wording
from objlens.report.output import Table
from objlens.report.verdicts import Lead, Verdict, grid, read_verdicts
from objlens.tasks.scorecard import protocols

NUMBERS = ["Value", "Low", "High", "Baseline"]
GAPS = ["Lead", "Lead low", "Lead high", "Margin", "Margin low", "Margin high"]
COLUMNS = ["Score", "Data", "Model", *NUMBERS, "Remark", *GAPS]
PUBLISHED = protocols.NOT_OURS.capitalize()
READING = (
    "Lead is a model's Value less that of the rival that decides its verdict, usually the best "
    "other model. Margin is its Value less Baseline, the score of the baseline that is hardest to "
    "beat. All three have their 95% interval, and the remark follows from whether those of Lead "
    "and Margin hold zero. Gaps are taken before rounding, and no end is rounded to zero."
)


def table(verdicts: Path, taken: protocols.Protocols = ()) -> Table:
    published = protocols.figures(taken)
    groups = wording.by_data(read_verdicts(verdicts))
    ordered = [verdict for group in groups.values() for verdict in group]
    rows = [
        {"Score": verdict.title, "Data": verdict.data.name, **row}
        for verdict in ordered
        for row in _rows(verdict, published)
    ]
    beside = [PUBLISHED] if published else []
    data = pd.DataFrame(rows, columns=[*COLUMNS[:6], *beside, *COLUMNS[6:]])
    data = data.astype(dict.fromkeys([*NUMBERS, *beside, *GAPS], float))
    meanings = dict.fromkeys(verdict.meaning for verdict in ordered)
    notes = (READING, wording.RULE, *wording.cautions(groups), *meanings)
    notes += (*protocols.credit(published),)
    return Table(data, notes, on_page=_on_page(data, beside), protocol=protocols.notes(taken))


def _on_page(data: pd.DataFrame, beside: list[str]) -> pd.DataFrame:
    """Each remark beside the gaps that it follows from. The findings plot the baselines."""
    models = data[~data["Remark"].str.startswith(wording.ROLES["baseline"])]
    columns = ["Data", "Score", "Model", *NUMBERS[:3], *beside]
    columns += [*GAPS[:3], "Baseline", *GAPS[3:], "Remark"]
    return models[columns].rename(columns={"Low": "Value low", "High": "Value high"})


def for_paper(verdicts: Path, study: str, taken: protocols.Protocols = ()) -> Table:
    """Models by scores, with the baselines below them."""
    groups = wording.by_data(read_verdicts(verdicts))
    ordered = [verdict for group in groups.values() for verdict in group]
    entrants, values = grid(ordered)
    titles = [v.title + f" ({v.data.name})" * (len(groups) > 1) for v in ordered]
    data = pd.DataFrame(values, columns=titles, dtype=float)
    data.insert(0, "Model", [each.name for each in entrants])
    published = protocols.figures(taken)
    for title, verdict in zip(titles, ordered, strict=True):
        known = [published.get((verdict.data.name, verdict.metric, e.model)) for e in entrants]
        if any(known):
            cells = pd.Series([each and each.value for each in known], dtype=float)
            data.insert([*data].index(title) + 1, f"{title}, {protocols.NOT_OURS}", cells)
    best = [
        (row, [*data].index(title))
        for title, verdict in zip(titles, ordered, strict=True)
        for row, each in enumerate(entrants)
        if any(s.is_ahead and s.entrant.name == each.name for s in verdict.ranking)
    ]
    sizes = wording.listed([*map(wording.tested_on_all, groups.values())])
    note = (
        f"Percentages, on {sizes}. A bold score is ahead of every other model's: the 95% interval "
        "of each difference leaves out zero. Trivial baselines follow the models."
    )
    models = sum(each.role != "baseline" for each in entrants)
    label = f"tab:{study}-scorecard"
    notes, how = (note, *protocols.credit(published)), protocols.notes(taken)
    return Table(data, notes, bold=tuple(best), label=label, divide=models, protocol=how)


def _rows(verdict: Verdict, published: protocols.Figures) -> Iterator[dict[str, Any]]:
    """The models, those that have no such score, and the baselines that all models share."""
    rows = {}
    for each in verdict.standings:
        baseline = verdict.standing(each.margin.other).value if each.margin else None
        cells = [each.entrant.name, each.value, each.low, each.high, baseline]
        cells += [wording.remark(each), *_gap(each.lead), *_gap(each.margin)]
        rows[each.entrant] = dict(zip(COLUMNS[2:], cells, strict=True))
        if known := published.get((verdict.data.name, verdict.metric, each.entrant.model)):
            rows[each.entrant][PUBLISHED] = known.value
    yield from (row for entrant, row in rows.items() if entrant.role != "baseline")
    yield from ({"Model": each.name, "Remark": each.remark} for each in verdict.absent)
    yield from (row for entrant, row in rows.items() if entrant.role == "baseline")


def _gap(lead: Lead | None) -> tuple[float | None, ...]:
    if lead is None:
        return None, None, None
    return lead.difference, *(end and wording.shown_end(end) for end in (lead.low, lead.high))
