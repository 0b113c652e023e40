"""A model's tokens in a few images, with the segments and the box that its scores rest on."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize

from objlens.backbones.device import autocast
from objlens.backbones.maps import Slots
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.sample import sample
from objlens.metrics.corloc import hits
from objlens.metrics.segmentation import mask_scores
from objlens.scores import corloc, masks
from objlens.scores.batch import Batch, batches
from objlens.scores.models import USUAL_SIZE, Fixed, Model, Seen, checked
from objlens.scores.places import token_map
from objlens.scores.scoring import CPU_BATCH, running
from objlens.store.views import USUAL_LAYERS, Sight, View

# Tokens a side. A finer map is averaged over blocks. The early layers of a CNN would fill most of
# a page, so unless they are asked for they are kept no finer than its output, or the second number.
FINEST, FINEST_UNASKED = 40, 16

# By image and layer.
Views = dict[str, dict[int, View]]


def spread(layers: list[int]) -> list[int]:
    """A few at even steps, up to the last."""
    steps = range(1, USUAL_LAYERS + 1)
    return sorted({layers[math.ceil(len(layers) * step / USUAL_LAYERS) - 1] for step in steps})


def views(
    model: Model,
    data: Annotated,
    settings: Quick,
    scores: Collection[str] = ("masks", "corloc"),
    cuts: Mapping[str, int] | None = None,
    check: Callable[[list[int]], None] | None = None,
    precision: str = "float32",
) -> Views:
    """One pass over all of `data`.

    Args:
        scores: Segments come with `masks`, and boxes with `corloc`.
        cuts: By image, which of the output's boxes was scored. Other layers then have none. By
            default they are chosen as `corloc` would choose them on just these images.
        check: With it, every layer that the model gives is kept, unless it raises. Otherwise a few.
    """
    look, names = corloc.Scorer.looks(data, settings)[-1], sample(data.names, None)
    found: Views = {name: {} for name in names}
    truths = []
    every = batches(
        lambda name: look.read(data, name, model, settings), names, 1 if look.alone else CPU_BATCH
    )
    with model.session(), closing(every):
        for batch in every:
            with running(model, precision):
                seen = model.see(batch)
            truths += [each.boxes for each in batch.examples]
            layers, finest = sorted(seen), FINEST
            if check:
                check(layers)
            else:
                layers = spread(layers)
            for layer in layers[::-1]:
                parts = {*scores} - ({"corloc"} if cuts and layer < layers[-1] else set())
                with torch.no_grad(), autocast(model.device, "float32"):
                    given = checked(seen[layer], model)
                    made = _views(given, batch, data, settings, parts, finest)
                if not check and (tokens := made[0].tokens) is not None:
                    finest = max(*tokens.shape[:2], FINEST_UNASKED)
                for example, view in zip(batch.examples, made, strict=True):
                    found[example.name][layer] = view
    for layer, first in found[names[0]].items():
        if first.boxes is not None and len(first.boxes) > 1:
            boxes = np.array([found[name][layer].boxes for name in names])
            chosen = [cuts[name] for name in names] if cuts else _cuts(boxes[..., 1:], truths)
            for name, each, cut in zip(names, boxes, chosen, strict=True):
                found[name][layer] = replace(found[name][layer], boxes=np.roll(each, -cut, 0))
    return found


def sights(data: Annotated, settings: Quick, models: Sequence[Views] = ()) -> list[Sight]:
    """Each image of `data` with its truth, framed as the models saw it."""
    is_whole = corloc.Scorer.looks(data, settings)[-1].read is corloc.whole
    framed = replace(settings, crop=False) if is_whole else settings
    return [
        Sight(
            each.name,
            [model[each.name] for model in models],
            each.pixels,
            each.boxes,
            each.masks.objects if each.masks else None,
        )
        for each in (data.example(name, USUAL_SIZE, framed) for name in data.names)
    ]


def _views(
    seen: Seen, batch: Batch, data: Annotated, settings: Quick, scores: set[str], finest: int
) -> list[View]:
    parts: list[dict] = [{} for _ in batch.examples]
    if not isinstance(seen, Fixed):
        maps = token_map(seen, settings.grid) if isinstance(seen, Slots) else seen
        block = math.ceil(max(maps.shape[2:]) / finest)
        rows, columns = (math.ceil(side / block) for side in maps.shape[2:])
        maps = adaptive_avg_pool2d(maps, (rows, columns))
        for part, each in zip(parts, normalize(maps).permute(0, 2, 3, 1), strict=True):
            part |= {"tokens": each.half().cpu().numpy(), "averaged": block > 1}
    if "masks" in scores:
        given = seen if isinstance(seen, Tensor) else seen.masks
        labels = masks.labelled(given, given is not seen, settings, data)[0]
        for part, each, example in zip(parts, labels, batch.examples, strict=True):
            part["segments"] = each.astype(np.uint8)
            if example.masks:
                part["mbo"] = mask_scores(example.masks.objects, each)["mbo_i"]
    if "corloc" in scores:
        thresholds = corloc.THRESHOLDS if isinstance(seen, Tensor) else [math.nan]
        for part, each in zip(parts, corloc.candidates(seen, batch, settings.grid), strict=True):
            part["boxes"] = np.column_stack([thresholds, each.tolist()])
    return [View(**part) for part in parts]


def _cuts(boxes: np.ndarray, truths: Sequence[np.ndarray]) -> Sequence[int]:
    """Of (images, thresholds, 4). Where nothing is scored, the first that is not empty."""
    pairs = zip(boxes, truths, strict=True)
    best = corloc.best_cuts(np.array([hits(each, [true] * len(each)) for each, true in pairs]))
    return [
        best[row % 2] if len(true) else int(boxes[row].any(1).argmax())
        for row, true in enumerate(truths)
    ]
