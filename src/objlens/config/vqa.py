"""A study's `vqa:` section."""

from dataclasses import fields, replace
from itertools import product
from typing import Literal, get_args

from objlens.config.base import Section, added, setting

Baseline = Literal["majority", "family-majority", "question-only"]
BASELINES = get_args(Baseline)
# The baselines that train no head, each with its step. They have no depth and no seed.
COUNTED_BASELINES = {"majority": "majority", "family-majority": "family_majority"}


class Training(Section):
    """How one head is trained. The defaults are the paper's: Adam at a constant rate.

    The settings from `standardise` on are not in the paper. They help a short run.

    Attributes:
        standardise: Give each input channel mean 0 and deviation 1 over training questions.
        optimiser: `muon` updates the matrices by Muon, and the rest by Adam.
        initialisation: `matching` starts each layer's keys as copies of its queries, so that a
            token first attends to those like it. The input maps start larger, too.
        operand_loss: The weight of a second loss, for naming the two values that a question
            compares. It needs generated questions.
        cooldown: The last share of the steps, in which the rate falls to zero.
    """

    steps: int = setting(600_000, gt=0, le=10**9)
    batch_size: int = setting(128, gt=0, le=65_536)
    learning_rate: float = setting(1e-4, gt=0)
    attention_heads: Literal[1, 2, 4, 8, 16] = 8
    dropout: float = setting(0.1, ge=0, lt=1)
    standardise: bool = False
    optimiser: Literal["adam", "muon"] = added(before="adam")
    initialisation: Literal["default", "matching"] = added(before="default")
    operand_loss: float = added(before=0.0, ge=0, le=100)
    cooldown: float = added(before=0.0, ge=0, le=1)


class Where(Section):
    """The runs that match every key given."""

    dataset: str | None = None
    model: str | None = None
    depth: int | None = None

    def holds(self, dataset: str, model: str, depth: int) -> bool:
        pairs = zip(vars(self).values(), (dataset, model, depth), strict=True)
        return all(wanted in (None, value) for wanted, value in pairs)


class Override(Section):
    """Other training settings for some runs."""

    where: Where
    steps: int | None = setting(None, gt=0, le=10**9)
    batch_size: int | None = setting(None, gt=0, le=65_536)
    learning_rate: float | None = setting(None, gt=0)


class Runs(Section):
    """A block of the grid. A key that is left out stands for all. A baseline counts as a model."""

    datasets: tuple[str, ...] | None = setting(None, min_length=1)
    models: tuple[str, ...] | None = setting(None, min_length=1)
    depths: tuple[int, ...] | None = setting(None, min_length=1)
    seeds: tuple[int, ...] | None = setting(None, min_length=1)

    def __post_init__(self) -> None:
        if not any(vars(self).values()):
            raise ValueError("needs datasets, models, depths or seeds")

    def holds(self, dataset: str, model: str, depth: int, seed: int) -> bool:
        pairs = zip(vars(self).values(), (dataset, model, depth, seed), strict=True)
        return all(listed is None or value in listed for listed, value in pairs)


class ExcludedSeed(Section):
    """A seed whose training failed. It is left out on `dataset` and on the subsets of that."""

    dataset: str
    model: str
    seed: int
    reason: str = setting(min_length=1)


class LongRun(Section):
    """Figure 8's one head that trains for `times` the usual number of steps."""

    dataset: str
    model: str
    depth: int = setting(gt=0, le=100)
    times: int = setting(5, gt=1, le=1000)


def check_lists(section: Section, *names: str) -> None:
    """Raise unless each of these lists has distinct entries, and any seeds are usable."""
    for name in names:
        entries = getattr(section, name) or ()
        if name.endswith("seeds") and not all(0 <= seed < 2**32 for seed in entries):
            raise ValueError(f"{name} must lie between 0 and 4294967295")
        if len(set(entries)) < len(entries):
            raise ValueError(f"{name} lists an entry twice, which would count its runs twice")


class VqaGrid(Training):
    """One run for each data set, model or baseline, depth and seed.

    Attributes:
        depths: The n of each T-n head.
        seeds: Of the heads on frozen models.
        trained_seeds: Of the models that are trained here, each with one head of the same seed.
            Null takes `seeds`.
        baseline_seeds: Of the question-only baseline. Null takes `seeds`.
        only: A data set that any of these blocks covers has no runs outside them.
        overrides: Later ones win.
    """

    datasets: tuple[str, ...] = setting(min_length=1)
    models: tuple[str, ...] = setting(min_length=1)
    text_model: str
    baselines: tuple[Baseline, ...] = ("majority", "question-only")
    depths: tuple[int, ...] = setting((2,), min_length=1)
    seeds: tuple[int, ...] = setting((0,), min_length=1)
    trained_seeds: tuple[int, ...] | None = setting(None, min_length=1)
    baseline_seeds: tuple[int, ...] | None = setting(None, min_length=1)
    only: tuple[Runs, ...] = ()
    exclude: tuple[Runs, ...] = ()
    exclude_seeds: tuple[ExcludedSeed, ...] = ()
    overrides: tuple[Override, ...] = ()
    long_run: LongRun | None = None

    def __post_init__(self) -> None:
        if not all(0 < depth <= 100 for depth in self.depths):
            raise ValueError("depths must lie between 1 and 100")
        check_lists(self, "datasets", "models", "baselines", "depths")
        check_lists(self, "seeds", "trained_seeds", "baseline_seeds")

    def allows(self, dataset: str, model: str, depth: int, seed: int) -> bool:
        """Whether `only` leaves this run in."""
        blocks = [block for block in self.only if dataset in (block.datasets or [dataset])]
        return not blocks or any(block.holds(dataset, model, depth, seed) for block in blocks)

    def keeps(self, dataset: str, model: str, depth: int, seed: int) -> bool:
        """Whether `only` and `exclude` both do."""
        run = dataset, model, depth, seed
        return self.allows(*run) and not any(block.holds(*run) for block in self.exclude)

    def models_on(self, dataset: str) -> list[str]:
        """The models that are kept at some depth and seed."""
        runs = list(product(self.depths, {*self.seeds, *(self.trained_seeds or ())}))
        return [m for m in self.models if any(self.keeps(dataset, m, *run) for run in runs)]

    def training(self, dataset: str, model: str, depth: int) -> Training:
        training = Training(**{field.name: getattr(self, field.name) for field in fields(Training)})
        for override in self.overrides:
            if override.where.holds(dataset, model, depth):
                given = {k: v for k, v in vars(override).items() if k != "where" and v is not None}
                training = replace(training, **given)
        return training
