"""The tables and figures of VQA accuracy."""

from dataclasses import replace
from functools import partial

from objlens.config.study import Study
from objlens.config.vqa import COUNTED_BASELINES
from objlens.engine.item import Drawing, Item, NotInStudyError
from objlens.tasks.shared import datasets, model_protocol
from objlens.tasks.shared.datasets import PAPER_SCENES, shown
from objlens.tasks.shared.gallery_items import gallery, model_name
from objlens.tasks.shared.heads import grid
from objlens.tasks.vqa import choice
from objlens.tasks.vqa import runs as vqa

TABLES = range(7, 14)
# Table 13 is on whichever entry has the kind vqa_v2.
TABLE_DATASETS = dict(enumerate(PAPER_SCENES, start=7))


def _dataset(number: int, study: Study) -> str:
    if number in TABLE_DATASETS:
        return choice.named(study, TABLE_DATASETS[number])
    return choice.vqa_v2(study)[0]


def _table(number: int, study: Study) -> Drawing:
    name = _dataset(number, study)
    title = f"Table {number}. Accuracy on {shown(study, name)}"
    # Table 13's blind head is in Figure 4, as in the paper.
    blind = ["question-only"] * (number in TABLE_DATASETS)
    found = choice.at_paper_depth(study, "vqa.tables.table", title, [name], blind)
    return choice.with_counts(study, choice.with_floors(study, found), [name])


def _against_paper(number: int, study: Study) -> Drawing:
    ours, name = _table(number, study), _dataset(number, study)
    if not set(choice.rows(study, name)) & set(model_protocol.rows(study, name)):
        raise NotInStudyError(f"it has none of the models in the paper's Table {number}.")
    at_protocol = not (ours.off_protocol or datasets.off_protocol(study, name))
    warning = "" if at_protocol else "NOT AT THE PAPER'S PROTOCOL. "
    return replace(
        ours,
        function="vqa.published_accuracy.comparison",
        title=f"{warning}{ours.title}, beside the published values",
        arguments={**ours.arguments, "number": number, "at_protocol": at_protocol},
    )


def _everything(study: Study) -> Drawing:
    cells = [cell for name in grid(study).datasets for cell in vqa.cells(study, name)]
    found = choice.drawing(study, "vqa.tables.overview", "VQA accuracy on unseen images", cells)
    return choice.with_counts(study, choice.with_floors(study, found), grid(study).datasets)


def _curves(study: Study) -> Drawing:
    cells = (cell for name in grid(study).datasets for cell in vqa.cells(study, name))
    runs = [each for c in cells if c.model not in COUNTED_BASELINES for each in vqa.heads(study, c)]
    return Drawing("vqa.curves.rows", "Learning curves of the heads", {"runs": runs})


def _gallery(study: Study) -> Drawing:
    first, cells = grid(study).datasets[0], dict[str, vqa.Cell]()
    for cell in vqa.cells(study, first):
        if cell.model in study.models and "weights" in vqa.labels(study, first, cell.model):
            cells.setdefault(cell.model, cell)
    base = choice.drawing(study, "", "", [*cells.values()], whole=False, scored=False)
    runs = (vqa.accuracy(study, *cell)[0] for cell in cells.values())
    named = ((f"{model_name(r)}, T-{r.labels['depth']}, seed {r.labels['seed']}", r) for r in runs)
    return gallery(study, base, "vqa.gallery.answers", "Answers", first, named)


ITEMS = [
    Item("accuracy", "table", _everything),
    *(Item(f"table{number}", "table", partial(_table, number)) for number in TABLES),
    *(Item(f"table{n}_vs_paper", "table", partial(_against_paper, n)) for n in TABLES),
    Item("head_curves", "data", _curves),
    Item("gallery", "figure", _gallery),
]
