"""The table and the figure that describe a study's questions."""

from typing import Any

from objlens.config.study import Study
from objlens.engine.item import Drawing, Item, extended
from objlens.tasks.shared import datasets
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.questions import departures, off_protocol, protocol, questions
from objlens.tasks.shared.representations import domain
from objlens.tasks.shared.scope import scoped
from objlens.tasks.vqa.choice import with_counts, with_number


def _drawing(study: Study, function: str, title: str, **arguments: Any) -> Drawing:
    names = grid(study).datasets
    found = [line for name in names for line in datasets.departures(study, name)]
    found += scoped({(name,): departures(study, name) for name in names})
    arguments["questions"] = {datasets.shown(study, n): questions(study, n) for n in names}
    changed = scoped({(name,): off_protocol(study, name) for name in names})
    said = tuple(scoped({(name,): protocol(study, name) for name in names}))
    return extended(Drawing(function, title, arguments, protocol=said), changed, found)


def _table6(study: Study) -> Drawing:
    names = {datasets.shown(study, name): name for name in grid(study).datasets}
    images = {label: datasets.images(study, name)["images"] for label, name in names.items()}
    slots = {label: domain(study, name).slots for label, name in names.items()}
    title = "Slots, answers and split sizes"
    found = _drawing(study, "vqa.question_tables.sizes", title, images=images, slots=slots)
    return with_number(study, "Table 6", with_counts(study, found, grid(study).datasets))


def _figure9(study: Study) -> Drawing:
    found = _drawing(study, "vqa.question_tables.shares", "Question categories per data set")
    return with_number(study, "Figure 9", found)


ITEMS = [
    Item("table6", "table", _table6, shown=datasets.asks_as_the_paper),
    Item("figure9", "figure", _figure9),
]
