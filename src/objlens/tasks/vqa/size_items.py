"""The figures that compare sizes of one data set: Figures 7, 8, 15 and 16."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from objlens.config.study import Study
from objlens.engine.item import Drawing, NotInStudyError, extended
from objlens.tasks.shared import datasets
from objlens.tasks.shared.head_protocol import LONG_RUN, other_head, paper_depth
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.setting_words import differences
from objlens.tasks.vqa import choice
from objlens.tasks.vqa import runs as vqa
from objlens.tasks.vqa.choice import substitutes
from objlens.tasks.vqa.runs import Cell

PAPER_SIZES = ("multi_dsprites_40k", "multi_dsprites_80k", "multi_dsprites_160k", "multi_dsprites")
SHORT_RUNS = [Cell(PAPER_SIZES[0], model, 2) for model in ("SA", "DINOv2")]


def figure7(study: Study) -> Drawing:
    smallest, *_, largest = _sizes(study)
    title = "Decrease in error, from the fewest training images to the most"
    return _reductions(study, title, [smallest, largest], [PAPER_SIZES[0], PAPER_SIZES[-1]])


def figure16(study: Study) -> Drawing:
    title = "Decrease in error, from the fewest training images to each larger set"
    return _reductions(study, title, _sizes(study), PAPER_SIZES)


def figure15(study: Study) -> Drawing:
    names = _sizes(study)
    cells = choice.cells(study, names, [choice.nearest_depth(study, names)])
    sizes = Counter(cell.model for cell in cells)
    cells = [cell for cell in cells if sizes[cell.model] > 1]
    title = "Accuracy for each number of training images"
    return _drawing(study, "vqa.bars.sizes", title, cells, PAPER_SIZES)


def figure8(study: Study) -> Drawing:
    """The long run, beside the shallow heads on the smallest subset of its data set."""
    long, long_run = vqa.long_run(study)
    smallest = _family(study, long.dataset)[0]
    cells = choice.cells(study, [smallest], [choice.nearest_depth(study, [smallest], 2)])
    papers = [cell for wanted in SHORT_RUNS for cell in cells if cell.model == wanted.model]
    # Skip the short run with the long run's data set, model and depth: its curve adds nothing.
    short = [cell for cell in papers or cells if cell != long]

    runs = [*(each for cell in short for each in vqa.heads(study, cell)), long_run]
    title = "Validation accuracy during training, with the long run"
    found = choice.drawing(
        study, "vqa.lines.curves", title, [*short, long], whole=False, scored=False
    )
    others = f"The short runs are not SA and DINOv2 with T-2 on {PAPER_SIZES[0]}."
    changed = substitutes(study, [others] * (short != SHORT_RUNS))
    changed += differences("vqa.long_run", grid(study).long_run, LONG_RUN)
    if changed or found.off_protocol:
        steps = long_run["run"].arguments["training"].steps
        changed.append(f"The long run is {long.model}'s, lengthened to {steps:,} steps.")
    return extended(found, changed, runs=runs)


def _images(study: Study, name: str) -> int | None:
    """How many training images the questions are about. None: all, and only the files know."""
    whole = datasets.source(study, name)[1]
    return datasets.train_limit(study, name) or getattr(whole, "train", None)


def _family(study: Study, name: str) -> list[str]:
    """The study's data sets with the same scenes as this one, the smallest first."""
    parent = datasets.source(study, name)[0]
    found = [each for each in grid(study).datasets if datasets.source(study, each)[0] == parent]
    return sorted(found, key=lambda each: _images(study, each) or math.inf)


def _sizes(study: Study) -> list[str]:
    """Multi-dSprites at each size, or else the first data set that has several."""
    for name in sorted(grid(study).datasets, key=lambda name: name not in PAPER_SIZES):
        family = _family(study, name)
        if _images(study, family[0]) != _images(study, family[-1]):
            return family
    raise NotInStudyError(
        "it needs one data set at two sizes. "
        f"Add a data set of the kind subset to studies.{study.name}.vqa.datasets."
    )


def _reductions(study: Study, title: str, names: Sequence[str], papers: Sequence[str]) -> Drawing:
    """Only the seeds that ran on the smallest set and on another."""
    cells = choice.cells(study, names, [choice.nearest_depth(study, names)])
    runs = [(cell, each) for cell in cells for each in vqa.accuracy(study, *cell)]
    small, large = (
        {(c.model, each.labels["seed"]) for c, each in runs if (c.dataset == names[0]) == first}
        for first in (True, False)
    )
    paired = [(c, each) for c, each in runs if (c.model, each.labels["seed"]) in small & large]
    cells = list(dict.fromkeys(cell for cell, _ in paired))
    found = _drawing(study, "vqa.bars.reductions", title, cells, papers)
    return replace(found, measurements=tuple(each for _, each in paired))


def _drawing(
    study: Study, function: str, title: str, cells: Sequence[Cell], papers: Sequence[str]
) -> Drawing:
    if not cells:
        raise NotInStudyError(
            "it needs a model that runs at two sizes of a data set. "
            f"See exclude and only under studies.{study.name}.vqa."
        )
    names = list(dict.fromkeys(cell.dataset for cell in cells))
    depth = cells[0].depth
    others = f"The data sets are {', '.join(names)}, not {', '.join(papers)}."
    changed = other_head(depth, paper_depth(study, names[0]))
    changed += substitutes(study, [others] * (names != list(papers)))
    found = choice.drawing(study, function, f"{title}, with a T-{depth} head", cells)
    images = {datasets.shown(study, name): _images(study, name) for name in names}
    return extended(found, changed, images=images)
