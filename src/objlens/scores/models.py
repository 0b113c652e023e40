"""What the quick scores take as a model: backbones, live modules, representations and baselines."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

import torch
from PIL import Image
from torch import Tensor, nn

from objlens.backbones.build import build
from objlens.backbones.device import default_device
from objlens.backbones.libraries import Normalisation, borrowed
from objlens.backbones.maps import Slots, TokenMaps
from objlens.backbones.normalisation import Assumed, expected, tell
from objlens.config.backbones import FACTORY, Backbone, assumption
from objlens.config.errors import InputError, nearest
from objlens.config.scores import BASELINES, FINEST_GRID
from objlens.datasets.masks.truth import MASK_SIZE
from objlens.representations.representation import Encoding
from objlens.scores.batch import Batch

USUAL_SIZE = 224
CENTRED_SHARE = 0.8  # of each side of the image, as for the baseline of discovery


@dataclass(frozen=True)
class Fixed:
    """Soft masks (batch, masks, rows, columns) and boxes (batch, 4) that come from no tokens."""

    masks: Tensor
    boxes: Tensor


# A tensor is a map of tokens, (batch, width, rows, columns).
Seen = Tensor | Slots | Fixed


@dataclass(frozen=True)
class Model:
    """A function from a batch to what each layer gives. The highest layer is its output.

    Attributes:
        size: The side of the images that it is given.
        session: Is entered while it runs.
        patch: The side of its patches, if it says so.
        stretches: Whether a published protocol may give it images of another size.
        assumed: Its normalisation in words, if nothing states it.
    """

    name: str
    see: Callable[[Batch], Mapping[int, Seen]]
    size: int
    device: torch.device
    session: Callable[[], AbstractContextManager[None]] = nullcontext
    patch: int | None = None
    stretches: bool = False
    assumed: str = ""

    @property
    def any_shape(self) -> int | None:
        """Its `patch`, if it may be given an image of any size and shape."""
        return self.patch if self.stretches else None


def checked(seen: Seen, model: Model) -> Seen:
    """In float32. A model that has diverged must not pass for one at chance."""
    if isinstance(seen, Fixed):
        return seen
    given = [seen.vectors, seen.masks] if isinstance(seen, Slots) else [seen]
    parts = [each.to(model.device, torch.float32) for each in given]
    if not all(each.sum().isfinite() for each in parts):
        raise InputError(f"{model.name} gave values that are NaN or infinite. Check its weights.")
    return Slots(*parts) if isinstance(seen, Slots) else parts[0]


def from_module(
    module: nn.Module,
    size: int | None = None,
    layers: Iterable[int] | str = (),
    normalisation: Normalisation | None = None,
    name: str = "The module",
) -> Model:
    """A module, on whichever device it is. `size` is rounded to a whole number of its patches."""
    maps = TokenMaps(module, name)
    chosen = maps.numbers(layers)
    side = whole_patches(size or maps.fixed_size or USUAL_SIZE, maps.patch_size)
    used = expected(module, name, side, normalisation)
    tell(module, name, used)
    mean, spread = (
        torch.tensor(each, dtype=torch.float32, device=maps.device).view(-1, 1, 1) for each in used
    )

    # A fifth faster. Any other module may rely on the usual order, as `view` does.
    fast = type(module).__module__ == "timm.models.resnet"
    order = torch.channels_last if fast else torch.contiguous_format

    def see(batch: Batch) -> Mapping[int, Seen]:
        pixels = (batch.rgb(maps.device) - mean) / spread
        return maps(pixels.contiguous(memory_format=order), chosen)

    stretches = maps.stretches or not maps.fixed_size
    assumed = assumption(*used) if isinstance(used, Assumed) else ""
    return Model(
        name, see, side, maps.device, partial(borrowed, module), maps.patch_size, stretches, assumed
    )


def from_backbone(
    backbone: Backbone,
    size: int,
    device: torch.device,
    layers: Iterable[int] | str = (),
    random: bool = False,
) -> Model:
    """With `random`, the same architecture before any training."""
    if random:
        backbone = replace(backbone, weights="random")
    module, normalisation = build(backbone, size)
    # A model that is built for one size must be built for the size that it will get.
    maps = TokenMaps(module)
    built = side = whole_patches(size, maps.patch_size)
    if maps.stretches and backbone.weights == "pretrained" and not backbone.architecture:
        # Its positions are then resized once, from those it has learned, whatever a score shows it.
        built = getattr(module, "pretrained_cfg", {}).get("input_size", [side])[-1]
    if built != size:
        module, normalisation = build(backbone, built)
    if random and backbone.builder.startswith(FACTORY):
        _forget(module)
    return from_module(module.to(device), side, layers, normalisation, backbone.source)


def from_encodings(
    encode: Callable[[Sequence[str], Sequence[Image.Image]], Encoding],
    size: int,
    name: str = "The model",
) -> Model:
    """A representation. `encode` takes the images' names, and their square views."""

    def see(batch: Batch) -> Mapping[int, Seen]:
        names = [each.name for each in batch.examples]
        encoding = encode(names, [Image.fromarray(each.pixels) for each in batch.examples])
        if encoding.masks is not None:
            return {0: Slots(encoding.tokens, encoding.masks)}
        if encoding.grid is None or min(encoding.grid) < 2:
            raise InputError(
                f"{name} gives neither a map of tokens nor masks, so it has no quick scores. "
                "Score it by probes or vqa."
            )
        patches = encoding.tokens[:, -encoding.grid[0] * encoding.grid[1] :]
        return {0: patches.mT.unflatten(-1, encoding.grid)}

    return Model(name, see, size, default_device())


def baseline(name: str, device: torch.device) -> Model:
    """One of `BASELINES`. Only `colour` looks at the image."""
    if name not in BASELINES:
        raise InputError(f"There is no baseline '{name}'. {nearest(name, BASELINES)}")
    look = {"tiles": _tiles, "position": _position, "colour": _colour}[name]
    return Model(name, lambda batch: {0: look(batch, device)}, USUAL_SIZE, device)


def _tiles(batch: Batch, device: torch.device) -> Seen:
    """Two rows of three tiles, and the box in the centre of the whole image."""
    pixel = torch.arange(MASK_SIZE, device=device)
    labels = pixel[:, None] * 2 // MASK_SIZE * 3 + pixel * 3 // MASK_SIZE
    masks = (labels == torch.arange(6, device=device)[:, None, None]).float()
    frames = torch.tensor([each.frame.tolist() for each in batch.examples], dtype=torch.float64)
    return Fixed(masks.expand(len(frames), -1, -1, -1), 0.5 + CENTRED_SHARE * (frames - 0.5))


def _position(batch: Batch, device: torch.device) -> Seen:
    place = (torch.arange(FINEST_GRID, device=device) + 0.5) / FINEST_GRID
    both = torch.stack(torch.meshgrid(place, place, indexing="ij"))
    return _waves(both[None]).expand(len(batch.examples), -1, -1, -1)


def _colour(batch: Batch, device: torch.device) -> Seen:
    return _waves(batch.rgb(device))


def _waves(values: Tensor) -> Tensor:
    """Sines and cosines of channels from 0 to 1, so that a cosine is high where values are near."""
    turns = values.new_tensor([0.5, 1, 2]).view(-1, 1, 1, 1)
    angles = torch.pi * turns * values[:, None]
    waves = angles.new_empty(len(angles), 2, *angles.shape[1:])
    torch.sin(angles, out=waves[:, 0])
    torch.cos(angles, out=waves[:, 1])
    return waves.flatten(1, 3)


def whole_patches(size: int, patch: int | None) -> int:
    """Round to whole patches, or the last pixels are dropped and the map misfits the image."""
    return max(round(size / patch), 1) * patch if patch else size


@torch.no_grad()
def _forget(module: nn.Module) -> None:
    """Draw every weight afresh, since a factory may have loaded its own."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        for part in module.modules():
            if hasattr(part, "reset_parameters"):
                part.reset_parameters()  # type: ignore[operator]
                continue
            for key, weight in part.named_parameters(recurse=False):
                scale = weight.ndim == 1 and "bias" not in key
                weight.fill_(1) if scale else weight.normal_(std=0.02)
