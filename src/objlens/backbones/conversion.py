"""From the names that training code gives a model's weights to those of timm or transformers."""

import math
import re
import sys
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from objlens.backbones.libraries import library, quiet_transformers

Weights = dict[str, Tensor]

# What DDP, torch.compile, FSDP and activation checkpointing put into keys.
WRAPPERS = re.compile(
    r"(?<![^.])(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module|module)\."
)
# DINOv2 groups its blocks into chunks, within which each keeps its own number.
CHUNK = re.compile(r"^blocks\.\d+\.(?=\d+\.)")
# The modules of timm whose converters take the original code's checkpoints.
CONVERTERS = ("timm.models.vision_transformer", "timm.models.eva", "timm.models.convnext")
# From the names of torchvision's ViT, which Lightly also trains, to timm's.
TORCHVISION = {
    "^conv_proj": "patch_embed.proj",
    "^class_token": "cls_token",
    "^encoder.pos_embedding": "pos_embed",
    "^encoder.layers.encoder_layer_": "blocks.",
    "^encoder.ln": "norm",
    "^heads.": "",
    r"\.ln_": ".norm",
    "self_attention.in_proj_": "attn.qkv.",
    "self_attention.out_proj": "attn.proj",
    r"mlp\.(0|linear_1)": "mlp.fc1",
    r"mlp\.(3|linear_2)": "mlp.fc2",
}
PATCHES = "patch_embed.proj.weight"
# The position table, in timm and in transformers.
TABLES = ("pos_embed", "embeddings.position_embeddings")


class MisfitError(Exception):
    """The weights are those of another model, though their names and shapes might pass."""


def convert(weights: Mapping[str, Tensor], module: nn.Module) -> Weights:
    """The weights in float32, renamed as the module names them. Unknown keys keep their names."""
    state = {
        CHUNK.sub("blocks.", WRAPPERS.sub("", key)): each.float()
        if each.is_floating_point()
        else each
        for key, each in weights.items()
    }
    if library(module) == "transformers":
        return _for_transformers(state, module)
    if "conv_proj.weight" in state and PATCHES in module.state_dict():
        for old, new in TORCHVISION.items():
            state = {re.sub(old, new, key): each for key, each in state.items()}
    if state and all(re.match(r"\d+\.", key) for key in state):  # Sequential(*model.children())
        names = {str(place): name for place, (name, _) in enumerate(module.named_children())}
        state = {re.sub(r"^\d+", lambda m: names.get(m[0], m[0]), k): state[k] for k in state}
    known = [each.__module__ for each in type(module).__mro__ if each.__module__ in CONVERTERS]
    return _for_timm(state, module, sys.modules[known[0]]) if known else state


def saved_table(weights: Mapping[str, Tensor]) -> Tensor | None:
    """The position table as it was saved, (1, rows, width)."""
    for key in (*TABLES, "positional_embedding"):
        if key in weights and weights[key].ndim in (2, 3):
            return weights[key].reshape(1, -1, weights[key].shape[-1])
    return None


def table_side(weights: Mapping[str, Tensor], module: Any) -> int | None:
    """The patches along a side of the saved position table, if it is square."""
    if (table := saved_table(weights)) is None:
        return None
    if library(module) == "transformers" or "register_tokens" in weights:
        others = 1  # the class token's row
    else:
        embedded = not getattr(module, "no_embed_class", False)
        others = getattr(module, "num_prefix_tokens", 0) * embedded
    side = math.isqrt(max(table.shape[1] - others, 0))
    return side if side and side**2 + others == table.shape[1] else None


def _for_timm(state: Weights, module: Any, family: Any) -> Weights:
    wanted = module.state_dict()
    patches = state.get(PATCHES, state.get("conv1.weight"))
    if patches is not None and PATCHES in wanted and patches.shape != wanted[PATCHES].shape:
        # timm would resample it, and so make a model that nobody trained.
        shapes = list(wanted[PATCHES].shape), list(patches.shape)
        raise MisfitError("{} should be {}, and it has the shape {}".format(PATCHES, *shapes))
    if "pos_embed" in wanted and not table_side(state, module):
        return state

    # The converters know a family by a key that not every checkpoint has.
    if "class_embedding" in state:
        state = {f"visual.{key}": each for key, each in state.items()}
    elif "rope_embed.periods" in state or "storage_tokens" in state:
        state = _dinov3(state, module)
    elif "register_tokens" in state or "blocks.0.mlp.w12.weight" in state:
        state.setdefault("mask_token", torch.zeros(0))
    try:
        converted = family.checkpoint_filter_fn(dict(state), module)
    except (AttributeError, LookupError, RuntimeError, ValueError):  # they are another model's
        return state
    return {key: each for key, each in converted.items() if each.numel()}


def _dinov3(state: Weights, module: Any) -> Weights:
    """Refuse rotary periods or biases that timm would silently drop and not reproduce."""
    periods = getattr(getattr(module, "rope", None), "periods", None)
    saved = state.get("rope_embed.periods")
    if periods is not None and saved is not None and not periods.is_meta:
        close = periods.shape == saved.shape and torch.allclose(periods, saved, rtol=0.01)
        if not close:  # Meta keeps them in bfloat16
            raise MisfitError("its rotary embedding has other periods")
    has_bias = "blocks.0.attn.q_bias" in module.state_dict()
    for key in [key for key in state if key.endswith("attn.qkv.bias")]:
        bias = state[key] * state.get(f"{key}_mask", 1)
        if (bias.chunk(3)[1] if has_bias else bias).any():
            raise MisfitError(f"{key} holds biases that the model lacks")
        if not has_bias:
            del state[key]
    return {"storage_tokens": torch.zeros(0)} | state


def _for_transformers(state: Weights, module: Any) -> Weights:
    """Rename through `from_pretrained`, which knows the names of older transformers releases."""
    wanted = module.state_dict()
    if wanted.keys() <= state.keys() or not wanted.keys() & state.keys():
        return state
    with quiet_transformers(), torch.random.fork_rng(devices=[]):
        loaded, report = type(module).from_pretrained(
            None,
            config=module.config,
            state_dict=dict(state),
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    faulty = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    sound = {key: each for key, each in loaded.state_dict().items() if key not in faulty}
    unexpected = dict.fromkeys(report["unexpected_keys"], torch.zeros(1))
    return sound | unexpected | {key: state[key] for key in faulty & state.keys()}
