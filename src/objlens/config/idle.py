"""Entries that single out some runs, and match none."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

from objlens.config.errors import warn
from objlens.config.methods import BackboneMethod
from objlens.config.study import Study
from objlens.config.validate import SettingError
from objlens.config.vqa import COUNTED_BASELINES, VqaGrid, Where
from objlens.config.vqa_seeds import excluded_seeds, listed_seeds

# A data set, a model, a depth and a seed; and where in it each list's entries stand.
Run = tuple[str, str, int, int]
AXES = {"models": 1, "depths": 2, "seeds": 3, "trained_seeds": 3, "baseline_seeds": 3}


def refuse_idle(study: Study, written: Mapping[str, Any], heirs: Sequence[Study]) -> None:
    """Each entry that the study writes itself must find a run there, or in a study that extends it.

    These entries give runs other settings, and the runs meant would go without them.

    Args:
        written: The study's own part of `params.yaml`.
        heirs: The study, and all that extend it.
    """
    if study.vqa and "overrides" in (written.get("vqa") or ()):
        for number, override in enumerate(study.vqa.overrides):
            if not any(_trains(heir, override.where) for heir in heirs):
                raise SettingError(("vqa", "overrides", number), _no_match(override.where))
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


def check_entries(study: Study, written: Collection[str]) -> None:
    """`written` holds the keys of `vqa:` that the study sets itself.

    Inherited entries may find nothing: a study often runs a part of its parent's grid.
    """
    if (vqa := study.vqa) is None:
        return
    listed = _listed(study, vqa)
    heads = _heads(study, vqa) if "exclude_seeds" in written else []
    allowed = [run for run in listed if vqa.allows(*run)]
    # An inherited `only` must not swallow all runs of a model, depth or seed that a study adds.
    for key, axis in AXES.items():
        lost = {run[axis] for run in listed} - {run[axis] for run in allowed}
        values = ", ".join(str(value) for value in getattr(vqa, key) or () if value in lost)
        if key in written and values:
            cause = f"vqa.only leaves no run with {values}. Add to it, or set 'only: []'."
            if "only" not in written:
                raise SettingError(("vqa", key), cause)
            warn(f"studies.{study.name}.vqa.{key}: {cause}")

    def finds(key: str, entry: Any) -> bool:
        if key != "exclude_seeds":
            return any(entry.holds(*run) for run in listed)
        return any(
            seed == entry.seed and entry in excluded_seeds(study, dataset, model)
            for dataset, model, _, seed in heads
        )

    for key in ("only", "exclude", "exclude_seeds"):
        for number, entry in enumerate(getattr(vqa, key) if key in written else ()):
            if finds(key, entry):
                continue
            if key == "exclude_seeds" and (entry.dataset, entry.model) in {r[:2] for r in heads}:
                # The seed that was meant would stay in that model's mean.
                raise SettingError(("vqa", key, number), _no_match(entry))
            warn(f"studies.{study.name}.vqa.{key}.{number}: {_no_match(entry)}")


def _listed(study: Study, vqa: VqaGrid) -> list[Run]:
    return [
        (dataset, model, depth, seed)
        for model in (*vqa.models, *vqa.baselines)
        for dataset, depth, seed in product(vqa.datasets, vqa.depths, listed_seeds(study, model))
    ]


def _heads(study: Study, vqa: VqaGrid) -> list[Run]:
    kept = (run for run in _listed(study, vqa) if vqa.keeps(*run))
    return [run for run in kept if run[1] not in COUNTED_BASELINES]


def _trains(study: Study, where: Where) -> bool:
    """Whether the study trains a head there."""
    if (vqa := study.vqa) is None:
        return False
    if (long := vqa.long_run) and where.holds(long.dataset, long.model, long.depth):
        return True
    return any(where.holds(*run[:3]) for run in _heads(study, vqa))


def _no_match(entry: Any) -> str:
    shown = ", ".join(
        f"{name}: {list(value) if isinstance(value, tuple) else value}"
        for name, value in vars(entry).items()
        if value is not None and name != "reason"
    )
    return f"no run matches {{{shown}}}. Correct or remove it."
