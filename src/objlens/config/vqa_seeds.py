"""Which seeds of a model a study runs. That depends on its catalogue as well as its grid."""

from objlens.config.datasets import Subset
from objlens.config.errors import InputError
from objlens.config.models import Cnn
from objlens.config.study import Study
from objlens.config.trained import Trained
from objlens.config.vqa import ExcludedSeed


def listed_seeds(study: Study, model: str) -> tuple[int, ...]:
    """Before anything is left out. A trained model's seed is also that of its one head."""
    assert study.vqa is not None
    if model == "question-only":
        return study.vqa.baseline_seeds or study.vqa.seeds
    trained = isinstance(study.models.get(model), Trained | Cnn)
    return (study.vqa.trained_seeds if trained else None) or study.vqa.seeds


def excluded_seeds(study: Study, dataset: str, model: str) -> list[ExcludedSeed]:
    """A subset shares its parent's trained models, and so their failures."""
    names = [dataset]
    while isinstance(entry := study.datasets.get(names[-1]), Subset) and entry.of not in names:
        names.append(entry.of)
    entries = study.vqa.exclude_seeds if study.vqa else ()
    return [each for each in entries if each.model == model and each.dataset in names]


def asked_seeds(study: Study, dataset: str, model: str, depth: int) -> list[int]:
    """The seeds that `only` and `exclude` leave, before `exclude_seeds` is applied."""
    vqa = study.vqa
    assert vqa is not None
    return [seed for seed in listed_seeds(study, model) if vqa.keeps(dataset, model, depth, seed)]


def seeds(study: Study, dataset: str, model: str, depth: int) -> list[int]:
    """The seeds that are run."""
    return less_excluded(study, dataset, model, asked_seeds(study, dataset, model, depth))


def less_excluded(study: Study, dataset: str, model: str, asked: list[int]) -> list[int]:
    out = {entry.seed for entry in excluded_seeds(study, dataset, model)}
    left = [seed for seed in asked if seed not in out]
    if asked and not left:
        raise InputError(
            f"studies.{study.name}.vqa.exclude_seeds leaves {model} no seed on {dataset}. "
            "Add a seed, or list the pair under vqa.exclude."
        )
    return left
