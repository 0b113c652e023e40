"""Which architecture a checkpoint belongs to, from the names and shapes of its weights."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.overrides import TorchFunctionMode

from objlens.backbones.checkpoint import Part, choose, parts, unplaced
from objlens.backbones.folders import unmerged
from objlens.backbones.saved import read_tensors
from objlens.backbones.statement import PLAIN_VIT, Statement, statement
from objlens.config.backbones import FACTORY, HUB, IMAGENET, Backbone, assumption
from objlens.config.errors import InputError, say

# The architectures that DINO, iBOT, MAE, DINOv2 and DINOv3 train, with any patch size.
ADJUSTABLE = re.compile(r"vit_[a-z_]+_patch1[46]_(224|(reg4_)?dinov2|dinov3_qkvb)")
# Of names for one computation, these are preferred.
USUAL = re.compile(r"vit_\w+_patch\d+_(224|.*dinov)")
# These add a blur without weights to the usual ResNets, and are seldom meant.
BLURRED = re.compile(r"resnet(aa|blur)")
# Attributes of a module that leave its features at a given input size as they are.
IMMATERIAL = ("num_patches", "num_classes", "global_pool", "pool_type", "training")
DINOV2_SIZES = {384: "small", 768: "base", 1024: "large", 1536: "giant"}


@dataclass(frozen=True)
class _Match:
    name: str
    arguments: dict[str, Any]
    parts: list[Part]
    computation: str


def is_bare_checkpoint(backbone: Backbone) -> bool:
    """Whether it names a file, and no architecture."""
    named = backbone.architecture or backbone.source.startswith((*HUB, FACTORY))
    return not named and Path(backbone.source).expanduser().is_file()


def settle(backbone: Backbone) -> Backbone:
    """Fill in the architecture of a checkpoint that names none. Other backbones pass through."""
    if not is_bare_checkpoint(backbone):
        return backbone
    path = Path(backbone.source).expanduser()
    saved, said = read_tensors(path), statement(path)
    if key := said.adapter(backbone):
        raise unmerged(path, key)
    if not saved:
        raise InputError(
            f"{path} holds no weights. Save them: torch.save(model.state_dict(), FILE)."
        )
    if any(re.search(r"(^|\.)embeddings\.(patch_embedding|cls_token)", key) for key in saved):
        return replace(backbone, architecture=_transformers_source(path, saved))

    match, others = _only(path, _matches(saved, said, backbone), said)
    part, name = choose(path, match.parts), f"timm:{match.name}"
    arguments = match.arguments | said.arguments(name, match.arguments)
    settled = replace(backbone, architecture=name, arguments=arguments)
    if len(match.parts) > 1:
        settled = replace(settled, prefix=part.prefix.rstrip("."))
    if not backbone.mean:
        supervised = f"{part.prefix}head.weight" in saved and "global_pool" not in arguments
        settled = _normalised(settled, said, supervised)
    say(f"{path}: {_account(settled, said, others)}")
    return settled


def checkpoint_entry(path: str, **keys: Any) -> dict[str, Any]:
    """The entry of `backbones:` for a checkpoint, with these keys and all that `settle` found."""
    bare = Backbone(source=path)
    settled = settle(replace(bare, **keys))
    found = {each.name: getattr(settled, each.name) for each in fields(Backbone)}
    return {"source": path} | {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in found.items()
        if value != getattr(bare, key)
    }


def _normalised(settled: Backbone, said: Statement, supervised: bool) -> Backbone:
    """With a mean and std unless they are the architecture's, and with what is only assumed."""
    import timm

    name = settled.builder.removeprefix("timm:")
    config = timm.get_pretrained_cfg(name)
    usual = (config.mean, config.std) if config else IMAGENET
    known = said.normalisation_for(settled.builder) or (
        IMAGENET if said.method and usual == IMAGENET else None
    )
    # Self-supervised code does not use Google's normalisation, as timm's plain ViTs do.
    mean, std = known or (IMAGENET if PLAIN_VIT.fullmatch(name) and not supervised else usual)
    if (mean, std) != usual:
        settled = replace(settled, mean=mean, std=std)
    return replace(settled, assumed="" if known else assumption(mean, std))


def _matches(saved: Mapping[str, Tensor], said: Statement, backbone: Backbone) -> list[_Match]:
    """timm's architectures that find all their weights in the file."""
    import timm

    names = timm.list_models()
    found = [*_try(((name, backbone.arguments) for name in names), saved, backbone)]
    if all(match.parts[0].extra for match in found):
        adjusted = (
            (name, _adjustments(name, said) | backbone.arguments)
            for name in filter(ADJUSTABLE.fullmatch, names)
        )
        found += _try(adjusted, saved, backbone)
    return found


def _adjustments(name: str, said: Statement) -> dict[str, Any]:
    """The arguments that give the architecture the file's patch size, tokens and last norm."""
    shape = said.shape
    arguments: dict[str, Any] = {"patch_size": shape("patch_embed.proj.weight")[-1]}
    registers = shape("register_tokens", "storage_tokens", "reg_token")[1]
    if "reg4" in name or "dinov3" in name:
        arguments["reg_tokens" if "reg4" in name else "num_reg_tokens"] = registers
    if shape("fc_norm.weight")[0]:  # as MAE's fine-tuning leaves it
        arguments["global_pool"] = "avg"
    return arguments | said.arguments(f"timm:{name}", arguments)


def _try(
    trials: Iterable[tuple[str, dict[str, Any]]], saved: Mapping[str, Tensor], backbone: Backbone
) -> Iterator[_Match]:
    shapes = {each.shape for each in saved.values()}
    for name, arguments in trials:
        if module := _skeleton(name, arguments, shapes):
            found = parts(saved, module, backbone)
            if not found[0].absent:
                yield _Match(name, arguments, found, _computation(module))


def _skeleton(name: str, arguments: dict[str, Any], shapes: set[torch.Size]) -> nn.Module | None:
    """The architecture without memory for weights; None at its first matrix that the file lacks.

    Stopping there is what lets all of timm's architectures be tried in seconds.
    """
    import timm

    def watch(_module: nn.Module, _name: str, weight: Tensor | None) -> None:
        if weight is None or not weight.is_meta:  # a model that another thread builds
            return
        if weight.ndim in (2, 4) and weight.shape not in shapes:
            raise LookupError

    with (
        register_module_parameter_registration_hook(watch),
        warnings.catch_warnings(action="ignore"),
        torch.device("meta"),
        _Uninitialised(),
        suppress(Exception),  # also that of an architecture which takes no such arguments
    ):
        return timm.create_model(name, **arguments | {"num_classes": 0})
    return None


class _Uninitialised(TorchFunctionMode):
    """Skips in-place initialisation, which is slow and pointless for weights without memory."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        target = args[0] if args else kwargs.get("tensor")
        if isinstance(target, nn.Parameter) and re.fullmatch(r"[a-z_]*[a-z]_", func.__name__):
            return target
        return func(*args, **kwargs)


def _computation(module: nn.Module) -> str:
    """A signature shared by architectures that differ only in input size or published weights."""
    settings = [
        (key, value)
        for part in module.modules()
        for key, value in vars(part).items()
        if isinstance(value, int | float | str) and key not in IMMATERIAL
    ]
    return f"{module} {settings}"


def _only(path: Path, matches: list[_Match], said: Statement) -> tuple[_Match, list[str]]:
    """The architecture to use, and the names of rarer ones that would also fit."""
    if not matches:
        raise InputError(
            f"{path} fits none of timm's architectures whole. Name the model that takes its "
            f"weights, as {path}@python:FILE.py:FUNCTION or {path}@hf:REPO, or as `architecture` "
            "in params.yaml."
        )
    nearest = min(matches, key=lambda match: len(match.parts[0].extra))
    if nearest.parts[0].extra:
        raise unplaced(path, nearest.parts[0], f"timm:{nearest.name}, the nearest architecture")
    fitting = [match for match in matches if not match.parts[0].extra]
    # DINOv3's biases may all be zero, and then both of its architectures compute the same.
    names = {match.name for match in fitting}
    fitting = [match for match in fitting if f"{match.name}_qkvb" not in names]
    fitting.sort(
        key=lambda match: (not USUAL.match(match.name), len(match.name), bool(match.parts[0].side))
    )
    distinct = list({match.computation: match for match in fitting[::-1]}.values())
    usual = [match for match in distinct if not BLURRED.match(match.name)] or distinct
    if len(usual) > 1 and (named := [match for match in fitting if match.name in said.names]):
        return named[0], []
    if len(usual) > 1:
        sources = sorted(f"timm:{match.name}" for match in usual)
        raise InputError(
            f"The shapes in {path} fit {len(sources)} architectures that compute different "
            f"things: {', '.join(sources)}. Name the right one, as {path}@{sources[0]}, or as "
            "`architecture` in params.yaml."
        )
    return usual[0], sorted(f"timm:{match.name}" for match in distinct if match is not usual[0])


def _transformers_source(path: Path, saved: Mapping[str, Tensor]) -> str:
    """transformers has no list of architectures to try, but DINOv2's width names its model."""
    width = next((each.shape[-1] for key, each in saved.items() if key.endswith("cls_token")), 0)
    is_dinov2 = all(
        any(key.endswith(end) for key in saved) for end in ("lambda1", "position_embeddings")
    )
    if not is_dinov2 or width not in DINOV2_SIZES:
        raise InputError(
            f"{path} holds a model of transformers, whose shapes do not give its configuration. "
            f"Name the repository that it started from, as {path}@hf:REPO, or as `architecture` "
            "in params.yaml."
        )
    registers = "with-registers-" if any(key.endswith("register_tokens") for key in saved) else ""
    return f"hf:facebook/dinov2-{registers}{DINOV2_SIZES[width]}"


def _account(settled: Backbone, said: Statement, others: list[str]) -> str:
    arguments = f" with {settled.arguments}" if settled.arguments else ""
    rare = f" (and of the rarer {', '.join(others)})" if others else ""
    words = [f"its shapes are those of {settled.architecture}{arguments}{rare}."]
    if said.method:
        words.append(f"It is laid out as {said.method}'s checkpoints are.")
    elif said.shape("patch_embed.proj.weight")[0] and "num_heads" not in settled.arguments:
        words.append("Shapes do not show the attention heads, so the usual number is assumed.")
    if settled.mean and settled.assumed == "":
        words.append(f"It states {assumption(settled.mean, settled.std)}.")
    return " ".join(words)
