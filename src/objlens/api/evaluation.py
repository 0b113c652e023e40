"""The quick scores of a live module, from a notebook or a training loop."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from torch import nn

from objlens.api.photographs import opened
from objlens.backbones.device import default_device
from objlens.config.backbones import normalisation
from objlens.config.errors import InputError
from objlens.config.load import default_params, load_settings
from objlens.config.masks import MaskProtocol
from objlens.config.named import named_backbone
from objlens.config.scores import BASELINES, METRICS, NEEDS, Quick
from objlens.config.validate import SettingError, build
from objlens.scores import models
from objlens.scores.scoring import Scores, score


def evaluate(
    module: nn.Module | str,
    data: str | os.PathLike[str],
    *,
    scores: str | Iterable[str] | None = None,
    layers: Iterable[int] | int | str | None = (),
    per_image: bool = False,
    intervals: bool = False,
    images: int | None = None,
    image_folder: str | os.PathLike[str] | None = None,
    upright: bool | None = None,
    skip_unreadable: bool = False,
    image_size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    grid: int = Quick.grid,
    segments: int | None = None,
    crop: bool = True,
    protocol: MaskProtocol = Quick.protocol,
    augment: bool = Quick.augment,
    memory: int = Quick.memory,
    batch_size: int | None = None,
) -> dict[str, Any]:
    """`{metric: percentage}`, as `objlens compare --scores` measures them.

    The module runs on its own device. Its mode, its gradients and the random state are left as
    they were. Images are decoded in the first call, and later calls reuse them.

    Args:
        module: Takes normalised images, and gives a map, tokens, class scores or (slots, masks).
            Or the name of a backbone, or of a baseline: `tiles`, `position` or `colour`.
        data: A COCO or LVIS file; a folder of label PNGs, or of YOLO's or LabelMe's files; a VOC
            year's folder; an ADE20K or DAVIS folder; or a data set's name, as `coco500`.
        scores: Of `binding`, `masks`, `corloc`, `knn`, `linear` and `tracking`. By default all that
            `data` allows, and `linear` only if it has a training split.
        layers: Numbers from 0, or "all". Each adds keys such as `binding/layer3`.
        per_image: Add the key `per_image`: rows with `metric`, `layer`, `image` and `value`.
        intervals: Add keys such as `binding/low` and `binding/high`, the ends of a 95% interval.
        images: Score a fixed sample of so many.
        image_folder: Where the images lie, if not near their labels.
        upright: Whether labels were drawn on images turned as their orientation tags say. By
            default they are taken to be, and refused if they fit better otherwise.
        skip_unreadable: Leave out the photographs that cannot be read, which are else an error.
        image_size: By default that of a score's published protocol, or else 224, or the only size
            that the module takes.
        mean, std: For values from 0 to 1. By default what the module states, or else ImageNet's.
        protocol: Whose rules the mask scores follow for crowds and outlines: `spot` or `dinosaur`.
        augment: If false, `knn` remembers whole, unaltered training images.
        memory: The most tokens that `knn` remembers.
    """
    asked = _layers(layers)
    settings = {"images": images, "grid": grid, "segments": segments, "crop": crop}
    settings |= {"protocol": protocol, "augment": augment, "memory": memory}  # type: ignore[dict-item]
    about = {"image_folder": image_folder, "image_size": image_size, "batch_size": batch_size}
    about |= {"upright": upright, "skip_unreadable": skip_unreadable}
    found = measured(module, data, scores, asked, mean=mean, std=std, **about, **settings)

    order = [metric for metrics in METRICS.values() for metric in metrics]
    tallies = sorted(found.tallies.items(), key=lambda each: (order.index(each[0][0]), each[0][1]))
    named = {metric: tally for (metric, layer), tally in tallies if layer == found.output}
    if asked:
        named |= {f"{metric}/layer{layer}": tally for (metric, layer), tally in tallies}
    result: dict[str, Any] = {}
    for name, tally in named.items():
        result[name] = tally.value
        if intervals:
            result[f"{name}/low"], result[f"{name}/high"] = tally.interval() or (math.nan, math.nan)
    if per_image:
        result["per_image"] = [
            {"metric": metric, "layer": layer, "image": name, "value": value}
            for (metric, layer), tally in tallies
            for name, value in sorted(zip(found.names, tally.per_image.tolist(), strict=True))
            if not math.isnan(value)
        ]
    return result


def measured(
    module: nn.Module | str,
    data: str | os.PathLike[str],
    scores: str | Iterable[str] | None = None,
    layers: Iterable[int] | int | str | None = (),
    *,
    image_folder: Any = None,
    upright: Any = None,
    skip_unreadable: Any = False,
    image_size: Any = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    batch_size: Any = None,
    **given: Any,
) -> Scores:
    """Each image's scores, for `evaluate`'s arguments. `given` are fields of `Quick`."""
    wanted = scores.replace(",", " ").split() if isinstance(scores, str) else scores
    try:
        settings = build(Quick, given | ({} if wanted is None else {"scores": [*wanted]}))
    except SettingError as error:
        raise InputError(f"{error.place[0]}: {error.cause}") from None
    for name, value in (("image_size", image_size), ("batch_size", batch_size)):
        if value is not None and (not isinstance(value, int) or value < 1):
            raise InputError(f"{name} is {value!r}. Give a whole number above 0.")

    annotated = opened(data, image_folder, settings.images, upright, skip_unreadable)
    if lacking := [each for each in settings.scores or () if each not in annotated.scores]:
        raise InputError(
            f"The score {lacking[0]} needs {NEEDS[lacking[0]]}, which {data} lacks. "
            f"It allows {', '.join(annotated.scores)}."
        )
    model = _model(module, image_size, _layers(layers), mean, std)
    model = replace(model, stretches=False) if image_size else model
    found = score(model, annotated, settings, batch_size=batch_size)
    if not found.tallies:
        raise InputError(
            f"The {len(found.names)} images of {data} give no value for these scores. Give more "
            "images, with larger objects."
        )
    return found


def _layers(layers: Iterable[int] | int | str | None) -> list[int] | str:
    if layers is None or isinstance(layers, str):
        return layers or []
    return [*layers] if isinstance(layers, Iterable) else [layers]


def _model(
    module: nn.Module | str,
    size: int | None,
    layers: Iterable[int] | str,
    mean: Sequence[float] | None,
    std: Sequence[float] | None,
) -> models.Model:
    stated = normalisation(mean, std)
    if isinstance(module, nn.Module):
        return models.from_module(module, size, layers, stated)
    if not isinstance(module, str):
        raise InputError(
            f"A {type(module).__name__} cannot be scored. Give a torch.nn.Module, or a name."
        )
    if module in BASELINES:
        return models.baseline(module, default_device())
    _, backbone = named_backbone(module, load_settings(default_params()).catalogue, BASELINES)
    if stated:
        backbone = replace(backbone, mean=stated[0], std=stated[1])
    return models.from_backbone(backbone, size or models.USUAL_SIZE, default_device(), layers)
