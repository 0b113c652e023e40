"""Settings of a user's own data sets. `objlens.datasets.<kind>` reads each."""

from typing import Literal

from objlens.config.base import Section, added, setting, unless_stated


class OwnData(Section):
    """Labels at `path`, about images that lie at any depth below the folder `images`.

    Attributes:
        images: Null is the folder of `path`, or the one above if that is named `annotations`,
            `labels` or `scenes`.
        skip_unreadable: Leave out the photographs that cannot be read, which are else an error.
    """

    path: str = setting(hashed=False, min_length=1)
    images: str | None = setting(None, hashed=False, min_length=1)
    skip_unreadable: bool = added(before=False)


class OwnBoxes(OwnData):
    """Photographs with boxes: `path` is a COCO file, or a folder of VOC, YOLO or LabelMe files.

    Attributes:
        upright: Whether boxes were drawn on images turned as their orientation tags say. Null
            takes them to be, and refuses them if they fit better otherwise.
    """

    kind: Literal["own_boxes"] = "own_boxes"
    upright: bool | None = unless_stated(True)


class OwnQuestions(OwnData):
    """Photographs with a CSV or JSON Lines file of image, question and answer.

    Attributes:
        seed: Of the split by image, if the file has no column `split`.
    """

    kind: Literal["own_questions"] = "own_questions"
    seed: int = setting(0, ge=0)


class OwnScenes(OwnData):
    """Images with a file of scenes in CLEVR's format.

    Attributes:
        image_size: Images are stored as squares of this side, without a crop.
        max_objects: The most that a scene may have. Models get one slot more.
        seed: Of the split by image.
    """

    kind: Literal["own_scenes"] = "own_scenes"
    image_size: int = setting(224, ge=32, le=512)
    max_objects: int = setting(10, ge=1, le=63)
    seed: int = setting(0, ge=0)
