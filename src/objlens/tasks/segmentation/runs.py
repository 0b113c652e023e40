"""Segmentation scores, pictures of masks, and the learning curves of trained models."""

from dataclasses import replace
from typing import Any

from objlens.config.models import Model, ObjectDinoSlots, SegmentSlots
from objlens.config.study import Study
from objlens.config.trained import Trained
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing, Item, Measurement, NotInStudyError
from objlens.engine.outside import per_plan
from objlens.store.budgeted import BUDGET
from objlens.tasks.shared import datasets, model_protocol, representations
from objlens.tasks.shared.selection import Run, needed, selected

UNTRAINED = {"weights": "random", "method": "untrained"}
# Each metric's baseline.
TILES = {"ari": "tiles with the best ARI", "sc": "tiles with the best SC"}


def segments(study: Study, run: Run, untrained: bool = False) -> Artifact:
    """The model's masks and reconstructions of the test images."""
    assert study.segmentation is not None
    if run.seed is None:
        source = representations.features(study, run.dataset, run.model)
        arguments = {key: value for key, value in source.arguments.items() if key != BUDGET}
    else:
        source = representations.training(study, run.dataset, run.model, run.seed)
        arguments = {**source.arguments, "weights": None if untrained else source}
    arguments["limit"] = study.segmentation.images
    name = f"{source.name}-untrained" if untrained else source.name
    return Artifact("segment", name, arguments, modules=source.modules)


@per_plan
def scores(study: Study, run: Run, untrained: bool = False) -> Measurement:
    found = segments(study, run, untrained)
    arguments = {"images": found.arguments["images"], "segments": found}
    labels = _labels(study, run) | (UNTRAINED if untrained else {})
    return Measurement(labels, Artifact("segmentation", found.name, arguments, ".json"))


def tiles(study: Study, dataset: str) -> list[Measurement]:
    """Empty unless the study asks for them."""
    assert study.segmentation is not None
    images, found = datasets.images(study, dataset)["images"], []
    for metric, model in TILES.items() if study.segmentation.tiles else ():
        chosen = {"images": images, "limit": study.segmentation.images, "metric": metric}
        grid = Artifact("tiles", f"{dataset}-tiles-{metric}", chosen)
        scored = Artifact("segmentation", grid.name, {"images": images, "segments": grid}, ".json")
        labels = {"task": "segmentation", "dataset": datasets.shown(study, dataset), "model": model}
        found.append(Measurement(labels, scored))
    return found


def measurements(study: Study) -> list[Measurement]:
    runs = runs_of(study)
    found = [scores(study, run) for run in runs]
    if study.segmentation and study.segmentation.untrained:
        found += [scores(study, run, untrained=True) for run in runs if run.seed is not None]
    sets = dict.fromkeys(run.dataset for run in runs)
    return found + [each for dataset in sets for each in tiles(study, dataset)]


def runs_of(study: Study) -> list[Run]:
    def suits(model: Model) -> bool:
        return isinstance(model, Trained | ObjectDinoSlots | SegmentSlots)

    return selected(study, "segmentation", suits)


def _labels(study: Study, run: Run) -> dict[str, Any]:
    labels = {"task": "segmentation", "dataset": datasets.shown(study, run.dataset)}
    return {**labels, **representations.labels(study, run.model), "seed": run.seed}


def _drawing(study: Study, function: str, title: str, runs: list[Run], **more: Any) -> Drawing:
    changed, departures = model_protocol.of_runs(study, needed(runs, "segmentation"))
    return Drawing(function, title, off_protocol=changed, departures=departures, **more)


def table(study: Study, runs: list[Run]) -> Drawing:
    """These runs' scores, with their departures."""
    title = "Segmentation and reconstruction of test images"
    drawing = _drawing(study, "segmentation.figures.table", title, runs)
    changed = [*drawing.off_protocol, *model_protocol.short_of_seeds(study, runs)]
    if study.segmentation and (images := study.segmentation.images):
        changed.append(f"Only {images:,} test images are segmented, at most.")
    off = tuple(dict.fromkeys(changed))
    return replace(drawing, measurements=tuple(scores(study, r) for r in runs), off_protocol=off)


def _table(study: Study) -> Drawing:
    return replace(table(study, runs_of(study)), measurements=tuple(measurements(study)))


def _masks(study: Study) -> Drawing:
    first: dict[tuple[str, str], Run] = {}
    for run in runs_of(study):
        first.setdefault((run.dataset, run.model), run)
    entries = [
        {
            "labels": _labels(study, run),
            "images": datasets.images(study, run.dataset)["images"],
            "segments": segments(study, run),
        }
        for run in first.values()
    ]
    title = "Masks and reconstructions of test images"
    runs = list(first.values())
    return _drawing(study, "segmentation.figures.masks", title, runs, arguments={"runs": entries})


def _curves(study: Study) -> Drawing:
    runs = [run for run in runs_of(study) if run.seed is not None]
    if not runs:
        raise NotInStudyError("it needs a model that is trained on its data set, such as SA.")
    entries = [
        {
            "labels": _labels(study, run),
            "run": representations.training(study, run.dataset, run.model, run.seed or 0),
        }
        for run in runs
    ]
    title = "Learning curves of the trained models"
    return _drawing(study, "segmentation.figures.curves", title, runs, arguments={"runs": entries})


ITEMS = [
    Item("segmentation", "table", _table),
    Item("masks", "figure", _masks),
    Item("learning_curves", "figure", _curves),
]
