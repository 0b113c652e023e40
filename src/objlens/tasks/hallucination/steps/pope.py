"""Score one decoder's answers to a split of POPE, and compare them with regular decoding's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from objlens.config.errors import InputError
from objlens.config.hallucination import ALL, REFERENCE
from objlens.metrics import pope
from objlens.metrics.auc import auc_scores
from objlens.metrics.paired import PerImage, Tally
from objlens.metrics.tally import Array, both_ways, with_intervals
from objlens.store.prompts import Row, read_replies
from objlens.store.scores import Score, write_scores

FORMULA = both_ways(pope.formula)


def run(
    out: Path,
    *,
    replies: Sequence[Path],
    baseline: Sequence[Path] | None,
    split: str,
    parser: Literal["official"],
) -> None:
    """`parser` puts on record whose reading the reference scores are."""
    ours = _counts(replies, split)[1]
    scores = with_intervals(ours, FORMULA, _counts(baseline, split)[1] if baseline else None)
    scores += _auc(replies, baseline, split)
    write_scores(out, (replace(score, samples=int(ours[:, 0].sum())) for score in scores))


def per_image(*, replies: Sequence[Path], split: str, **unused: object) -> PerImage:
    images, counts = _counts(replies, split)
    found, asked, names = FORMULA(counts.T), counts[:, 0], ("accuracy", f"{REFERENCE}accuracy")
    return PerImage(images, {name: Tally(found[name] * asked, asked) for name in names})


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

    def odds(shards: Sequence[Path]) -> Array | None:
        found = [row.get("yes_log_odds") for row, _ in asked_in(shards, split)]
        return None if None in found else np.array(found)

    if (ours := odds(replies)) is None:
        return []
    asked = asked_in(replies, split)
    labels, images = np.array([label for _, label in asked]), [row["image"] for row, _ in asked]
    return auc_scores(ours, labels, images, odds(baseline) if baseline else None)


def _counts(shards: Sequence[Path], split: str) -> tuple[list[str], Array]:
    by_image = defaultdict(list)
    for row, label in asked_in(shards, split):
        by_image[row["image"]].append((row["text"], label))
    if not by_image:
        raise InputError(f"POPE's {split} split asks nothing of these images. Use more.")
    images = sorted(by_image)
    both = ([pope.counts(by_image[each], theirs) for each in images] for theirs in (False, True))
    return images, np.hstack([*both])
