"""Cluster each image's heads at several K from the stored Gram matrix, and score the clusters."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from objlens.backbones.device import default_device
from objlens.config.progress import progress
from objlens.discovery.clusters import davies_bouldin, k_means
from objlens.discovery.symmetric import unpack
from objlens.metrics.intervals import bootstrap_interval
from objlens.store.evidence import read_evidence
from objlens.store.scores import Score, write_scores


def run(out: Path, *, evidence: Path, clusters: Sequence[int], restarts: int, seed: int) -> None:
    values: dict[int, list[float]] = {count: [] for count in clusters}
    for batch in progress("clustering", read_evidence(evidence), unit="batch"):
        gram = unpack(torch.from_numpy(batch.arrays["gram"]).to(default_device()))
        for count, found in values.items():
            found += davies_bouldin(gram, k_means(gram, count, restarts, seed)).tolist()
    scores = [
        Score(f"davies_bouldin/{count}", float(np.mean(each)), len(each), *bootstrap_interval(each))
        for count, each in values.items()
    ]
    write_scores(out, scores)
