"""A row for each finding: whether it holds in this study, and the numbers that say so."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from objlens.report.output import Table
from objlens.report.verdicts import read_verdicts
from objlens.tasks.claims.claims import AGREEING, CLAIMS, DISAGREEING, MARGIN, Test
from objlens.tasks.claims.evidence import LEVEL, Answer, Evidence, LacksRunsError, decided
from objlens.tasks.vqa.floors import Questions, stuck

NOTES = (
    "A finding holds if the 95% interval of the difference lies wholly on its side, and fails if "
    f"it lies wholly on the other. 'About as well' means within {MARGIN:g} points. A rank "
    f"correlation with accuracy needs p < {LEVEL}. Categories agree at a mean correlation of "
    f"{AGREEING}, and disagree below {DISAGREEING}. A finding that fails on one data set fails.",
    "A verdict is about these models, images and schedules. Where they differ from the paper's, a "
    "finding that fails here may still hold there.",
)


def table(
    measurements: pd.DataFrame,
    verdicts: Path,
    kinds: Mapping[str, str],
    sets: Sequence[Mapping[str, Any]],
    questions: Questions,
) -> Table:
    decisions = read_verdicts(verdicts)
    floors = stuck(measurements[measurements["task"] == "vqa"], questions)
    data = []  # of each data set that is not a subset of a larger one in the study
    for parent in dict.fromkeys(each["parent"] for each in sets):
        family = [each for each in sets if each["parent"] == parent]
        *subsets, whole = sorted(family, key=lambda each: each["images"] or float("inf"))
        own = floors[(floors["dataset"] == whole["name"]) & (floors["depth"] == whole["depth"])]
        share = own[own["model"].isin(list(kinds))].groupby("category", sort=False)["stuck"].mean()
        found = Evidence(
            whole["name"],
            whole["photographs"],
            whole["depth"],
            subsets[0]["name"] if subsets else None,
            kinds,
            decisions,
            measurements,
            [*share.index[share < 0.5]],
        )
        data.append(found)
    rows = [(claim, *judged(test, data)) for claim, test in CLAIMS.items()]
    return Table(pd.DataFrame(rows, columns=["Finding", "Verdict", "Evidence"]), NOTES)


def judged(test: Test, data: Sequence[Evidence]) -> tuple[str, str]:
    """The verdict over all data sets that have the runs, and a sentence for each of them."""
    answers, said, lacking = set(), [], ""
    for each in data:
        try:
            answer, reason = test(each)
        except LacksRunsError as error:
            lacking = lacking or f"It needs {error}."
            continue
        answers.add(answer)
        first = reason[0] if reason.startswith(tuple(each.kinds)) else reason[0].upper()
        said.append(f"On {each.name}, {reason}." if len(data) > 1 else f"{first}{reason[1:]}.")
    fails = Answer.FAILS in answers
    return str(decided(Answer.HOLDS in answers and not fails, fails)), " ".join(said) or lacking
