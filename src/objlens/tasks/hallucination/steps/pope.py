"""Score one decoder's answers to a split of POPE, and compare them with regular decoding's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from objlens.config.errors import InputError
from objlens.config.hallucination import ALL, PopeParser
from objlens.metrics import pope
from objlens.metrics.auc import auc_scores
from objlens.metrics.paired import PerImage, Tally
from objlens.metrics.tally import Array, with_intervals
from objlens.store.prompts import Row, read_replies
from objlens.store.scores import Score, write_scores


def run(
    out: Path,
    *,
    replies: Sequence[Path],
    baseline: Sequence[Path] | None,
    split: str,
    parser: PopeParser,
) -> None:
    ours = _counts(replies, split, parser)[1]
    theirs = _counts(baseline, split, parser)[1] if baseline else None
    scores = with_intervals(ours, pope.formula, theirs)
    scores += _auc(replies, baseline, split)
    write_scores(out, (replace(score, samples=int(ours[:, :4].sum())) for score in scores))


def per_image(
    *, replies: Sequence[Path], baseline: object, split: str, parser: PopeParser
) -> PerImage:
    images, counts = _counts(replies, split, parser)
    asked = counts[:, :4].sum(axis=1)
    return PerImage(images, {"accuracy": Tally(pope.formula(counts.T)["accuracy"] * asked, asked)})


def asked_in(shards: Sequence[Path], split: str) -> list[tuple[Row, bool]]:
    """Each reply with its label, once for each time that the split asks it."""
    return [
        (row, label)
        for row in read_replies(shards)
        for name, labels in row["labels"].items()
        if split in (name, ALL)
        for label in labels
    ]


def _auc(replies: Sequence[Path], baseline: Sequence[Path] | None, split: str) -> list[Score]:
    """The AUC, if the replies have log-odds of yes, which tie less often than probabilities."""

    def odds(asked: list[tuple[Row, bool]]) -> Array:
        return np.array([row["yes_log_odds"] for row, _ in asked])

    asked = asked_in(replies, split)
    if "yes_log_odds" not in asked[0][0]:
        return []
    labels, images = np.array([label for _, label in asked]), [row["image"] for row, _ in asked]
    others = odds(asked_in(baseline, split)) if baseline else None
    return auc_scores(odds(asked), labels, images, others)


def _counts(shards: Sequence[Path], split: str, parser: PopeParser) -> tuple[list[str], Array]:
    by_image = defaultdict(list)
    for row, label in asked_in(shards, split):
        by_image[row["image"]].append((row["text"], label))
    if not by_image:
        raise InputError(f"POPE's {split} split asks nothing of these images. Use more.")
    images = sorted(by_image)
    return images, np.array([pope.counts(by_image[image], parser) for image in images])
