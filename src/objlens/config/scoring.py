"""A study's `segmentation:` and `probes:` sections: scores of representations without VQA."""

from dataclasses import field

from objlens.config.base import Section, setting
from objlens.config.vqa import check_lists


class Selection(Section):
    """What is scored. A null follows the `vqa:` section, so that both use the same runs.

    Attributes:
        datasets: By default its sets of scenes, less subsets of those.
        models: By default those that it runs on each data set and that have such a score.
        seeds: Of trained models. By default its `trained_seeds`, or 0 if there is no such section.
        pairs: For a model named here, the data sets that it is scored on in place of `datasets`.
    """

    datasets: tuple[str, ...] | None = setting(None, min_length=1)
    models: tuple[str, ...] | None = setting(None, min_length=1)
    seeds: tuple[int, ...] | None = setting(None, min_length=1)
    pairs: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_lists(self, "datasets", "models", "seeds")


class Segmentation(Selection):
    """Masks and reconstructions of test images.

    Attributes:
        images: How many of the first test images are scored. Null scores all.
        untrained: Also score each trained model's initial weights.
        tiles: Also score the fixed grid of tiles with the best ARI, and that with the best SC.
    """

    images: int | None = setting(None, gt=0)
    untrained: bool = False
    tiles: bool = False


class ProbeTraining(Section):
    """How one probe is trained and tested. Defaults are those of Appendix B.4.

    Attributes:
        train_images, test_images: At most this many. Validation images fill up the test set.
    """

    train_images: int = setting(10_000, ge=2)
    test_images: int = setting(2000, ge=2)
    steps: int = setting(6000, gt=0)
    batch_size: int = setting(64, gt=0)
    learning_rate: float = setting(1e-3, gt=0)


class Probes(Selection, ProbeTraining):
    """Predicting each object's properties from the tokens.

    Attributes:
        frozen_seeds: Of the probes on frozen models. Null trains one, which gives no verdict.
    """

    frozen_seeds: tuple[int, ...] | None = setting(None, min_length=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_lists(self, "frozen_seeds")
