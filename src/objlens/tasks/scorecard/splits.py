"""Where the gap lies: the first model less each rival, by objects' size, crowding and class.

A group *stands out* if the model is behind there, and further behind than over all. Each of those
two claims is tested for every group, score, rival and data set, and Bonferroni's bound shares one
rate of false alarms among them all. That holds however the scores depend on each other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from objlens.metrics.groups import Gaps
from objlens.metrics.intervals import TAILS
from objlens.report.output import Rows
from objlens.report.verdicts import Lead, Outcome, Verdict, outcome, read_verdicts
from objlens.report.weakness import write_weakness
from objlens.store.objects import read_objects
from objlens.tasks.scorecard import weakness
from objlens.tasks.scorecard.findings import MEASURES
from objlens.tasks.scorecard.objects import Groups, Stored
from objlens.tasks.scorecard.weakness import FEWEST

COLUMNS = ["metric", "dataset", "model", "other", "split", "group", "images", "value"]
COLUMNS += ["other_value", "difference", "low", "high", "verdict", "sure_loss", "stands_out"]
FALSE_ALARMS = 0.05
LEAST = 0.05  # points. A smaller loss would be printed as 0.0


@dataclass(frozen=True)
class Meeting:
    """One score of the first model and of one rival. `barred` says why it has no verdicts."""

    verdict: Verdict
    lead: Lead
    groups: Groups
    gaps: Gaps
    barred: Outcome | None

    @property
    def tested(self) -> np.ndarray:
        """The groups that have enough images, and enough in the other groups of their split."""
        images, splits = self.gaps.images, self.groups.splits
        split = np.unique(splits, return_inverse=True)[1]
        others = np.bincount(split, images)[split] - images
        return (np.minimum(images, others) >= FEWEST) & (self.barred is None)

    def rows(self, tail: float) -> pd.DataFrame:
        """`sure_loss` is the least that the model loses, if each claim may fail by `tail`."""
        gaps, splits, lead = self.gaps, self.groups.splits, self.lead
        more = np.sum([gaps.shortfall(splits == each) for each in np.unique(splits)], axis=0)
        bound = np.where(self.tested, -gaps.gap - gaps.margin(tail, more), np.nan)
        excess = gaps.gap[0] - gaps.gap - gaps.excess_margin(tail, more)
        half = np.where(gaps.images >= FEWEST, gaps.margin(TAILS[0]), np.nan)
        low, high = (gaps.gap - half).round(9), (gaps.gap + half).round(9)
        verdicts = [
            Outcome.TOO_FEW if count < FEWEST else self.barred or outcome(gap, ends, None, False)
            for gap, count, *ends in zip(gaps.gap, gaps.images, low, high, strict=True)
        ]
        low[0], high[0], verdicts[0] = lead.low, lead.high, lead.outcome  # as in differences.csv
        columns = {
            "metric": self.verdict.metric,
            "dataset": self.verdict.data.name,
            "other": lead.other,
            "split": splits,
            "group": self.groups.names,
            "images": gaps.images,
            "value": gaps.values[0],
            "other_value": gaps.values[1],
            "difference": gaps.gap,
            "low": low,
            "high": high,
            "verdict": [*map(str, verdicts)],
            "sure_loss": bound,
            "stands_out": (bound > LEAST) & (excess > LEAST),
        }
        return pd.DataFrame(columns)[gaps.images > 0]


def splits(model: str, verdicts: Path, stored: Stored) -> Rows:
    """The sentence is stored beside them."""
    data, sentence = analysed(model, read_verdicts(verdicts), stored)
    return Rows(data, beside=partial(_beside, data=data, sentence=sentence))


def analysed(model: str, verdicts: list[Verdict], stored: Stored) -> tuple[pd.DataFrame, str]:
    """The rows of `splits.csv`, and where the model loses most."""
    lacking: dict[str, None] = {}
    met = [each for name in stored for each in _meetings(model, name, verdicts, stored, lacking)]
    tail = FALSE_ALARMS / 2 / max(sum(int(each.tested.sum()) for each in met), 1)
    frames = [each.rows(tail) for each in met] or [pd.DataFrame(columns=COLUMNS)]
    data = pd.concat(frames, ignore_index=True).assign(model=model)
    said = [weakness.sentence(model, data, verdicts)] if met or not lacking else []
    return data[COLUMNS], " ".join([*said, *[weakness.unsplit(lacking)] * bool(lacking)])


def _meetings(
    model: str, dataset: str, verdicts: list[Verdict], stored: Stored, lacking: dict[str, None]
) -> Iterator[Meeting]:
    """One rival's objects are in memory at a time. `lacking` gains the models that have none."""
    own = [*map(read_objects, stored[dataset][model])]
    judged = [each for each in verdicts if each.data.name == dataset]
    judged = [v for v in judged if any(each.entrant.model == model for each in v.ranking)]
    ours = {}
    for metric in (each.metric for each in judged):
        if all(metric in run.parts for run in own):
            groups = Groups(metric, own[0])
            ours[metric] = groups, [groups.scored(run.parts[metric]) for run in own]
        else:
            lacking[model] = None
    for rival in (each for each in stored[dataset] if each != model):
        runs = [*map(read_objects, stored[dataset][rival])]
        for verdict in judged:
            leads = verdict.standing(model).over_models
            if not (lead := next((each for each in leads if each.other == rival), None)):
                continue
            if not all(verdict.metric in run.parts for run in runs):
                lacking[rival] = None
            elif verdict.metric in ours and all(run.images == own[0].images for run in runs):
                groups, scored = ours[verdict.metric]
                gaps = Gaps(scored, [groups.scored(run.parts[verdict.metric]) for run in runs])
                seeds = {model: len(own), rival: len(runs)}
                yield Meeting(verdict, lead, groups, gaps, _barred(verdict, seeds))


def _barred(verdict: Verdict, seeds: dict[str, int]) -> Outcome | None:
    if (verdict.images or 0) < MEASURES[verdict.metric].fewest:
        return Outcome.TOO_FEW
    once = any(verdict.standing(each).entrant.trained and seeds[each] == 1 for each in seeds)
    return Outcome.ONE_SEED if once else None


def _beside(folder: Path, data: pd.DataFrame, sentence: str) -> None:
    write_weakness(folder, sentence)
    weakness.write_shown(folder, data)
