"""Settings of discovery methods: the entries of `methods:`.

A method that runs a backbone has an `evidence`: the part of its settings that the backbone's pass
depends on. Its other settings can change without running the backbone again.
"""

from abc import ABC, abstractmethod
from dataclasses import asdict, field, fields, replace
from typing import Literal, Self

from objlens.config.base import Section, setting

Fit = Literal["square", "area", "pad"]
Features = Literal["keys", "values"]

# Graphs over patches grow with the fourth power of the side.
LARGEST_SIZE = 1024
MOST_SEGMENTS = 64
MOST_CROPS, MOST_OBJECTS = 32, 100


class EvidenceSettings(Section):
    """What one pass of a backbone extracts. `kind` names its module in `objlens.discovery`.

    Attributes:
        size, fit: `square` squashes an image to `size` pixels a side. `area` keeps its shape, at
            about as many pixels. `pad` keeps its own pixels and pads them to whole patches, as
            LOST does, shrinking it only if a side is longer than `size`.
    """

    kind: str
    size: int
    fit: Fit


class Tuning(Section):
    """Settings that belong to one backbone, and replace the method's own there."""

    size: int | None = setting(None, ge=64, le=LARGEST_SIZE)
    fit: Fit | None = None
    features: Features | None = None
    threshold: float | None = None
    centre: bool | None = None
    head: int | None = setting(None, ge=0)
    mass: float | None = setting(None, gt=0, lt=1)


class BackboneMethod(Section, ABC):
    """A method that reads a frozen ViT.

    Attributes:
        backbone: The one to use when none is asked for.
        tested: The backbones that the settings are known to suit. Any other is flagged.
        size, fit: See `EvidenceSettings`.
    """

    backbone: str = setting("dinov2-small", hashed=False)
    tested: dict[str, Tuning] = field(default_factory=dict, metadata={"hashed": False})
    size: int = setting(224, ge=64, le=LARGEST_SIZE)
    fit: Fit = "square"

    def __post_init__(self) -> None:
        own = {each.name for each in fields(self)}
        for backbone in self.tested:
            if foreign := sorted(self._tuning(backbone).keys() - own):
                raise ValueError(f"tested.{backbone}: this method has no '{foreign[0]}'")

    def _tuning(self, backbone: str) -> dict:
        tuning = asdict(self.tested.get(backbone, Tuning()))
        return {key: value for key, value in tuning.items() if value is not None}

    def on(self, backbone: str) -> Self:
        """The settings as they apply to one backbone."""
        return replace(self, backbone=backbone, **self._tuning(backbone))

    @property
    @abstractmethod
    def evidence(self) -> EvidenceSettings: ...


class Weights(Section):
    """The shares of the query, key and value maps in a head's ensemble. Only ratios count."""

    q: float = setting(1.0, ge=0)
    k: float = setting(1.0, ge=0)
    v: float = setting(1.0, ge=0)

    def __post_init__(self) -> None:
        if not self.q + self.k + self.v:
            raise ValueError("one of q, k and v must be above 0")


class HeadChoice(Section):
    """How Object-DINO chooses heads and joins their maps.

    Attributes:
        descriptor: What k-means sees of a head: its whole `map`, or its standardised
            `column-means`.
        ties: Among clusters with equally many last-layer heads, take the `deepest` on average,
            or the `largest`.
        graph: Patches are compared by the chosen heads' mean `affinity`, in standard deviations
            from its mean, or by the cosine of their `cosine-rows`.
    """

    temperature: float = setting(60.0, ge=0.01, le=1000)
    weights: Weights = field(default_factory=Weights)
    clusters: int = setting(5, ge=2)
    restarts: int = setting(10, ge=1, le=100)
    seed: int = setting(0, ge=0)
    descriptor: Literal["map", "column-means"] = "map"
    ties: Literal["deepest", "largest"] = "deepest"
    graph: Literal["affinity", "cosine-rows"] = "affinity"


class HeadEvidence(EvidenceSettings):
    kind: str = "heads"
    choice: HeadChoice


class SweepEvidence(EvidenceSettings):
    kind: str = "head-sweep"
    choices: tuple[HeadChoice, ...]


class ObjectDino(BackboneMethod, HeadChoice):
    """Object-DINO.

    Attributes:
        layers: Use the chosen heads of `all` layers, or those of the `last` alone.
        threshold: Patches are linked above this value of the `graph`.
    """

    kind: Literal["object-dino"] = "object-dino"
    layers: Literal["all", "last"] = "all"
    threshold: float = 0.0

    @property
    def evidence(self) -> HeadEvidence:
        choice = HeadChoice(**{each.name: getattr(self, each.name) for each in fields(HeadChoice)})
        return HeadEvidence(size=self.size, fit=self.fit, choice=choice)


class FeatureEvidence(EvidenceSettings):
    kind: str = "patch-features"
    features: Features


class FeatureMethod(BackboneMethod):
    """A method that compares patches by the last layer's `features`.

    Attributes:
        centre: Subtract the image's mean from every patch's features.
    """

    features: Features = "keys"
    centre: bool = False

    @property
    def evidence(self) -> FeatureEvidence:
        return FeatureEvidence(size=self.size, fit=self.fit, features=self.features)


class Lost(FeatureMethod):
    """LOST.

    Attributes:
        threshold: Two patches are alike above this product of their features.
        candidates: How many patches of lowest degree may join the seed.
    """

    kind: Literal["lost"] = "lost"
    threshold: float = 0.0
    candidates: int = setting(100, ge=1)


class TokenCut(FeatureMethod):
    """TokenCut. Patches are linked above the cosine `threshold`."""

    kind: Literal["tokencut"] = "tokencut"
    threshold: float = setting(0.2, ge=-1, le=1)


class MaskCut(FeatureMethod):
    """MaskCut: TokenCut, repeated for at most `objects` objects."""

    kind: Literal["maskcut"] = "maskcut"
    threshold: float = setting(0.15, ge=-1, le=1)
    objects: int = setting(3, ge=1, le=20)


class DinoSeg(BackboneMethod):
    """DINO-seg: the patches that hold `mass` of one last-layer `head`'s CLS attention."""

    kind: Literal["dino-seg"] = "dino-seg"
    head: int = setting(4, ge=0)
    mass: float = setting(0.6, gt=0, lt=1)

    @property
    def evidence(self) -> EvidenceSettings:
        return EvidenceSettings(kind="cls-attention", size=self.size, fit=self.fit)


class ObjectEvidence(EvidenceSettings):
    kind: str = "objlens"
    closer: int
    border: float
    length: float
    idle: float
    upright: float
    objects: int


class Objlens(BackboneMethod):
    """The project's own method, at its cheap setting: one pass of the backbone.

    Attributes:
        closer: How many crops around the best regions the backbone then runs on.
        border: How much touching the image's edge counts against a region.
        length: How much longer tokens than those around it count for it.
        idle: How much looking at the class token and registers counts against it.
        upright: How much being tall, and low in the image, count for it.
        objects: The most objects to return.
        min_score: What `objlens discover` takes for an object, unless it is given `--min-score`.
    """

    kind: Literal["objlens"] = "objlens"
    backbone: str = setting("dinov2-reg-small", hashed=False)
    size: int = setting(308, ge=64, le=LARGEST_SIZE)
    fit: Fit = "area"
    closer: int = setting(0, ge=0, le=MOST_CROPS)
    border: float = setting(0.1, ge=0, le=10)
    length: float = setting(0.23, ge=0, le=10)
    idle: float = setting(5.8, ge=0, le=10)
    upright: float = setting(0.26, ge=0, le=10)
    objects: int = setting(10, ge=1, le=MOST_OBJECTS)
    min_score: float = setting(0.25, hashed=False, ge=0, le=1)

    @property
    def evidence(self) -> ObjectEvidence:
        names = (each.name for each in fields(ObjectEvidence) if each.name != "kind")
        return ObjectEvidence(**{name: getattr(self, name) for name in names})


class Objlens2(Objlens):
    """The same method at its accurate setting."""

    kind: Literal["objlens-2"] = "objlens-2"  # type: ignore[assignment]
    closer: int = setting(8, ge=0, le=MOST_CROPS)
    objects: int = setting(50, ge=1, le=MOST_OBJECTS)


class SegmentEvidence(EvidenceSettings):
    """`objlens segment`. With no number of `segments`, each image has its own."""

    kind: str = "segments"
    size: int = 448
    fit: Fit = "area"
    segments: int | None = None


class FixedBox(Section):
    """The same centred box for every image, spanning `share` of each side."""

    kind: Literal["fixed-box"] = "fixed-box"
    share: float = setting(1.0, gt=0, le=1)


Method = ObjectDino | Lost | TokenCut | MaskCut | DinoSeg | Objlens | Objlens2 | FixedBox


def module_of(kind: str) -> str:
    """The module of a kind of method or evidence. `objlens-2` is a setting of `objlens`."""
    return "objlens.discovery." + kind.removesuffix("-2").replace("-", "_")
