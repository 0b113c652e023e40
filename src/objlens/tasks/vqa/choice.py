"""Choosing the VQA runs of a table or figure, with every way in which they depart from the paper.

Each function raises `NotInStudyError` if the study has nothing of what it is asked for.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from objlens.config.study import PAPER, Study
from objlens.engine.artifact import Outside
from objlens.engine.item import Drawing, NotInStudyError, extended
from objlens.tasks.shared import head_protocol, model_protocol, paper_counts
from objlens.tasks.shared.datasets import asks_as_the_paper, is_vqa_v2, shown
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.questions import questions
from objlens.tasks.shared.scope import scoped
from objlens.tasks.shared.selection import whole_scene_sets
from objlens.tasks.vqa import runs as vqa
from objlens.tasks.vqa.runs import Cell


def with_number(study: Study, number: str, base: Drawing) -> Drawing:
    """Put `number`, such as `Figure 2`, in the title, but only if the study follows the paper."""
    return replace(base, title=f"{number}. {base.title}") if asks_as_the_paper(study) else base


def needs(study: Study, datasets: list[str], wanted: str) -> list[str]:
    if not datasets:
        raise NotInStudyError(f"it needs {wanted}. Add that to studies.{study.name}.vqa.datasets.")
    return datasets


def substitutes(study: Study, lines: list[str]) -> list[str]:
    """Pass on `lines`, which name what a figure shows in place of the paper's runs.

    The study `paper` allows no substitute, so there any such line raises an error.
    """
    if lines and study.name == PAPER:
        raise NotInStudyError(f"studies.{PAPER}.vqa lacks the paper's runs. {' '.join(lines)}")
    return lines


def named(study: Study, dataset: str) -> str:
    """One data set that an item knows by name, such as `clevrtex`."""
    found = [name for name in grid(study).datasets if name == dataset]
    return needs(study, found, f"the data set {dataset}")[0]


def vqa_v2(study: Study) -> list[str]:
    found = [name for name in grid(study).datasets if is_vqa_v2(study, name)]
    return needs(study, found, "a data set of the kind vqa_v2")


def scene_sets(study: Study) -> list[str]:
    """The study's sets of scenes, without subsets: the paper shows Multi-dSprites at full size."""
    found = whole_scene_sets(study, grid(study).datasets)
    return needs(study, found, "a data set of scenes, such as sprites")


def rows(study: Study, dataset: str) -> list[str]:
    """The models in a numbered table or figure: the paper's in its order, then the study's own.

    The `paper` study shows none of its own.
    """
    ran = dict.fromkeys(c.model for c in vqa.cells(study, dataset) if c.model in study.models)
    known = model_protocol.rows(study, dataset) if study.name == PAPER else model_protocol.MODELS
    models = [model for model in known if model in ran]
    if study.name != PAPER:
        models += [model for model in ran if model not in known]
    if not models:
        raise NotInStudyError(
            f"it has no model on {dataset}. See exclude and only under studies.{study.name}.vqa."
        )
    return models


def cells(
    study: Study, datasets: Sequence[str], depths: Sequence[int], baselines: Sequence[str] = ()
) -> list[Cell]:
    """The rows and these baselines, at these depths, wherever the grid has them."""
    found = []
    for name in datasets:
        ran = set(vqa.cells(study, name))
        wanted = (
            Cell(name, m, depth) for m in (*rows(study, name), *baselines) for depth in depths
        )
        found += [cell for cell in wanted if cell in ran]
    return found


def nearest_depth(study: Study, datasets: Sequence[str], wanted: int | None = None) -> int:
    """The depth nearest to `wanted` (by default the paper's) that all these data sets have."""
    target = wanted or head_protocol.paper_depth(study, datasets[0])
    every = grid(study).depths
    had = [{cell.depth for cell in cells(study, [name], every)} for name in datasets]
    depths = [depth for depth in every if all(depth in each for each in had)]
    if not depths:
        raise NotInStudyError(
            f"{', '.join(datasets)} share no depth. "
            f"See exclude and only under studies.{study.name}.vqa."
        )
    return min(depths, key=lambda depth: abs(depth - target))


def drawing(
    study: Study,
    function: str,
    title: str,
    chosen: Sequence[Cell],
    *,
    whole: bool = True,
    scored: bool = True,
) -> Drawing:
    """A drawing of these cells.

    Args:
        whole: Whether the paper's item shows all of its models, so that others are missed.
        scored: Whether it takes their accuracies, as `measurements`.
    """
    changed = head_protocol.off_protocol(study, chosen)
    found = [*head_protocol.other_departures(study, chosen)]
    names = dict.fromkeys(cell.dataset for cell in chosen)
    for name in names if whole else ():
        shown_there = (c.model for c in chosen if c.dataset == name and c.model in study.models)
        papers = model_protocol.rows(study, name)
        lines = head_protocol.row_departures(papers, [*dict.fromkeys(shown_there)])
        found += [f"{name}: {line}" if len(names) > 1 else line for line in lines]
    measurements = tuple(vqa.accuracies(study, list(chosen))) if scored else ()
    protocol = tuple(head_protocol.protocol(study, chosen))
    base = Drawing(function, title, measurements=measurements, protocol=protocol)
    return extended(base, changed, found)


def with_floors(study: Study, base: Drawing) -> Drawing:
    """Give a drawing the question sets, so that it can note categories still at their baseline.

    The sets are read if they are stored, and never made again for the note.
    """
    paths = {shown(study, name): questions(study, name).path for name in grid(study).datasets}
    drawn = {each.labels["dataset"] for each in base.measurements}
    return extended(base, questions={n: Outside(None, p) for n, p in paths.items() if n in drawn})


def with_counts(study: Study, base: Drawing, names: Iterable[str]) -> Drawing:
    """Give a table the paper's counts of these data sets, so that it can note a difference."""
    counts = {name: found for name in names if (found := paper_counts.expected(study, name))}
    return extended(base, paper_counts=counts) if counts else base


def at_paper_depth(
    study: Study,
    function: str,
    title: str,
    datasets: Sequence[str],
    baselines: Sequence[str] = (),
    wanted: int | None = None,
) -> Drawing:
    """The runs on `datasets` with the head that the paper reports, or the study's nearest."""
    wanted = wanted or head_protocol.paper_depth(study, datasets[0])
    depth = nearest_depth(study, datasets, wanted)
    chosen = cells(study, datasets, [depth], baselines)
    found = drawing(study, function, f"{title}, with a T-{depth} head", chosen)
    return extended(found, head_protocol.other_head(depth, wanted))


def at_every_depth(study: Study, function: str, title: str, datasets: Sequence[str]) -> Drawing:
    chosen = cells(study, datasets, sorted(grid(study).depths))
    said = {}
    for pair in dict.fromkeys(cell[:2] for cell in chosen):
        depths = tuple(cell.depth for cell in chosen if cell[:2] == pair)
        ours, papers = (", ".join(f"T-{d}" for d in ds) for ds in (depths, head_protocol.DEPTHS))
        said[pair] = [f"Models have the heads {ours}, not {papers}."] * (ours != papers)
    return extended(drawing(study, function, title, chosen), scoped(said))
