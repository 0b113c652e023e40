"""Settings of the synthetic scene data sets. `objlens.datasets.<kind>` reads or makes each.

Every kind has `train`, `val` and `test` (numbers of images), `image_size` and `max_objects`,
as settings or as constants. A `path` of null means the official download.
"""

from typing import ClassVar, Literal

from objlens.config.base import Section, added, setting

MOST_IMAGES = 10_000_000  # in a split
MOST_CROWDING = 6


class Splits(Section):
    train: int = setting(ge=1, le=MOST_IMAGES)
    val: int = setting(1500, ge=1, le=MOST_IMAGES)
    test: int = setting(1500, ge=1, le=MOST_IMAGES)


class Sprites(Splits):
    """Generated scenes in the manner of Multi-dSprites.

    Attributes:
        questions: `vqa_v2` makes a stand-in for VQA-v2: only questions whose answer is yes, no or
            a number, reported under its two categories.
        max_objects: A scene has from two to this many sprites. With 1, it has one.
        ground: `varied` gives each scene another grey. `plain` gives all the same mid-grey.
        scale: Multiplies the side of every sprite.
        camouflage: Fills sprites and ground with random colours. Outlines keep the named colours.
    """

    kind: Literal["sprites"] = "sprites"
    train: int = setting(40_000, ge=1, le=MOST_IMAGES)
    image_size: int = setting(64, ge=32, le=512)
    seed: int = setting(0, ge=0)
    questions: Literal["all", "vqa_v2"] = setting("all", hashed=False)  # changes no image
    max_objects: int = setting(5, ge=1, le=5)
    ground: Literal["varied", "plain"] = added(before="varied")
    scale: float = added(before=1.0, ge=1, le=2)
    camouflage: bool = added(before=False)

    def __post_init__(self) -> None:
        if self.max_objects * self.scale**2 > MOST_CROWDING:
            raise ValueError(
                f"{self.max_objects} sprites at scale {self.scale} do not fit in one scene. Lower "
                f"max_objects or scale, until max_objects × scale² is at most {MOST_CROWDING}"
            )


class Renders(Splits):
    """3D scenes, cropped to a square and resized.

    Attributes:
        drop_hidden: Leave out scenes with an object that the crop removes. The paper keeps them.
    """

    path: str | None = setting(None, hashed=False)
    image_size: int = setting(128, ge=32, le=512)
    drop_hidden: bool = False


class ClevrWithMasks(Renders):
    """DeepMind's CLEVR TFRecords: the paper's CLEVR6."""

    kind: Literal["clevr_with_masks"] = "clevr_with_masks"
    train: int = setting(49_000, ge=1, le=MOST_IMAGES)
    max_objects: int = setting(6, ge=3, le=10)


class Clevr(Renders):
    """The official CLEVR v1.0 folder. It has no masks, and too few scenes for the paper's split."""

    kind: Literal["clevr"] = "clevr"
    train: int = setting(35_000, ge=1, le=MOST_IMAGES)
    max_objects: int = setting(6, ge=3, le=10)


class ClevrTex(Renders):
    """The official `clevrtex_full` folder."""

    kind: Literal["clevrtex"] = "clevrtex"
    train: int = setting(40_000, ge=1, le=MOST_IMAGES)
    max_objects: ClassVar[int] = 10


class MultiDSprites(Splits):
    """DeepMind's Multi-dSprites TFRecords, coloured on grey.

    Attributes:
        min_visible: Leave out scenes where a sprite shows less than this share of its area.
    """

    kind: Literal["multi_dsprites"] = "multi_dsprites"
    path: str | None = setting(None, hashed=False)
    train: int = setting(320_000, ge=1, le=MOST_IMAGES)
    min_visible: float = setting(0.5, ge=0, lt=1)
    image_size: ClassVar[int] = 64
    max_objects: ClassVar[int] = 5


class OcLibrary(Splits):
    """One of the object-centric-library's HDF5 files, with the default filters of its original.

    Attributes:
        train: Unless given, the paper's for `dataset`.
    """

    kind: Literal["oc_library"] = "oc_library"
    dataset: Literal["clevr", "clevrtex", "multi_dsprites"] = setting()
    path: str | None = setting(None, hashed=False)
    train: int = setting(0, ge=1, le=MOST_IMAGES)

    def __post_init__(self) -> None:
        if not self.train:
            object.__setattr__(self, "train", self.original.train)

    @property
    def original(self) -> ClevrWithMasks | ClevrTex | MultiDSprites:
        if self.dataset == "multi_dsprites":
            return MultiDSprites()
        return ClevrWithMasks() if self.dataset == "clevr" else ClevrTex()

    @property
    def image_size(self) -> int:
        return self.original.image_size

    @property
    def max_objects(self) -> int:
        return self.original.max_objects


SceneDataset = Sprites | ClevrWithMasks | Clevr | ClevrTex | MultiDSprites | OcLibrary
