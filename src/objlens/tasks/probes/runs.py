"""Property probes: their artifacts and their table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from objlens.config.errors import InputError
from objlens.config.models import Cnn
from objlens.config.scoring import ProbeTraining
from objlens.config.study import Study
from objlens.config.trained import Vae
from objlens.config.vqa_seeds import seeds
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing, Item, Measurement
from objlens.engine.outside import per_plan
from objlens.tasks.shared import datasets, head_protocol, heads, model_protocol, representations
from objlens.tasks.shared.scope import scoped, values
from objlens.tasks.shared.selection import Run, needed, selected
from objlens.tasks.shared.setting_words import differences

ALWAYS = (
    "Plain R² is shown, where the paper reports it adjusted.",
    "Probes are scored on the first held-out images, not a random sample, and never stop early.",
)


@per_plan
def scores(study: Study, run: Run) -> Measurement:
    """One probe, and its floor."""
    labels: dict[str, Any] = {"task": "probe", "dataset": datasets.shown(study, run.dataset)}
    labels |= {**representations.labels(study, run.model), "seed": run.seed}
    features = representations.features(study, run.dataset, run.model, run.seed or 0)
    if isinstance(study.models[run.model], Cnn):
        labels["depth"] = depth = _depth(study, run)
        if study.text_models[heads.grid(study).text_model].weights == "random":
            labels["weights"] = "random"
        head = heads.run(study, run.dataset, run.model, depth, run.seed or 0)
        shared = {key: head.arguments[key] for key in ("encoder", "precision")}
        arguments = {"pixels": features, "head": head, **shared}
        features = Artifact("cnn_features", head.name, arguments, modules=head.modules)
    arguments = {
        "images": datasets.images(study, run.dataset)["images"],
        "features": features,
        "settings": _training(study, run.dataset),
        "whole": isinstance(study.models[run.model], Vae),
    }
    if run.seed and not representations.is_trained(study, run.model):
        arguments["seed"] = run.seed
    return Measurement(labels, Artifact("probe", features.name, arguments, ".json"))


def measurements(study: Study) -> list[Measurement]:
    return [scores(study, run) for run in runs_of(study)]


def runs_of(study: Study) -> list[Run]:
    runs = selected(study, "probes", lambda model: True)
    frozen = (study.probes and study.probes.frozen_seeds) or [None]
    return [
        run._replace(seed=seed)
        for run in runs
        for seed in (frozen if run.seed is None else [run.seed])
    ]


def _training(study: Study, dataset: str) -> ProbeTraining:
    given = {field.name: getattr(study.probes, field.name) for field in fields(ProbeTraining)}
    if limit := datasets.train_limit(study, dataset):
        given["train_images"] = min(given["train_images"], limit)
    return ProbeTraining(**given)


def _depth(study: Study, run: Run) -> int:
    """The head whose encoder is probed: the one that the paper reports, or the study's nearest."""
    if study.vqa is None:
        raise InputError(
            f"studies.{study.name}.probes.models: {run.model} is trained with a VQA head. "
            "Add a vqa section, or remove the model."
        )
    wanted = head_protocol.paper_depth(study, run.dataset)
    ran = [d for d in study.vqa.depths if run.seed in seeds(study, run.dataset, run.model, d)]
    return min(ran or study.vqa.depths, key=lambda depth: abs(depth - wanted))


def table(study: Study, runs: list[Run]) -> Drawing:
    """These runs' probes, with their departures."""
    off, departures = model_protocol.of_runs(study, runs)
    changed = [*off, *model_protocol.short_of_seeds(study, runs)]
    training = {(run.dataset,): _training(study, run.dataset) for run in runs}
    changed += scoped({k: differences("probes", t, ProbeTraining()) for k, t in training.items()})
    cnns = (run for run in runs if isinstance(study.models[run.model], Cnn))
    cells = [*dict.fromkeys((*run[:2], _depth(study, run)) for run in cnns)]
    for dataset, model, depth in cells:
        if depth != (wanted := head_protocol.paper_depth(study, dataset)):
            changed.append(f"{model} trains with T-{depth} on {dataset}, not T-{wanted}.")
    changed += head_protocol.off_protocol(study, cells)
    return Drawing(
        "probes.tables.table",
        "Object properties, predicted from each representation",
        measurements=tuple(scores(study, run) for run in runs),
        off_protocol=tuple(dict.fromkeys(changed)),
        departures=(*departures, *ALWAYS),
        protocol=tuple(_protocol(study, runs)),
    )


def _protocol(study: Study, runs: list[Run]) -> Iterator[str]:
    pairs = Counter(run[:2] for run in runs)
    if seen := model_protocol.seen(study, pairs):
        yield f"For the probes, the input is {seen}."
    if training := {pair[:1]: _training(study, pair[0]) for pair in pairs}:
        first = next(iter(training.values()))
        images = values({key: f"{each.train_images:,} images" for key, each in training.items()})
        yield (
            f"A probe trains on at most {images}, for {first.steps:,} steps with a batch size of "
            f"{first.batch_size} and a learning rate of {first.learning_rate:g}. Its number of "
            f"seeds is {values({pair: str(count) for pair, count in pairs.items()})}."
        )
    yield from (line for pair in pairs for line in model_protocol.exclusions(study, *pair))


ITEMS = [Item("probes", "table", lambda study: table(study, needed(runs_of(study), "probes")))]
