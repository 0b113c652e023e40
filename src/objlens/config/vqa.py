"""A study's `vqa:` section."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from objlens.config.base import Section, setting

Baseline = Literal["majority", "question-only"]


@dataclass(frozen=True, kw_only=True)
class Training(Section):
    """How one head is trained: Adam at a constant rate, on cross-entropy.

    Attributes:
        standardise: Give each input channel mean 0 and deviation 1 over training questions.
    """

    steps: int = setting(600_000, gt=0, le=10**9)
    batch_size: int = setting(128, gt=0, le=65_536)
    learning_rate: float = setting(1e-4, gt=0)
    attention_heads: Literal[1, 2, 4, 8, 16] = 8
    dropout: float = setting(0.1, ge=0, lt=1)
    standardise: bool = False


@dataclass(frozen=True, kw_only=True)
class Where(Section):
    """The runs that match every key given."""

    dataset: str | None = None
    model: str | None = None
    depth: int | None = None


@dataclass(frozen=True, kw_only=True)
class Override(Section):
    """Other training settings for some runs."""

    where: Where
    steps: int | None = setting(None, gt=0, le=10**9)
    batch_size: int | None = setting(None, gt=0, le=65_536)
    learning_rate: float | None = setting(None, gt=0)


@dataclass(frozen=True, kw_only=True)
class Exclusion(Section):
    """Models that are not run on some data sets."""

    datasets: tuple[str, ...] = setting(min_length=1)
    models: tuple[str, ...] = setting(min_length=1)


def check_lists(section: Section, *names: str) -> None:
    """Raise unless each of these lists has distinct entries, and any seeds are usable."""
    for name in names:
        entries = getattr(section, name) or ()
        if name.endswith("seeds") and not all(0 <= seed < 2**32 for seed in entries):
            raise ValueError(f"{name} must lie between 0 and 4294967295")
        if len(set(entries)) < len(entries):
            raise ValueError(f"{name} lists an entry twice, which would count its runs twice")


@dataclass(frozen=True, kw_only=True)
class VqaGrid(Training):
    """One run for each data set, model or baseline, depth and seed.

    Attributes:
        depths: The n of each T-n head.
        seeds: Of the heads on frozen models, and of the question-only baseline.
        trained_seeds: Of the models that are trained here, each with one head of the same seed.
            Null takes `seeds`.
        overrides: Later ones win.
    """

    datasets: tuple[str, ...] = setting(min_length=1)
    models: tuple[str, ...] = setting(min_length=1)
    text_model: str
    baselines: tuple[Baseline, ...] = ("majority", "question-only")
    depths: tuple[int, ...] = setting((2,), min_length=1)
    seeds: tuple[int, ...] = setting((0,), min_length=1)
    trained_seeds: tuple[int, ...] | None = setting(None, min_length=1)
    exclude: tuple[Exclusion, ...] = ()
    overrides: tuple[Override, ...] = ()

    def __post_init__(self) -> None:
        if not all(0 < depth <= 100 for depth in self.depths):
            raise ValueError("depths must lie between 1 and 100")
        check_lists(self, "datasets", "models", "baselines", "depths", "seeds", "trained_seeds")

    def models_on(self, dataset: str) -> list[str]:
        out = {model for rule in self.exclude if dataset in rule.datasets for model in rule.models}
        return [model for model in self.models if model not in out]

    def training(self, dataset: str, model: str, depth: int) -> Training:
        training = Training(**{field.name: getattr(self, field.name) for field in fields(Training)})
        run = {"dataset": dataset, "model": model, "depth": depth}
        for override in self.overrides:
            if all(wanted in (None, run[key]) for key, wanted in vars(override.where).items()):
                given = {k: v for k, v in vars(override).items() if k != "where" and v is not None}
                training = replace(training, **given)
        return training
