"""The quick scores of a live module, from a notebook or a training loop."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from torch import nn
from torch.utils.data import Dataset

from objlens.api.label_maps import on_disk
from objlens.api.photographs import located, opened
from objlens.backbones.device import default_device
from objlens.config.backbones import Backbone, normalisation, normalised
from objlens.config.errors import InputError
from objlens.config.load import default_params, load_settings
from objlens.config.masks import MaskProtocol
from objlens.config.named import named_backbone
from objlens.config.scores import BASELINES, METRICS, NEEDS, Quick
from objlens.config.validate import SettingError, build
from objlens.scores import models
from objlens.scores.scoring import Scores, baselines, score, score_together

Data = str | os.PathLike[str] | Dataset[Any]


def evaluate(
    module: nn.Module | str,
    data: Data,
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
            year's folder; an ADE20K or DAVIS folder; a data set's name, as `coco500`; or a
            torch Dataset of images and label maps.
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
    settings = {"images": images, "grid": grid, "segments": segments, "crop": crop}
    settings |= {"protocol": protocol, "augment": augment, "memory": memory}  # type: ignore[dict-item]
    about = {"image_folder": image_folder, "image_size": image_size, "batch_size": batch_size}
    about |= {"upright": upright, "skip_unreadable": skip_unreadable}
    with on_disk(data, images) as source:
        evaluation = Evaluation(source, scores, layers=layers, **about, **settings)
        found = evaluation.scores(evaluation.model(module, mean, std))

    order = [metric for metrics in METRICS.values() for metric in metrics]
    tallies = sorted(found.tallies.items(), key=lambda each: (order.index(each[0][0]), each[0][1]))
    named = {metric: tally for (metric, layer), tally in tallies if layer == found.output}
    if evaluation.layers:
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


class Evaluation:
    """Data that is opened, and how to score models on it. `given` are fields of `Quick`."""

    def __init__(
        self,
        data: str | os.PathLike[str],
        scores: str | Iterable[str] | None = None,
        *,
        layers: Iterable[int] | int | str | None = (),
        image_folder: Any = None,
        upright: Any = None,
        skip_unreadable: Any = False,
        image_size: Any = None,
        batch_size: Any = None,
        **given: Any,
    ) -> None:
        wanted = scores.replace(",", " ").split() if isinstance(scores, str) else scores
        try:
            self.settings = build(Quick, given | ({} if wanted is None else {"scores": [*wanted]}))
        except SettingError as error:
            raise InputError(f"{error.place[0]}: {error.cause}") from None
        for name, value in (("image_size", image_size), ("batch_size", batch_size)):
            if value is not None and (not isinstance(value, int) or value < 1):
                raise InputError(f"{name} is {value!r}. Give a whole number above 0.")
        listed = (*layers,) if isinstance(layers, Iterable) else (layers,) * (layers is not None)
        self.layers: Any = layers if isinstance(layers, str) else listed
        self.image_size, self._batch_size, self._data = image_size, batch_size, data

        self.entry = located(data, image_folder, upright, skip_unreadable)
        learns = not {"knn", "linear"}.isdisjoint(self.settings.scores or ["knn"])
        count = self.settings.images
        self.annotated = opened(data, image_folder, count, upright, skip_unreadable, learns)
        allowed = self.annotated.scores
        if lacking := [each for each in self.settings.scores or () if each not in allowed]:
            raise InputError(
                f"The score {lacking[0]} needs {NEEDS[lacking[0]]}, which {data} lacks. "
                f"It allows {', '.join(allowed)}."
            )

    def model(
        self,
        module: nn.Module | str,
        mean: Any,
        std: Any,
        name: str = "The module",
        layers: Any = None,
    ) -> models.Model:
        size, stated = self.image_size, normalisation(mean, std)
        layers = self.layers if layers is None else layers
        if isinstance(module, nn.Module):
            model = models.from_module(module, size, layers, stated, name)
        elif not isinstance(module, str):
            raise InputError(
                f"A {type(module).__name__} cannot be scored. Give a torch.nn.Module, or a name."
            )
        elif module in BASELINES:
            model = models.baseline(module, default_device())
        else:
            backbone, side = named(module, mean, std), size or models.USUAL_SIZE
            model = models.from_backbone(backbone, side, default_device(), layers)
        return replace(model, stretches=False) if size else model

    def scores(self, model: models.Model) -> Scores:
        found = score(model, self.annotated, self.settings, batch_size=self._batch_size)
        if not found.tallies:
            raise InputError(
                f"The {len(found.names)} images of {self._data} give no value for these scores. "
                "Give more images, with larger objects."
            )
        return found

    def baselines(self) -> dict[str, Scores]:
        trivial = baselines(self.annotated, default_device())
        return score_together(trivial, self.annotated, self.settings, batch_size=self._batch_size)


def named(name: str, mean: Any, std: Any) -> Backbone:
    catalogue = load_settings(default_params()).catalogue
    return normalised(named_backbone(name, catalogue, BASELINES)[1], mean, std)
