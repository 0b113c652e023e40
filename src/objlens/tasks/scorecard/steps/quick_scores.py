"""Take the quick scores of one model, or of all the baselines that models share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from objlens.backbones.device import default_device
from objlens.config.backbones import Backbone
from objlens.config.datasets import Dataset
from objlens.config.errors import InputError, say
from objlens.config.models import Features, Model
from objlens.config.scores import METRICS, Quick, Score
from objlens.config.trained import Trained
from objlens.datasets.imageset import ImageSet
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.sources import annotated
from objlens.engine.artifact import Artifact
from objlens.representations.features import FeatureFile
from objlens.representations.fit import read_inputs
from objlens.representations.representation import Encoding, load_representation
from objlens.scores import models
from objlens.scores.scoring import baselines, score_together
from objlens.store.atomic import remove
from objlens.store.shelves import Shelves
from objlens.tasks.scorecard.stored import Sheet, already_stored
from objlens.tasks.shared.trained import open_trained


def run(
    out: Path,
    *,
    images: Path,
    root: Path | None,
    data: Dataset,
    settings: Quick,
    precision: str,
    checkpoint: Path,
    artifact: Artifact | None = None,
    chosen: bool = False,
    per_object: bool = False,
    **model: Any,
) -> None:
    """`model` is what `_backbone` or `_representation` takes. Without it: the baselines.

    Args:
        artifact: The job itself. Given it, a score that is already stored is not taken again.
        chosen: Whether the user chose the size of images, so that no published protocol may.
        per_object: Whether a stored score that lacks its objects' values is taken again.
    """
    source, name = annotated(data, root, images), getattr(data, "path", None) or data.kind
    wanted = _wanted(settings, source, name, model.get("model"))
    stored = already_stored(artifact, wanted, per_object) if artifact else {}
    sheet, work = Sheet(), checkpoint.with_suffix(".work")
    if left := tuple(each for each in wanted if each not in stored):
        if model:
            scored = {"": loaded(source.sample(settings.images), images, root, chosen, **model)}
        else:
            scored = baselines(source, default_device())
        shelves = Shelves(work, checkpoint, purpose=" ".join(left))
        precision = precision if model else "float32"
        settings = replace(settings, scores=left)
        found = score_together(scored, source, settings, precision, shelves=shelves)
        sheet = Sheet.of_model(found[""], "layers" in model) if model else Sheet.of_baselines(found)
    for score, folder in stored.items():
        sheet.copy_in(folder, score)
    remove(work)
    if model:
        _check(sheet, wanted, name)
    sheet.write(out)


def _wanted(settings: Quick, source: Annotated, data: str, model: Model | None) -> list[Score]:
    """Some of the scores may be meant for another data set of the study, but not all."""
    possible = list(source.scores)
    if source.training and isinstance(model, Trained | Features):  # it knows the test images alone
        possible = [each for each in possible if each not in ("knn", "linear")]
    assert settings.scores
    if not (wanted := [each for each in settings.scores if each in possible]):
        raise InputError(
            f"scorecard.datasets: {data} allows none of {', '.join(settings.scores)} for this "
            f"model. Choose from: {', '.join(possible) or 'probes, vqa'}."
        )
    return wanted


def _check(sheet: Sheet, wanted: Sequence[Score], data: str) -> None:
    empty = [each for each in wanted if METRICS[each][0] not in sheet.tallies]
    said = (
        f"The {len(sheet.images)} images of {data} give no value for {', '.join(empty)}. "
        "Give more images, with larger objects."
    )
    if empty == wanted:
        raise InputError(said)
    if empty:
        say(f"objlens: warning: {said}")


def loaded(
    names: list[str], images: Path | None, root: Path | None, chosen: bool = False, **model: Any
) -> models.Model:
    """The model that a job's arguments describe. `names` are the images that it will be shown."""
    if "model" in model:
        return _representation(names, images, root, **model)
    backbone = _backbone(**model)
    return replace(backbone, stretches=False) if chosen else backbone


def _backbone(
    backbone: Backbone, size: int, layers: Any = (), random: bool = False
) -> models.Model:
    return models.from_backbone(backbone, size, default_device(), layers, random)


def _representation(
    names: list[str], images: Path | None, root: Path | None, model: Model, **weights: Any
) -> models.Model:
    """A model that is no backbone's own tokens: trained here, a file of features, or frozen."""
    device, places = default_device(), {name: place for place, name in enumerate(names)}
    if isinstance(model, Trained):
        assert images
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
