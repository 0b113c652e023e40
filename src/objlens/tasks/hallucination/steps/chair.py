"""Score one decoder's captions, and compare them with regular decoding's of the same images."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from objlens.config.hallucination import REFERENCE, ChairFix
from objlens.datasets.hallucination.chair import read_synonyms
from objlens.metrics import chair
from objlens.metrics.paired import PerImage, Tally
from objlens.metrics.tally import Array, both_ways, with_intervals
from objlens.store.prompts import read_replies
from objlens.store.scores import Score, write_scores

FORMULA = both_ways(chair.formula)


def run(
    out: Path,
    *,
    replies: Sequence[Path],
    baseline: Sequence[Path] | None,
    truth: Path,
    synonyms: Path,
    fix: Sequence[ChairFix],
    trim: bool,
) -> None:
    images, counts = _counter(truth, synonyms, fix, trim)
    scores = with_intervals(counts(replies), FORMULA, counts(baseline) if baseline else None)
    cut = sum(not row["finished"] for row in read_replies(replies))
    write_scores(out, [*scores, Score("cut_short", 100 * cut / len(images), len(images))])


def per_image(*, replies: Sequence[Path], baseline: object, **scoring: Any) -> PerImage:
    images, counts = _counter(**scoring)
    found = FORMULA(counts(replies).T)
    return PerImage(images, {k: Tally.of(found[k]) for k in ("chair_s", f"{REFERENCE}chair_s")})


def _counter(
    truth: Path, synonyms: Path, fix: Sequence[ChairFix], trim: bool
) -> tuple[list[str], Callable[[Sequence[Path]], Array]]:
    """The images, and a function from a decoder's replies to its counts on each."""
    classes, images = read_synonyms(synonyms), json.loads(truth.read_bytes())["images"]

    def counts(shards: Sequence[Path]) -> Array:
        captions = {row["image_id"]: row["text"] for row in read_replies(shards)}
        pairs = [(captions[image], known) for image, known in images.items()]
        return np.hstack([*map(chair.counts, chair.judge_both_ways(pairs, classes, fix, trim))])

    return [*images], counts
