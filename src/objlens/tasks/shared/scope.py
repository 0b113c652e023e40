"""Sentences that say which of a table's runs they are true of.

A run is a data set, a model and a depth, or the first one or two of these.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, TypeVar

from objlens.report.wording import listed

R = TypeVar("R", bound=tuple[Any, ...])
# By place in a run, in the order in which they are said.
WORDS = {1: ("for", "{}"), 0: ("on", "{}"), 2: ("at", "T-{}")}
LONG = 40  # characters. A longer list of runs gives way to a shorter one of the others


def scoped(said: Mapping[R, Iterable[str]]) -> list[str]:
    """Each sentence once. One that is not true of every run goes on to name its own."""
    found = []
    for line, runs in _holders(said).items():
        scope = ""
        if others := [run for run in said if run not in runs]:
            only, but = _named(runs, others), _named(others, runs)
            is_short = len(only) <= max(len(but), LONG)
            scope = f" This holds only {only}." if is_short else f" This holds except {but}."
        found.append(line + scope)
    return found


def values(said: Mapping[R, str]) -> str:
    """Such as `500 steps for DINOv2 and 150 steps for question-only`, or the one common value."""
    holders = _holders({run: [value] for run, value in said.items()})
    if len(holders) <= 1:
        return "".join(holders)
    named = {value: _named(runs, said.keys() - runs.keys()) for value, runs in holders.items()}
    usual = max(named, key=lambda value: len(named[value]))
    rest = [f"otherwise {usual}"] if len(named[usual]) > LONG else []
    parts = [f"{v} {runs}" for v, runs in named.items() if not (rest and v == usual)] + rest
    return "; ".join(parts) if any(" and " in part for part in parts) else listed(parts)


def _holders(said: Mapping[R, Iterable[str]]) -> dict[str, dict[R, None]]:
    found: dict[str, dict[R, None]] = {}
    for run, lines in said.items():
        for line in lines:
            found.setdefault(line, {})[run] = None
    return found


def _named(runs: Collection[R], others: Collection[R]) -> str:
    """By as few of their parts as tell them from the others."""
    every = [place for place in WORDS if place < len(next(iter(runs)))]

    def parts(some: Iterable[R], places: Sequence[int]) -> dict[tuple[Any, ...], None]:
        return dict.fromkeys(tuple(run[place] for place in places) for run in some)

    choices = (each for size in range(len(every)) for each in combinations(every, size + 1))
    first, *rest = next(c for c in choices if parts(runs, c).keys().isdisjoint(parts(others, c)))
    groups: dict[str, list[str]] = {}
    for name, *more in parts(runs, [first, *rest]):
        where = (" ".join(WORDS[at]).format(part) for at, part in zip(rest, more, strict=True))
        groups.setdefault(" ".join(["", *where]), []).append(WORDS[first][1].format(name))
    return ", and ".join(f"{WORDS[first][0]} {listed(names)}{at}" for at, names in groups.items())
