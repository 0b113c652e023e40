"""Load any backbone for discovery: a ViT as it is, or a stand-in made of a model's tokens."""

import copy
import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, normalize

from objlens.backbones.build import build
from objlens.backbones.families import is_plain_vit
from objlens.backbones.libraries import Normalisation
from objlens.backbones.maps import TokenMaps
from objlens.backbones.normalisation import expected, tell
from objlens.backbones.recognise import settle
from objlens.backbones.vit import Visitor, ViT, load_vit
from objlens.backbones.wrappers import is_stock
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.methods import EvidenceSettings

# Of the softmax that stands in for attention.
TEMPERATURE = 0.2
# The kinds of evidence that tell heads apart, which tokens cannot stand in for.
OF_HEADS = ("heads", "head-", "cls-attention")
# The sides that a model of tokens is given are multiples of this, which most strides divide.
STEP = 32
USUAL_SIDE = 224


def load_patches(backbone: Backbone, device: torch.device, settings: EvidenceSettings) -> ViT:
    """A ViT whose attention can be read as it is, and any other model as a `TokenLikeness`."""
    backbone = settle(backbone)
    try:
        vit = load_vit(backbone, device)
        if not is_plain_vit(vit.module):  # it may only look like one
            vit.attention(torch.zeros(1, 3, 2 * vit.patch_size, 2 * vit.patch_size), [-1])
        return vit
    except Exception as error:  # a model of another kind may fail in any way
        refusal = error

    def at(side: int) -> TokenLikeness:
        module, normalisation = build(backbone, side)
        if is_plain_vit(module) and is_stock(module):
            raise refusal
        return TokenLikeness(TokenMaps(module.to(device), backbone.source), side, normalisation)

    return _likeness(at, settings)


def live_patches(
    module: nn.Module, settings: EvidenceSettings, given: Normalisation | None = None
) -> ViT:
    """As `load_patches`, for a module that the caller still uses. The module is not changed."""
    maps = TokenMaps(module, type(module).__name__)
    normalisation = expected(module, maps.name, maps.fixed_size or USUAL_SIDE, given)
    tell(module, maps.name, normalisation)
    if is_plain_vit(maps.module):
        # Reading attention changes a model's settings, so it is read from a copy.
        with nullcontext() if is_stock(maps.module) else suppress(Exception):
            own = copy.deepcopy(maps.module).float()
            return ViT(own, maps.device, normalisation=normalisation, name=maps.name)
    return _likeness(lambda side: TokenLikeness(maps, side, normalisation), settings)


def _likeness(at: Callable[[int], "TokenLikeness"], settings: EvidenceSettings) -> "TokenLikeness":
    """The model at about the method's size, or if it does not take that, at the usual one."""
    side = max(round(settings.size / STEP), 2) * STEP
    try:
        model = at(side)
    except InputError:
        if side == USUAL_SIDE:
            raise
        model = at(USUAL_SIDE)
    if settings.kind.startswith(OF_HEADS):
        raise InputError(
            f"This method reads the attention heads of a plain ViT, and {model.name} has none that "
            "can be read. Choose the method objlens, or another backbone."
        )
    logging.getLogger(__name__).warning(
        "objlens: warning: %s is no plain ViT, so the likeness of its tokens stands in for its "
        "attention.",
        model.name,
    )
    return model


class TokenLikeness(ViT):
    """A map of tokens as a ViT of one layer and one head, whose q, k and v are those tokens.

    Its attention is a softmax over the cosines between tokens, less the image's mean. The model
    sees each image squeezed to a square of `side` pixels, and its map is stretched back.
    """

    layers, heads, prefix_tokens, class_token = 1, 1, 0, False

    def __init__(self, maps: TokenMaps, side: int, normalisation: Normalisation) -> None:
        self._maps, self._side, self.device, self.name = maps, side, maps.device, maps.name
        self.mean, self.std = (
            torch.tensor(values, dtype=torch.float32).view(-1, 1, 1) for values in normalisation
        )
        _, self.width, *grid = self._maps.own_map(torch.zeros(1, 3, side, side)).shape
        self.patch_size = max(side // max(grid), 1)

    @torch.no_grad()
    def tokens(self, pixels: Tensor, prefix: bool = False) -> Tensor:
        square = interpolate(pixels.to(self.device), self._side, mode="bicubic", antialias=True)
        maps = interpolate(self._maps.own_map(square).float(), self.grid(pixels), mode="bilinear")
        return maps.flatten(2).mT

    def visit(self, pixels: Tensor, callback: Visitor, layers: Iterable[int] | None = None) -> None:
        if self._indices(layers):
            tokens = self.tokens(pixels)[:, None]
            callback(0, tokens, tokens, tokens)

    def visit_attention(
        self, pixels: Tensor, callback: Callable[[int, Tensor], object], layers: Iterable[int]
    ) -> None:
        self.attend(pixels, callback, layers)

    def attend(
        self, pixels: Tensor, callback: Callable[[int, Tensor], object], layers: Iterable[int]
    ) -> Tensor:
        tokens = self.tokens(pixels)
        if self._indices(layers):
            with torch.autocast(self.device.type, enabled=False):
                units = normalize(tokens - tokens.mean(1, keepdim=True), dim=-1)[:, None]
                callback(0, (units @ units.mT / TEMPERATURE).softmax(dim=-1))
        return tokens
