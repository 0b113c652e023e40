"""Any image model as maps of tokens: its output, and that of any of its layers, in one pass.

The module may be one that its owner is still training, so nothing here changes it for good.
"""

import inspect
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from objlens.backbones.build import stated_normalisation
from objlens.backbones.encoder import flatten
from objlens.backbones.factory import explain
from objlens.backbones.libraries import IMAGENET, Normalisation
from objlens.config.errors import InputError

FORMS = (
    "It should give a map, [batch, width, side, side]; tokens, [batch, tokens, width], that end "
    "with a square of patches; or (slots, masks), [batch, slots, width] and [batch, slots, rows, "
    "columns]."
)
# A class token and registers. More than these before the patches are not a known layout.
MOST_PREFIX = 9
FINAL_NORMS = ("norm", "layernorm", "post_layernorm", "fc_norm")


@dataclass(frozen=True)
class Slots:
    """What a slot model gives: `vectors`, (batch, slots, width), and soft `masks`, (batch, slots,
    rows, columns)."""

    vectors: Tensor
    masks: Tensor


class TokenMaps:
    """A module of timm or transformers, or any whose `forward` gives one of `FORMS`.

    Its layers are the run of like modules that holds the most weights, such as a ViT's blocks or
    a ResNet's stages. They count from 0, and the last stands for the module's own output. A
    classifier gives no map, so its last layer's output is taken.
    """

    def __init__(self, module: nn.Module, name: str = "The module") -> None:
        self.module: Any = _encoder(module)
        self._origin = getattr(module, "name_or_path", "") or getattr(
            self.module, "name_or_path", ""
        )
        self.name, self._blocks = name, _blocks(self.module)
        self.layers = max(len(self._blocks), 1)
        weights = chain(self.module.parameters(), self.module.buffers())
        first = next((each for each in weights if each.is_floating_point()), torch.zeros(()))
        self.device, self._dtype = first.device, first.dtype
        self._embedding: Any = getattr(self.module, "patch_embed", None)

    @property
    def patch_size(self) -> int | None:
        holder = self.module.config if _of_transformers(self.module) else self._embedding
        return _side(getattr(holder, "patch_size", None))

    @property
    def fixed_size(self) -> int | None:
        """The one side of images that it takes, if it says so."""
        if getattr(self.module, "dynamic_img_size", False):
            return None
        if getattr(self._embedding, "strict_img_size", False):
            return _side(getattr(self._embedding, "img_size", None))
        return _side(getattr(self.module, "image_size", None))

    @property
    def stretches(self) -> bool:
        """Whether it is a ViT of timm's for one size, whose positions can be resized to any."""
        plain = getattr(self.module, "dynamic_img_size", None) is False
        learned = getattr(self.module, "rope", None) is None
        return plain and learned and hasattr(self._embedding, "output_fmt")

    @property
    def normalisation(self) -> Normalisation:
        """What the module states, or the folder that it was loaded from; else ImageNet's."""
        stated = getattr(self.module, "pretrained_cfg", None) or {}
        if "mean" in stated:
            return stated["mean"], stated["std"]
        if not _of_transformers(self.module):
            return IMAGENET
        return stated_normalisation(_folder(self._origin), self.module.config.model_type)

    def numbers(self, layers: Iterable[int] | str) -> list[int]:
        """The layers from 0, in order, and always the last. Negative ones count from the end."""
        if isinstance(layers, str):
            layers = range(self.layers) if layers == "all" else [layers]  # type: ignore[list-item]
        chosen = list(layers)
        for layer in chosen:
            if not isinstance(layer, int | np.integer) or not -self.layers <= layer < self.layers:
                raise InputError(
                    f"{self.name} has no layer {layer!r}. Give 0 to {self.layers - 1}, or all."
                )
        return sorted({int(layer) % self.layers for layer in chosen} | {self.layers - 1})

    def __call__(self, pixels: Tensor, layers: Iterable[int] = ()) -> dict[int, Tensor | Slots]:
        """Maps (batch, width, rows, columns) by layer, for normalised (batch, 3, height, width).

        Pixels beyond the last whole patch are dropped, as by the convolution that cuts patches.
        Call it inside `borrowed`.
        """
        if patch := self.patch_size:
            height, width = (side - side % patch for side in pixels.shape[2:])
            pixels = pixels[:, :, :height, :width]
        *inner, last = self.numbers(layers)
        tapped: dict[int, Any] = {}
        latest: Tensor | None = None  # the last map that any part gave

        def keep(layer: int, _module: nn.Module, _inputs: Any, output: Any) -> None:
            output = output[0] if isinstance(output, tuple | list) else output
            # A later activation may work in place.
            tapped[layer] = output.clone() if isinstance(output, Tensor) else output

        def keep_map(_module: nn.Module, _inputs: Any, output: Any) -> None:
            nonlocal latest
            if getattr(output, "ndim", 0) == 4 and 1 < output.shape[2] < pixels.shape[2]:
                latest = output
            elif getattr(output, "ndim", 0) == 3:  # tokens follow it, so it was only a stem
                latest = None

        with ExitStack() as hooks:
            if self.stretches and tuple(pixels.shape[2:]) != tuple(self._embedding.img_size):
                hooks.enter_context(_any_size(self.module))
            for part in self.module.modules():
                if not isinstance(part, torch.jit.ScriptModule):
                    hooks.enter_context(part.register_forward_hook(keep_map))
            for layer, block in enumerate(self._blocks):
                if layer in inner or layer == last:
                    hooks.enter_context(block.register_forward_hook(partial(keep, layer)))
            try:
                output = self._forward(pixels.to(self.device, self._dtype))
            except torch.OutOfMemoryError:
                raise
            except Exception as error:
                raise InputError(
                    f"{self.name} failed on pixels of shape {list(pixels.shape)}: "
                    f"{explain(error)}. Check that it is an image model, and takes this size."
                ) from error

        found: dict[int, Tensor | Slots] = {}
        for layer in inner:
            found[layer] = self._map(self._normed(tapped.get(layer)), pixels, f" at layer {layer}")
        if (slots := _slots(output, self.name)) is not None:
            return found | {last: slots}
        tokens = _tokens(output)
        pooled, inner_axes = getattr(tokens, "ndim", 0) == 2, getattr(tapped.get(last), "ndim", 0)
        if pooled and inner_axes != 3 and latest is not None:
            tokens = latest
        elif pooled and inner_axes > 2:
            tokens = self._normed(tapped[last])
        elif hasattr(self.module, "post_layernorm") and "clip" in self.module.config.model_type:
            tokens = self._normed(tokens)  # CLIP applies its final norm to the class token alone
        return found | {last: self._map(tokens, pixels, "")}

    def _forward(self, pixels: Tensor) -> Any:
        module = self.module
        if not _of_transformers(module):
            # A user's own `forward` says what is to be scored; a library's gives class scores.
            library = getattr(inspect.unwrap(module.forward), "__module__", "").partition(".")[0]
            from_library = library in ("timm", "dinov2", "dinov3")
            return (getattr(module, "forward_features", module) if from_library else module)(pixels)
        options: dict[str, Any] = {}
        kind = module.config.model_type
        takes = inspect.signature(module.forward).parameters
        if "interpolate_pos_encoding" in takes or kind.startswith(("clip", "siglip")):
            options["interpolate_pos_encoding"] = True
        if kind != "vit_mae":
            return module(pixel_values=pixels, **options).last_hidden_state
        # MAE hides patches, and sorts them by this noise even when it hides none.
        patches = math.prod(side // module.config.patch_size for side in pixels.shape[2:])
        order = torch.arange(patches, dtype=torch.float32, device=pixels.device)
        hidden, module.config.mask_ratio = module.config.mask_ratio, 0.0
        try:
            return module(pixels, noise=order.expand(len(pixels), -1), **options).last_hidden_state
        finally:
            module.config.mask_ratio = hidden

    def _normed(self, tokens: Any) -> Any:
        """A ViT's tokens after its final norm, so that its layers compare with its output."""
        for part in (self.module, getattr(self.module, "encoder", None)):
            for norm in (getattr(part, name, None) for name in (*FINAL_NORMS, "ln")):
                fits = isinstance(norm, nn.LayerNorm) and getattr(tokens, "ndim", 0) == 3
                if fits and tuple(norm.normalized_shape) == tokens.shape[-1:]:  # type: ignore[union-attr]
                    return norm(tokens)  # type: ignore[misc]
        return tokens

    def _map(self, features: Any, pixels: Tensor, where: str) -> Tensor:
        if isinstance(features, Tensor) and pixels.shape[2] != pixels.shape[3]:
            found = _oblong(features, pixels, self.patch_size)
            if found is not None and len(found) == len(pixels):
                return found
        elif isinstance(features, Tensor) and features.ndim in (3, 4):
            tokens, grid = flatten(features, self.name)
            side = grid[0] if grid else self._square(tokens.shape[1], pixels.shape[-1])
            turned = not grid and _is_turned(tokens.shape[1], tokens.shape[2], pixels.shape[-1])
            if side > 1 and len(tokens) == len(pixels) and not turned:
                return tokens[:, -(side**2) :].mT.unflatten(-1, (side, side))
        gave = list(features.shape) if isinstance(features, Tensor) else type(features).__name__
        raise InputError(f"{self.name} gave {gave}{where} for {len(pixels)} images. {FORMS}")

    def _square(self, count: int, size: int) -> int:
        """The side of the square of patches that ends `count` tokens, or 0."""
        if self.patch_size and 0 <= count - (size // self.patch_size) ** 2 <= MOST_PREFIX:
            return size // self.patch_size
        side = math.isqrt(count)
        # A handful of tokens is more likely to be slots without their masks than a map.
        return side if side >= 4 and count - side**2 <= min(side + 1, MOST_PREFIX) else 0


def _oblong(features: Tensor, pixels: Tensor, patch: int | None) -> Tensor | None:
    """The map of an image that is not square: its grid is the image's sides over some stride."""
    height, width = pixels.shape[2:]
    # On a small grid several strides may fit, so the likely ones come first.
    strides = patch or 16, 32, 14, *range(1, min(height, width) // 2 + 1)
    for stride, whole in product(strides, (math.floor, math.ceil)):
        grid = whole(height / stride), whole(width / stride)
        if features.ndim == 3 and 0 <= features.shape[1] - math.prod(grid) <= MOST_PREFIX:
            return features[:, -math.prod(grid) :].mT.unflatten(-1, grid)
        if features.ndim == 4 and grid in (features.shape[2:], features.shape[1:3]):
            return features if grid == features.shape[2:] else features.permute(0, 3, 1, 2)
    return None


@contextmanager
def _any_size(vit: Any) -> Iterator[None]:
    """A ViT of timm's, for a while as if it were built with `dynamic_img_size`."""
    cutter = vit.patch_embed
    before = cutter.strict_img_size, cutter.flatten, cutter.output_fmt
    vit.dynamic_img_size = True
    cutter.strict_img_size, cutter.flatten, cutter.output_fmt = False, False, "NHWC"
    try:
        yield
    finally:
        vit.dynamic_img_size = False
        cutter.strict_img_size, cutter.flatten, cutter.output_fmt = before


def _is_turned(count: int, width: int, size: int) -> bool:
    """Whether tokens came as [width, tokens]. 64 or 256 channels would pass for a square map."""
    side = math.isqrt(width)
    is_map = side**2 == width and side >= 7 and size % side == 0
    return is_map and width % 32 != 0 and count % 32 == 0


@contextmanager
def borrowed(module: nn.Module) -> Iterator[None]:
    """The module in evaluation mode, without gradients, and with any noise seeded.

    Afterwards each of its parts has its own mode again, and every random state is as it was.
    """
    modes = {part: part.training for part in module.modules()}
    gpus = sorted({each.device.index for each in module.parameters() if each.is_cuda})
    states = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=gpus), torch.no_grad():
            torch.default_generator.manual_seed(0)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(0)
            module.eval()
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        # Parents come first, and `train` is called since some modules do more in it.
        for part, mode in modes.items():
            if part.training != mode:
                part.train(mode)


def _of_transformers(module: nn.Module) -> bool:
    return any(base.__name__ == "PreTrainedModel" for base in type(module).__mro__)


def _folder(origin: str) -> Path:
    """The local folder that a transformers model was loaded from. Nothing is fetched."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # no name of a repository
        if isinstance(file := try_to_load_from_cache(origin, "preprocessor_config.json"), str):
            return Path(file).parent
    return Path(origin or "the module's folder")


def _encoder(module: Any) -> nn.Module:
    """Without the wrappers of compilation and parallel training, or transformers' heads."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _encoder(module.module)
    if hasattr(module, "_orig_mod"):
        return _encoder(module._orig_mod)
    if _of_transformers(module):
        inner = getattr(module, "vision_model", module.base_model)
        return _encoder(inner) if inner is not module and _of_transformers(inner) else module
    return module


def _blocks(module: nn.Module) -> list[nn.Module]:
    if isinstance(module, torch.jit.ScriptModule):  # which takes no hooks
        return []
    runs = defaultdict(list)
    for place, parent in enumerate(module.modules()):
        for child in parent.children():
            if next(child.parameters(), None) is not None:
                runs[place, type(child)].append(child)

    def weights(run: list[nn.Module]) -> int:
        return sum(each.numel() for block in run for each in block.parameters())

    # Linear layers are a head, or the inside of a block.
    fitting = [run for (_, kind), run in runs.items() if len(run) > 1 and kind is not nn.Linear]
    # A stem and a trunk may be of one type too; the trunk's own stages hold nearly as much.
    enough = 0.8 * max(map(weights, fitting), default=0)
    return max((run for run in fitting if weights(run) >= enough), key=len, default=[])


def _side(size: Any) -> int | None:
    size = size[0] if isinstance(size, tuple | list) and size else size
    return size if isinstance(size, int) else None


def _field(output: Any, name: str) -> Any:
    return output.get(name) if isinstance(output, Mapping) else getattr(output, name, None)


def _tokens(output: Any) -> Any:
    """The output itself, its patch tokens by their usual names, or the last of a pyramid."""
    if isinstance(output, tuple | list) and {getattr(each, "ndim", 0) for each in output} == {4}:
        return output[-1]
    named = (_field(output, name) for name in ("x_norm_patchtokens", "last_hidden_state"))
    return next((each for each in named if each is not None), output)


def _slots(output: Any, name: str) -> Slots | None:
    pair = _field(output, "slots"), _field(output, "masks")
    if pair[1] is None and isinstance(output, tuple | list) and len(output) == 2:
        pair = tuple(output)
    if not all(isinstance(each, Tensor) for each in pair) or min(e.ndim for e in pair) != 3:
        return None
    vectors, given = sorted(pair, key=lambda each: (each.ndim, _sums_to_one(each)))
    masks = given.squeeze((2, 4)) if given.ndim == 5 else given
    if masks.shape[1] != vectors.shape[1] == masks.shape[-1] and len({*masks.shape[1:-1]}) == 1:
        masks = masks.movedim(-1, 1)
    if masks.ndim == 3 and (side := math.isqrt(masks.shape[2])) ** 2 == masks.shape[2]:
        masks = masks.unflatten(2, (side, side))
    if masks.ndim != 4 or masks.shape[:2] != vectors.shape[:2]:
        raise InputError(f"{name} gave {list(vectors.shape)} and {list(given.shape)}. {FORMS}")
    return Slots(vectors, masks)


def _sums_to_one(values: Tensor) -> bool:
    return bool(((values.float().sum(1) - 1).abs() < 0.01).all())
