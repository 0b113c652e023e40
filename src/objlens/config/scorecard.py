"""A study's `scorecard:` section: the scores that need no training."""

from dataclasses import field
from typing import Literal

from objlens.config.base import setting
from objlens.config.scores import Quick
from objlens.config.vqa import check_lists

LARGEST_SIZE, MOST_CHECKPOINTS = 2048, 200


class Scorecard(Quick):
    """Every model on every data set, beside the baselines.

    Attributes:
        image_size: Of the square that each backbone sees. Null keeps each model's own.
        seeds: Of the models that are trained on the data set.
        random_weights: Also score each backbone's architecture with random weights, as a baseline.
        layers: Also score these layers of each backbone, counted from 0.
        image_sizes: Also score each backbone at these sizes.
        checkpoints: For a model named here, a pattern of files, such as `runs/epoch*.pth`. Each
            is also scored, in place of the `source` of the model's backbone.
        per_object: Take again the scores that an earlier release stored without objects' values.
    """

    datasets: tuple[str, ...] = setting(min_length=1)
    models: tuple[str, ...] = setting(min_length=1)
    image_size: int | None = setting(None, ge=8, le=LARGEST_SIZE)
    seeds: tuple[int, ...] = setting((0,), min_length=1)
    random_weights: bool = True
    layers: Literal["all"] | tuple[int, ...] = ()
    image_sizes: tuple[int, ...] = ()
    checkpoints: dict[str, str] = field(default_factory=dict)
    per_object: bool = False

    def __post_init__(self) -> None:
        check_lists(self, "datasets", "models", "seeds", "image_sizes")
        if not all(8 <= size <= LARGEST_SIZE for size in self.image_sizes):
            raise ValueError(f"image_sizes: a size must lie between 8 and {LARGEST_SIZE}")
        if unknown := [model for model in self.checkpoints if model not in self.models]:
            raise ValueError(f"checkpoints: '{unknown[0]}' is not under scorecard.models")
