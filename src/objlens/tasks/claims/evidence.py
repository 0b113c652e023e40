"""What a study measured on one data set, and the three ways in which that can answer a claim."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from objlens.metrics.ranks import spearman
from objlens.report.verdicts import FEWEST_IMAGES, Lead, Outcome, Standing, Verdict
from objlens.report.wording import shown_end

LEVEL = 0.05
# With four models, even the same order in both scores has p = 0.08.
FEWEST_RANKED = 5


class Answer(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNTOLD = "cannot be told"


class Result(NamedTuple):
    answer: Answer
    reason: str


class LacksRunsError(Exception):
    """The data set lacks the runs that a claim is about. The message names them."""


@dataclass(frozen=True)
class Evidence:
    """One data set of a study.

    Attributes:
        kinds: Of the image models with real weights.
        depth: The head that is nearest to the one that the paper reports.
        smaller: The name of this data set's smallest subset, if the study has one.
        informative: The categories in which most models have left the baseline.
    """

    name: str
    photographs: bool
    depth: int
    smaller: str | None
    kinds: Mapping[str, str]
    verdicts: Sequence[Verdict]
    measurements: pd.DataFrame
    informative: Sequence[str]

    def rows(self, task: str, metric: str) -> pd.DataFrame:
        """The image models' own rows: no baseline, layer or untrained copy."""
        every = self.measurements
        own = every["model"].isin(list(self.kinds)) & every["method"].isna()
        named = (every["task"] == task) & (every["metric"] == metric)
        return every[own & named & (every["dataset"] == self.name)].dropna(subset="value")

    def means(self, task: str, metric: str) -> pd.Series:
        """Each model's mean over seeds. VQA's are those of the head of `depth`."""
        rows = self.rows(task, metric)
        rows = rows[rows["depth"] == self.depth] if task == "vqa" else rows
        return rows.groupby("model", sort=False)["value"].mean()

    def models(self, kinds: Iterable[str], called: str) -> list[str]:
        """Those of these kinds, the most accurate first."""
        ranked = self.means("vqa", "accuracy").sort_values(ascending=False)
        if not (found := [model for model in ranked.index if self.kinds[model] in kinds]):
            raise LacksRunsError(called)
        return found

    def standing(self, model: str, depth: int | None = None, name: str | None = None) -> Standing:
        """In VQA. `name` is that of another data set."""
        depth = depth or self.depth
        for verdict in self.verdicts:
            if (verdict.data.name, verdict.title) == (name or self.name, f"VQA, T-{depth}"):
                for each in verdict.standings:
                    if each.entrant.model in (model, f"{model} at T-{depth}"):
                        return each
        raise LacksRunsError(f"{model} under a T-{depth} head")

    def lead(self, model: str, other: str, depth: int | None = None) -> Lead:
        rival = self.standing(other, depth).entrant.model
        return next(each for each in self.standing(model, depth).over_models if each.other == rival)

    def doubt(self, models: Sequence[str]) -> str:
        """Why no verdict can rest on these models' accuracies. Empty if one can."""
        rows = self.rows("vqa", "accuracy")
        seeds = rows[rows["depth"] == self.depth].groupby("model")["seed"].nunique()
        if once := [model for model in models if seeds[model] < 2]:
            return f"the head on {once[0]} was trained with one seed"
        images = [each.images for each in self.verdicts if each.data.name == self.name]
        if min(filter(None, images), default=0) < FEWEST_IMAGES:
            return f"fewer than {FEWEST_IMAGES} test images have a score of their own"
        margins = [each for model in models if (each := self.standing(model).margin)]
        if margins and not any(each.outcome == Outcome.AHEAD for each in margins):
            return "none of these models clearly beats the baselines"
        return ""

    def beats(self, model: str, other: str, by: float = 0) -> Result:
        """Whether the 95% interval of one accuracy less the other lies above `by`, or below it."""
        lead = self.lead(model, other)
        said = f"{model} scores {gap(lead)} {other}"
        doubt = self.doubt([model, other])
        if doubt or lead.low is None or lead.high is None:
            return Result(Answer.UNTOLD, f"{said}, but {doubt or 'that has no interval'}")
        return Result(decided(lead.low > by, lead.high < by), said)

    def predicts(self, scores: pd.Series, called: str) -> Result:
        """Whether `scores` rank the models as their accuracies do."""
        both = pd.concat([scores, self.means("vqa", "accuracy")], axis=1).dropna()
        if len(both) < FEWEST_RANKED:
            raise LacksRunsError(f"{FEWEST_RANKED} models with {called}")
        rho, p, _ = spearman(*both.to_numpy().T)
        if pd.isna(rho):
            return Result(Answer.UNTOLD, "all models tie in one of the two scores")
        said = f"over {len(both)} models, the rank correlation is {rho:.2f} (p = {p:.2g})"
        if doubt := self.doubt([*both.index]):
            return Result(Answer.UNTOLD, f"{said}, but {doubt}")
        return Result(decided(p < LEVEL and rho > 0, p < LEVEL and rho < 0), said)


def decided(holds: bool, fails: bool) -> Answer:
    return Answer.HOLDS if holds else Answer.FAILS if fails else Answer.UNTOLD


def all_of(results: Sequence[Result]) -> Result:
    """A claim about several pairs holds if it does for each, and fails if it does for one."""
    answers = {each.answer for each in results}
    answer = decided(answers == {Answer.HOLDS}, Answer.FAILS in answers)
    first, *others = (each.reason for each in results if each.answer == answer)
    more = f"; it {answer} for {len(others) + 1} of the {len(results)} cases" * (len(results) > 1)
    return Result(answer, first + more)


def gap(lead: Lead) -> str:
    """Such as "4.1 points (95% interval 2.0 to 6.2) above"."""
    sign, side = (1, "above") if lead.difference >= 0 else (-1, "below")
    ends = sorted(shown_end(sign * end) for end in (lead.low, lead.high) if end is not None)
    interval = " (95% interval {:.1f} to {:.1f})".format(*ends) if ends else ""
    return f"{abs(lead.difference):.1f} points{interval} {side}"
