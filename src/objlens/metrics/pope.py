"""POPE (Li et al., EMNLP 2023): yes-or-no questions on whether an object is there."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from objlens.metrics.markup import meaning
from objlens.metrics.tally import Array, percent, pooled


def says_yes(answer: str) -> bool:
    """As the reference scorer has it, to which "NO", "No!" and an empty answer all mean yes."""
    return {"No", "no", "not"}.isdisjoint(answer.partition(".")[0].replace(",", "").split(" "))


def counts(answers: Iterable[tuple[str, bool]], reference: bool = False) -> Array:
    """(6,) from answers with their labels. One that says neither yes nor no is wrong."""
    sums = np.zeros(6)
    for answer, label in answers:
        meant = meaning(answer)
        said = says_yes(answer) if reference else meant
        sums += (1, label, said == label, said is True, said is True and label, meant is None)
    return sums


def formula(sums: Array) -> dict[str, Array]:
    questions, present, right, yes, true_yes, unclear = sums
    return {
        "accuracy": percent(right, questions),
        "precision": percent(true_yes, yes),
        "recall": percent(true_yes, present),
        "f1": percent(2 * true_yes, yes + present),
        "yes_ratio": percent(yes, questions),
        "unclear": percent(unclear, questions),
    }


def split_scores(answers: Iterable[tuple[str, str, bool]], reference: bool) -> dict[str, Any]:
    """From each answer's split, text and label: the scores of all answers pooled.

    With several splits, also each one's under `splits`, and their unweighted `mean`.
    """
    by_split = defaultdict(list)
    for split, text, label in answers:
        by_split[split].append((text, label))
    sums = np.array([counts(pairs, reference) for pairs in by_split.values()])
    found: dict[str, Any] = pooled(sums, formula)
    if len(by_split) > 1 and "" not in by_split:
        each = formula(sums.T)
        found["mean"] = {name: float(values.mean()) for name, values in each.items()}
        found["splits"] = {
            split: {name: float(values[at]) for name, values in each.items()}
            | {"questions": len(pairs)}
            for at, (split, pairs) in enumerate(by_split.items())
        }
    return found
