"""Settings of image representations: the entries of `models:`.

A null stands for the paper's value on the data set at hand, which `on` fills in. The models that
are trained on each data set are in `objlens.config.trained`.
"""

from dataclasses import replace
from typing import Literal, Self

from objlens.config.base import added, setting
from objlens.config.methods import LARGEST_SIZE, MOST_SEGMENTS, HeadChoice
from objlens.config.nature import (
    FIXED,
    NATURES,
    PRETRAINED,
    SLOTS,
    UNTRAINED,
    WITH_THE_HEAD,
    Declared,
    Nature,
)
from objlens.config.trained import SMALL_IMAGE, Domain, TrainedModel


class ModelSettings(Declared):
    def on(self, domain: Domain) -> Self:
        """These settings with no null left."""
        return self


class VitModel(ModelSettings):
    """The last tokens of a frozen vision transformer.

    Attributes:
        backbone: An entry of `backbones:`.
        image_size: Images are resized to this square, without a crop.
        class_token: Whether the class token comes before the patches.
    """

    nature = Nature(FIXED, PRETRAINED)
    kind: Literal["vit"]
    backbone: str = setting(hashed=False)
    image_size: int = setting(224, gt=0, le=2048)
    class_token: bool = False


class Resnet(ModelSettings):
    """The last feature map of a frozen convolutional network from timm.

    Attributes:
        crop: For VQA and probes, resize and crop as the checkpoint's own evaluation does, in place
            of squashing the whole image. Null does so for the paper's checkpoint alone.
    """

    nature = Nature(FIXED, PRETRAINED)
    kind: Literal["resnet"]
    backbone: str = setting(hashed=False)
    image_size: int = setting(224, ge=32, le=2048)
    crop: bool | None = added(before=None)

    def on(self, domain: Domain) -> Self:
        """Masks and boxes need the whole image, so only `features` puts the crop back."""
        return replace(self, crop=None)


class EncoderModel(ModelSettings):
    """The last tokens or feature map of any frozen backbone."""

    nature = Nature(None, None)
    kind: Literal["encoder"]
    backbone: str = setting(hashed=False)
    image_size: int = setting(224, gt=0, le=2048)


class Features(ModelSettings):
    """Features that lie in the HDF5 file at `path`, with the names of their images."""

    nature = Nature(None, None)
    kind: Literal["features"]
    path: str = setting(hashed=False, min_length=1)


class Ldm(ModelSettings):
    """The encoder of a latent diffusion autoencoder that shrinks images 16 times.

    Attributes:
        latent: `kl` for KL-AE, `vq` for VQ-AE.
        path: The user's own `model.ckpt`. Null downloads the official one.
        image_size: Null keeps the data set's own.
    """

    nature = Nature(FIXED, PRETRAINED)
    kind: Literal["ldm"]
    latent: Literal["kl", "vq"]
    path: str | None = setting(None, hashed=False, min_length=1)
    weights: Literal["pretrained", "random"] = "pretrained"
    image_size: int | None = setting(None, ge=16, le=1024)

    def on(self, domain: Domain) -> Self:
        size = self.image_size or domain.image_size
        if size % 16:
            raise ValueError(f"image_size ({size}) must be a multiple of 16")
        return replace(self, image_size=size)


class Cnn(ModelSettings):
    """A small network that is trained with the VQA head.

    Attributes:
        image_size: Chooses between the two networks of Table 3. Images are resized to it.
    """

    nature = Nature(FIXED, WITH_THE_HEAD)
    kind: Literal["cnn"]
    image_size: Literal[64, 128] | None = None

    def on(self, domain: Domain) -> Self:
        usual: Literal[64, 128] = 64 if domain.image_size <= SMALL_IMAGE else 128
        return replace(self, image_size=self.image_size or usual)


class MultiCnn(Cnn):
    """One such network for each slot."""

    nature = Nature(SLOTS, WITH_THE_HEAD)
    kind: Literal["multi_cnn"]  # type: ignore[assignment]
    slots: int | None = setting(None, ge=1, le=64)

    def on(self, domain: Domain) -> Self:
        return replace(super().on(domain), slots=self.slots or domain.slots)


class ObjectDinoSlots(ModelSettings, HeadChoice):
    """A ViT's tokens, pooled over the regions that Object-DINO's heads find.

    Attributes:
        threshold: Patches are linked above this value of the `graph`. See also `HeadChoice`.
        nearness: How much it counts, beside the graph, that a slot's patches lie close together.
    """

    nature = Nature(SLOTS, PRETRAINED)
    kind: Literal["object_dino_slots"]
    backbone: str = setting(hashed=False)
    image_size: int = setting(224, gt=0, le=LARGEST_SIZE)
    slots: int | None = setting(None, ge=2, le=64)
    threshold: float = 0.0
    nearness: float = setting(20.0, ge=0, le=1e6)

    def on(self, domain: Domain) -> Self:
        return replace(self, slots=self.slots or domain.slots)


class SegmentSlots(ModelSettings):
    """A ViT's tokens, pooled over the segments that `objlens segment` cuts with it."""

    nature = Nature(SLOTS, PRETRAINED)
    kind: Literal["segment_slots"]
    backbone: str = setting(hashed=False)
    image_size: int = setting(448, gt=0, le=LARGEST_SIZE)
    slots: int | None = setting(None, ge=2, le=MOST_SEGMENTS)

    def on(self, domain: Domain) -> Self:
        return replace(self, slots=self.slots or domain.slots)


class GroundTruth(ModelSettings):
    """A token for each object, holding its true properties."""

    nature = Nature(SLOTS, UNTRAINED)
    kind: Literal["ground_truth"]


# The kinds that give a backbone's own tokens.
BackboneModel = VitModel | Resnet | EncoderModel
Model = (
    BackboneModel
    | Features
    | Ldm
    | Cnn
    | MultiCnn
    | ObjectDinoSlots
    | SegmentSlots
    | GroundTruth
    | TrainedModel
)


def nature(kind: str) -> Nature:
    return NATURES[kind]
