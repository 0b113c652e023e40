"""The runs that a study's `segmentation:` or `probes:` section asks for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from objlens.config.errors import InputError, nearest
from objlens.config.models import Model
from objlens.config.scoring import Selection
from objlens.config.study import Study
from objlens.config.vqa_seeds import less_excluded, listed_seeds
from objlens.engine.item import NotInStudyError
from objlens.tasks.shared import representations
from objlens.tasks.shared.datasets import is_vqa_v2


class Run(NamedTuple):
    """`seed` is None for a frozen model."""

    dataset: str
    model: str
    seed: int | None


def whole_scene_sets(study: Study, names: tuple[str, ...]) -> list[str]:
    """The sets of scenes among `names`, without stand-ins for VQA-v2 or subsets of another one."""
    scenes = [name for name in names if not representations.domain(study, name).photographs]
    scenes = [name for name in scenes if not is_vqa_v2(study, name)]
    return [name for name in scenes if getattr(study.datasets[name], "of", None) not in scenes]


def selected(study: Study, section: str, suits: Callable[[Model], bool]) -> list[Run]:
    """Each data set, model and seed. A model that the section names itself must suit it."""
    chosen: Selection | None = getattr(study, section)
    place, vqa = f"studies.{study.name}.{section}", study.vqa
    if chosen is None:
        raise NotInStudyError(f"the study '{study.name}' has no {section} section. Add one.")
    if vqa is None and not (chosen.datasets and chosen.models):
        raise InputError(f"{place} has no vqa section to follow. Give it datasets and models.")
    for name in chosen.pairs.keys() - study.models.keys():
        raise InputError(
            f"{place}.pairs: there is no model '{name}'. {nearest(name, study.models)}"
        )
    paired = [name for names in chosen.pairs.values() for name in names]
    for name in (*(chosen.datasets or ()), *paired):
        if representations.domain(study, name).photographs:
            raise InputError(f"{place}.datasets: {name} has no scenes to score against. Remove it.")
    for name in chosen.models or ():
        if not suits(study.models[name]):
            raise InputError(f"{place}.models: {name} has no such score. Remove it.")

    usual = chosen.datasets or whole_scene_sets(study, vqa.datasets if vqa else ())
    return [
        Run(dataset, model, seed)
        for dataset in dict.fromkeys([*usual, *paired])
        for model in chosen.models or (vqa.models_on(dataset) if vqa else ())
        if suits(study.models[model]) and dataset in chosen.pairs.get(model, usual)
        for seed in _seeds(study, chosen, dataset, model)
    ]


def _seeds(study: Study, chosen: Selection, dataset: str, model: str) -> Sequence[int | None]:
    if not representations.is_trained(study, model):
        return [None]
    if (vqa := study.vqa) is None:
        return chosen.seeds or (0,)
    listed = listed_seeds(study, model)
    kept = [s for s in listed if any(vqa.keeps(dataset, model, depth, s) for depth in vqa.depths)]
    # The section may name a model or data set that the grid leaves out.
    return less_excluded(study, dataset, model, [*(chosen.seeds or kept or listed)])


def needed(runs: list[Run], section: str) -> list[Run]:
    """The runs of a table or figure, which cannot be empty."""
    if not runs:
        raise NotInStudyError(f"its {section} section finds nothing. Give it datasets and models.")
    return runs
