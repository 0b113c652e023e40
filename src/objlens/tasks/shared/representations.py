"""The artifacts of an image representation on a data set: its training and its features.

A subset has its parent's: upstream models always train on the whole data set.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from objlens.config.backbones import HUB
from objlens.config.datasets import Photographs
from objlens.config.errors import InputError
from objlens.config.models import (
    BackboneModel,
    Cnn,
    EncoderModel,
    Features,
    GroundTruth,
    Ldm,
    Model,
    Resnet,
    VitModel,
)
from objlens.config.study import Study
from objlens.config.trained import PHOTOGRAPHS, Dinosaur, Domain, ResnetSa, Sa, Steve, Trained
from objlens.engine import manifest
from objlens.engine.artifact import Artifact, Outside
from objlens.engine.outside import per_plan
from objlens.tasks.shared import datasets, official, weights

PAPER_RESNET = "timm:resnetv2_50x1_bit.goog_in21k"
SLOT_ATTENTION = "objlens.representations.slot_attention"


def domain(study: Study, dataset: str) -> Domain:
    entry: Any = datasets.source(study, dataset)[1]
    if isinstance(entry, Photographs):
        return PHOTOGRAPHS
    return Domain(slots=entry.max_objects + 1, image_size=entry.image_size)


def settings(study: Study, dataset: str, model: str) -> Model:
    """The model's settings on this data set, with no null left."""
    entry, where = study.models[model], domain(study, dataset)
    try:
        if isinstance(entry, GroundTruth) and where.photographs:
            raise ValueError("photographs come with no true properties")
        return entry.on(where)
    except ValueError as error:
        raise InputError(
            f"models.{model} does not fit {dataset}: {error}. Change the model's settings, or "
            "list the pair under vqa.exclude."
        ) from None


def is_trained(study: Study, model: str) -> bool:
    """Whether it has weights that depend on a seed: trained on the data set, or with the head."""
    return isinstance(study.models.get(model), Trained | Cnn)


def labels(study: Study, model: str) -> dict[str, str]:
    """The columns of `measurements.csv` that describe a model. `random` outranks `trained`."""
    entry, found = study.models[model], {"model": model}
    if hasattr(entry, "backbone"):
        found |= weights.labels(study, entry.backbone)
    if isinstance(entry, Ldm):
        found["weights"] = entry.weights
    if isinstance(entry, Features):
        found["weights"] = "pretrained"
    if is_trained(study, model) and found.get("weights") != "random":
        found["weights"] = "trained"
    return found


def features(study: Study, dataset: str, model: str, seed: int = 0) -> Artifact:
    """What a head reads: tokens, or pixels for a model that trains with it.

    Only the tokens of a trained model depend on `seed`.
    """
    entry, parent = settings(study, dataset, model), datasets.source(study, dataset)[0]
    images = datasets.images(study, dataset)
    if isinstance(entry, Cnn):
        return Artifact("pixels", parent, {**images, "size": entry.image_size})
    if isinstance(entry, GroundTruth):
        return Artifact("true_features", parent, {"images": images["images"]})
    if isinstance(entry, Features):
        arguments = {"images": images["images"], **loaded(study, model, entry)}
        return Artifact("own_features", f"{parent}-{model}", arguments)
    if isinstance(entry, Trained):
        run = training(study, dataset, model, seed)
        arguments = {**run.arguments, "weights": run, **budget(study)}
        return Artifact("trained_features", run.name, arguments, modules=run.modules)
    if isinstance(entry, Resnet) and is_cropped(study, model):
        entry = replace(entry, crop=True)
    return _frozen(study, dataset, model, entry)


def is_cropped(study: Study, model: str) -> bool:
    if not isinstance(entry := study.models[model], Resnet):
        return False
    usual = study.backbones[entry.backbone].source == PAPER_RESNET
    return usual if entry.crop is None else entry.crop


def training(study: Study, dataset: str, model: str, seed: int) -> Artifact:
    """A model trained on the data set's images, with its learning curve."""
    entry, tokens = settings(study, dataset, model), None
    if isinstance(entry, Dinosaur):
        patches = VitModel(kind="vit", backbone=entry.backbone, image_size=entry.image_size)
        tokens = _frozen(study, dataset, model, patches)
    arguments = {
        **datasets.images(study, dataset),
        "model": entry,
        "domain": domain(study, dataset),
        "seed": seed,
        "tokens": tokens,
        "precision": study.precision,
    }
    name = f"{datasets.source(study, dataset)[0]}-{model}-seed{seed}"
    # Its version concerns only mixed precision.
    mixed = isinstance(entry, Sa | ResnetSa | Steve | Dinosaur) and study.precision != "float32"
    return Artifact("upstream", name, arguments, modules=(module(entry), *[SLOT_ATTENTION] * mixed))


def module(entry: Model) -> str:
    return f"objlens.representations.{entry.kind}"


def loaded(study: Study, model: str, entry: Model) -> dict[str, Outside | None]:
    """The arguments that give a frozen model its weights. A user's own is checked first."""
    if isinstance(entry, Ldm):
        return {"file": _ldm_file(model, entry)}
    if isinstance(entry, Features):
        return {"file": weights.own_file("models", model, "path", entry.path)}
    name = entry.backbone  # type: ignore[union-attr]
    backbone = weights.backbone(study, name)
    published = study.backbones[name].source.startswith(HUB)
    if isinstance(entry, EncoderModel) or (isinstance(entry, BackboneModel) and not published):
        arguments = {"model": entry, "backbone": backbone}
        check = Artifact("check", f"{entry.kind}-{name}", arguments, ".json", (module(entry),))
        backbone = replace(backbone, download=(*check.inputs, check))
    return {"backbone": backbone}


def _frozen(study: Study, dataset: str, model: str, entry: Model) -> Artifact:
    """Named after the weights, so that models which need the same features share one file."""
    arguments = {**datasets.images(study, dataset), "model": entry, "precision": study.precision}
    name = f"{entry.latent}-f16" if isinstance(entry, Ldm) else entry.backbone  # type: ignore[union-attr]
    name = f"{datasets.source(study, dataset)[0]}-{name}"
    arguments |= loaded(study, model, entry) | budget(study)
    return Artifact("features", name, arguments, modules=(module(entry),))


@per_plan
def _ldm_file(model: str, entry: Ldm) -> Outside | None:
    if entry.weights == "random":
        return None
    if entry.path is None:
        return official.release(f"ldm {entry.latent}-f16")

    def scan(given: Path) -> tuple[Path, list[Path]]:
        file = given / "model.ckpt" if given.is_dir() else given
        return file, [file]

    return manifest.identify(model, entry.path, None, scan, section="models")


def budget(study: Study) -> dict[str, Outside]:
    """The disk budget. It changes no result, so it is not part of any fingerprint."""
    return {"cache_gb": Outside(None, study.cache_gb)}
