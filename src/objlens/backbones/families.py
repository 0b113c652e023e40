"""What differs between ViTs: how to run one, and where its attention layers are."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch
from torch import Tensor, nn

from objlens.errors import InputError

# transformers' `model_type`, and the class of the image encoder alone.
ENCODERS = {
    "vit": "ViTModel",
    "vit_mae": "ViTMAEModel",
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "dinov3_vit": "DINOv3ViTModel",
    "clip": "CLIPVisionModel",
    "clip_vision_model": "CLIPVisionModel",
}


@dataclass(frozen=True)
class Anatomy:
    """The parts of a ViT that objlens needs.

    Attributes:
        forward: Pixels to final-norm tokens: class token, registers, then patches row by row.
        taps: Per layer, the modules whose outputs are q and k before any rotary embedding.
    """

    forward: Callable[[Tensor], Tensor]
    taps: list[tuple[nn.Module, nn.Module]]
    patch_size: int
    heads: int
    width: int
    prefix_tokens: int


def dissect(module: nn.Module, name: str) -> Anatomy:
    """Find the parts of a timm or transformers ViT, and set it to use fused attention."""
    library = "transformers" if hasattr(module, "config") else "timm"
    try:
        return _transformers(module) if library == "transformers" else _timm(module)
    except (AttributeError, LookupError) as error:
        raise unreadable(module, name, str(error)) from None


def unreadable(module: nn.Module, name: str, cause: str) -> InputError:
    """The error for a model whose attention is not where it is expected."""
    library = "transformers" if hasattr(module, "config") else "timm"
    return InputError(
        f"Cannot read the attention of {name} ({type(module).__name__}, {library} "
        f"{version(library)}): {cause}. Choose a plain ViT with a class token (DINO, DINOv2, "
        f"DINOv3, MAE, CLIP), or install the locked version of {library}."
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
    return Anatomy(
        forward,
        taps,
        config.patch_size,
        config.num_attention_heads,
        config.hidden_size,
        1 + registers,
    )


def _timm(model: Any) -> Anatomy:
    if getattr(model, "cls_token", None) is None:
        raise LookupError("it has no class token")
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
    return Anatomy(
        forward, taps, patch_size, layers[0].num_heads, model.embed_dim, model.num_prefix_tokens
    )
