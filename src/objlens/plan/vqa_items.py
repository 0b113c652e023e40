"""The tables and figures of VQA accuracy."""

from collections.abc import Sequence
from functools import partial

from objlens.config.study import PAPER, Study
from objlens.plan import model_protocol, vqa
from objlens.plan.datasets import PAPER_SCENES, shown
from objlens.plan.item import Drawing, Item, NotInStudyError
from objlens.plan.selection import whole_scene_sets
from objlens.plan.vqa_protocol import is_vqa_v2, off_protocol, other_departures, paper_depth

# Table 13 is on whichever entry has the kind vqa_v2.
TABLE_DATASETS = dict(enumerate(PAPER_SCENES, start=7))


def _at_paper_depth(
    study: Study, function: str, title: str, datasets: Sequence[str], baselines: Sequence[str] = ()
) -> Drawing:
    """The runs on `datasets` with the head that the paper reports, or the study's nearest."""
    grid, wanted = vqa.grid(study), paper_depth(study, datasets[0])
    depth = min(grid.depths, key=lambda depth: abs(depth - wanted))
    models = {name: [*_rows(study, name), *baselines] for name in datasets}
    changed = [] if depth == wanted else [f"The head is T-{depth}, not T-{wanted}."]
    changed += [
        line for name in datasets for line in off_protocol(study, name, models[name], depth)
    ]
    return Drawing(
        function,
        f"{title}, with a T-{depth} head",
        measurements=tuple(
            measurement
            for dataset in datasets
            for model in models[dataset]
            for measurement in vqa.accuracy(study, dataset, model, depth)
        ),
        off_protocol=tuple(dict.fromkeys(changed)),
        departures=tuple(line for d in datasets for line in other_departures(study, d, models[d])),
    )


def _rows(study: Study, dataset: str) -> list[str]:
    """The models in a numbered table or figure. Only other studies may add to the paper's."""
    models = vqa.grid(study).models_on(dataset)
    if study.name == PAPER:
        models = [model for model in models if model in model_protocol.rows(study, dataset)]
    if not models:
        raise NotInStudyError(
            f"it has no model on {dataset}. See studies.{study.name}.vqa.exclude."
        )
    return models


def _needs(study: Study, datasets: list[str], wanted: str) -> list[str]:
    if not datasets:
        raise NotInStudyError(f"it needs {wanted}. Add that to studies.{study.name}.vqa.datasets.")
    return datasets


def _vqa_v2(study: Study) -> list[str]:
    found = [name for name in vqa.grid(study).datasets if is_vqa_v2(study, name)]
    return _needs(study, found, "a data set of the kind vqa_v2")


def _table(number: int, study: Study) -> Drawing:
    if number in TABLE_DATASETS:
        name = TABLE_DATASETS[number]
        _needs(study, [name] if name in vqa.grid(study).datasets else [], f"the data set {name}")
    else:
        name = _vqa_v2(study)[0]
    title = f"Table {number}. Accuracy on {shown(study, name)}"
    return _at_paper_depth(study, "accuracy.table", title, [name])


def _figure2(study: Study) -> Drawing:
    grid = vqa.grid(study)
    # The paper shows Multi-dSprites at its full size only.
    whole = whole_scene_sets(study, grid.datasets)
    datasets = _needs(study, whole, "a data set of scenes, such as sprites")
    return _at_paper_depth(study, "accuracy.bars", "Figure 2. Accuracy", datasets, grid.baselines)


def _figure4(study: Study) -> Drawing:
    title = "Figure 4. Accuracy on VQA-v2"
    return _at_paper_depth(study, "accuracy.bars", title, _vqa_v2(study), vqa.grid(study).baselines)


def _everything(study: Study) -> Drawing:
    grid = vqa.grid(study)
    models = {name: [*grid.models_on(name), *grid.baselines] for name in grid.datasets}
    changed = (
        line
        for dataset in grid.datasets
        for depth in grid.depths
        for line in off_protocol(study, dataset, models[dataset], depth)
    )
    return Drawing(
        "accuracy.overview",
        "VQA accuracy on unseen images",
        measurements=tuple(vqa.measurements(study)),
        off_protocol=tuple(dict.fromkeys(changed)),
        departures=tuple(x for d in grid.datasets for x in other_departures(study, d, models[d])),
    )


ITEMS = [
    Item("accuracy", "table", _everything),
    Item("figure2", "figure", _figure2),
    Item("figure4", "figure", _figure4),
    *(Item(f"table{number}", "table", partial(_table, number)) for number in range(7, 14)),
]
