"""Warnings about entries that single out VQA runs, and find none."""

import sys
from collections.abc import Callable, Collection
from itertools import product
from typing import Any

from objlens.config.study import Study
from objlens.config.validate import SettingError
from objlens.config.vqa import COUNTED_BASELINES, VqaGrid
from objlens.config.vqa_seeds import excluded_seeds, listed_seeds

# Where in a run each list's entries stand.
AXES = {"models": 1, "depths": 2, "seeds": 3, "trained_seeds": 3, "baseline_seeds": 3}


def check_entries(study: Study, written: Collection[str]) -> None:
    """`written` holds the keys of `vqa:` that the study sets itself.

    Inherited entries may find nothing: a study often runs a part of its parent's grid.
    """
    if (vqa := study.vqa) is None:
        return
    listed = [
        (dataset, model, depth, seed)
        for model in (*vqa.models, *vqa.baselines)
        for dataset, depth, seed in product(vqa.datasets, vqa.depths, listed_seeds(study, model))
    ]
    _check_only(study.name, vqa, listed, written)
    heads = [run for run in listed if run[1] not in COUNTED_BASELINES and vqa.keeps(*run)]

    def is_excluded(entry: Any) -> bool:
        return any(
            seed == entry.seed and entry in excluded_seeds(study, dataset, model)
            for dataset, model, _, seed in heads
        )

    finds: dict[str, Callable[[Any], bool]] = {
        "only": lambda block: any(block.holds(*run) for run in listed),
        "exclude": lambda block: any(block.holds(*run) for run in listed),
        "exclude_seeds": is_excluded,
    }
    for key in (key for key in finds if key in written):
        for number, entry in enumerate(getattr(vqa, key)):
            if not finds[key](entry):
                given = vars(entry).items()
                shown = (
                    f"{name}: {list(value) if isinstance(value, tuple) else value}"
                    for name, value in given
                    if value is not None and name != "reason"
                )
                cause = f"no run matches {{{', '.join(shown)}}}. Correct or remove it."
                if key == "exclude_seeds" and _is_run(entry, heads):
                    # The seed that was meant would stay in that model's mean.
                    raise SettingError(("vqa", key, number), cause)
                _warn(study.name, f"{key}.{number}", cause)


def _is_run(entry: Any, heads: list[tuple[str, str, int, int]]) -> bool:
    return any((entry.dataset, entry.model) == run[:2] for run in heads)


def _check_only(
    study: str, vqa: VqaGrid, listed: list[tuple[str, str, int, int]], written: Collection[str]
) -> None:
    """An inherited `only` must not swallow all runs of a model, depth or seed that a study adds."""
    allowed = [run for run in listed if vqa.allows(*run)]
    for key, axis in AXES.items():
        lost = {run[axis] for run in listed} - {run[axis] for run in allowed}
        values = ", ".join(str(value) for value in getattr(vqa, key) or () if value in lost)
        if key in written and values:
            cause = f"vqa.only leaves no run with {values}. Add to it, or set 'only: []'."
            if "only" not in written:
                raise SettingError(("vqa", key), cause)
            _warn(study, key, cause)


def _warn(study: str, place: str, cause: str) -> None:
    print(f"objlens: warning: studies.{study}.vqa.{place}: {cause}", file=sys.stderr)
