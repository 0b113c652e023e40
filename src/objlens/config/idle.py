"""Entries that give some runs other settings, and match none: the runs meant would go without."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from objlens.config.methods import BackboneMethod
from objlens.config.study import Study
from objlens.config.validate import SettingError
from objlens.config.vqa import COUNTED_BASELINES, Where
from objlens.config.vqa_seeds import listed_seeds


def refuse_idle(study: Study, written: Mapping[str, Any], heirs: Sequence[Study]) -> None:
    """Each entry that the study writes itself must find a run there, or in a study that extends it.

    Args:
        written: The study's own part of `params.yaml`.
        heirs: The study, and all that extend it.
    """
    if study.vqa and "overrides" in (written.get("vqa") or ()):
        for number, override in enumerate(study.vqa.overrides):
            if not any(_trains(heir, override.where) for heir in heirs):
                given = vars(override.where).items()
                shown = ", ".join(f"{key}: {value}" for key, value in given if value is not None)
                cause = f"no run matches {{{shown}}}. Correct or remove it."
                raise SettingError(("vqa", "overrides", number), cause)
    for method in (written.get("discovery") or {}).get("pairs") or ():
        if method not in study.methods:
            continue  # planning offers the nearest name
        if not isinstance(study.methods[method], BackboneMethod):
            cause = f"{method} reads no backbone. Remove the entry."
        elif not any(heir.discovery and method in heir.discovery.methods for heir in heirs):
            cause = f"no run matches. Add {method} to discovery.methods, or remove the entry."
        else:
            continue
        raise SettingError(("discovery", "pairs", method), cause)


def _trains(study: Study, where: Where) -> bool:
    """Whether the study trains a head there."""
    if (vqa := study.vqa) is None:
        return False
    if (long := vqa.long_run) and where.holds(long.dataset, long.model, long.depth):
        return True
    models = [model for model in (*vqa.models, *vqa.baselines) if model not in COUNTED_BASELINES]
    return any(
        vqa.keeps(*cell, seed)
        for cell in product(vqa.datasets, models, vqa.depths)
        if where.holds(*cell)
        for seed in listed_seeds(study, cell[1])
    )
