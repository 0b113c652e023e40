"""Tables 1 to 5: what a study's models are, from their settings and counted parameters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from objlens.config.models import Features, GroundTruth, Ldm
from objlens.config.study import PAPER, Study
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing, Item, Measurement, NotInStudyError
from objlens.tasks.shared import datasets, model_protocol, representations, weights
from objlens.tasks.shared.head_protocol import row_departures
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.model_protocol import MODELS, SOURCES
from objlens.tasks.vqa import choice

# What the publishers trained on, and how many images that has.
PRETRAINING = {
    "ViT-L/14": ("LVD-142M", "142M"),
    "ViT-L/16": ("ImageNet-1k", "1.2M"),
    "ViT-B/32": ("WIT-400M", "400M"),
    "ResNet50": ("ImageNet-21k", "14M"),
    "ldm": ("OpenImages", "9M"),
}
SETTINGS_TABLES = {3: "cnn", 4: "steve", 5: "dinosaur"}


def _models(study: Study) -> list[str]:
    models = [name for name in grid(study).models if study.name != PAPER or name in MODELS]
    if len(models) < 2:
        raise NotInStudyError(f"it compares models. Add more to studies.{study.name}.vqa.models.")
    return models


def _datasets(study: Study, model: str) -> list[str]:
    return [name for name in grid(study).datasets if model in grid(study).models_on(name)]


def _off_protocol(study: Study, pairs: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    found = model_protocol.changed(study, pairs)
    found += [line for dataset, _ in pairs for line in datasets.off_protocol(study, dataset)]
    return tuple(dict.fromkeys(found))


def _table1(study: Study) -> Drawing:
    models = _models(study)
    rows = [{**representations.labels(study, m), "kind": study.models[m].kind} for m in models]
    pairs = [(dataset, model) for model in models for dataset in _datasets(study, model)]
    return Drawing(
        "vqa.model_tables.summary",
        "The models",
        {"models": rows},
        off_protocol=_off_protocol(study, pairs),
        departures=tuple(row_departures([*MODELS], models)),
    )


def _table2(study: Study) -> Drawing:
    models, names = _models(study), grid(study).datasets
    dataset = "clevr6" if "clevr6" in names else names[0]
    models = [model for model in models if model in grid(study).models_on(dataset)]
    counted = [m for m in models if not isinstance(study.models[m], GroundTruth | Features)]
    if not counted:
        raise NotInStudyError("none of its models has parameters to count.")
    return Drawing(
        "vqa.model_tables.sizes",
        f"Model sizes on {datasets.shown(study, dataset)}, and pretraining",
        {"origins": {model: _origin(study, model) for model in counted}},
        tuple(_parameters(study, dataset, model) for model in counted),
        _off_protocol(study, [(dataset, model) for model in counted]),
        tuple(row_departures([*MODELS], models)),
    )


def _parameters(study: Study, dataset: str, model: str) -> Measurement:
    """Counted on the architecture alone, so that no weights are downloaded."""
    entry, backbone = representations.settings(study, dataset, model), None
    if isinstance(entry, Ldm):
        entry = replace(entry, weights="random")
    if hasattr(entry, "backbone"):
        backbone = weights.architecture(study, entry.backbone)
    domain = representations.domain(study, dataset)
    arguments = {"model": entry, "domain": domain, "backbone": backbone}
    counts = Artifact("parameters", model, arguments, ".json", (representations.module(entry),))
    return Measurement(representations.labels(study, model), counts)


def _origin(study: Study, model: str) -> tuple[str | None, ...]:
    """The architecture, and the pretraining data with its size where the weights are known."""
    entry: Any = study.models[model]
    if isinstance(entry, Ldm):
        known = entry.weights == "pretrained" and entry.path is None
        return (f"{entry.latent}-f16 encoder", *(PRETRAINING["ldm"] if known else (None, None)))
    if not hasattr(entry, "backbone"):
        return None, None, None
    backbone = study.backbones[entry.backbone]
    for name, sources in SOURCES.items():
        if backbone.source in sources and backbone.weights == "pretrained":
            return (name, *PRETRAINING[name])
    return entry.backbone, None, None


def _settings_table(number: int, study: Study) -> Drawing:
    """A column for each data set, of the study's first model of the table's kind."""
    kind = SETTINGS_TABLES[number]
    models = [m for m in grid(study).models if study.models[m].kind == kind]
    if not models or not (names := _datasets(study, models[0])):
        raise NotInStudyError(
            f"it needs a model of the kind {kind}. Add one to studies.{study.name}.vqa.models."
        )
    model = models[0]
    names = [name for name in names if getattr(study.datasets[name], "of", None) not in names]
    columns = {
        datasets.shown(study, name): representations.settings(study, name, model) for name in names
    }
    arguments: dict[str, Any] = {"settings": columns}
    if kind == "dinosaur":
        arguments["backbone"] = _origin(study, model)[0]
        arguments["counts"] = _parameters(study, names[0], model).scores
    random = representations.labels(study, model)["weights"] == "random"
    return Drawing(
        f"vqa.model_tables.{kind}",
        f"Settings of {model}{' (random weights)' * random}",
        arguments,
        off_protocol=_off_protocol(study, [(name, model) for name in names]),
        departures=tuple(model_protocol.other_departures(study, model)),
    )


def _numbered(number: int, plan: Callable[[Study], Drawing], **more: Any) -> Item:
    def titled(study: Study) -> Drawing:
        return choice.with_number(study, f"Table {number}", plan(study))

    return Item(f"table{number}", "table", titled, **more)


ITEMS = [
    _numbered(1, _table1, shown=datasets.asks_as_the_paper),  # every page describes its models
    _numbered(2, _table2),
    *(_numbered(n, partial(_settings_table, n)) for n in SETTINGS_TABLES),
]
