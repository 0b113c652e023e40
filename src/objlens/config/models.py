"""Settings of image representations: the entries of `models:`."""

from dataclasses import dataclass
from typing import Literal

from objlens.config.base import Section, setting


@dataclass(frozen=True, kw_only=True)
class VitModel(Section):
    """The last tokens of a frozen vision transformer.

    Attributes:
        backbone: An entry of `backbones:`.
        image_size: Images are resized to this square, without a crop.
        class_token: Whether the class token comes before the patches.
    """

    kind: Literal["vit"]
    backbone: str = setting(hashed=False)
    image_size: int = setting(224, gt=0, le=2048)
    class_token: bool = False


Model = VitModel
