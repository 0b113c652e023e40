"""What a study publishes of its verdicts, and of the quick scores."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from objlens.config.study import PAPER, Study
from objlens.engine.artifact import Artifact
from objlens.engine.item import Drawing, Item, Measurement, NotInStudyError
from objlens.report.weakness import PART, SPLITS
from objlens.tasks.scorecard import pictured, runs, verdicts
from objlens.tasks.scorecard.departures import with_departures
from objlens.tasks.shared import datasets


def scorecard_verdicts(study: Study) -> Artifact:
    if study.name == PAPER:
        raise NotInStudyError("neither paper has one. Ask for it in a study of your own.")
    if not verdicts.compared(study):
        raise NotInStudyError(
            f"it needs image models. Add a section `scorecard` to studies.{study.name}."
        )
    return verdicts.judged(study, verdicts.SCORED)


def _protocols(study: Study) -> list[dict[str, Any]]:
    return [each.protocol() for each in runs.every(study)] if study.scorecard else []


def _scorecard(study: Study) -> Drawing:
    arguments = {"verdicts": scorecard_verdicts(study), "taken": _protocols(study)}
    title = "Each score, with its interval and verdict"
    return with_departures(study, Drawing("scorecard.tables.table", title, arguments))


def _findings(study: Study) -> Drawing:
    if study.name == PAPER:
        raise NotInStudyError("neither paper has one. Ask for it in a study of your own.")
    arguments = {"verdicts": verdicts.judged(study)}
    return Drawing("scorecard.intervals.figure", "Every score, with its 95% interval", arguments)


def _for_paper(study: Study) -> Drawing:
    arguments: dict[str, Any] = {"verdicts": scorecard_verdicts(study), "study": study.name}
    arguments["taken"] = _protocols(study)
    drawing = Drawing("scorecard.tables.for_paper", "Scores of each model", arguments)
    return with_departures(study, drawing)


def _by_layer(form: str, study: Study) -> Drawing:
    found = [r for each in runs.every(study) for m in each.backbone_models for r in each.scores(m)]
    found = found if runs.section(study).layers else []
    return _sweep(study, form, "layers", "Layer", "Scores by layer", found)


def _by_size(form: str, study: Study) -> Drawing:
    found = [run for each in runs.every(study) for at in each.by_size().values() for run in at]
    return _sweep(study, form, "image_sizes", "Pixels", "Scores by input size", found)


def _by_checkpoint(form: str, study: Study) -> Drawing:
    found = [pair for each in runs.every(study) for pair in each.by_checkpoint()]
    places = {run.labels["method"]: step for step, run in found}
    title = "Scores over the checkpoints of a run"
    return _sweep(study, form, "checkpoints", "Checkpoint", title, [r for _, r in found], places)


def _sweep(
    study: Study,
    form: str,
    key: str,
    axis: str,
    title: str,
    found: Sequence[Measurement],
    places: dict[str, int] | None = None,
) -> Drawing:
    if not found:
        raise NotInStudyError(f"it needs a backbone, and studies.{study.name}.scorecard.{key}.")
    baselines = (each.baselines() for each in runs.every(study))
    arguments = {"axis": axis, "places": places}
    return Drawing(f"scorecard.sweeps.{form}", title, arguments, (*found, *baselines))


def _by_image(form: str, study: Study) -> Drawing:
    if len(runs.section(study).models) < 2:
        raise NotInStudyError(f"it needs two models under studies.{study.name}.scorecard.models.")
    data = [
        {"name": datasets.shown(study, each.dataset), "scores": pictured.scores(each)}
        for each in runs.every(study)
    ]
    arguments = {"verdicts": verdicts.judged(study, ("scorecard",)), "data": data}
    titles = {
        "figure": "The first model and its best rival, image by image",
        "table": "The first model's best and worst images against its best rival",
    }
    return Drawing(f"scorecard.disagreements.{form}", titles[form], arguments)


def _stored(study: Study) -> dict[str, dict[str, list[Artifact]]]:
    return {
        datasets.shown(study, each.dataset): {
            model: [run.scores for run in each.scores(model)] for model in each.section.models
        }
        for each in runs.every(study)
    }


def per_object(study: Study) -> Drawing:
    arguments = {"stored": _stored(study)}
    return Drawing("scorecard.objects.per_object", "Scores of each object", arguments)


def splits(study: Study) -> Drawing:
    models = runs.section(study).models
    if len(models) < 2 or (first := study.answer_for or models[0]) not in models:
        raise NotInStudyError(
            f"it needs the first model and a rival under studies.{study.name}.scorecard.models."
        )
    arguments = {"model": first, "verdicts": verdicts.judged(study, ("scorecard",))}
    title = "Gaps by size, class and crowding"
    return Drawing("scorecard.splits.splits", title, arguments | {"stored": _stored(study)})


def _by_group(study: Study) -> Drawing:
    model = (every := splits(study)).arguments["model"]
    title = f"{model} less its rivals, by objects' size, crowding and class"
    arguments = {"model": model, "splits": every.artifact(SPLITS)}
    return Drawing("scorecard.weakness.table", title, arguments)


DETAILS = {
    "by_image": _by_image,
    "by_layer": _by_layer,
    "by_checkpoint": _by_checkpoint,
    "by_size": _by_size,
}
PARTS = {
    "by_image": "By image",
    "by_layer": "By layer",
    "by_checkpoint": "By checkpoint",
    "by_size": "By size",
}
ENDINGS: dict[Literal["figure", "table"], str] = {"figure": "_plot", "table": ""}
ITEMS = [
    Item("findings", "figure", _findings, part="Findings"),
    Item("by_group", "table", _by_group, part=PART),
    Item("scorecard_paper", "table", _for_paper, part="Scorecard"),
    Item("scorecard", "table", _scorecard, part="Scorecard"),
    Item("differences", "data", verdicts.differences),
    # At the papers' sizes it has millions of rows, which no page could carry.
    Item("per_image", "data", verdicts.per_image, "Findings", lambda study: study.name != PAPER),
    Item("per_object", "data", per_object, "Findings"),
    Item(SPLITS, "data", splits, "Findings"),
    *(
        Item(name + ending, kind, partial(plan, kind), part=PARTS.get(name))
        for name, plan in DETAILS.items()
        for kind, ending in ENDINGS.items()
    ),
]
