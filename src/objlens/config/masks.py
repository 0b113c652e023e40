"""Settings of photographs with true masks."""

import re
from typing import Literal

from objlens.config.base import Section, added, setting, unless_stated
from objlens.config.own_data import OwnData

# Whose rules for crowds, overlaps and unlabelled pixels: see docs/scores.md.
MaskProtocol = Literal["spot", "dinosaur"]
# Hummingbird's lists of training images: one in 8, 64 or 128, drawn with one of five seeds.
HUMMINGBIRD_SHARES, HUMMINGBIRD_SEEDS = (8, 64, 128), (42, 400, 783, 1293, 4019)
HUMMINGBIRD = re.compile(r"train(?:aug|ing)_(8|64|128)_[0-9]+")


class VocSegmentation(Section):
    """The images of PASCAL VOC that have masks.

    Attributes:
        split: A list in `ImageSets/Segmentation`, without `.txt`.
        train: Such a list, for `knn` and `linear` to learn from. `trainaug` adds SBD's masks to
            `train`, and `trainaug_128_42` is one of Hummingbird's parts of that.
    """

    kind: Literal["voc_segmentation"] = "voc_segmentation"
    split: str = setting("val", min_length=1)
    train: str | None = added(before=None, min_length=1)
    path: str | None = setting(None, hashed=False, min_length=1)
    skip_unreadable: bool = False

    def __post_init__(self) -> None:
        if self.train == self.split:
            raise ValueError("train: a model cannot learn from the split that it is tested on")

    @property
    def has_training(self) -> bool:
        return self.train is not None

    @property
    def benchmark(self) -> str | None:
        return _benchmark("voc", self.train or "", "trainaug") if self.split == "val" else None


class Ade20k(Section):
    """ADE20K's 150 classes, scored on its validation images.

    Attributes:
        train: `training`, or a list of some of it, such as Hummingbird's `training_128_42`.
    """

    kind: Literal["ade20k"] = "ade20k"
    train: str = setting("training", min_length=1)
    path: str | None = setting(None, hashed=False, min_length=1)
    skip_unreadable: bool = False

    @property
    def has_training(self) -> bool:
        return True

    @property
    def benchmark(self) -> str | None:
        return _benchmark("ade20k", self.train, "training")


class Davis(Section):
    """Videos with masks: DAVIS 2017, DAVIS 2016, or any in their layout.

    Attributes:
        split: A list in `ImageSets`, without `.txt`. With no lists, every video is scored.
    """

    kind: Literal["davis"] = "davis"
    split: str = setting("val", min_length=1)
    path: str | None = setting(None, hashed=False, min_length=1)

    @property
    def benchmark(self) -> str | None:
        return "davis2017" if self.split == "val" else None


class OwnMasks(OwnData):
    """Photographs with masks: `path` is a folder with a label PNG for each, by its stem.

    Attributes:
        images: Null is the folder above `path`.
        classes: A second such folder, whose labels are classes and not objects.
        upright: Whether labels were drawn on images turned as their orientation tags say. Null
            takes them to be, and refuses them if they fit better otherwise.
    """

    kind: Literal["own_masks"] = "own_masks"
    classes: str | None = setting(None, min_length=1)
    upright: bool | None = unless_stated(True)


def _benchmark(name: str, train: str, whole: str) -> str | None:
    """The name that figures are published under, such as "voc 1/128"."""
    if part := HUMMINGBIRD.fullmatch(train):
        return f"{name} 1/{part[1]}"
    return name if train == whole else None
