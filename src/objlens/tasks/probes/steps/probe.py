"""Score how well each object's properties can be predicted from stored features."""

from pathlib import Path

import numpy as np
import torch

from objlens.backbones.device import default_device
from objlens.config.scoring import ProbeTraining
from objlens.datasets.sceneset import SceneSet
from objlens.metrics.paired import PerImage
from objlens.probes.fit import Examples, probe_scores
from objlens.probes.matching import Targets
from objlens.store.rows import Rows, nearby
from objlens.store.scores import write_scores
from objlens.tasks.shared.feature_sets import open_features

# The paper probes these numbers and every category, except a category that is only a name for
# one of the numbers, as a sprite's size is for its scale.
NUMBERS = ("x", "y", "scale", "rgb")
NAMED_NUMBERS = {"size": "scale", "color": "rgb"}


def run(
    out: Path, *, images: Path, features: Path, settings: ProbeTraining, whole: bool, seed: int = 0
) -> None:
    scenes = SceneSet(images)
    train = scenes.splits["train"][: settings.train_images]
    test = scenes.splits["test"][: settings.test_images]
    # No choice is made on validation images, so they may fill up a test split that is too small.
    more = scenes.splits["val"][: settings.test_images - len(test)]

    scale = scenes.properties(train.start, train.stop).moments()
    scale = {name: scale[name] for name in NUMBERS if name in scale}
    classes = {
        name: len(values)
        for name, values in scenes.categories.items()
        if NAMED_NUMBERS.get(name) not in scale
    }

    def examples(tokens: Rows, *spans: range) -> Examples:
        parts = [scenes.properties(span.start, span.stop) for span in spans]
        counts = torch.from_numpy(np.concatenate([part.counts for part in parts])).long()
        categorical, numerical = {}, {}
        for name in classes:
            codes = np.concatenate([part.categorical[name] for part in parts])
            categorical[name] = torch.from_numpy(codes).long()
        for name, (mean, spread) in scale.items():
            values = np.concatenate([part.numerical[name] for part in parts])
            numerical[name] = torch.from_numpy((values - mean) / spread).float()
        rows = np.array([row for span in spans for row in span])
        return Examples(tokens, rows, Targets(counts, categorical, numerical))

    with nearby(open_features(features), [train]) as near:
        scores, tallies = probe_scores(
            examples(near, train),
            examples(near, test, more),
            classes,
            settings,
            whole=whole,
            device=default_device(),
            seed=seed,
        )
    names = [scenes.name(row) for row in (*test, *more)]
    write_scores(out, scores, PerImage(names, tallies).as_json())
