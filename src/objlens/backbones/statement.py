"""What a checkpoint says of itself, by its saved settings and by the layout of its training code.

Planning reads this too, so it imports no torch.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from objlens.backbones.pickles import read_outline
from objlens.config.backbones import IMAGENET, Backbone, Colour

# timm's plain ViTs. They default to Google's normalisation, which none of `METHODS` uses.
PLAIN_VIT = re.compile(r"vit_[a-z]+_patch\d+_(224|384)")
# Each training code, by patterns that the keys of its weights and settings all match.
METHODS = {
    "MoCo v3": (r"\bbase_encoder\.", r"\bmomentum_encoder\.|^arch$"),
    "MoCo": (r"\bencoder_q\.",),
    "I-JEPA": (r"^target_encoder\.", r"^(encoder|predictor|prototypes)\b"),
    "DINO": (r"teacher", r"student|dino_head|dino_loss|\blast_layer\."),
    "MAE": (r"\bdecoder_pos_embed$|^args\.(mask_ratio|norm_pix_loss|cls_token|global_pool)$",),
    "DeiT": (r"^args\.(repeated_aug|distillation_type)$",),
    "Lightly": (r"\bprojection_head(_momentum)?\.layers\.",),
    "torchvision": (r"\bconv_proj\.weight$",),
}
ADAPTER = re.compile(r"(?i)(?<![a-z])(lora|dora|ia3|hada|lokr|oft|vera|adapters?)[._]")
HEADS = re.compile(r"(.*\.)?(encoder_|vit_)?(num_heads|n_heads|num_attention_heads)")
MEAN = re.compile(r"(.*\.)?((img|image|pixel|input|norm|normalize|data|dataset)_)?mean")
# Settings under these names are not the image encoder's.
ELSEWHERE = re.compile(r"decoder|predictor|slot|text|language|project|pool|head[._]|loss|metric")
PATCHES = ("patch_embed.proj.weight", "conv_proj.weight")


@dataclass(frozen=True)
class Statement:
    """Each part is None if the file does not say.

    Attributes:
        method: The training code that saves files of this layout.
        normalisation: In its settings.
        heads: Of attention, if timm's ViT of that width may have another number.
        adapters: The keys of an adapter's weights.
        names: Texts in its settings, one of which may name its architecture.
    """

    method: str | None
    normalisation: tuple[Colour, Colour] | None
    heads: int | None
    adapters: list[str]
    names: set[str]
    shapes: Mapping[str, tuple[int, ...]]

    def normalisation_for(self, architecture: str) -> tuple[Colour, Colour] | None:
        """A layout tells less than a model's own files, unless those are of a plain ViT."""
        return self.normalisation or (IMAGENET if self.method and is_plain(architecture) else None)

    def arguments(self, architecture: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """What timm needs beside the `given` arguments, to build the model that was saved."""
        found: dict[str, Any] = {}
        if self.heads and architecture.startswith(("timm:vit_", "timm:deit")):
            found["num_heads"] = self.heads
        rows, has_class = self.shape("pos_embed")[-2], self.shape("cls_token")[0]
        is_bare = rows and math.isqrt(rows) ** 2 == rows and not has_class
        if is_plain(architecture) and is_bare and "class_token" not in given:
            pooled = bool(self.shape("fc_norm.weight")[0])
            found |= {"class_token": False, "global_pool": "avg", "fc_norm": pooled}
        return {key: value for key, value in found.items() if key not in given}

    def shape(self, *ends: str) -> tuple[int, ...]:
        return _shape(self.shapes, *ends)

    def adapter(self, backbone: Backbone) -> str | None:
        """A key of an adapter that the user has not listed as `unused`."""
        wanted = (key for key in self.adapters if not any(u in key for u in backbone.unused))
        return next(wanted, None)


def statement(path: Path) -> Statement:
    shapes, settings = read_outline(path)
    keys = [*shapes, *settings]
    methods = (
        method
        for method, patterns in METHODS.items()
        if all(any(map(re.compile(each).search, keys)) for each in patterns)
    )
    method = next(methods, None)
    own = {key: value for key, value in settings.items() if not ELSEWHERE.search(key)}
    return Statement(
        method,
        _normalisation(own),
        _heads(method, own, _shape(shapes, *PATCHES)[0]),
        [*filter(ADAPTER.search, shapes)],
        {value.partition(".")[0] for value in own.values() if isinstance(value, str)},
        shapes,
    )


def is_plain(architecture: str) -> bool:
    return bool(PLAIN_VIT.fullmatch(architecture.removeprefix("timm:").partition(".")[0]))


def _shape(shapes: Mapping[str, tuple[int, ...]], *ends: str) -> tuple[int, ...]:
    """Of the first weight with such a name. Zeros stand for the axes that it lacks."""
    names = (key for key in shapes if f".{key}".endswith(tuple(f".{end}" for end in ends)))
    found = shapes.get(next(names, ""), ())
    return found if len(found) > 1 else (*found, 0, 0)


def _normalisation(settings: Mapping[str, Any]) -> tuple[Colour, Colour] | None:
    pairs: Iterable[Any] = (
        (value, settings.get(f"{key.removesuffix('mean')}std"))
        for key, value in settings.items()
        if MEAN.fullmatch(key)
    )
    found: Any = _only(
        tuple(each * (3 // len(each)) for each in pair)
        for pair in pairs
        if all(isinstance(each, tuple) and len(each) in (1, 3) and each for each in pair)
    )
    if found and min(found[1]) > 0 and math.isfinite(sum(found[0] + found[1])):
        unit = 255 if max(found[0]) > 2 else 1
        return tuple(tuple(value / unit for value in each) for each in found)  # type: ignore[return-value]
    # The switch of BEiT's and ConvNeXt's training code.
    switch = settings.get("args.imagenet_default_mean_and_std")
    return None if switch is None else IMAGENET if switch else ((0.5,) * 3, (0.5,) * 3)


def _heads(method: str | None, settings: Mapping[str, Any], width: int) -> int | None:
    usual = min(width // 64, 16)
    said = _only(n for key, n in settings.items() if HEADS.fullmatch(key) and type(n) is int)
    if said and said > 0 and width and width % said == 0:
        return said if said != usual else None
    # MoCo v3's ViT-S has twice the usual heads, and timm's ViT-B without a class token has 16.
    return 12 if (method, width) in (("MoCo v3", 384), ("I-JEPA", 768)) else None


def _only(values: Iterable[Any]) -> Any:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
