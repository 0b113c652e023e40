"""The features, or the slots and masks, among whatever a module returns."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from itertools import pairwise
from typing import Any

from torch import Tensor

# What models call their patch tokens or their map. The first that is there counts.
NAMES = (
    *("x_norm_patchtokens", "last_hidden_state", "patch_tokens", "patches", "feature_map"),
    *("feature_maps", "features", "tokens"),
)
# No more tokens than this are likelier to be slots or registers than patches.
FEW = 15


def features(output: Any) -> Any:
    """One tensor if it is plain which, else the output as it is.

    Of layers or of a pyramid that is the last. Vectors, attention and a few tokens are passed over.
    """
    named = _named(output)
    for found in (features(named[key]) for key in NAMES if key in named):
        if getattr(found, "ndim", 0) > 2:
            return found
    parts = [*named.values()] if named else output if isinstance(output, tuple | list) else []
    tensors = [each for each in map(features, parts) if isinstance(each, Tensor)]
    large = [each for each in tensors if each.ndim > 2 and not _is_attention(each)]
    if not large:
        return next((each for each in tensors if each.ndim == 2), output)
    if {each.ndim for each in large} == {3}:
        most = max(each.shape[1] for each in large)
        same_width = len({each.shape[2] for each in large}) == 1
        fewest = most // 2 if same_width else min(most - 1, FEW)
        large = [each for each in large if each.shape[1] > fewest]
    # A dictionary's order means nothing, unless its maps shrink or its keys are numbered.
    is_ordered = not named or all(str(key)[-1:].isdigit() for key in named)
    is_pyramid = all(a.shape[2] > b.shape[2] and a.ndim == 4 for a, b in pairwise(large))
    is_plain = len({each.ndim for each in large}) == 1 and (is_ordered or is_pyramid)
    return large[-1] if is_plain else output


def slots_and_masks(output: Any) -> tuple[Tensor, Tensor, bool] | None:
    """The two, if it may be such a pair, and whether that is certain."""
    named = _named(output)
    pair: Any = named.get("slots"), named.get("masks")
    is_named = pair[1] is not None
    if not is_named and isinstance(output, tuple | list) and len(output) == 2:
        pair = output
    if not all(isinstance(each, Tensor) for each in pair) or min(e.ndim for e in pair) != 3:
        return None
    vectors, masks = sorted(pair, key=lambda each: (each.ndim, _sums_to_one(each)))
    is_certain = is_named or _sums_to_one(masks)
    is_certain |= vectors.shape[1] <= FEW and vectors.shape != masks.shape
    return (vectors, masks, is_certain) if is_named or vectors.shape[1] in masks.shape[1:] else None


def as_masks(given: Tensor, slots: int, size: tuple[int, int]) -> Tensor | None:
    """(batch, slots, rows, columns), for an image of this size."""
    masks = given.squeeze((2, 4)) if given.ndim == 5 else given
    if masks.shape[1] != slots == masks.shape[-1]:
        masks = masks.movedim(-1, 1)
    if masks.ndim == 3:
        rows = max(round(math.sqrt(masks.shape[2] * size[0] / size[1])), 1)
        masks = masks if masks.shape[2] % rows else masks.unflatten(2, (rows, -1))
    if masks.ndim != 4 or masks.shape[1] != slots:
        return None
    is_like = abs(masks.shape[3] - masks.shape[2] * size[1] / size[0]) < 1
    return masks if given.ndim > 3 or is_like else None


def described(output: Any) -> str:
    if isinstance(output, Tensor):
        return str(list(output.shape))
    if named := _named(output):
        return "{" + ", ".join(f"{key}: {described(named[key])}" for key in [*named][:8]) + "}"
    if isinstance(output, tuple | list):
        return f"({', '.join(map(described, output[:8]))})"
    return type(output).__name__


def _named(output: Any) -> Mapping[Any, Any]:
    if isinstance(output, Mapping):
        return output
    if is_dataclass(output):
        return {each.name: getattr(output, each.name) for each in fields(output)}
    if isinstance(output, tuple):
        return getattr(output, "_asdict", dict)()
    return {} if isinstance(output, Tensor) else getattr(output, "__dict__", {})


def _is_attention(values: Tensor) -> bool:
    return values.shape[-1] == values.shape[-2] and _sums_to_one(values.transpose(1, -1))


def _sums_to_one(values: Tensor) -> bool:
    return bool(((values.float().sum(1) - 1).abs() < 0.01).all())
