"""From the entrants' scores on each image to a verdict on each score."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from objlens.metrics.intervals import Array, t_interval
from objlens.metrics.paired import Interval, PerImage, Tally, difference_interval, resampled
from objlens.report.contest import Data, Entrant, Measure
from objlens.report.verdicts import Lead, Standing, Verdict, outcome
from objlens.store.scores import Score


@dataclass(frozen=True)
class Run:
    """One seed of an entrant."""

    scores: Mapping[str, Score]
    per_image: PerImage


Field = Mapping[Entrant, Sequence[Run]]


@dataclass(frozen=True, eq=False)
class _Entry:
    """An entrant on one metric. `tallies` has one for each seed, or none at all."""

    entrant: Entrant
    scores: list[Score]
    tallies: list[Tally]
    draws: Array | None = None

    @property
    def seeds(self) -> list[float]:
        return [score.value for score in self.scores if score.value is not None]

    @property
    def value(self) -> float:
        return float(np.mean(self.seeds))

    @property
    def one_seed(self) -> bool:
        return self.entrant.trained and len(self.scores) == 1


def metrics(measures: Sequence[Measure], entrants: Field) -> Iterator[tuple[str, str, Measure]]:
    """The name and title of each score that a model has, with its measure."""
    runs = (run for each in entrants if each.role != "baseline" for run in entrants[each])
    names = dict.fromkeys(name for run in runs for name in run.scores)
    for measure in measures:
        for name in names:
            if match := re.fullmatch(measure.metric, name):
                title = measure.title.replace("{}", match[1]) if match.groups() else measure.title
                yield name, title, measure


def judge(question: str, data: Data, measures: Sequence[Measure], entrants: Field) -> list[Verdict]:
    verdicts = []
    for metric, title, measure in metrics(measures, entrants):
        entries = _entries(metric, measure, entrants)
        if all(each.entrant.role == "baseline" for each in entries):
            continue
        images = min((each.tallies[0].images for each in entries if each.tallies), default=None)
        if images and images > 1:
            entries = _with_draws(entries)
        standings = tuple(_standing(each, entries, measure, images) for each in entries)
        absent = tuple(each for each, runs in entrants.items() if not runs)
        about = (question, metric, title, measure.meaning, measure.lowest)
        verdicts.append(Verdict(*about, data, images, standings, absent))
    return verdicts


def _entries(metric: str, measure: Measure, entrants: Field) -> list[_Entry]:
    """The entrants that have this metric. Tallies are kept only if they are of the same images."""
    every = (run.per_image.images for runs in entrants.values() for run in runs)
    images, entries = list(next(filter(None, every), ())), []
    for entrant, runs in entrants.items():
        name = entrant.prefix + metric
        runs = [run for run in runs if name in run.scores and run.scores[name].value is not None]
        known = (run.per_image for run in runs if list(run.per_image.images) == images)
        tallies = [each.tallies[name] for each in known if name in each.tallies]
        if measure.fault and any(_is_most(run.scores.get(measure.fault[0])) for run in runs):
            remark = "; ".join(filter(None, [entrant.remark, measure.fault[1]]))
            entrant = replace(entrant, remark=remark)
        if runs:
            scores = [run.scores[name] for run in runs]
            entries.append(_Entry(entrant, scores, tallies if len(tallies) == len(runs) else []))
    return entries


def _is_most(share: Score | None) -> bool:
    return share is not None and (share.value or 0) >= 50


def _with_draws(entries: list[_Entry]) -> list[_Entry]:
    draws = iter(resampled([tally for each in entries for tally in each.tallies]))
    return [
        replace(each, draws=np.mean([next(draws) for _ in each.tallies], axis=0))
        if each.tallies
        else each
        for each in entries
    ]


def _standing(
    entry: _Entry, entries: list[_Entry], measure: Measure, images: int | None
) -> Standing:
    low, high = _interval(entry, images) or (None, None)
    if entry.entrant.role != "model":
        return Standing(entry.entrant, entry.value, low, high)

    sign = -1 if measure.lowest else 1
    floors = {each.entrant.of: each.value for each in entries if measure.net and each.entrant.of}

    def lead(other: _Entry) -> Lead:
        difference, interval = round(entry.value - other.value, 9) + 0.0, None
        if images and entry.draws is not None and other.draws is not None:
            seeds = (entry.seeds, other.seeds)
            interval = difference_interval(entry.draws - other.draws, images, seeds)
        both = [floors.get(each.entrant.model, np.nan) for each in (entry, other)]
        head_start = float(np.nan_to_num(both[0] - both[1]))
        result = outcome(
            sign * difference,
            interval and sorted(sign * end for end in interval),
            images,
            entry.one_seed or other.one_seed,
            sign * head_start,
            measure.fewest,
        )
        least, most = interval or (None, None)
        return Lead(other.entrant.model, difference, least, most, result, head_start)

    others = sorted((e for e in entries if e is not entry), key=lambda e: -sign * e.value)
    mine = [each for each in others if each.entrant.of in (None, entry.entrant.model)]
    models, baselines = (
        tuple(lead(each) for each in mine if each.entrant.role == role)
        for role in ("model", "baseline")
    )
    return Standing(entry.entrant, entry.value, low, high, models, baselines)


def _interval(entry: _Entry, images: int | None) -> Interval | None:
    """The interval of an entrant's own score: Wilson's for hits and misses, else the bootstrap's.

    Without tallies it is the stored interval, or the interval over seeds if that is wider.
    """
    if len(entry.tallies) == 1 and entry.tallies[0].is_share:
        return entry.tallies[0].interval()
    if images and entry.draws is not None:
        return difference_interval(entry.draws, images, (entry.seeds, ()))
    stored = np.array([(score.low, score.high) for score in entry.scores], float).mean(axis=0)
    seeds = t_interval(entry.seeds) or stored
    low, high = np.fmin(stored[0], seeds[0]), np.fmax(stored[1], seeds[1])
    return None if np.isnan(low) else (float(low), float(high))
