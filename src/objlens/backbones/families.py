"""What differs between ViTs: how to run one, and where its attention layers are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch
from torch import Tensor, nn

from objlens.backbones.libraries import library
from objlens.config.errors import InputError

# transformers' `model_type`, and the class of the image encoder alone.
ENCODERS = {
    "vit": "ViTModel",
    "vit_mae": "ViTMAEModel",
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "dinov3_vit": "DINOv3ViTModel",
    "clip": "CLIPVisionModel",
    "clip_vision_model": "CLIPVisionModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
}


@dataclass(frozen=True)
class Anatomy:
    """The parts of a ViT that objlens needs.

    Attributes:
        forward: Pixels to final-norm tokens: any class token, registers, then patches row by row.
        taps: Per layer, the modules whose outputs are q and k before any rotary embedding.
    """

    forward: Callable[[Tensor], Tensor]
    taps: list[tuple[nn.Module, nn.Module]]
    patch_size: int
    heads: int
    width: int
    prefix_tokens: int
    class_token: bool


def dissect(module: nn.Module, name: str) -> Anatomy:
    """Find the parts of a timm or transformers ViT, and set it to use fused attention."""
    try:
        return _transformers(module) if hasattr(module, "config") else _timm(module)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise unreadable(module, name, str(error)) from None


def is_plain_vit(module: nn.Module) -> bool:
    """Whether it is of a family whose attention `dissect` should find."""
    if hasattr(module, "config"):
        return getattr(module.config, "model_type", None) in ENCODERS
    if not hasattr(module, "dynamic_img_size") or library(module) != "timm":
        return False
    hybrid = hasattr(getattr(module, "patch_embed", None), "backbone")
    return type(module).__name__ in ("VisionTransformer", "Eva") and not hybrid


def stretches(module: Any) -> bool:
    """Whether it is a ViT of timm's for one size, whose positions can be resized to any."""
    plain = getattr(module, "dynamic_img_size", None) is False
    learned = getattr(module, "rope", None) is None
    return plain and learned and hasattr(getattr(module, "patch_embed", None), "output_fmt")


def take_any_size(vit: Any) -> None:
    """Make a ViT that `stretches` as if it was built with `dynamic_img_size=True`."""
    vit.dynamic_img_size, patches = True, vit.patch_embed
    patches.strict_img_size, patches.flatten, patches.output_fmt = False, False, "NHWC"


@contextmanager
def any_size(vit: Any) -> Iterator[None]:
    """`take_any_size`, for a while."""
    patches = vit.patch_embed
    before = patches.strict_img_size, patches.flatten, patches.output_fmt
    take_any_size(vit)
    try:
        yield
    finally:
        vit.dynamic_img_size = False
        patches.strict_img_size, patches.flatten, patches.output_fmt = before


def unreadable(module: nn.Module, name: str, cause: str) -> InputError:
    """The error for a model whose attention is not where it is expected."""
    package = "transformers" if hasattr(module, "config") else "timm"
    return InputError(
        f"Cannot read the attention of {name} ({type(module).__name__}, {package} "
        f"{version(package)}): {cause}. Choose a plain ViT (DINO, DINOv2, DINOv3, MAE, CLIP, "
        f"SigLIP), or install the locked version of {package}."
    )


def _transformers(model: Any) -> Anatomy:
    config = model.config
    kind = config.model_type
    if kind not in ENCODERS:
        raise LookupError(f"its type is '{kind}'")
    taps = [
        (getattr(part, q), getattr(part, k))
        for part in model.modules()
        for q, k in (("q_proj", "k_proj"), ("query", "key"))
        if hasattr(part, q)
    ]
    if len(taps) != config.num_hidden_layers:
        raise LookupError(f"found {len(taps)} of {config.num_hidden_layers} attention layers")
    model.set_attn_implementation("sdpa")
    if kind == "vit_mae":
        config.mask_ratio = 0.0

    def forward(pixels: Tensor) -> Tensor:
        options: dict[str, Any] = {}
        if not kind.startswith("dinov"):
            options["interpolate_pos_encoding"] = True
        if kind == "vit_mae":
            # MAE sorts its patches by this noise even when it hides none.
            patches = pixels.shape[2] * pixels.shape[3] // config.patch_size**2
            order = torch.arange(patches, dtype=torch.float32, device=pixels.device)
            options["noise"] = order.expand(len(pixels), -1)
        tokens = model(pixel_values=pixels, **options).last_hidden_state
        if kind.startswith("clip"):
            # CLIP applies its final norm to the class token alone.
            return getattr(model, "vision_model", model).post_layernorm(tokens)
        return tokens

    registers = config.num_register_tokens if kind in ("dinov2_with_registers", "dinov3_vit") else 0
    class_token = not kind.startswith("siglip")
    return Anatomy(
        forward,
        taps,
        config.patch_size,
        config.num_attention_heads,
        config.hidden_size,
        class_token + registers,
        class_token,
    )


def _timm(model: Any) -> Anatomy:
    patch_size, patch_width = model.patch_embed.patch_size
    if patch_size != patch_width or not model.dynamic_img_size:
        raise LookupError("it needs square patches and dynamic_img_size=True")
    layers = [block.attn for block in model.blocks]
    for layer in layers:
        layer.fused_attn = True

    def forward(pixels: Tensor) -> Tensor:
        # One of `norm`, inside forward_features, and `fc_norm` is the identity.
        return model.fc_norm(model.forward_features(pixels))

    # Some variants use the weight of `qkv` without calling it; these two are always called.
    taps = [(layer.q_norm, layer.k_norm) for layer in layers]
    sizes = patch_size, layers[0].num_heads, model.embed_dim, model.num_prefix_tokens
    return Anatomy(forward, taps, *sizes, class_token=model.cls_token is not None)
