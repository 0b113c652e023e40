"""POPE (Li et al., EMNLP 2023): yes-or-no questions on whether an object is there."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from objlens.config.hallucination import PopeParser
from objlens.metrics.markup import stripped
from objlens.metrics.tally import Array, percent, pooled

_NEGATIVE = re.compile(r"\b(?:no|not|cannot)\b|n['’]t\b", re.IGNORECASE)
_POSITIVE = re.compile(r"\byes\b", re.IGNORECASE)


def says_yes(answer: str, parser: PopeParser = "official") -> bool:
    """Whether the first sentence lacks a negative word.

    `official` knows only `No`, `no` and `not` between spaces, so it takes "NO", "No!" and "There
    isn't one" for yes. `words` ignores case and punctuation, and knows "n't" and "cannot".
    """
    sentence = answer.partition(".")[0]
    if parser == "words":
        return not _NEGATIVE.search(sentence)
    return {"No", "no", "not"}.isdisjoint(sentence.replace(",", "").split(" "))


def is_unclear(answer: str, parser: PopeParser = "official") -> bool:
    """Whether an answer counts as yes without saying so, as an empty answer does."""
    return says_yes(answer, parser) and not _POSITIVE.search(answer)


def read_otherwise(answers: Iterable[str], parser: PopeParser = "official") -> int:
    """How many answers go from yes to no, or back, when their markup is taken out."""
    return sum(says_yes(each, parser) != says_yes(stripped(each), parser) for each in answers)


def counts(answers: Iterable[tuple[str, bool]], parser: PopeParser = "official") -> Array:
    """(5,) from answers with their labels, in the order in which `formula` names them."""
    sums = np.zeros(5)
    for answer, label in answers:
        sums[2 * says_yes(answer, parser) + label] += 1
        sums[4] += is_unclear(answer, parser)
    return sums


def formula(sums: Array) -> dict[str, Array]:
    true_no, false_no, false_yes, true_yes, unclear = sums
    questions = sums[:4].sum(axis=0)
    return {
        "accuracy": percent(true_yes + true_no, questions),
        "precision": percent(true_yes, true_yes + false_yes),
        "recall": percent(true_yes, true_yes + false_no),
        "f1": percent(2 * true_yes, 2 * true_yes + false_yes + false_no),
        "yes_ratio": percent(true_yes + false_yes, questions),
        "unclear": percent(unclear, questions),
    }


def split_scores(answers: Iterable[tuple[str, str, bool]], parser: PopeParser) -> dict[str, Any]:
    """From each answer's split, text and label: the scores of all answers pooled.

    With several splits, also each one's under `splits`, and their unweighted `mean`.
    """
    by_split = defaultdict(list)
    for split, text, label in answers:
        by_split[split].append((text, label))
    sums = np.array([counts(pairs, parser) for pairs in by_split.values()])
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
