"""One interface to the frozen ViTs of timm and transformers.

Tokens come as any class token, any registers, then the patches row by row. Sizes are
(width, height) in pixels, as in Pillow; tensors are `[..., height, width]`.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from objlens.backbones.build import build
from objlens.backbones.families import dissect, is_plain_vit, stretches, take_any_size, unreadable
from objlens.backbones.layout import Experiment, Layout
from objlens.backbones.libraries import Normalisation, borrowed
from objlens.backbones.wrappers import is_stock
from objlens.config.backbones import IMAGENET, Backbone
from objlens.config.errors import InputError

# Takes a layer's index and its q, k and v, each [batch, heads, prefix + patches, head size].
Visitor = Callable[[int, Tensor, Tensor, Tensor], object]
# The patches along a side of the images on which a ViT's layout is proved.
PROVED = 8


def load_vit(backbone: Backbone, device: torch.device | str = "cpu") -> "ViT":
    """The ViT that `backbone` names, frozen, on `device`."""
    module, normalisation = build(backbone)
    return ViT(module, device, normalisation=normalisation, name=backbone.source)


class ViT:
    """A frozen ViT that takes any image whose sides are multiples of its patch size.

    `module` is an image encoder of transformers or timm. It is changed in place: frozen, moved,
    and set to take any size, use fused attention and hide no patch.
    """

    def __init__(
        self,
        module: nn.Module,
        device: torch.device | str = "cpu",
        *,
        normalisation: Normalisation = IMAGENET,
        name: str = "the backbone",
    ) -> None:
        self.name, self.normalisation = name, normalisation
        self.device = torch.device(device)
        self.module = module.eval().requires_grad_(False).to(self.device)
        if is_plain_vit(module) and stretches(module):
            take_any_size(module)
        self._anatomy = dissect(module, name)
        self.patch_size = self._anatomy.patch_size
        self.layers = len(self._anatomy.taps)
        self.heads = self._anatomy.heads
        self.width = self._anatomy.width
        self.prefix_tokens = self._anatomy.prefix_tokens
        self.class_token = self._anatomy.class_token
        self.mean, self.std = (
            torch.tensor(values, dtype=torch.float32).view(-1, 1, 1) for values in normalisation
        )
        if not is_stock(module) and getattr(module, "check_layout", True):
            self._prove_layout()

    def _prove_layout(self) -> None:
        """A user's code runs in it, which may have moved the tokens."""

        def look(pixels: Tensor, seed: int) -> dict[int, Tensor]:
            with borrowed(self.module, seed):
                return {0: self.tokens(pixels, prefix=True)}

        grid, side = (PROVED, PROVED), PROVED * self.patch_size
        usual = Layout(False, grid, range(self.prefix_tokens, self.prefix_tokens + PROVED**2))
        if Experiment(look, (side, side), [grid]).layout(0) != usual:
            raise unreadable(self.module, self.name, "its patches do not come last, row by row")

    def pixels(self, images: Sequence[Image.Image], size: tuple[int, int]) -> Tensor:
        """Resize images to `size` with no crop, and normalise: [batch, 3, H, W] on the CPU."""
        resized = [image.convert("RGB").resize(size, Image.Resampling.BICUBIC) for image in images]
        values = torch.from_numpy(np.array(resized)).permute(0, 3, 1, 2).contiguous()
        return self.normalise(values / 255)

    def normalise(self, rgb: Tensor) -> Tensor:
        """The model's own normalisation of `[..., 3, H, W]` values from 0 to 1."""
        return (rgb - self.mean.to(rgb.device)) / self.std.to(rgb.device)

    def grid(self, pixels: Tensor) -> tuple[int, int]:
        """The rows and columns of patches in `pixels`."""
        height, width = pixels.shape[-2:]
        for side in (height, width):
            if side % self.patch_size or not side:
                lower = max(side // self.patch_size, 1) * self.patch_size
                raise InputError(
                    f"An image side of {side} is not a multiple of the patch size of {self.name} "
                    f"({self.patch_size}). Try {lower} or {lower + self.patch_size}."
                )
        return height // self.patch_size, width // self.patch_size

    @torch.no_grad()
    def tokens(self, pixels: Tensor, prefix: bool = False) -> Tensor:
        """Final-norm patch tokens `[batch, tokens, width]`; `prefix` keeps those before them."""
        self.grid(pixels)
        tokens = self._anatomy.forward(pixels.to(self.device))
        self._check_count(tokens.shape[1], pixels)
        return tokens if prefix else tokens[:, self.prefix_tokens :]

    def visit(self, pixels: Tensor, callback: Visitor, layers: Iterable[int] | None = None) -> None:
        """Call `callback(layer, q, k, v)` for each of `layers` (default: all), first to last.

        q and k are taken before any rotary embedding. Negative layers count from the end, and
        reach the callback counted from 0. Nothing is computed past the last layer's q, k and v.
        The tensors are the model's own: do not change them in place.
        """
        wanted = self._indices(layers)
        unrotated: dict[int, Tensor] = {}

        def keep(slot: int, _module: nn.Module, _inputs: Any, output: Tensor) -> None:
            if output.ndim == 3:  # a projection's heads lie side by side
                output = output.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            unrotated[slot] = output

        def hand_over(layer: int, _q: Tensor, _k: Tensor, v: Tensor, _scale: float) -> None:
            if len(unrotated) != 2:
                raise unreadable(self.module, self.name, f"layer {layer} gave no q and k")
            callback(layer, unrotated.pop(0), unrotated.pop(1), v)

        with ExitStack() as hooks:
            for layer in set(wanted):
                for slot, tap in enumerate(self._anatomy.taps[layer]):
                    hooks.enter_context(tap.register_forward_hook(partial(keep, slot)))
            self._run_until(pixels, wanted, hand_over)

    def attention(self, pixels: Tensor, layers: Iterable[int]) -> Tensor:
        """The weights the model attends with, rotary embedding included, in float32.

        Returns:
            [batch, layers, heads, tokens, tokens], prefix tokens included. Each row sums to 1.
        """
        wanted = self._indices(layers)
        found: dict[int, Tensor] = {}
        self.visit_attention(pixels, found.__setitem__, wanted)
        return torch.stack([found[layer] for layer in wanted], dim=1)

    def visit_attention(
        self, pixels: Tensor, callback: Callable[[int, Tensor], object], layers: Iterable[int]
    ) -> None:
        """As `attention`, but hand `callback(layer, weights)` one layer at a time."""
        self._run_until(pixels, self._indices(layers), partial(self._weigh, callback))

    def attend(
        self, pixels: Tensor, callback: Callable[[int, Tensor], object], layers: Iterable[int]
    ) -> Tensor:
        """As `visit_attention`, but the pass runs to its end and gives the `tokens`."""
        wanted = self._indices(layers)

        def on_attention(layer: int, *arguments: Any) -> None:
            if layer in wanted:
                self._weigh(callback, layer, *arguments)

        with _AttentionWatcher(on_attention) as watcher:
            tokens = self.tokens(pixels)
        if watcher.layer < self.layers:
            raise unreadable(self.module, self.name, "its layers do not each call fused attention")
        return tokens

    def _weigh(
        self, callback: Callable, layer: int, q: Tensor, k: Tensor, _v: Tensor, scale: float
    ) -> None:
        with torch.autocast(self.device.type, enabled=False):
            callback(layer, ((q.float() * scale) @ k.float().mT).softmax(dim=-1))

    def _indices(self, layers: Iterable[int] | None) -> list[int]:
        chosen = list(range(self.layers) if layers is None else layers)
        for layer in chosen:
            if not -self.layers <= layer < self.layers:
                raise InputError(
                    f"{self.name} has no layer {layer}. Choose from 0 to {self.layers - 1}."
                )
        return [layer % self.layers for layer in chosen]

    def _run_until(self, pixels: Tensor, wanted: list[int], callback: Callable[..., None]) -> None:
        """Run the model, pass on what each wanted layer attends with, and stop after the last."""
        if not wanted:
            return
        begun: list[int] = []
        fault = "its layers do not each call fused attention once"

        def on_attention(layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float) -> None:
            if begun != list(range(layer + 1)):
                raise unreadable(self.module, self.name, fault)
            if layer in wanted:
                self._check_count(v.shape[2], pixels)
                callback(layer, q, k, v, scale)
            if layer == max(wanted):
                raise _Enough

        with ExitStack() as hooks, suppress(_Enough), _AttentionWatcher(on_attention):
            for layer, (tap, _) in enumerate(self._anatomy.taps):
                hooks.enter_context(tap.register_forward_hook(lambda *_, n=layer: begun.append(n)))
            self.tokens(pixels)
            raise unreadable(self.module, self.name, fault)

    def _check_count(self, tokens: int, pixels: Tensor) -> None:
        rows, columns = self.grid(pixels)
        if tokens != self.prefix_tokens + rows * columns:
            cause = f"{tokens} tokens for {rows}×{columns} patches and {self.prefix_tokens} others"
            raise unreadable(self.module, self.name, cause)


class _Enough(Exception):
    """Ends a forward pass early."""


class _AttentionWatcher(TorchFunctionMode):
    """Shows a callback the arguments of each fused attention call.

    That call is the one point that all families share, whatever their modules are named.
    """

    def __init__(self, callback: Callable[[int, Tensor, Tensor, Tensor, float], None]) -> None:
        super().__init__()
        self.callback = callback
        self.layer = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is nn.functional.scaled_dot_product_attention:
            q, k, v = args[:3]
            self.callback(self.layer, q, k, v, kwargs.get("scale") or q.shape[-1] ** -0.5)
            self.layer += 1
        return func(*args, **kwargs)
