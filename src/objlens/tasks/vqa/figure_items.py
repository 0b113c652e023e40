"""The VQA paper's figures of accuracy alone. docs/vqa-figures.md gives our readings.

Figures of scenes show T-15 heads on CLEVR6, CLEVRTex and the whole of Multi-dSprites, and those of
VQA-v2 show T-2 heads. Figures 3 and 14 show every depth. GFLOPs leave out the encoders.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from objlens.config.study import Study
from objlens.engine.item import Drawing, Item, NotInStudyError, extended
from objlens.tasks.shared.datasets import asks_as_the_paper, is_vqa_v2, shown
from objlens.tasks.shared.head_protocol import other_head, paper_depth
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.model_protocol import MODELS
from objlens.tasks.shared.representations import domain
from objlens.tasks.shared.scope import scoped
from objlens.tasks.shared.selection import whole_scene_sets
from objlens.tasks.vqa import choice
from objlens.tasks.vqa import size_items as sizes
from objlens.tasks.vqa.choice import at_every_depth, at_paper_depth

FILTERS = ("zero_hop", "one_hop", "two_hop", "three_hop", "same_attribute")
# Each figure's category, and the families of templates that ask such questions.
CATEGORIES = {
    18: ("Exist", FILTERS),
    19: ("Count", (*FILTERS, "and", "or")),
    20: ("Less", ("compare_integer",)),
    21: ("Greater", ("compare_integer",)),
    22: ("Equal", ("compare_integer",)),
    23: ("Compare Shape", ("compare_attribute",)),
    24: ("Compare Size", ("compare_attribute",)),
    25: ("Query Shape", (*FILTERS, "and")),
    26: ("Query Size", (*FILTERS, "and")),
}
ANSWER_TYPES = ("Number", "Yes/No")
SCENES = ("clevr6", "clevrtex", "multi_dsprites")
# The figures that have a panel for each of several data sets, and the paper's sets there.
PANELS = dict.fromkeys((2, 3, 5, 10, 14, *CATEGORIES), SCENES) | {17: (*SCENES, "vqa_v2")}
# They only plot a column of the table of accuracy, as the paper does.
REPEATS = (2, 4, *CATEGORIES, 27)
MATRICES = (10, 17)  # they name no model


def _compared(study: Study, datasets: Sequence[str], fewest: int) -> list[str]:
    """The data sets with enough models for a comparison, at the depth that is shown."""

    def models(name: str) -> int:
        return len(choice.cells(study, [name], [choice.nearest_depth(study, [name])]))

    if not (found := [name for name in datasets if models(name) >= fewest]):
        raise NotInStudyError(
            f"it compares {fewest} models or more on one data set. "
            f"Add some to studies.{study.name}.vqa.models."
        )
    return found


def _photographs(study: Study) -> list[str]:
    """VQA-v2 or its stand-in, and the user's own questions about photographs."""
    names = grid(study).datasets
    return [name for name in names if is_vqa_v2(study, name) or domain(study, name).photographs]


def _figure2(study: Study) -> Drawing:
    title, names = "Accuracy", choice.scene_sets(study)
    return at_paper_depth(study, "vqa.bars.accuracy", title, names, grid(study).baselines)


def _figure4(study: Study) -> Drawing:
    names = _photographs(study) or choice.vqa_v2(study)  # the latter says what is missing
    title = f"Accuracy on {', '.join(shown(study, name) for name in names)}"
    return at_paper_depth(study, "vqa.bars.accuracy", title, names, grid(study).baselines, 2)


def _by_depth(function: str, title: str, study: Study) -> Drawing:
    names = whole_scene_sets(study, grid(study).datasets) or _photographs(study)

    def deepened(name: str) -> bool:
        cells = choice.cells(study, [name], grid(study).depths)
        return len(cells) > len({cell.model for cell in cells})

    if not (kept := [name for name in names if deepened(name)]):
        raise NotInStudyError(f"it compares heads. Add a depth to studies.{study.name}.vqa.depths.")
    left = [f"{name} has heads of one depth only." for name in names if name not in kept]
    return extended(at_every_depth(study, function, title, kept), left)


def _figure17(study: Study) -> Drawing:
    """Scenes and VQA-v2 each have their own depth."""
    real = [name for name in grid(study).datasets if is_vqa_v2(study, name)]
    scenes = whole_scene_sets(study, grid(study).datasets) if real else choice.scene_sets(study)
    title = "Rank correlation between categories of questions"
    depths = {
        name: choice.nearest_depth(study, [name]) for name in _compared(study, [*scenes, *real], 3)
    }
    cells = [cell for n, depth in depths.items() for cell in choice.cells(study, [n], [depth])]
    heads = "; ".join(f"T-{depth} on {shown(study, name)}" for name, depth in depths.items())
    changed = scoped({(n,): other_head(d, paper_depth(study, n)) for n, d in depths.items()})
    left = [f"{name} has too few models." for name in (*scenes, *real) if name not in depths]
    found = choice.drawing(study, "vqa.ranks.categories", f"{title} ({heads})", cells)
    return extended(found, changed, left)


def _category(number: int, study: Study) -> Drawing:
    category, families = CATEGORIES[number]
    names = choice.scene_sets(study)
    _compared(study, names, 2)
    if not set(families) & set(study.questions.families):
        raise NotInStudyError(
            f"it needs {category} questions. "
            f"Add {families[0]} to studies.{study.name}.questions.families."
        )
    title = f"Accuracy on {category} questions"
    found = at_paper_depth(study, "vqa.bars.categories", title, names, grid(study).baselines)
    return extended(choice.with_floors(study, found), shown=[category])


def _figure27(study: Study) -> Drawing:
    names = choice.vqa_v2(study)
    _compared(study, names, 2)
    title = f"Accuracy by type of answer on {', '.join(shown(study, n) for n in names)}"
    found = at_paper_depth(study, "vqa.bars.categories", title, names, grid(study).baselines)
    return extended(choice.with_floors(study, found), shown=ANSWER_TYPES)


def numbered(figures: Mapping[int, Callable[[Study], Drawing]]) -> list[Item]:
    """The paper's figures of these numbers, each with the departures that all share."""
    return [
        Item(f"figure{n}", "figure", partial(_figure, n, plan), shown=partial(_is_shown, n))
        for n, plan in figures.items()
    ]


def _is_shown(number: int, study: Study) -> bool:
    return number not in REPEATS or asks_as_the_paper(study)


def _figure(number: int, plan: Callable[[Study], Drawing], study: Study) -> Drawing:
    found = choice.with_number(study, f"Figure {number}", plan(study))
    had = {"vqa_v2" if is_vqa_v2(study, name) else name for name in grid(study).datasets}
    if missing := ", ".join(name for name in PANELS.get(number, ()) if name not in had):
        found = extended(found, (), [f"These data sets of the paper's are missing: {missing}."])
    return found if number in MATRICES else _with_kinds(study, found)


def _with_kinds(study: Study, found: Drawing) -> Drawing:
    """A figure that shows models is told their order, and which are object-centric."""
    labels = [each.labels for each in found.measurements]
    labels += [run["labels"] for run in found.arguments.get("runs", ())]
    drawn = {each["model"] for each in labels}
    models = [model for model in (*MODELS, *grid(study).models) if model in drawn]
    return extended(found, kinds={model: study.models[model].kind for model in models})


FIGURES: dict[int, Callable[[Study], Drawing]] = {
    2: _figure2,
    3: partial(_by_depth, "vqa.lines.gflops", "Accuracy against the head's GFLOPs"),
    4: _figure4,
    7: sizes.figure7,
    8: sizes.figure8,
    14: partial(_by_depth, "vqa.lines.depths", "Accuracy against the head's depth"),
    15: sizes.figure15,
    16: sizes.figure16,
    17: _figure17,
    **{number: partial(_category, number) for number in CATEGORIES},
    27: _figure27,
}
ITEMS = numbered(FIGURES)
