"""The quick scores in float32, from JPEG files and polygons to scores, against the bare model.

`cost` is our time over the bare model's, whose passes are spread among ours, since a shared
machine's speed drifts.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from objlens.backbones.build import build
from objlens.backbones.device import default_device
from objlens.benchmarks import tracking
from objlens.benchmarks.measure import FULL, Scale, blobs, case
from objlens.benchmarks.outlined import outlined
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.own_data import OwnBoxes
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.sources import annotated
from objlens.datasets.own import own_boxes
from objlens.scores import knn, logistic
from objlens.scores.batch import Batch
from objlens.scores.linear import PENALTIES
from objlens.scores.models import USUAL_SIZE, Model, from_module
from objlens.scores.scoring import Scoring, feed, score
from objlens.scores.search import Index
from objlens.store.shelves import Shelves
from objlens.tasks.shared.head_trial import timed

PUBLISHED = Backbone(source="hf:facebook/dinov2-small")
EVERY = 4  # of our batches, after which the bare model gets one
# A model so small that the scores' own memory is most of what can grow. Its tokens are as wide.
SMALL = partial(torch.nn.Conv2d, 3, 768, 14, 14)


def run(
    scale: Scale = FULL, data: Path | None = None, only: str | None = None
) -> list[dict[str, Any]]:
    """Seconds an image, or a frame; for `linear`, of all its fits.

    Args:
        data: Photographs for the first two cases, which then take DINOv2-S's published weights.
    """
    cases: dict[str, Callable[[], dict[str, Any]]] = {
        "together": partial(together, scale, data),
        "knn": partial(nearest, scale, data),
        "linear": partial(linear, scale),
        "tracking": partial(tracking.case, scale),
    }
    if only and only not in cases:
        raise InputError(f"--only: there is no case '{only}'. Choose from: {', '.join(cases)}.")
    return [each() for name, each in cases.items() if only in (None, name)]


def together(scale: Scale, data: Path | None) -> dict[str, Any]:
    """Memory is that of 50 images and of 500."""
    paced = _Paced(scale, USUAL_SIZE, data is not None)
    with TemporaryDirectory() as folder:
        source = _photographs(Path(folder), scale.pick(100 if scale.brief else 500, 4), data)
        seconds = timed(partial(score, paced.model, source, Quick()))[0]
    name = f"binding, masks, corloc and knn on {len(source.names)} images"
    return paced.case(name, seconds, len(source.names)) | scale.memory(_score_small, 50)


def nearest(scale: Scale, data: Path | None) -> dict[str, Any]:
    """The time of the test images and of sorting the memory, without the passes that fill it.

    `gap` is our mIoU less an exact search's. Generated labels fit no pixels, so it needs `data`.
    """
    paced = _Paced(scale, knn.SIZE, data is not None)
    settings = Quick(scores=("knn",), augment=False, memory=100_000)
    with TemporaryDirectory() as folder:
        source = _photographs(Path(folder), scale.pick(120, 3), data)
        tested = len(source.names) // 3
        training = replace(source, names=source.names[tested:])
        source = replace(source, names=source.names[:tested], training=training, published="voc")
        scoring = Scoring(paced.model, source, settings, shelves := Shelves(Path(folder, "work")))
        feed(scoring.passes[:1], None, shelves)
        paced.bare.clear()
        seconds = timed(partial(feed, scoring.passes[1:], None, shelves))[0]
        searching, found = timed(scoring.finish)

        scorer: Any = scoring.scorer("knn", found.output)
        memory, more = scorer.setup.shelf("memory"), {"search_s": searching / tested}
        if data:
            scorer.setup.shelf("overlaps").rows = 0
            index = Index(memory, Path(folder, "sorted"), paced.model.device, exact=len(memory))
            more["exact_search_s"] = timed(partial(scorer.search, index))[0] / tested
            more["gap"] = found.tallies["knn_miou", found.output].value - scorer.tally().value
    name = f"knn with {len(memory):,} tokens at {knn.SIZE} pixels"
    return paced.case(name, seconds + searching, tested) | more


def linear(scale: Scale) -> dict[str, Any]:
    """As many tokens as 1/128 of VOC has. Both start each fit from the last, and stop as early."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    count, width, random = *scale.pick((80 * 256, 384), (256, 8)), np.random.default_rng(0)
    labels = random.integers(1, 21, count) * (random.random(count) < 0.3)
    hidden = random.normal(size=(count, width)) + random.normal(0, 0.15, (21, width))[labels]
    # A model's tokens vary far more along some axes than along others.
    mixing = random.normal(size=(width, width)) / np.arange(1, width + 1)[:, None] ** 0.5
    rows = (hidden @ mixing).astype(np.float32)

    def theirs() -> Any:
        scaled = StandardScaler().fit_transform(rows)
        peer = LogisticRegression(max_iter=logistic.MOST_ROUNDS, warm_start=True)
        return [peer.set_params(C=c).fit(scaled, labels).predict(scaled) for c in PENALTIES]

    def ours() -> Any:
        x, y = (torch.from_numpy(each).to(default_device()) for each in (rows, labels))
        return [
            each(x).cpu().numpy() for each in logistic.Regression(lambda: [(x, y)]).path(PENALTIES)
        ]

    (ours_s, found), (baseline_s, expected) = timed(ours), timed(theirs)
    agreement = float(np.equal(found, expected).mean(1).min())
    return case(
        "linear's 8 penalties, against scikit-learn", ours_s, baseline_s, agreement=agreement
    )


class _Paced:
    """DINOv2-S, with `bare`: the seconds and images of each bare pass."""

    def __init__(self, scale: Scale, side: int, published: bool) -> None:
        self.device, self.side, self.batches = default_device(), side, 0
        module = build(PUBLISHED if published else scale.vit("vit_small_patch14_dinov2"), side)[0]
        self._own = from_module(module.eval().to(self.device), side)
        self._forward = getattr(module, "forward_features", module)
        self.model: Model = replace(self._own, see=self._see)
        self.bare: list[tuple[float, int]] = []
        self._pass(1)
        self.bare.clear()

    def case(self, name: str, seconds: float, images: int) -> dict[str, Any]:
        spent, passed = np.sum(self.bare, axis=0).tolist()
        ours_s, baseline_s = (seconds - spent) / images, spent / passed
        name = f"{name}, DINOv2-S, {self.device.type}"
        return case(name, ours_s, baseline_s, cost=ours_s / baseline_s)

    def _see(self, batch: Batch) -> Any:
        seen = timed(partial(self._own.see, batch))[1]
        if not (self.bare and self.batches % EVERY):
            self._pass(len(batch.examples))
        self.batches += 1
        return seen

    @torch.no_grad()
    def _pass(self, images: int) -> None:
        pixels = torch.ones(images, 3, self.side, self.side, device=self.device)
        self.bare.append((timed(partial(self._forward, pixels))[0], images))


def _score_small(count: int) -> None:
    with TemporaryDirectory() as folder:
        model = from_module(SMALL().to(default_device()))
        score(model, _photographs(Path(folder), count), Quick())


def _photographs(folder: Path, count: int, data: Path | None = None) -> Annotated:
    """The first images of a COCO file, or else generated ones, each different from the others."""
    if not (data and data.is_file()):
        if data is None:
            for number, image in enumerate(blobs(count, (640, 480))):
                image.save((data := folder) / f"{number}.jpg", quality=90)
        data = outlined(folder / "photos", count, data)[0]
    settings = OwnBoxes(path=str(data))
    found = annotated(settings, own_boxes.locate(settings, data.absolute()))
    return replace(found, names=found.sample(count))
