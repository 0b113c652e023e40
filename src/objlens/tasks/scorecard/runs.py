"""The artifacts of the quick scores: one job for each model, and one for all shared baselines."""

from dataclasses import dataclass, fields, replace
from typing import Any

from objlens.config.backbones import FACTORY, HUB, Backbone
from objlens.config.datasets import Photographs
from objlens.config.errors import InputError
from objlens.config.masks import Davis
from objlens.config.models import BackboneModel, Cnn, Features, GroundTruth, Model
from objlens.config.scorecard import Scorecard
from objlens.config.scores import Quick, usual_scores
from objlens.config.study import Study
from objlens.config.trained import Trained
from objlens.engine.artifact import Artifact
from objlens.engine.item import Measurement, NotInStudyError
from objlens.tasks.scorecard.checkpoints import checkpoint_files
from objlens.tasks.scorecard.published import published
from objlens.tasks.shared import datasets, misread, misread_models, representations, weights

STEP = "quick_scores"
RANDOM = "untrained"
# By kind of data: the scores whose published protocol sets the size of images, unless the user has.
SIZED = {"voc_segmentation": {"knn", "linear"}, "ade20k": {"knn", "linear"}, "voc": {"corloc"}}


@dataclass(frozen=True)
class Runs:
    """The quick scores of a study on one data set."""

    study: Study
    dataset: str

    @property
    def section(self) -> Scorecard:
        return section(self.study)

    @property
    def data(self) -> dict[str, Any]:
        """The arguments that say what is scored, and how."""
        entry = datasets.source(self.study, self.dataset)[1]
        settings = Quick(**{each.name: getattr(self.section, each.name) for each in fields(Quick)})
        if settings.scores is None:
            usual = usual_scores(getattr(entry, "has_training", False))
            settings = replace(settings, scores=usual)
        return {**datasets.images(self.study, self.dataset), "data": entry, "settings": settings}

    def scores(self, model: str) -> list[Measurement]:
        """One for each seed. A backbone's also holds its layers."""
        entry = representations.settings(self.study, self.dataset, model)
        labels = representations.labels(self.study, model)
        if isinstance(entry, BackboneModel):
            return [self._run(model, labels, self._backbone(model) | self._own_run())]
        if isinstance(self.data["data"], Davis):
            raise InputError(f"scorecard.models: tracking needs a backbone. Remove {model}.")
        if not (has_masks(entry) or isinstance(entry, Features)):
            raise InputError(f"scorecard.models: {model} gives no map or masks. Remove it.")
        photographs = isinstance(self.data["data"], Photographs)
        if self.section.crop and photographs and isinstance(entry, Features | Trained):
            raise InputError(
                f"scorecard.models: {model} describes whole images, and the others would be scored "
                "on the centre square. Set scorecard.crop to false."
            )
        modules = (representations.module(entry),)
        if not isinstance(entry, Trained):
            loaded = {"model": entry, **representations.loaded(self.study, model, entry)}
            return [self._run(model, labels, loaded | self._objects(), modules)]
        found = []
        for seed in self.section.seeds:
            run = representations.training(self.study, self.dataset, model, seed)
            arguments = {**run.arguments, "weights": run, **self._objects()}
            found.append(self._run(model, {**labels, "seed": seed}, arguments, modules))
        return found

    def baselines(self) -> Measurement:
        """Each is a `method` of this one file."""
        return self._run("baselines", {}, {})

    def untrained(self, model: str) -> Measurement | None:
        """The same architecture with random weights. It is no model of `measurements.csv`."""
        if model not in self.backbone_models or not self.section.random_weights:
            return None
        labels = representations.labels(self.study, model)
        if labels["weights"] == "random":
            return None
        labels = {"backbone": labels["backbone"], "weights": "random", "method": RANDOM}
        return self._run(f"{model}-{RANDOM}", labels, {**self._backbone(model), "random": True})

    def by_size(self) -> dict[int, list[Measurement]]:
        def at(size: int, model: str) -> Measurement:
            arguments = self._backbone(model)
            chosen = arguments | self._size(size)
            arguments = chosen | self._own_run() if chosen == arguments else chosen
            labels = {**representations.labels(self.study, model), "method": f"{size} pixels"}
            return self._run(model, labels, arguments)

        sizes = sorted(self.section.image_sizes)
        if sizes and isinstance(self.data["data"], Davis):
            if all(isinstance(each.data["data"], Davis) for each in every(self.study)):
                raise InputError(
                    "scorecard.image_sizes: tracking takes frames at one size. Leave the sizes out."
                )
            return {}
        return {size: [at(size, model) for model in self.backbone_models] for size in sizes}

    def by_checkpoint(self) -> list[tuple[int, Measurement]]:
        """Each with its step or epoch."""
        found = []
        for model, pattern in self.section.checkpoints.items():
            if model not in self.backbone_models:
                raise InputError(f"scorecard.checkpoints: {model} has no backbone. Remove it.")
            labels, arguments = representations.labels(self.study, model), self._backbone(model)
            name = labels["backbone"]
            own = self.study.backbones[name]
            for file, step in checkpoint_files(pattern).items():
                if file == own.source:
                    changed = self._own_run()
                else:
                    entry = replace(own, source=file, architecture=_architecture(own))
                    study = replace(self.study, backbones={name: entry})
                    changed = {"backbone": weights.backbone(study, name)}
                run = self._run(model, {**labels, "method": file}, arguments | changed)
                found.append((step, run))
        return found

    def protocol(self) -> dict[str, Any]:
        """The fields of `protocols.Protocol`."""
        entry, settings = self.data["data"], self.data["settings"]
        benchmark = getattr(entry, "benchmark", None)
        backbones = {model: self._backbone(model) for model in self.backbone_models}
        entries: dict[str, Any] = {model: self.study.models[model] for model in backbones}
        return {
            "dataset": datasets.shown(self.study, self.dataset),
            "kind": entry.kind,
            "benchmark": benchmark,
            "settings": settings,
            "scores": {model: self.scores(model)[0].scores for model in self.section.models},
            "sizes": {model: each["size"] for model, each in backbones.items()},
            "published": {
                model: published(self.study.backbones[each.backbone], benchmark, settings)
                for model, each in entries.items()
                if benchmark
            },
        }

    @property
    def backbone_models(self) -> list[str]:
        """The models that are a backbone's own tokens, and so have layers and any input size."""
        return [m for m in self.section.models if isinstance(self.study.models[m], BackboneModel)]

    def _backbone(self, model: str) -> dict[str, Any]:
        entry: Any = self.study.models[model]
        backbone = weights.backbone(self.study, entry.backbone)
        size = self.section.image_size
        return {"backbone": backbone, **(self._size(size) if size else {"size": entry.image_size})}

    def _size(self, size: int) -> dict[str, Any]:
        data = self.data
        sized = SIZED.get(data["data"].kind, set()) & {*data["settings"].scores}
        return {"size": size, **({"chosen": True} if sized else {})}

    def _own_run(self) -> dict[str, Any]:
        """What a backbone's own run has, and its other sizes and checkpoints have not."""
        return ({"layers": self.section.layers} if self.section.layers else {}) | self._objects()

    def _objects(self) -> dict[str, Any]:
        return {"per_object": True} if self.section.per_object else {}

    def _run(
        self,
        name: str,
        labels: dict[str, Any],
        arguments: dict[str, Any],
        modules: tuple[str, ...] = (),
    ) -> Measurement:
        arguments = {**self.data, "precision": self.study.precision, **arguments}
        # Each score has its own version, so that a correction of one leaves the others stored.
        modules += tuple(f"objlens.scores.{each}" for each in arguments["settings"].scores)
        modules += misread.of_masks(arguments["images"], arguments["settings"])
        if "layers" in arguments:
            backbone, size, layers = (arguments[key] for key in ("backbone", "size", "layers"))
            modules += misread_models.of_layers(backbone.value, size, layers)
        labels = {
            "task": "scorecard",
            "dataset": datasets.shown(self.study, self.dataset),
            **labels,
        }
        return Measurement(labels, Artifact(STEP, f"{self.dataset}-{name}", arguments, "", modules))


def has_masks(model: Model) -> bool:
    return model.nature.object_centric and not isinstance(model, Cnn | GroundTruth)


def section(study: Study) -> Scorecard:
    if study.scorecard is None:
        raise NotInStudyError(f"the study '{study.name}' has no scorecard section. Add one.")
    return study.scorecard


def every(study: Study) -> list[Runs]:
    return [Runs(study, dataset) for dataset in section(study).datasets]


def measurements(study: Study) -> list[Measurement]:
    found = []
    for runs in every(study):
        models = runs.section.models
        found += [run for model in models for run in runs.scores(model)]
        found += [runs.baselines(), *filter(None, map(runs.untrained, models))]
        found += [run for each in runs.by_size().values() for run in each]
        found += [run for _, run in runs.by_checkpoint()]
    return found


def _architecture(backbone: Backbone) -> str | None:
    """A published model lends its architecture to the checkpoints that were trained from it."""
    return (
        backbone.builder if backbone.builder.startswith((*HUB, FACTORY)) else backbone.architecture
    )
