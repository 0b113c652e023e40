"""A study's `discovery:` section."""

from dataclasses import field

from objlens.config.base import Section, setting
from objlens.config.methods import Weights


class Analysis(Section):
    """Where one of the Object-DINO paper's analyses runs, with the `object-dino` method's settings.

    Attributes:
        images: At most this many, as a seeded sample. Unset, the study's `discovery.images`.
    """

    backbone: str
    dataset: str
    images: int | None = setting(None, ge=1)


class WeightSweep(Analysis):
    values: tuple[Weights, ...] = setting(
        (
            Weights(q=0.1, v=0.2, k=0.7),
            Weights(q=0.2, v=0.3, k=0.5),
            Weights(q=0.3, v=0.3, k=0.4),
            Weights(),
        ),
        min_length=1,
    )


class ClusterSweep(Analysis):
    values: tuple[int, ...] = setting((3, 4, 5, 6, 7, 8, 9, 10), min_length=1)

    def __post_init__(self) -> None:
        if min(self.values) < 2:
            raise ValueError("values: the Davies-Bouldin score needs 2 clusters or more")


class TemperatureSweep(Analysis):
    values: tuple[float, ...] = setting((0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0), min_length=1)

    def __post_init__(self) -> None:
        if not all(0.01 <= value <= 1000 for value in self.values):
            raise ValueError("values: a temperature must lie between 0.01 and 1000")


class DiscoveryGrid(Section):
    """Every method, on every backbone, on every data set; and the analyses of heads.

    Attributes:
        images: At most this many of each data set, as a seeded sample. Unset, all.
        backbones: If empty, each method runs on its own default backbone.
        pairs: For a method named here, the backbones that it runs on in place of `backbones`.
        heads: Which heads were chosen, and Figure 12.
        weight_sweep: Table 5.
        cluster_sweep: Figure 8.
        temperature_sweep: Figures 10 and 11.
        large_heads: Figure 13.
        mae_heads: Figures 14 and 15.
    """

    datasets: tuple[str, ...] = setting(min_length=1)
    images: int | None = setting(None, ge=1)
    methods: tuple[str, ...] = ()
    backbones: tuple[str, ...] = ()
    pairs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    heads: Analysis | None = None
    weight_sweep: WeightSweep | None = None
    cluster_sweep: ClusterSweep | None = None
    temperature_sweep: TemperatureSweep | None = None
    large_heads: Analysis | None = None
    mae_heads: Analysis | None = None
