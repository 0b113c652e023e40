"""Every quick score of one model, from as few passes over a data set as their protocols allow."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.typing import NDArray

from objlens.backbones.device import autocast
from objlens.backbones.maps import Slots
from objlens.config.progress import progress
from objlens.config.scores import BASELINES, METRICS, Quick, Score, usual_scores
from objlens.datasets.masks.annotated import Annotated, Example
from objlens.metrics.paired import Tally
from objlens.scores import binding, corloc, knn, linear, masks
from objlens.scores.batch import Batch, batches
from objlens.scores.models import Model, baseline, checked, whole_patches
from objlens.scores.scorer import Look, Scorer, Setup
from objlens.scores.tracking import follow
from objlens.store.objects import Objects, Parts
from objlens.store.scores import Taken
from objlens.store.shelves import Shelf, Shelves

SCORERS: dict[Score, type[Scorer]] = {
    "binding": binding.Scorer,
    "masks": masks.Scorer,
    "corloc": corloc.Scorer,
    "knn": knn.Scorer,
    "linear": linear.Scorer,
}
# Images at a time on the usual grid. Memory grows with the pairs of places.
CPU_BATCH, GPU_BATCH, USUAL_PAIRS = 4, 32, 28**4


@dataclass(frozen=True)
class Scores:
    """One model's scores of each image.

    Attributes:
        names: The images or videos, in an order that is the same for every model.
        tallies: By metric and layer. A metric that no image has is left out.
        output: The layer that is the model's own output.
        segments: (images, grid, grid) labels of that layer, if masks were scored.
        taken: How each score was taken of that layer.
        objects: What each object adds to that layer's scores. A baseline has none.
    """

    names: list[str]
    tallies: dict[tuple[str, int], Tally]
    output: int
    segments: NDArray[np.uint8] | None = None
    taken: dict[str, Taken] = field(default_factory=dict)
    objects: Objects = field(default_factory=Objects)


def score(
    model: Model,
    data: Annotated,
    settings: Quick,
    precision: str = "float32",
    batch_size: int | None = None,
) -> Scores:
    """Take those of `settings.scores` that the annotations allow.

    `precision` applies only to the model. The scores are computed in float32.
    """
    return score_together({"": model}, data, settings, precision, batch_size)[""]


def score_together(
    models: dict[str, Model],
    data: Annotated,
    settings: Quick,
    precision: str = "float32",
    batch_size: int | None = None,
    shelves: Shelves | None = None,
) -> dict[str, Scores]:
    """Each image is read once for all the models, which must take images of one size.

    Args:
        shelves: Where the work lies until it is done. It goes on from what they hold.
    """
    with ExitStack() as stack:
        if shelves is None:
            folder = stack.enter_context(TemporaryDirectory(prefix="objlens-"))
            shelves = Shelves(Path(folder, "shelves"))
        every = {
            name: Scoring(model, data, settings, shelves, name, precision)
            for name, model in models.items()
        }
        for passes in zip(*(each.passes for each in every.values()), strict=True):
            feed(passes, batch_size, shelves)
        return {name: each.finish() for name, each in every.items()}


def baselines(data: Annotated, device: torch.device) -> dict[str, Model]:
    """In a video, position alone would say no more than `tiles`, which keeps the first mask."""
    names = (name for name in BASELINES if not (data.video and name == "position"))
    return {name: baseline(name, device) for name in names}


class Scoring:
    """One model's scores, while they are being taken. Feed all its `passes`, and then `finish`."""

    def __init__(
        self,
        model: Model,
        data: Annotated,
        settings: Quick,
        shelves: Shelves,
        key: str = "",
        precision: str = "float32",
    ) -> None:
        self.model, self.data, self.settings, self.precision = model, data, settings, precision
        self.names, self._shelves, self._key = data.sample(settings.images), shelves, key
        wanted = settings.scores or usual_scores(data.training is not None)
        self.scores = [each for each in METRICS if each in wanted and each in data.scores]
        looks: dict[Look, list[Score]] = {}
        for name in self.scores:
            for look in SCORERS[name].looks(data, settings) if name in SCORERS else ():
                looks.setdefault(look, []).append(name)
        ordered = sorted(looks.items(), key=lambda each: not each[0].training)
        self.passes = [Pass(self, number, *each) for number, each in enumerate(ordered)]
        if "tracking" in self.scores:
            self.passes.append(_Videos(self, len(ordered), Look(alone=True), ["tracking"]))
        self._scorers: dict[tuple[Score, int], Scorer] = {}

    def shelf(self, *name: object) -> Shelf:
        return self._shelves(".".join(map(str, (self._key or "model", *name))))

    def scorer(self, name: Score, layer: int) -> Scorer:
        if (name, layer) not in self._scorers:
            setup = Setup(
                self.data,
                self.settings,
                self.names,
                lambda part: self.shelf(name, layer, part),
                self._shelves.save,
                self.model.device,
                self.model.name in BASELINES,
            )
            self._scorers[name, layer] = SCORERS.get(name, _Followed)(setup)
        return self._scorers[name, layer]

    def finish(self) -> Scores:
        tallies: dict[tuple[str, int], Tally] = {}
        taken, output = {}, 0
        for done in (each for each in self.passes if not each.look.training):
            for layer, slots, *grid in done.layers[:].tolist():
                output, model = layer, done.model
                for name in done.scores:
                    scorer = self.scorer(name, layer)
                    with torch.no_grad(), autocast(model.device, "float32"):
                        found = scorer.tallies()
                    tallies |= {(metric, layer): t for metric, t in found.items() if t.images}
                    varies = name == "tracking" or (done.look.alone and model.any_shape)
                    size, shape = None if varies else model.size, tuple(grid)
                    learnt = len(self.data.training.names) if self.data.training else None
                    taken[str(name)] = Taken(size, shape, bool(slots), learnt, scorer.remark)
        order = [metric for metrics in METRICS.values() for metric in metrics]
        keys = sorted(tallies, key=lambda key: (key[1], order.index(key[0])))
        segments = self.shelf("masks", output, "segments")
        ordered = {key: tallies[key] for key in keys}
        parts = {} if self.model.name in BASELINES else self._parts(tallies, output)
        objects = Objects(self.names, self.data.classes, parts)
        return Scores(
            self.names, ordered, output, segments[:] if segments else None, taken, objects
        )

    def _parts(self, tallies: dict[tuple[str, int], Tally], layer: int) -> dict[str, Parts]:
        found = {}
        for done in (each for each in self.passes if not each.look.training):
            for name, metric in ((each, m) for each in done.scores for m in METRICS[each]):
                if (metric, layer) in tallies and metric != "binding_in_class":
                    parts = self.scorer(name, layer).parts(metric, tallies[metric, layer])
                    crowds = done.crowds[:][parts.image.astype(int)]
                    found[metric] = Parts.of(parts._replace(crowd=crowds).rows)
        return found


class Pass:
    """The images that some scores see alike, fed in their order.

    Attributes:
        layers: For each: its number, whether it gives slots, and its rows and columns.
        crowds: For each image that has been fed: how many objects it shows.
    """

    def __init__(self, scoring: Scoring, number: int, look: Look, scores: list[Score]) -> None:
        self.scoring, self.look, self.scores = scoring, look, scores
        training = scoring.data.training if look.training else None
        self._data = training or scoring.data
        self._names = training.sample(None) if training else scoring.names
        self.crowds, self.layers = scoring.shelf(number, "crowds"), scoring.shelf(number, "layers")

    @cached_property
    def model(self) -> Model:
        model, size = self.scoring.model, self.look.size
        if size is None or not model.stretches:
            return model
        return replace(model, size=whole_patches(size, model.patch))

    @property
    def names(self) -> list[str]:
        """Those that are left."""
        return self._names[len(self.crowds) :]

    @property
    def batch_size(self) -> int:
        usual = CPU_BATCH if self.model.device.type == "cpu" else GPU_BATCH
        return min(max(usual * USUAL_PAIRS // self.scoring.settings.grid**4, 1), usual)

    def read(self, name: str) -> Example:
        return self.look.read(self._data, name, self.model, self.scoring.settings)

    def add(self, batch: Batch) -> None:
        """Call it inside the model's `session`."""
        model = self.model
        with running(model, self.scoring.precision):
            seen = model.see(batch)
        with torch.no_grad(), autocast(model.device, "float32"):
            for layer, given in sorted(seen.items()):
                each = checked(given, model)
                if not self.crowds:
                    maps = each if isinstance(each, torch.Tensor) else each.masks
                    self.layers.add([[layer, isinstance(each, Slots), *maps.shape[2:]]])
                for name in self.scores:
                    scorer = self.scoring.scorer(name, layer)
                    (scorer.learn if self.look.training else scorer.add)(each, batch)
        self.crowds.add([each.crowd for each in batch.examples])


@contextmanager
def running(model: Model, precision: str) -> Iterator[None]:
    """At float32 the caller's own autocast, if any, stays in force for the model."""
    mixed = nullcontext() if precision == "float32" else autocast(model.device, precision)
    with torch.no_grad(), mixed:
        yield


class _Videos(Pass):
    """A video's frames are read as it is followed, so its example is only its name."""

    def read(self, name: str) -> Example:
        return Example(name, np.empty((0, 0, 3), np.uint8), None, np.empty((0, 4)), np.empty(4))

    def add(self, batch: Batch) -> None:
        assert self._data.video
        video = self._data.video(batch.examples[0].name)
        with running(self.model, self.scoring.precision):
            found = follow(self.model, video)
        sizes = [np.mean(video.first == label) for label in video.objects]
        for layer, (values, grid) in sorted(found.items()):
            if not self.crowds:
                self.layers.add([[layer, False, *grid]])
            for metric, each in values.items():
                parts = Parts(len(self.crowds), each, size=sizes, object=video.objects)
                self.scoring.shelf("tracking", layer, f"parts.{metric}").add(parts.rows)
        self.crowds.add([len(video.objects)])


class _Followed(Scorer):
    def tallies(self) -> dict[str, Tally]:
        kept = {m: Parts.of(self.setup.shelf(f"parts.{m}")[:]) for m in METRICS["tracking"]}
        return {
            metric: Tally.by_image(each.part, 1, each.image.astype(int), len(self.setup.names))
            for metric, each in kept.items()
        }


def feed(passes: Sequence[Pass], batch_size: int | None, shelves: Shelves) -> None:
    """Read what is left of one pass, for each of the models that make it."""
    first = passes[0]
    if not (names := first.names):
        return
    size = 1 if first.look.alone else batch_size or first.batch_size
    label = "Reading the training split" if first.look.training else "Scoring"
    with ExitStack() as stack:
        for each in passes:
            stack.enter_context(each.model.session())
        bar = stack.enter_context(progress(label, total=len(names), leave=False))
        for batch in stack.enter_context(closing(batches(first.read, names, size))):
            for each in passes:
                each.add(batch)
            shelves.save()
            bar.update(len(batch.examples))
