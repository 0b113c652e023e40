"""The scorecard as a terminal shows it: sentences first, and then the numbers."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from tabulate import tabulate

from objlens.report import wording
from objlens.report.verdicts import Outcome, Verdict, grid

WIDTH, NAME_WIDTH, SCORE_WIDTH = 100, 33, 11
LEGEND = "* Ahead of every other model. Rows in brackets are trivial baselines."


def scores(verdicts: Sequence[Verdict]) -> str:
    """A sentence for each score, and then a table for each data set."""
    parts = ["\n".join(wrapped(wording.sentence(each)) for each in verdicts)]
    if all(each.data.generated for each in verdicts):
        parts.insert(0, wording.ONLY_GENERATED)
    for data, group in wording.by_data(verdicts).items():
        parts += _tables(f"{data.noun.capitalize()} of {data.name}", group)
    return "\n\n".join(parts)


def notes(verdicts: Sequence[Verdict]) -> str:
    cautions = wording.cautions(wording.by_data(verdicts))
    return "\n".join(map(wrapped, [LEGEND, *_remarks(verdicts), wording.RULE, *cautions]))


def _tables(title: str, verdicts: Sequence[Verdict]) -> Iterator[str]:
    """As many as the scores need to fit the width."""
    start = 0
    while start < len(verdicts):
        fits = (stop for stop in range(len(verdicts), start, -1))
        tables = ((stop, _table(verdicts[start:stop])) for stop in fits)
        start, table = next(each for each in tables if _width(each[1]) <= WIDTH)
        yield f"{wrapped(title)}\n{table}"


def _table(verdicts: Sequence[Verdict]) -> str:
    entrants, values = grid(verdicts)
    ahead = [
        {
            each.entrant.name
            for each in v.ranking
            if each.lead and each.lead.outcome == Outcome.AHEAD
        }
        for v in verdicts
    ]
    rows = [
        [
            textwrap.fill(f"({each.name})" if each.role == "baseline" else each.name, NAME_WIDTH),
            *(
                "" if value is None else f"{'*' * (each.name in leaders)}{value:.1f}"
                for value, leaders in zip(row, ahead, strict=True)
            ),
        ]
        for each, row in zip(entrants, values, strict=True)
    ]
    header = ["", *(textwrap.fill(each.title, SCORE_WIDTH) for each in verdicts)]
    align = ["left", *["right"] * len(verdicts)]
    return tabulate(rows, header, colalign=align, disable_numparse=True)


def _remarks(verdicts: Iterable[Verdict]) -> Iterator[str]:
    said: dict[tuple[str, str], list[str]] = {}
    for verdict in verdicts:
        for each in (*(standing.entrant for standing in verdict.standings), *verdict.absent):
            if each.remark:
                said.setdefault((each.name, each.remark), []).append(verdict.title)
    for (name, remark), titles in said.items():
        yield f"{name}: {remark} ({'; '.join(dict.fromkeys(titles))})."


def wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _width(text: str) -> int:
    return max(map(len, text.splitlines()))
