"""A user's checkpoint: where the model lies in it, with every weight accounted for."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from objlens.backbones.conversion import TABLES, MisfitError, Weights, convert, table_side
from objlens.backbones.folders import unmerged
from objlens.backbones.libraries import library
from objlens.backbones.saved import read_tensors
from objlens.backbones.statement import ADAPTER, Statement
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError, say

# Prefixes of the keys that only training uses: heads, masking, MAE's decoder.
TRAINING = (
    *("head.", "fc.", "classifier.", "dino_head.", "ibot_head.", "projector.", "predictor."),
    *("mask_token", "masked_embed", "decoder_", "decoder.", "pooler."),
    *("projection_head", "prediction_head", "projection.", "prototypes", "heads.", "queue"),
)
# What training code calls the copy that follows the trained model, and is not trained itself.
FOLLOWER = re.compile(r"teacher|momentum|target|encoder_k|key_enc|(?<![a-z])(ema|swa)(?![a-z])")
# Batch norm's count of training steps, which old checkpoints lack.
COUNTER = "num_batches_tracked"
SHOWN = 6  # groups of dropped keys


@dataclass(frozen=True)
class Part:
    """What a checkpoint holds under one prefix, as a model would take it.

    Attributes:
        weights: By the model's names.
        absent: The weights that the model needs and the file lacks, each worded for a message.
        extra: Keys that have no place in the model, and so are an error.
        dropped: Keys that may be ignored, such as training heads and those under `unused`.
        side: Of the saved position table, in patches, if the model's own has another.
    """

    prefix: str
    weights: Weights
    absent: list[str]
    extra: list[str]
    dropped: list[str]
    converted: bool = False
    side: int | None = None


def load_checkpoint(module: nn.Module, backbone: Backbone, said: Statement) -> None:
    """Load the weights into `module`, and say what was taken, dropped and resampled."""
    path = Path(backbone.source).expanduser()
    if (key := said.adapter(backbone)) and not any(map(ADAPTER.search, module.state_dict())):
        raise unmerged(path, key)
    saved = read_tensors(path)
    part = choose(path, parts(saved, module, backbone))
    if part.absent:
        raise InputError(
            f"{path} lacks {len(part.absent)} of the {len(_wanted(module))} weights of "
            f"{backbone.architecture}, or has them in another shape: {part.absent[0]}. Correct "
            "the architecture, its arguments or the prefix. If you name no architecture, objlens "
            "looks for one that fits."
        )
    if part.extra:
        raise unplaced(path, part, str(backbone.architecture))
    if part.side and _take_table_size(module, part.side):
        part = replace(
            _part(part.prefix, _under(saved, part.prefix), module, backbone), side=part.side
        )
    module.load_state_dict(part.weights, strict=False)
    say(f"objlens: {path}: {_account(part, saved, backbone)}")


def parts(saved: Mapping[str, Tensor], module: nn.Module, backbone: Backbone) -> list[Part]:
    """The parts that hold all of the model's weights; if there is none, the one that is nearest."""
    given = f"{backbone.prefix.rstrip('.')}." if backbone.prefix else ""
    if given and not any(key.startswith(given) for key in saved):
        return _named(parts(saved, module, replace(backbone, prefix=None)), given[:-1], backbone)
    wanted, sizes = _wanted(module), defaultdict[str, int](int)
    for key in saved:
        for dot in re.finditer(r"\.", key):
            sizes[key[: dot.end()]] += 1
    # Conversion may split a tensor in three.
    deeper = [p for p in sizes if p.startswith(given) and 3 * sizes[p] >= len(wanted)]
    prefixes = sorted({given, *deeper})
    named = [p for p in prefixes if all(p + key in saved for key in wanted if COUNTER not in key)]
    if backbone.prefix is not None and given in named:
        named = [given]

    found: list[Part] = []
    for prefix in named or prefixes[::-1]:
        # A converter may find within a part the model that a longer prefix has given.
        if named or not any(each.prefix.startswith(prefix) and not each.absent for each in found):
            found.append(_part(prefix, _under(saved, prefix), module, backbone))
    whole = sorted((each for each in found if not each.absent), key=lambda each: each.prefix)
    return whole or [min(found, key=lambda each: len(each.absent))]


def _named(found: list[Part], name: str, backbone: Backbone) -> list[Part]:
    """The parts with this name in their prefix, or else in this role: student or teacher."""
    chosen = [each for each in found if each.absent or f".{name}." in f".{each.prefix}"]
    if not chosen and name in ("student", "teacher"):
        chosen = [e for e in found if bool(FOLLOWER.search(e.prefix)) == (name == "teacher")]
    if not chosen:
        raise InputError(
            f"{backbone.source} has no part '{name}'. It holds the model under "
            f"{' and '.join(repr(each.prefix) for each in found)}."
        )
    return chosen


def choose(path: Path, found: list[Part]) -> Part:
    """Pick the part that the training code's own evaluation takes.

    That is DINO's teacher and I-JEPA's target, but the trained encoder of MoCo and BYOL.
    """
    prefixes = " ".join(each.prefix for each in found)
    if re.search("teacher" if "teacher" in prefixes else "^(?!.*online).*target", prefixes):
        found = [e for e in found if re.search(r"(?<!gram_)teacher|target", e.prefix)] or found
    elif re.search("momentum|target|encoder_k|key_enc", prefixes):
        found = [each for each in found if not FOLLOWER.search(each.prefix)] or found
    first = found[0].weights
    for other in found[1:]:
        if not all(
            key in other.weights and torch.equal(first[key], other.weights[key]) for key in first
        ):
            raise InputError(
                f"{path} holds the model more than once: under "
                f"{' and '.join(repr(each.prefix) for each in found)}. Choose one after the "
                f"file's name, as in {path}:{other.prefix.rstrip('.')}, or as `prefix` "
                "in params.yaml."
            )
    return min(found, key=lambda each: len(each.extra))


def unplaced(path: Path, part: Part, architecture: str) -> InputError:
    return InputError(
        f"{path} has {len(part.extra)} weights with no place in {architecture}, such as "
        f"{part.extra[0]}. Correct the architecture. If features do not depend on them, save the "
        "model without them, or list how their keys start under `unused` in params.yaml."
    )


def _under(saved: Mapping[str, Tensor], prefix: str) -> Weights:
    return {key.removeprefix(prefix): each for key, each in saved.items() if key.startswith(prefix)}


def _classifier(module: nn.Module) -> tuple[str, ...]:
    """Features never pass through timm's classifier, so it may be absent or of any size."""
    heads = getattr(module, "pretrained_cfg", {}).get("classifier") or ()
    return tuple(f"{name}." for name in ([heads] if isinstance(heads, str) else heads))


def _wanted(module: nn.Module) -> Weights:
    classifier = _classifier(module)
    return {
        key: each for key, each in module.state_dict().items() if not key.startswith(classifier)
    }


def _part(prefix: str, given: Weights, module: nn.Module, backbone: Backbone) -> Part:
    """Match the weights under one prefix to the model, converting names only if needed."""
    wanted = _wanted(module)

    def absent(found: Weights) -> list[str]:
        return [
            f"{prefix}{key} should be {list(each.shape)}, and it has "
            + (f"the shape {list(found[key].shape)}" if key in found else "none")
            for key, each in wanted.items()
            if (found[key].shape != each.shape if key in found else COUNTER not in key)
        ]

    found, side, excused = given, None, (*_classifier(module), *TRAINING, *backbone.unused)
    if absent(given):
        try:
            found = convert(
                {
                    k: v
                    for k, v in given.items()
                    if k in wanted or not k.startswith(backbone.unused)
                },
                module,
            )
        except MisfitError as error:
            return Part(prefix, {}, [str(error)], [], [])
        side = table_side(given, module)
        if side == table_side(wanted, module):
            side = None
        elif side and library(module) == "transformers" and TABLES[1] in wanted:
            # These models interpolate a table of any size.
            wanted[TABLES[1]] = torch.empty(1, 1 + side**2, wanted[TABLES[1]].shape[-1])
    return Part(
        prefix,
        {key: found[key] for key in wanted if key in found},
        absent(found),
        [key for key in found if key not in wanted and not key.startswith(excused)],
        [key for key in given if key not in wanted and key.startswith(excused)],
        converted=any(key not in given and COUNTER not in key for key in wanted),
        side=side,
    )


def _take_table_size(module: Any, side: int) -> bool:
    """A model that resamples its table for each input keeps the saved one, which then is
    resampled once and not twice."""
    if library(module) == "transformers":
        width = module.embeddings.position_embeddings.shape[-1]
        module.embeddings.position_embeddings = nn.Parameter(torch.zeros(1, 1 + side**2, width))
        return True
    if not (getattr(module, "dynamic_img_size", False) and hasattr(module, "set_input_size")):
        return False
    module.set_input_size(img_size=tuple(side * each for each in module.patch_embed.patch_size))
    return True


def _account(part: Part, saved: Mapping[str, Tensor], backbone: Backbone) -> str:
    where = f" under '{part.prefix}'" if part.prefix else ""
    renamed = ", converted to its names" if part.converted else ""
    said = [f"took {len(part.weights)} tensors{where} for {backbone.architecture}{renamed}."]
    if heads := backbone.arguments.get("num_heads"):
        said.append(f"It has {heads} attention heads.")
    follows = bool(FOLLOWER.search(part.prefix))
    if part.prefix and any(bool(FOLLOWER.search(key)) != follows for key in saved):
        other = "student" if follows else "teacher"
        said.append(f"For the {other}, give {backbone.source}:{other}, or that as `prefix`.")
    if part.side:
        said.append(
            f"Its position table of {part.side}×{part.side} patches is resampled to fit the input."
        )
    outside = [key for key in saved if not key.startswith(part.prefix)]
    if left := [*(part.prefix + key for key in part.dropped), *outside]:
        groups = [*dict.fromkeys(_group(key, part.prefix) for key in left)]
        more = ", ..." if len(groups) > SHOWN else ""
        said.append(f"{len(left)} other tensors are not used: {', '.join(groups[:SHOWN])}{more}.")
    return " ".join(said)


def _group(key: str, prefix: str) -> str:
    """The key up to its first name that the prefix lacks, such as `teacher.dino_head`."""
    names, shared = key.split("."), prefix.split(".")[:-1]
    depth = 0
    while depth < min(len(names), len(shared)) and names[depth] == shared[depth]:
        depth += 1
    return ".".join(names[: depth + 1])
