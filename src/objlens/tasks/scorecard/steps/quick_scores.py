"""Take the quick scores of one model, or of all the baselines that models share.

| File | Holds |
|---|---|
| `scores.json` | The scores, with each image's. A layer or a baseline is a score's `method` |
| `segments.h5` | `segments`, (images, grid, grid): a model's label for each place, with `masks` |
"""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from objlens.backbones.device import default_device
from objlens.config.backbones import Backbone
from objlens.config.datasets import Dataset
from objlens.config.errors import InputError
from objlens.config.models import Features, Model
from objlens.config.scores import BASELINES, METRICS, Quick
from objlens.config.trained import Trained
from objlens.datasets.imageset import ImageSet
from objlens.datasets.masks.sources import annotated
from objlens.metrics.paired import PerImage, Tally
from objlens.representations.features import FeatureFile
from objlens.representations.fit import read_inputs
from objlens.representations.representation import Encoding, load_representation
from objlens.scores import models
from objlens.scores.scoring import Scores, score
from objlens.store import hdf5
from objlens.store.scores import SCORES, Score, Variant, write_scores
from objlens.tasks.shared.trained import open_trained

SEGMENTS = "segments.h5"


def run(
    out: Path,
    *,
    images: Path,
    root: Path | None,
    data: Dataset,
    settings: Quick,
    precision: str,
    **model: Any,
) -> None:
    """`model` is what `_backbone` or `_representation` takes. Without it: the baselines."""
    out.mkdir()
    source, device = annotated(data, root, images), default_device()
    if not model:
        each = {n: score(models.baseline(n, device), source, settings) for n in BASELINES}
        tallies = {(n, metric): t for n in each for (metric, _), t in each[n].tallies.items()}
        found = [_variant(name, metric, tally) for (name, metric), tally in tallies.items()]
        kept = {score.name: tally for score, tally in zip(found, tallies.values(), strict=True)}
        write_scores(out / SCORES, found, PerImage(each[BASELINES[0]].names, kept).as_json())
        return

    if "model" in model:
        scored = _representation(source.sample(settings.images), images, root, **model)
    else:
        scored = _backbone(**model)
    scores = score(scored, source, settings, precision)
    _check(scores, settings, source.scores, getattr(data, "path", None) or data.kind)
    _write(out, scores, layers="layers" in model)


def _check(scores: Scores, settings: Quick, possible: Sequence[str], data: str) -> None:
    """Some of the scores may be meant for another data set of the study, but not all."""
    wanted = [each for each in settings.scores if each in possible]
    if not wanted:
        raise InputError(
            f"scorecard.datasets: {data} has no labels for {', '.join(settings.scores)}. "
            f"Choose from: {', '.join(possible)}."
        )
    empty = [each for each in wanted if (METRICS[each][0], scores.output) not in scores.tallies]
    said = (
        f"The {len(scores.names)} images of {data} give no value for {', '.join(empty)}. "
        "Give more images, with larger objects."
    )
    if empty == wanted:
        raise InputError(said)
    if empty:
        print(f"objlens: warning: {said}", file=sys.stderr)


def _backbone(
    backbone: Backbone, size: int, layers: Any = (), random: bool = False
) -> models.Model:
    return models.from_backbone(backbone, size, default_device(), layers, random)


def _representation(
    names: list[str], images: Path, root: Path | None, model: Model, **weights: Any
) -> models.Model:
    """A model that is no backbone's own tokens: trained here, a file of features, or frozen."""
    device, places = default_device(), {name: place for place, name in enumerate(names)}
    if isinstance(model, Trained):
        rows = {name: row for row, name in enumerate(ImageSet(images, root).names())}
        trained, inputs = open_trained(images, root, model, **weights)
        trained.eval()
    elif isinstance(model, Features):
        file = FeatureFile(weights["file"], names)
    else:
        frozen = load_representation(model, device, **weights)

    @torch.no_grad()
    def encode(batch: Sequence[str], pictures: Sequence[Image.Image]) -> Encoding:
        if isinstance(model, Trained):
            read = read_inputs(trained, inputs, (rows[name] for name in batch))
            return trained.encode(read.to(device), decode=True)
        if isinstance(model, Features):
            return file.read([places[name] for name in batch])
        return frozen.encode(frozen.prepare(pictures))

    return models.from_encodings(encode, getattr(model, "image_size", 224))


def _write(out: Path, scores: Scores, layers: bool) -> None:
    own = {metric: t for (metric, layer), t in scores.tallies.items() if layer == scores.output}
    found = [_score(metric, tally) for metric, tally in own.items()]
    if layers:
        found += [_variant(f"layer {at}", metric, t) for (metric, at), t in scores.tallies.items()]
    write_scores(out / SCORES, found, PerImage(scores.names, own).as_json())
    if "mbo_i" in own:
        with hdf5.create(out / SEGMENTS, "segments") as file:
            file.create_dataset("segments", data=scores.segments, compression="gzip")


def _score(metric: str, tally: Tally) -> Score:
    value = tally.value if tally.images else None
    return Score(metric, value, tally.images, *(tally.interval() or (None, None)))


def _variant(method: str, metric: str, tally: Tally) -> Variant:
    return Variant(**asdict(_score(metric, tally)), method=method)
