"""Any image model as maps of tokens: its output, and that of any of its layers, in one pass.

The module may be one that its owner is still training, so nothing here changes it for good.
"""

import inspect
import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from objlens.backbones import outputs
from objlens.backbones.factory import explain
from objlens.backbones.families import any_size, is_plain_vit, stretches
from objlens.backbones.layout import Experiment, Grid, Layout, by_shape
from objlens.backbones.libraries import borrowed, placing
from objlens.backbones.wrappers import encoder_of, is_stock, of_transformers
from objlens.config.errors import InputError

FORMS = (
    "It should give a map, [batch, width, rows, columns]; tokens, [batch, tokens, width], among "
    "which are its patches; or (slots, masks), [batch, slots, width] and [batch, slots, rows, "
    "columns]."
)
FINAL_NORMS = ("norm", "layernorm", "post_layernorm", "fc_norm", "ln")
MOST_SLOTS = 48  # unless they are named, or their masks sum to one


@dataclass(frozen=True)
class Slots:
    """What a slot model gives: `vectors`, (batch, slots, width), and soft `masks`, (batch, slots,
    rows, columns)."""

    vectors: Tensor
    masks: Tensor


@dataclass
class _Pass:
    """One run of the module: its output, some layers' outputs, and the maps that its parts gave."""

    output: Any = None
    layers: dict[int, Any] = field(default_factory=dict)
    last_map: Tensor | None = None
    grids: list[Grid] = field(default_factory=list)


class TokenMaps:
    """A module of timm or transformers, or any whose `forward` gives one of `FORMS`.

    Its layers are the run of like modules that holds the most weights, such as a ViT's blocks or
    a ResNet's stages. They count from 0, and the last stands for the module's own output. A
    classifier gives no map, so its last layer's output is taken.

    Where its patches lie is found by experiment, once for each size of input, unless it is a
    library's own ViT or map.
    """

    def __init__(self, module: nn.Module, name: str = "The module") -> None:
        encoder: Any = encoder_of(module)
        self.module = encoder
        self.name, self._blocks = name, _blocks(self.module)
        self.layers = max(len(self._blocks), 1)
        self.device, self._dtype = placing(self.module)
        self._embedding = getattr(self.module, "patch_embed", None)
        kind = self.module.config.model_type if of_transformers(self.module) else ""
        self._is_clip = "clip" in kind and hasattr(self.module, "post_layernorm")
        self._is_stock = is_stock(self.module)
        self._is_trusted = not all(getattr(m, "check_layout", True) for m in (module, self.module))
        self._layouts: dict[tuple[Grid, int], Layout] = {}
        self._gives_slots: bool | None = None

    @property
    def patch_size(self) -> int | None:
        holder = self.module.config if of_transformers(self.module) else self._embedding
        return _side(getattr(holder, "patch_size", None))

    @property
    def fixed_size(self) -> int | None:
        """The one side of images that it is built for, if it says so."""
        if getattr(self.module, "dynamic_img_size", False):
            return None
        if getattr(self._embedding, "strict_img_size", False):
            return _side(getattr(self._embedding, "img_size", None))
        return _side(getattr(self.module, "image_size", None))

    @property
    def stretches(self) -> bool:
        return stretches(self.module)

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
        patch = self.patch_size or 1
        size = pixels.shape[2] // patch * patch, pixels.shape[3] // patch * patch
        chosen, pixels = self.numbers(layers), pixels[:, :, : size[0], : size[1]]
        done = self._run(pixels, chosen)
        if self._gives_slots is None:
            self._gives_slots = self._are_slots(done, size)
        features = self._features(done, chosen, len(pixels))
        if unknown := {
            at: each for at, each in features.items() if (size, at) not in self._layouts
        }:
            self._prove(unknown, size, done.grids)
        found: dict[int, Tensor | Slots] = {}
        for layer, each in features.items():
            found[layer] = self._layouts[size, layer].map(each)
        if self._gives_slots:
            found[chosen[-1]] = self._slots(done.output, size)
        return found

    def own_map(self, pixels: Tensor) -> Tensor:
        """The map of its output alone."""
        with borrowed(self.module):
            (output,) = self(pixels).values()
        if not isinstance(output, Tensor):
            raise InputError(f"{self.name} gives slots, not a map of tokens. Give its encoder.")
        return output

    def _prove(self, features: dict[int, Tensor], size: Grid, grids: list[Grid]) -> None:
        layers = sorted({*features, self.layers - 1})
        experiment = self._experiment(
            lambda done: self._features(done, layers, 1), layers, size, grids
        )
        for layer, each in features.items():
            # A cube's shape does not show which axis is the width.
            is_map = each.ndim == 4 and len({*each.shape[1:]}) > 1
            is_known = self._is_stock and (is_map or is_plain_vit(self.module))
            is_known = is_known or self._is_trusted
            found = by_shape(each.shape[1:], size, self.patch_size) if is_known else None
            if found is None and not each.isfinite().all():
                raise InputError(
                    f"{self.name} gave values that are NaN or infinite. Check its weights."
                )
            if found is None and layer == layers[-1] and experiment.crops(layer):
                raise InputError(
                    f"{self.name} ignores the edge of an image, as if it cropped it, so its tokens "
                    "would not lie where the labels do. Remove the crop: it may resize images, "
                    "but must see them whole."
                )
            found = found or experiment.layout(layer)
            if found is None:
                raise self._misplaced(each, layer, experiment.is_steady(layer))
            self._layouts[size, layer] = found

    def _experiment(
        self, pick: Any, layers: list[int], size: Grid, grids: list[Grid]
    ) -> Experiment:
        def look(pixels: Tensor, seed: int) -> dict[int, Tensor]:
            with borrowed(self.module, seed):
                # A module may write its next output over this one.
                return {at: each.clone() for at, each in pick(self._run(pixels, layers)).items()}

        return Experiment(look, size, [*dict.fromkeys(grids)])

    def _misplaced(self, features: Tensor, layer: int, is_steady: bool) -> InputError:
        cause = (
            "it shuffles or drops patches, or its tokens are not patches"
            if is_steady
            else "it shuffles or drops patches at random, even in evaluation mode"
        )
        return InputError(
            f"{self.name} gave {list(features.shape)}{self._where(layer)}, but when a part of an "
            f"image changes, the tokens that answer do not lie on a grid: {cause}. Turn off any "
            "masking and shuffling (for MAE, set mask_ratio=0 and put the tokens back in order by "
            f"ids_restore), and check how its tokens are sliced and reshaped. {FORMS} If it is "
            "sound, with its patches last and row by row, set `module.check_layout = False`."
        )

    def _where(self, layer: int) -> str:
        return f" at layer {layer}" if layer < self.layers - 1 else ""

    def _are_slots(self, done: _Pass, size: Grid) -> bool:
        """Two layers' tokens may have the shapes of slots and masks. Slots have no fixed places."""
        if (pair := outputs.slots_and_masks(done.output)) is None:
            return False
        if pair[2] or pair[0].shape[1] > MOST_SLOTS:
            return pair[2]

        def vectors(each: _Pass) -> dict[int, Tensor]:
            return {0: min(each.output, key=lambda part: part.ndim)}

        found = self._experiment(vectors, [], size, done.grids).layout(0)
        return found is None and outputs.as_masks(pair[1], pair[0].shape[1], size) is not None

    def _slots(self, output: Any, size: Grid) -> Slots:
        pair = outputs.slots_and_masks(output)
        masks = pair and outputs.as_masks(pair[1], pair[0].shape[1], size)
        if pair is None or masks is None or len(masks) != len(pair[0]):
            raise InputError(f"{self.name} gave {outputs.described(output)}. {FORMS}")
        return Slots(pair[0], masks)

    def _features(self, done: _Pass, layers: list[int], images: int) -> dict[int, Tensor]:
        """Each layer's tokens or map, as the module gave them. Slots are left out."""
        *inner, last = layers
        found = {layer: self._normed(done.layers.get(layer)) for layer in inner}
        if not self._gives_slots:
            tokens = found[last] = outputs.features(done.output)
            shape, axes = getattr(tokens, "shape", ()), getattr(done.layers.get(last), "ndim", 0)
            pooled = len(shape) == 2
            if pooled and axes != 3 and done.last_map is not None:
                found[last] = done.last_map
            elif pooled and axes > 2:
                found[last] = self._normed(done.layers[last])
            elif self._is_clip:  # its final norm has met the class token alone
                found[last] = self._normed(tokens)
        for layer, each in found.items():
            is_tensor = isinstance(each, Tensor) and each.ndim in (3, 4) and len(each) == images
            if not is_tensor or sorted(each.shape[1:])[-2] < 2:
                gave = f"{outputs.described(each)}{self._where(layer)}"
                raise InputError(f"{self.name} gave {gave} for {images} images. {FORMS}")
        return found

    def _run(self, pixels: Tensor, layers: list[int]) -> _Pass:
        done = _Pass()

        def keep(layer: int, _module: nn.Module, _inputs: Any, output: Any) -> None:
            output = output[0] if isinstance(output, tuple | list) else output
            # A later activation may work in place.
            done.layers[layer] = output.clone() if isinstance(output, Tensor) else output

        def keep_map(part: nn.Module, _inputs: Any, output: Any) -> None:
            if getattr(output, "ndim", 0) == 4 and 1 < output.shape[2] < pixels.shape[2]:
                done.last_map = output
                if isinstance(part, nn.Conv2d) or "Pool" in type(part).__name__:
                    done.grids.append(tuple(output.shape[2:]))
            elif getattr(output, "ndim", 0) == 3:  # tokens follow it, so it was only a stem
                done.last_map = None

        with ExitStack() as hooks:
            if self.stretches and pixels.shape[2:] != tuple(self.module.patch_embed.img_size):
                hooks.enter_context(any_size(self.module))
            for part in self.module.modules():
                if not isinstance(part, torch.jit.ScriptModule):
                    hooks.enter_context(part.register_forward_hook(keep_map))
            for layer, block in enumerate(self._blocks):
                if layer in layers:
                    hooks.enter_context(block.register_forward_hook(partial(keep, layer)))
            try:
                # A copy, since a module may normalise its input in place.
                done.output = self._forward(pixels.to(self.device, self._dtype, copy=True))
            except torch.OutOfMemoryError:
                raise
            except Exception as error:
                raise InputError(
                    f"{self.name} failed on pixels of shape {list(pixels.shape)}: "
                    f"{explain(error)}. Check that it is an image model, and takes this size."
                ) from error
        return done

    def _forward(self, pixels: Tensor) -> Any:
        module = self.module
        if not of_transformers(module):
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
            return module(pixel_values=pixels, **options)
        # MAE hides patches, and sorts them by this noise even when it hides none.
        patches = math.prod(side // module.config.patch_size for side in pixels.shape[2:])
        order = torch.arange(patches, dtype=torch.float32, device=pixels.device)
        hidden, module.config.mask_ratio = module.config.mask_ratio, 0.0
        try:
            return module(pixels, noise=order.expand(len(pixels), -1), **options)
        finally:
            module.config.mask_ratio = hidden

    def _normed(self, tokens: Any) -> Any:
        """A ViT's tokens after its final norm, so that its layers compare with its output."""
        holders = [self.module, getattr(self.module, "encoder", None)]
        if self._blocks and not self._is_stock:  # a wrapper hides the ViT, which is innermost
            around = (m for m in self.module.modules() if self._blocks[-1] in m.modules())
            holders = [*around][-2::-1] + holders
        for part in holders:
            for norm in (getattr(part, name, None) for name in FINAL_NORMS):
                fits = isinstance(norm, nn.LayerNorm) and getattr(tokens, "ndim", 0) == 3
                if fits and tuple(norm.normalized_shape) == tokens.shape[-1:]:  # type: ignore[union-attr]
                    return norm(tokens)  # type: ignore[misc]
        return tokens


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
    size = size[0] if isinstance(size, tuple | list) and len({*size}) == 1 else size
    return size if isinstance(size, int) else None
