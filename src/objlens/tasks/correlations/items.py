"""The figures that set VQA beside probes (5, 10) or beside segmentation (6, 11 to 13)."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from objlens.config.study import Study
from objlens.config.trained import Trained, Vae
from objlens.engine.item import Drawing, Measurement, NotInStudyError, extended
from objlens.tasks.probes import runs as probes
from objlens.tasks.segmentation import runs as segmentation
from objlens.tasks.shared import model_protocol, representations
from objlens.tasks.shared.datasets import shown
from objlens.tasks.shared.head_protocol import other_head, paper_depth
from objlens.tasks.shared.selection import Run
from objlens.tasks.vqa import choice
from objlens.tasks.vqa import runs as vqa
from objlens.tasks.vqa.choice import substitutes
from objlens.tasks.vqa.figure_items import SCENES, numbered
from objlens.tasks.vqa.runs import Cell

DATASETS = dict(enumerate(SCENES, start=11))
FEWEST = 3  # models, for a rank correlation


def figure5(study: Study) -> Drawing:
    return _probed(study, "vqa.ranks.properties", "Accuracy against property prediction")


def figure10(study: Study) -> Drawing:
    title = "Rank correlation of property prediction with each category's accuracy"
    return _probed(study, "vqa.ranks.properties_by_category", title)


def figure6(study: Study) -> Drawing:
    names = _segmented_sets(study)
    name = "clevrtex" if "clevrtex" in names else names[0]
    return _segmented(study, "Accuracy against ARI and MSE", name, 12, ["ari", "mse"])


def every_metric(number: int, study: Study) -> Drawing:
    """A study's own data sets take, in order, the figures whose data set it does not have."""
    names = _segmented_sets(study)
    own = (name for name in names if name not in DATASETS.values())
    chosen = {n: name if name in names else next(own, None) for n, name in DATASETS.items()}
    if (name := chosen[number]) is None:
        raise NotInStudyError(
            f"it needs {DATASETS[number]} or one more data set of scenes, with an object-centric "
            f"model, under both vqa and segmentation in studies.{study.name}."
        )
    title = "Accuracy against each upstream metric"
    return _segmented(study, title, name, number, ["mse", "ari", "sc", "msc"])


def _probed(study: Study, function: str, title: str) -> Drawing:
    runs, sets = set(probes.runs_of(study)), choice.scene_sets(study)
    names = [n for n in sets if len({cell for cell, *_ in _pairs(study, [n], runs)}) >= FEWEST]
    if not names:
        raise NotInStudyError(
            f"it ranks {FEWEST} models or more on one data set. Add some under both vqa and probes "
            f"in studies.{study.name}."
        )
    left = [f"{name} has too few models with probes." for name in sets if name not in names]
    found = _beside(study, function, title, names, runs, probes.table, whole=True)
    return extended(found, departures=left)


def _slots(study: Study) -> set[Run]:
    """The object-centric models' segmentation runs. The VAE reconstructs too, but is left out."""
    runs = segmentation.runs_of(study)
    return {run for run in runs if not isinstance(study.models[run.model], Vae)}


def _segmented_sets(study: Study) -> list[str]:
    runs = _slots(study)
    names = [name for name in choice.scene_sets(study) if _pairs(study, [name], runs)]
    if not names:
        raise NotInStudyError(
            "it needs an object-centric model, such as SA, on one data set under both vqa and "
            f"segmentation in studies.{study.name}."
        )
    return names


def _segmented(study: Study, title: str, name: str, number: int, metrics: list[str]) -> Drawing:
    title, runs = f"{title} on {shown(study, name)}", _slots(study)
    found = _beside(study, "correlations.figures.scatter", title, [name], runs, segmentation.table)
    changed = [f"The data set is {name}, not {DATASETS[number]}."] * (name != DATASETS[number])
    drawn = {each.labels["model"] for each in found.measurements}
    papers = {model: model_protocol.MODELS[model] for model in model_protocol.rows(study, name)}
    slots = [m for m, kind in papers.items() if isinstance(kind, Trained) and kind.kind != "vae"]
    missing = ", ".join(model for model in slots if model not in drawn)
    stated = [f"These models of the paper's are missing: {missing}."] * bool(missing)
    return extended(found, substitutes(study, changed), stated, metrics=metrics)


def _pairs(
    study: Study, names: Sequence[str], runs: Collection[Run]
) -> list[tuple[Cell, Measurement, Run]]:
    """Each head's scores, with the one of `runs` whose features it read."""
    found = []
    for cell in choice.cells(study, names, [choice.nearest_depth(study, names)]):
        trained = representations.is_trained(study, cell.model)
        for each in vqa.accuracy(study, *cell):
            run = Run(cell.dataset, cell.model, each.labels["seed"] if trained else None)
            if run in runs:
                found.append((cell, each, run))
    return found


def _beside(
    study: Study,
    function: str,
    title: str,
    names: Sequence[str],
    runs: Collection[Run],
    table: Callable[[Study, list[Run]], Drawing],
    whole: bool = False,
) -> Drawing:
    """The heads on `names` that have one of `runs`, and what `table` measures of those."""
    if not (pairs := _pairs(study, names, runs)):
        raise NotInStudyError(
            f"the models that it needs share no depth on {', '.join(names)}. "
            f"See exclude and only under studies.{study.name}.vqa."
        )
    cells, scores, used = zip(*pairs, strict=True)
    depth, wanted = cells[0].depth, paper_depth(study, names[0])
    title, other = f"{title}, with a T-{depth} head", table(study, list(dict.fromkeys(used)))
    chosen = list(dict.fromkeys(cells))
    found = choice.drawing(study, function, title, chosen, whole=whole, scored=False)
    found = extended(found, [*other_head(depth, wanted), *other.off_protocol], other.departures)
    return replace(found, measurements=(*scores, *other.measurements))


ITEMS = numbered(
    {5: figure5, 6: figure6, 10: figure10} | {n: partial(every_metric, n) for n in DATASETS}
)
