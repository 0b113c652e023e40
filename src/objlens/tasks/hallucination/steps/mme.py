"""Score one decoder's answers to MME, and compare them with regular decoding's."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from objlens.datasets.hallucination.mme import SUBTASKS
from objlens.metrics import mme
from objlens.metrics.tally import Array, both_ways, with_intervals
from objlens.store.prompts import read_replies
from objlens.store.scores import write_scores


def run(out: Path, *, replies: Sequence[Path], baseline: Sequence[Path] | None) -> None:
    ours, subtasks = _counts(replies)
    theirs = _counts(baseline)[0] if baseline else None
    formula = both_ways(partial(mme.formula, SUBTASKS))
    write_scores(out, with_intervals(ours, formula, theirs, subtasks))


def _counts(shards: Sequence[Path]) -> tuple[Array, list[str]]:
    """Each image's counts, and its subtask."""
    by_image = defaultdict(list)
    for row in read_replies(shards):
        by_image[row["subtask"], row["image"]].append((row["text"], row["label"]))
    images = sorted(by_image)
    counts = [mme.counts(by_image[key], key[0], SUBTASKS) for key in images]
    return np.array(counts), [subtask for subtask, _ in images]
