"""Training and testing a probe, and the floor that it has to beat.

Objects are matched to predictions by their true properties, in testing too. So a model with many
tokens scores well even if they say nothing of the image. The floor measures that.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import r2_score
from torch import Tensor

from objlens.config.progress import progress
from objlens.config.scoring import ProbeTraining
from objlens.metrics.intervals import accuracy_interval, r2_interval
from objlens.metrics.paired import Tally
from objlens.probes.matching import Probe, Targets, costs, match
from objlens.store.rows import Rows
from objlens.store.scores import Score
from objlens.training.loop import shuffled

# The scores, and each test image's contribution to each score, by the score's name.
Probed = tuple[list[Score], dict[str, Tally]]


@dataclass(frozen=True)
class Examples:
    """Images with their objects.

    Attributes:
        features: (all images, tokens, width).
        rows: For each image of `targets`, its row in `features`.
    """

    features: Rows | NDArray[Any]
    rows: NDArray[np.int64]
    targets: Targets

    def batch(self, chosen: NDArray[np.int64], device: torch.device) -> tuple[Tensor, Targets]:
        tokens = torch.from_numpy(self.features[self.rows[chosen]]).to(device).float()
        return tokens, self.targets.take(torch.from_numpy(chosen), device)

    def mismatched(self, seed: int) -> "Examples":
        """Every image gets the features of another."""
        cycle, rows = np.random.default_rng(seed).permutation(len(self.rows)), self.rows.copy()
        rows[cycle] = self.rows[np.roll(cycle, 1)]
        return replace(self, rows=rows)


def probe_scores(
    train: Examples,
    test: Examples,
    classes: dict[str, int],
    settings: ProbeTraining,
    *,
    whole: bool,
    device: torch.device,
    seed: int = 0,
) -> Probed:
    """`accuracy/NAME`, `r2/NAME` and `adjusted_r2/NAME` in percent, then each again as `floor/`.

    Args:
        classes: How many each categorical property has.
        whole: See `Probe`.
    """
    outputs = classes | {name: v.shape[-1] for name, v in train.targets.numerical.items()}

    def scores(train: Examples, test: Examples) -> Probed:
        torch.manual_seed(seed)
        probe = Probe(train.features.shape[1:], outputs, whole).to(device)
        _fit(probe, train, settings, device, seed)
        return _test(probe, test, settings.batch_size, device)

    real, tallies = scores(train, test)
    floor, floors = scores(train.mismatched(seed), test.mismatched(seed))
    real += [replace(score, metric=f"floor/{score.metric}") for score in floor]
    return real, tallies | {f"floor/{name}": tally for name, tally in floors.items()}


def _fit(
    probe: Probe, train: Examples, settings: ProbeTraining, device: torch.device, seed: int
) -> None:
    """Adam, with the rate halved after each third of the steps. The last weights are kept.

    The schedule is that of the paper's code base.
    """
    optimiser = torch.optim.Adam(probe.parameters(), fused=True)
    batches = shuffled(range(len(train.rows)), settings.batch_size, seed)
    for step, chosen in zip(progress("probing", range(settings.steps)), batches, strict=False):
        optimiser.param_groups[0]["lr"] = settings.learning_rate / 2 ** (3 * step // settings.steps)
        tokens, targets = train.batch(chosen, device)
        cost = costs(probe(tokens), targets)
        optimiser.zero_grad()
        cost[match(cost, targets.counts)].mean().backward()
        optimiser.step()


@torch.no_grad()
def _test(probe: Probe, test: Examples, batch_size: int, device: torch.device) -> Probed:
    """Scores pool the objects of all images. R² is a mean over a property's columns.

    Adjusted R² counts the probe's inputs as predictors, and is empty with too few objects for that.
    """
    truths, guesses = defaultdict(list), defaultdict(list)
    image = torch.repeat_interleave(test.targets.counts).numpy()  # of each object
    for chosen in np.split(
        np.arange(len(test.rows)), range(batch_size, len(test.rows), batch_size)
    ):
        tokens, targets = test.batch(chosen, device)
        predictions = probe(tokens)
        images, places, candidates = match(costs(predictions, targets), targets.counts)
        for name, values in (targets.categorical | targets.numerical).items():
            truths[name].append(values[images, places].cpu().numpy())
            guesses[name].append(predictions[name][images, candidates].cpu().numpy())

    scores, tallies = [], {}
    for name in truths:
        truth, guess = np.concatenate(truths[name]), np.concatenate(guesses[name])
        count = len(truth)
        if name in test.targets.categorical:
            right = guess.argmax(-1) == truth
            interval = accuracy_interval(right, image)
            scores.append(Score(f"accuracy/{name}", 100 * float(right.mean()), count, *interval))
            tallies[f"accuracy/{name}"] = Tally.by_image(100 * right, 1, image, len(test.rows))
            continue
        plain, spare = float(r2_score(truth, guess)), count - probe.inputs - 1
        adjusted = 100 * (1 - (1 - plain) * (count - 1) / spare) if spare > 0 else None
        scores += [
            Score(f"r2/{name}", 100 * plain, count, *r2_interval(truth, guess, image)),
            Score(f"adjusted_r2/{name}", adjusted, count),
        ]
        spread = (truth - truth.mean(axis=0, dtype=float)) ** 2
        if spread.sum(axis=0).all():
            explained = 100 * (spread - (truth - guess) ** 2)
            tallies[f"r2/{name}"] = Tally.by_image(explained, spread, image, len(test.rows))
    return scores, tallies
