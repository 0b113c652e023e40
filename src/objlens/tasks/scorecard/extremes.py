"""The images on which the first model loses most to its best rival, and gains most."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from objlens.metrics.paired import PerImage
from objlens.store.scores import read_per_image

# Images are ranked by the first of these that was scored. Instance mBO suits the pictures best.
METRICS = ("mbo_i", "binding", "knn_miou", "corloc", "linear_miou", "j_and_f")
WORST, BEST = 3, 1  # of the pictures, each of which costs a pass of every model shown


@dataclass(frozen=True)
class Ranked:
    """One score of each image.

    Attributes:
        models: The places of those that have the score: the first, then its rivals, best first.
        values: (models, images).
        rows: The images with a value, from the first model's greatest lead to its greatest loss.
            Without a rival, from its highest value to its lowest.
    """

    metric: str
    models: list[int]
    images: Sequence[str]
    values: NDArray[np.float64]
    rows: list[int]

    @property
    def shown(self) -> list[int]:
        """The rows of the pictures, with the greatest loss first."""
        return [*dict.fromkeys(self.rows[::-1][:WORST] + self.rows[:BEST])]


def ranked(folders: Sequence[Path]) -> Ranked:
    """From each model's stored scores."""
    first, *rest = scored = [PerImage.from_json(read_per_image(folder)) for folder in folders]
    own = [each for each in METRICS if each in first.tallies]
    metric = next((each for each in own if any(each in rival.tallies for rival in rest)), own[0])
    tallies = {at: each.tallies[metric] for at, each in enumerate(scored) if metric in each.tallies}
    models = sorted(tallies, key=lambda at: (at > 0, -tallies[at].value))
    values = np.array([tallies[at].per_image for at in models])
    leads = values[0] - (values[1] if len(models) > 1 else 0)
    rows = [int(row) for row in np.argsort(-leads, kind="stable") if not np.isnan(leads[row])]
    return Ranked(metric, models, first.images, values, rows)
