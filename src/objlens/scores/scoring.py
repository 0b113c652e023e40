"""Every quick score of one model, from one pass over a data set."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from objlens.backbones.device import autocast
from objlens.backbones.maps import Slots
from objlens.config.errors import InputError
from objlens.config.progress import progress
from objlens.config.scores import Quick, Score
from objlens.datasets.masks.annotated import Annotated
from objlens.metrics.paired import Tally
from objlens.representations.segments import segments
from objlens.scores.batch import Batch, batches
from objlens.scores.binding import Binding
from objlens.scores.classes import Classes
from objlens.scores.models import Fixed, Model, Seen
from objlens.scores.places import likeness, no_finer, on_grid
from objlens.scores.segments import PerImage, clusters, main_box, slot_box

# Images at a time on the usual grid. Memory grows with the pairs of places.
CPU_BATCH, GPU_BATCH, USUAL_PAIRS = 4, 32, 28**4


@dataclass(frozen=True)
class Scores:
    """One model's scores of each image.

    Attributes:
        names: The images, in an order that is the same for every model.
        tallies: By metric and layer. A metric that no image has is left out.
        output: The layer that is the model's own output.
        segments: (images, grid, grid) labels of that layer; zeros unless masks were scored.
    """

    names: list[str]
    tallies: dict[tuple[str, int], Tally]
    output: int
    segments: NDArray[np.uint8]


def score(
    model: Model,
    annotated: Annotated,
    settings: Quick,
    precision: str = "float32",
    batch_size: int | None = None,
) -> Scores:
    """Take those of `settings.scores` that the annotations allow.

    `precision` applies only to the model. The scores are computed in float32.
    """
    names, grid = annotated.sample(settings.images), settings.grid
    wanted = {*settings.scores} & {*annotated.scores}
    count = settings.segments or annotated.segments
    layers: dict[int, _Layer] = defaultdict(partial(_Layer, wanted, len(names), grid, count))
    usual = CPU_BATCH if model.device.type == "cpu" else GPU_BATCH
    size = batch_size or min(max(usual * USUAL_PAIRS // grid**4, 1), usual)
    read = partial(annotated.example, side=model.size, settings=settings)
    with (
        torch.no_grad(),
        model.session(),
        closing(batches(read, names, size)) as coming,
        progress("Scoring", total=len(names), leave=False) as bar,
    ):
        for batch in coming:
            # At float32 the caller's own autocast, if any, stays in force for the model.
            with nullcontext() if precision == "float32" else autocast(model.device, precision):
                seen = model.see(batch)
            with autocast(model.device, "float32"):
                for layer, each in seen.items():
                    layers[layer].add(_checked(each, model), batch)
            bar.update(len(batch.examples))

    tallies = {
        (metric, layer): tally
        for layer, scored in sorted(layers.items())
        for part in (scored.binding, scored.per_image, scored.classes)
        for metric, tally in part.tallies().items()
        if tally.images
    }
    shown = np.array(layers[max(layers)].segments or np.zeros((len(names), grid, grid)), np.uint8)
    return Scores(names, tallies, max(layers), shown)


class _Layer:
    def __init__(self, wanted: set[Score], images: int, grid: int, count: int) -> None:
        self.wanted, self.grid, self.count = wanted, grid, count
        self.binding, self.classes = Binding(images, grid), Classes(images, grid)
        self.per_image = PerImage()
        self.segments: list[NDArray[np.uint8]] = []

    def add(self, seen: Seen, batch: Batch) -> None:
        grid, wanted = self.grid, self.wanted
        if isinstance(seen, Fixed):
            self._add_found(batch, lambda: seen.masks, lambda: seen.boxes)
            return
        if isinstance(seen, Slots):
            # Its masks stand for its tokens. Only `classes` needs the slots, which the masks mix.
            soft = _shares(seen.masks)
            maps = no_finer(soft, grid)
            tokens = (seen.vectors.mT @ maps.flatten(2)).unflatten(2, maps.shape[2:])
            self._add_found(batch, lambda: soft, lambda: slot_box(on_grid(soft, grid)))
        else:
            maps = tokens = no_finer(seen, grid)
            cosines = cache(partial(likeness, maps, grid))
            self._add_found(
                batch, lambda: clusters(cosines(), self.count), lambda: main_box(cosines())
            )
        if "binding" in wanted:
            self.binding.add(maps, batch)
        if "classes" in wanted:
            self.classes.add(tokens, batch)

    def _add_found(
        self, batch: Batch, masks: Callable[[], Tensor], boxes: Callable[[], Tensor]
    ) -> None:
        if "masks" in self.wanted:
            self.per_image.add_masks(soft := masks(), batch)
            self.segments += list(segments(soft, (self.grid, self.grid)).astype(np.uint8))
        if "corloc" in self.wanted:
            self.per_image.add_boxes(boxes(), batch)


def _shares(masks: Tensor) -> Tensor:
    """Apply a softmax to the masks of any image that has a negative value, as they are logits."""
    return masks.softmax(1).where((masks < 0).any((1, 2, 3), keepdim=True), masks)


def _checked(seen: Seen, model: Model) -> Seen:
    """In float32. A model that has diverged must not pass for one at chance."""
    if isinstance(seen, Fixed):
        return seen
    given = [seen.vectors, seen.masks] if isinstance(seen, Slots) else [seen]
    parts = [each.to(model.device, torch.float32) for each in given]
    if not all(each.isfinite().all() for each in parts):
        raise InputError(f"{model.name} gave values that are NaN or infinite. Check its weights.")
    return Slots(*parts) if isinstance(seen, Slots) else parts[0]
