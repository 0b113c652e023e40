"""The quick scores of a live module, from a notebook or a training loop."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from torch import nn

from objlens.api.photographs import opened
from objlens.backbones.device import default_device
from objlens.config.errors import InputError
from objlens.config.load import default_params, load_settings
from objlens.config.named import named_backbone
from objlens.config.scores import BASELINES, METRICS, Quick
from objlens.config.validate import SettingError, build
from objlens.scores import models
from objlens.scores.scoring import score

NEEDS = {"binding": "masks", "masks": "masks", "corloc": "boxes", "classes": "masks of classes"}


def evaluate(
    module: nn.Module | str,
    data: str | os.PathLike[str],
    *,
    scores: str | Iterable[str] | None = None,
    layers: Iterable[int] | int | str | None = (),
    per_image: bool = False,
    images: int | None = None,
    image_folder: str | os.PathLike[str] | None = None,
    image_size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    grid: int = Quick.grid,
    segments: int | None = None,
    crop: bool = True,
    batch_size: int | None = None,
) -> dict[str, Any]:
    """`{metric: percentage}`, as `objlens compare --scores` measures them.

    The module runs on its own device. Its mode, its gradients and the random state are left as
    they were. Images are decoded in the first call, and later calls reuse them.

    Args:
        module: Takes normalised images, and gives a map, tokens, class scores or (slots, masks).
            Or the name of a backbone, or of a baseline: `tiles`, `position` or `colour`.
        data: A COCO instances file, a folder of label PNGs, or a data set's name, as `coco500`.
        scores: Of `binding`, `masks`, `corloc` and `classes`. By default, all that `data` allows.
        layers: Numbers from 0, or "all". Each adds keys such as `binding/layer3`.
        per_image: Add the key `per_image`: rows with `metric`, `layer`, `image` and `value`.
        images: Score a fixed sample of so many.
        image_folder: Where the images lie, if not near their labels.
        image_size: By default 224, or the only size that the module takes.
        mean, std: For values from 0 to 1. By default what the module states, or else ImageNet's.
    """
    wanted = scores.replace(",", " ").split() if isinstance(scores, str) else scores
    given = {"images": images, "grid": grid, "segments": segments, "crop": crop}
    try:
        settings = build(Quick, given | ({} if wanted is None else {"scores": [*wanted]}))
    except SettingError as error:
        raise InputError(f"{error.place[0]}: {error.cause}") from None
    for name, value in (("image_size", image_size), ("batch_size", batch_size)):
        if value is not None and (not isinstance(value, int) or value < 1):
            raise InputError(f"{name} is {value!r}. Give a whole number above 0.")
    asked: Any = layers if isinstance(layers, str) else () if layers is None else layers
    if not isinstance(asked, str):
        asked = [*asked] if isinstance(asked, Iterable) else [asked]

    model = _model(module, image_size, asked, mean, std)
    annotated = opened(data, image_folder)
    if wanted is not None and (
        lacking := [s for s in settings.scores if s not in annotated.scores]
    ):
        raise InputError(
            f"The score {lacking[0]} needs {NEEDS[lacking[0]]}, which {data} lacks. "
            f"It allows {', '.join(annotated.scores)}."
        )
    found = score(model, annotated, settings, batch_size=batch_size)
    if not found.tallies:
        raise InputError(
            f"The {len(found.names)} images of {data} give no value for these scores. Give more "
            "images, with larger objects."
        )

    order = [metric for metrics in METRICS.values() for metric in metrics]
    tallies = sorted(found.tallies.items(), key=lambda each: (order.index(each[0][0]), each[0][1]))
    result: dict[str, Any] = {
        metric: tally.value for (metric, layer), tally in tallies if layer == found.output
    }
    if asked:
        result |= {f"{metric}/layer{layer}": tally.value for (metric, layer), tally in tallies}
    if per_image:
        result["per_image"] = [
            {"metric": metric, "layer": layer, "image": name, "value": value}
            for (metric, layer), tally in tallies
            for name, value in sorted(zip(found.names, tally.per_image.tolist(), strict=True))
            if not math.isnan(value)
        ]
    return result


def _model(
    module: nn.Module | str,
    size: int | None,
    layers: Iterable[int] | str,
    mean: Sequence[float] | None,
    std: Sequence[float] | None,
) -> models.Model:
    stated = None
    if mean is not None or std is not None:
        if (
            mean is None
            or std is None
            or {np.shape(mean), np.shape(std)} != {(3,)}
            or min(std) <= 0
        ):
            raise InputError("Give both mean and std, as three numbers each, with std above 0.")
        stated = [*map(float, mean)], [*map(float, std)]
    if isinstance(module, nn.Module):
        return models.from_module(module, size, layers, stated)
    if not isinstance(module, str):
        raise InputError(
            f"A {type(module).__name__} cannot be scored. Give a torch.nn.Module, or a name."
        )
    if stated:
        raise InputError(f"{module} has its own mean and std. Leave them out.")
    if module in BASELINES:
        return models.baseline(module, default_device())
    _, backbone = named_backbone(module, load_settings(default_params()).catalogue, BASELINES)
    return models.from_backbone(backbone, size or models.USUAL_SIZE, default_device(), layers)
