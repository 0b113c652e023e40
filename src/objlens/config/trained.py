"""Settings of the representations that are trained on each data set (Appendix B.1).

Defaults are the paper's. A null stands for the paper's value on the data set at hand, which `on`
fills in. Steps are given the filled settings, so that every value enters their fingerprints.
"""

from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

from objlens.config.base import Section, added, setting
from objlens.config.nature import GLOBAL, ON_THE_DATA, SLOTS, Declared, Nature

# Up to this side, models take their Multi-dSprites form; above it, their CLEVR form.
SMALL_IMAGE = 64

# `local` is not in the paper: see `objlens.representations.local_start`.
Initialisation = Literal["paper", "local"]


class Domain(Section):
    """What a model needs to know of a data set.

    Attributes:
        slots: The most objects in a scene, and one for the background.
        photographs: Whether models take their COCO form, and training flips images.
    """

    slots: int
    image_size: int
    photographs: bool = False


PHOTOGRAPHS = Domain(slots=7, image_size=224, photographs=True)


class Trained(Declared):
    """What all trained models share.

    Attributes:
        image_size: Images are resized to this square, without a crop.
        warmup_steps: The rate rises from zero over this many steps.
        half_life: The steps in which the rate halves. 0 keeps it constant.
        optimiser: `muon` is not in the paper. It updates the matrices and kernels by Muon, and the
            rest by Adam, which takes several times fewer steps.
    """

    kind: str
    slots: int | None = setting(None, ge=2, le=64)
    image_size: int | None = setting(None, ge=16, le=2048)
    steps: int | None = setting(None, gt=0)
    batch_size: int | None = setting(None, gt=0)
    learning_rate: float | None = setting(None, gt=0)
    warmup_steps: int = setting(0, ge=0)
    half_life: int = setting(0, ge=0)
    optimiser: Literal["paper", "muon"] = added(before="paper")

    small_image: ClassVar[int] = SMALL_IMAGE  # models read it, so it must enter fingerprints
    has_masks: ClassVar[bool] = True
    has_reconstruction: ClassVar[bool] = True

    def on(self, domain: Domain) -> Self:
        """These settings with no null left. Raises `ValueError` if they do not fit the data set."""
        size = self.image_size or domain.image_size
        paper: dict[str, Any] = {"slots": domain.slots, "image_size": size}
        paper["steps"] = 250_000 if domain.photographs else 500_000
        paper |= self._paper(size, domain.photographs)
        filled = replace(self, **{k: v for k, v in paper.items() if getattr(self, k) is None})
        filled._check(size, domain.photographs)
        return filled

    def _paper(self, size: int, photographs: bool) -> dict[str, Any]:
        return {}

    def _check(self, size: int, photographs: bool) -> None:
        pass


class Convolutional(Trained):
    """A model of pixels.

    Attributes:
        width: Scales the channels of every convolution, and the hidden layers beside them.
    """

    width: float = setting(1.0, gt=0, le=8)


def _halvings(size: int, name: str, grid: int | None, most: int) -> None:
    if grid is None or size not in [grid << times for times in range(most + 1)]:
        raise ValueError(
            f"image_size ({size}) must be {name} ({grid}) times 1, 2, 4 and so on, up to {2**most}"
        )


def _multiple(size: int, factor: int) -> None:
    if size % factor:
        raise ValueError(f"image_size ({size}) must be a multiple of {factor}")


class Sa(Convolutional):
    """Slot Attention.

    Attributes:
        encoder_grid: The side of the feature map that slots attend to.
        decoder_grid: The side of the grid that each slot is broadcast to.
    """

    nature = Nature(SLOTS, ON_THE_DATA)
    kind: Literal["sa"]
    batch_size: int = setting(64, gt=0)
    learning_rate: float = setting(4e-4, gt=0)
    warmup_steps: int = setting(10_000, ge=0)
    half_life: int = setting(100_000, ge=0)
    encoder_grid: int | None = setting(None, gt=0)
    decoder_grid: int | None = setting(None, gt=0)
    initialisation: Initialisation = added(before="paper")

    def _paper(self, size: int, photographs: bool) -> dict[str, Any]:
        if size <= SMALL_IMAGE:
            return {"encoder_grid": size, "decoder_grid": size}
        return {"encoder_grid": size // 4, "decoder_grid": size // 16}

    def _check(self, size: int, photographs: bool) -> None:
        _halvings(size, "encoder_grid", self.encoder_grid, 3)
        _halvings(size, "decoder_grid", self.decoder_grid, 6)


class ResnetSa(Convolutional):
    """Slot Attention on a ResNet34, with learned initial slots.

    Attributes:
        grid: The side of the encoder's feature map and of the decoder's first grid.
        encoder_learning_rate: Of the ResNet and of Slot Attention. Null takes `learning_rate`.
    """

    nature = Nature(SLOTS, ON_THE_DATA)
    kind: Literal["resnet_sa"]
    batch_size: int = setting(64, gt=0)
    learning_rate: float = setting(4e-4, gt=0)
    warmup_steps: int = setting(10_000, ge=0)
    half_life: int = setting(100_000, ge=0)
    grid: int | None = setting(None, gt=0)
    encoder_learning_rate: float | None = added(before=None, gt=0)
    initialisation: Initialisation = added(before="paper")

    def _paper(self, size: int, photographs: bool) -> dict[str, Any]:
        return {"grid": size // 32 if photographs else 16}

    def _check(self, size: int, photographs: bool) -> None:
        _halvings(size, "grid", self.grid, 5)


class Mixture(Convolutional):
    """A model whose image is a mixture of parts.

    Attributes:
        mixture: What one part explains. With `channels`, as in the paper's code, a pixel's red may
            come from one part and its blue from another. With `pixels`, a part must match all
            three, which separates objects of different colours sooner.
    """

    mixture: Literal["channels", "pixels"] = added(before="channels")


class Monet(Mixture):
    """MONet."""

    nature = Nature(SLOTS, ON_THE_DATA)
    kind: Literal["monet"]
    half_life: int = setting(500_000, ge=0)
    initialisation: Initialisation = added(before="paper")

    def _paper(self, size: int, photographs: bool) -> dict[str, Any]:
        if size <= SMALL_IMAGE:
            return {"batch_size": 64, "learning_rate": 1e-4}
        return {"batch_size": 32, "learning_rate": 3e-5}

    def _check(self, size: int, photographs: bool) -> None:
        _multiple(size, 16 if size <= SMALL_IMAGE else 32)


class Space(Mixture):
    """SPACE. It has a token for each cell, whatever the data set.

    Attributes:
        slots: The components of the background.
        learning_rate: The foreground's.
        grid: The cells along each side.
        anneal_steps: Where the priors stop moving and the boundary loss ends.
        box_logit: Where the prior of a box's size ends. Its sigmoid is a share of the image's side.
        colours: In the paper's code an object's colour is `faded` by its opacity, so a faint
            object is dark, and is soon switched off. `full` keeps its colour.
    """

    nature = Nature(SLOTS, ON_THE_DATA)
    kind: Literal["space"]
    slots: int = setting(5, ge=1, le=64)
    batch_size: int = setting(32, gt=0)
    grid: int = setting(8, gt=0, le=32)
    glimpse_size: Literal[8, 16, 32] = 32
    anneal_steps: int = setting(20_000, gt=0)
    background_learning_rate: float = added(before=1e-3, gt=0)
    colours: Literal["faded", "full"] = added(before="faded")
    box_logit: float = added(before=-1.0, ge=-5, le=5)

    def _paper(self, size: int, photographs: bool) -> dict[str, Any]:
        return {"learning_rate": 3e-5 if size <= SMALL_IMAGE else 1e-4}

    def _check(self, size: int, photographs: bool) -> None:
        _multiple(size, 16)
        _halvings(size, "grid", self.grid, 5)


class Steve(Convolutional):
    """STEVE on single frames. The keys are those of Table 4.

    Attributes:
        learning_rate: The slot encoder's.
        slot_size: Also the hidden size of the slot MLP and of the transformer.
        temperature_steps: The steps in which the temperature falls from 1 to 0.1.
    """

    nature = Nature(SLOTS, ON_THE_DATA)
    kind: Literal["steve"]
    batch_size: int = setting(32, gt=0)
    learning_rate: float = setting(1e-4, gt=0)
    decoder_learning_rate: float = setting(3e-4, gt=0)
    dvae_learning_rate: float = setting(3e-4, gt=0)
    warmup_steps: int = setting(30_000, ge=0)
    half_life: int = setting(250_000, ge=0)
    iterations: int = setting(2, gt=0, le=100)
    slot_size: int = setting(192, gt=0, le=4096)
    decoder_blocks: int = setting(8, gt=0, le=100)
    decoder_heads: int = setting(4, gt=0)
    dropout: float = setting(0.1, ge=0, lt=1)
    vocabulary: int = setting(4096, ge=2, le=65536)
    temperature_steps: int = setting(30_000, gt=0)
    initialisation: Initialisation = added(before="paper")

    def __post_init__(self) -> None:
        if self.slot_size % self.decoder_heads:
            raise ValueError("slot_size must be a multiple of decoder_heads")

    def _check(self, size: int, photographs: bool) -> None:
        _multiple(size, 8 if photographs else 4)


class Dinosaur(Trained):
    """DINOSAUR on the stored patch tokens of a frozen ViT. The keys are those of Table 5.

    Attributes:
        backbone: An entry of `backbones:`.
        mlp_size, decoder_size: The hidden sizes of the slot MLP and of the decoder.
    """

    nature = Nature(SLOTS, ON_THE_DATA)
    kind: Literal["dinosaur"]
    backbone: str = setting(hashed=False)
    image_size: int = setting(224, gt=0, le=2048)
    batch_size: int = setting(64, gt=0)
    learning_rate: float = setting(4e-4, gt=0)
    warmup_steps: int = setting(10_000, ge=0)
    half_life: int = setting(100_000, ge=0)
    iterations: int = setting(3, gt=0, le=100)
    slot_size: int = setting(256, gt=0, le=4096)
    mlp_size: int = setting(1024, gt=0, le=16384)
    decoder_size: int | None = setting(None, gt=0, le=16384)
    initialisation: Initialisation = added(before="paper")

    has_reconstruction: ClassVar[bool] = False

    def _paper(self, size: int, photographs: bool) -> dict[str, Any]:
        return {"decoder_size": 2048 if photographs else 512}


class Vae(Convolutional):
    """A VAE with a broadcast decoder, whose latent vector is cut into `slots` tokens."""

    nature = Nature(GLOBAL, ON_THE_DATA)
    kind: Literal["vae"]
    batch_size: int = setting(64, gt=0)
    learning_rate: float = setting(5e-4, gt=0)
    half_life: int = setting(100_000, ge=0)

    has_masks: ClassVar[bool] = False

    def _check(self, size: int, photographs: bool) -> None:
        _multiple(size, 16)


TrainedModel = Sa | ResnetSa | Monet | Space | Steve | Dinosaur | Vae
