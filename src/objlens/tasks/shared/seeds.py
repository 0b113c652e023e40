"""The seeds that a study runs, of each model on each data set."""

from objlens.config.errors import InputError
from objlens.config.study import Study
from objlens.config.vqa_seeds import excluded_seeds, listed_seeds
from objlens.tasks.shared.heads import grid


def asked_seeds(study: Study, dataset: str, model: str, depth: int) -> list[int]:
    """The seeds that `only` and `exclude` leave, before `exclude_seeds` is applied."""
    vqa = grid(study)
    return [seed for seed in listed_seeds(study, model) if vqa.keeps(dataset, model, depth, seed)]


def seeds(study: Study, dataset: str, model: str, depth: int) -> list[int]:
    """The seeds that are run."""
    asked = asked_seeds(study, dataset, model, depth)
    return less_excluded(study, dataset, model, asked)


def less_excluded(study: Study, dataset: str, model: str, asked: list[int]) -> list[int]:
    out = {entry.seed for entry in excluded_seeds(study, dataset, model)}
    left = [seed for seed in asked if seed not in out]
    if asked and not left:
        raise InputError(
            f"studies.{study.name}.vqa.exclude_seeds leaves {model} no seed on {dataset}. "
            "Add a seed, or list the pair under vqa.exclude."
        )
    return left
