"""Settings of data sets: the entries of `datasets:`.

`path` names the user's own copy, which is only read. Null downloads the official one.
"""

from typing import Literal

from objlens.config.base import Section, added, setting
from objlens.config.masks import Ade20k, Davis, OwnMasks, VocSegmentation
from objlens.config.own_data import OwnBoxes, OwnQuestions, OwnScenes
from objlens.config.scenes import SceneDataset

COCO20K = "coco20k"


class Voc(Section):
    """PASCAL VOC.

    Attributes:
        split: A list in `ImageSets/Main`, without `.txt`.
    """

    kind: Literal["voc"] = "voc"
    year: Literal[2007, 2012] = setting()
    split: str = setting("trainval", min_length=1)
    path: str | None = setting(None, hashed=False, min_length=1)
    skip_unreadable: bool = added(before=False)

    @property
    def benchmark(self) -> str | None:
        return "voc07" if (self.year, self.split) == (2007, "trainval") else None


class Coco(Section):
    """COCO's instances, or any data in its layout.

    Attributes:
        split: Names the folder of images and `annotations/instances_SPLIT.json`.
        only: `coco20k` for LOST's 19,817 images, or a text file with one image's name a line.
            What the list says is hashed, in place of where it lies.
        sample: At most so many images, drawn by a hash of their names. A sample of 500 of val2017
            is downloaded alone.
    """

    kind: Literal["coco"] = "coco"
    split: str = setting(min_length=1)
    only: str | None = setting(None, hashed=False, min_length=1)
    sample: int | None = added(before=None, ge=1)
    path: str | None = setting(None, hashed=False, min_length=1)
    skip_unreadable: bool = added(before=False)


class VqaV2(Section):
    """VQA-v2, less every question whose answer is not yes, no or a number up to 14.

    Attributes:
        train, test: Only the first so many images of that split that have such a question.
    """

    kind: Literal["vqa_v2"] = "vqa_v2"
    train: int | None = added(before=None, ge=1)
    test: int | None = added(before=None, ge=1)
    path: str | None = setting(None, hashed=False, min_length=1)
    skip_unreadable: bool = added(before=False)


class Subset(Section):
    """The first `train` training images of the entry `of`, with its other splits whole.

    Attributes:
        test: Of VQA-v2 alone: only the first so many test images.
    """

    kind: Literal["subset"] = "subset"
    of: str = setting()
    train: int = setting(ge=1)
    test: int | None = added(before=None, ge=1)


# The kinds whose images are read where they lie, and have no known objects.
Photographs = (
    Voc | Coco | VqaV2 | OwnBoxes | OwnQuestions | VocSegmentation | OwnMasks | Ade20k | Davis
)
Dataset = Photographs | Subset | SceneDataset | OwnScenes
