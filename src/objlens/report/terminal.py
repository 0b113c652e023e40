"""The scorecard as a terminal shows it: sentences first, and then the numbers."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from objlens.report import wording
from objlens.report.answer import Answer
from objlens.report.verdicts import Outcome, Verdict, grid

WIDTH, NARROWEST_NAME, SCORE_WIDTH, GAP = 100, 16, 7, " "
LEGEND = (
    "Percentages. + marks a rival ahead of {}, and - one behind it: the 95% interval of their "
    "difference leaves out zero. Rows in brackets are trivial baselines."
)


def scores(verdicts: Sequence[Verdict]) -> str:
    """A sentence for each score, and then a table for each data set."""
    parts = ["\n".join(wrapped(wording.sentence(each)) for each in verdicts)]
    if all(each.data.generated for each in verdicts):
        parts.insert(0, wording.ONLY_GENERATED)
    for data, group in wording.by_data(verdicts).items():
        parts += (f"{data.noun.capitalize()} of {data.name}\n{each}" for each in _tables(group))
    return "\n\n".join(parts)


def answered(answer: Answer, verdicts: Sequence[Verdict]) -> str:
    """The answer for one model; for each data set, a line for each family of scores and a table."""
    parts = ["\n".join(map(wrapped, answer.overall))] * bool(answer.overall)
    groups = wording.by_data(each for each in verdicts if each.ranking)
    for (heading, lines), group in zip(answer.parts.items(), groups.values(), strict=True):
        said = (f"{each.family} ({each.gist}): {each.said}" for each in lines)
        parts += ["\n".join(map(wrapped, [f"{heading}, {answer.model}:", *said])), *_tables(group)]
    notes = [LEGEND.format(answer.model), *_remarks(verdicts), *wording.cautions(groups)]
    return "\n\n".join([*parts, "\n".join(map(wrapped, notes))])


def _tables(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """One, unless the scores are too many for the width."""
    entrants, values = grid(verdicts)
    names = [f"({each.name})" if each.role == "baseline" else each.name for each in entrants]
    parts: list[list[list[str]]] = [[]]
    for place, verdict in enumerate(verdicts):
        cells = [
            "" if row[place] is None else f"{row[place]:.1f}{_mark(verdict, each.name)}"
            for each, row in zip(entrants, values, strict=True)
        ]
        title = textwrap.wrap(verdict.title, SCORE_WIDTH, break_long_words=False)
        column = ["\n".join(f"{line} " for line in title), *cells]
        if parts[-1] and sum(map(_width, [*parts[-1], column])) > WIDTH - NARROWEST_NAME:
            parts.append([])
        parts[-1].append(column)
    for columns in parts:
        room = max(WIDTH - sum(map(_width, columns)), NARROWEST_NAME)
        yield _layout(["", *(textwrap.fill(name, room) for name in names)], columns)


def _mark(verdict: Verdict, name: str) -> str:
    """Against the user's own model; without one, `*` marks a model that is ahead of all others."""
    standing = next(each for each in verdict.standings if each.entrant.name == name)
    if verdict.own is None:
        return "*" if standing.is_ahead and not any(e.own for e in verdict.absent) else " "
    met = {lead.other: lead.outcome for lead in verdict.own.over_models}
    marks = {Outcome.BEHIND: "+", Outcome.AHEAD: "-"}
    return marks.get(met.get(standing.entrant.model, Outcome.TIE), " ")


def _layout(names: list[str], columns: list[list[str]]) -> str:
    left, widths, lines = _width(names) - len(GAP), [*map(_width, columns)], []
    for number, row in enumerate(zip(names, *columns, strict=True)):
        for name, *cells in zip_longest(*(cell.split("\n") for cell in row), fillvalue=""):
            right = (cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
            lines.append("".join([name.ljust(left), *right]).rstrip())
        lines += ["-" * (left + sum(widths))] * (number == 0)
    return "\n".join(lines)


def _width(column: Iterable[str]) -> int:
    return len(GAP) + max(len(line) for cell in column for line in cell.split("\n"))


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
