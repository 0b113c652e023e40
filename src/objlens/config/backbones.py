"""Settings of pretrained models: the entries of `backbones:` and `text_models:`."""

import math
import os
import re
from dataclasses import field, replace
from typing import Any, Literal

from objlens.config.base import Section, setting
from objlens.config.errors import InputError

HUB, FACTORY = ("hf:", "timm:"), "python:"
Colour = tuple[float, float, float]
IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
# How to state a normalisation, wherever the user is.
STATE_IT = "give --mean and --std (in Python or params.yaml, mean and std)"


class Backbone(Section):
    """A pretrained model.

    Attributes:
        source: `hf:REPO`, `timm:NAME`, a local folder, a checkpoint file, or a factory:
            `python:FILE.py:FUNCTION` or `python:MODULE:FUNCTION`.
        revision: The hub commit of the weights.
        weights: `random` builds the architecture alone; results then say so.
        architecture: The source of the model that the checkpoint's weights go into. Null finds it
            from their shapes.
        prefix: If several parts of the checkpoint fit: `student`, `teacher`, or a name in the keys
            of one.
        unused: How the keys start that the checkpoint has and the model lacks.
        arguments: For the factory, or for `timm.create_model`.
        files: Whatever else the factory reads. Their content is hashed.
        mean, std: Of values from 0 to 1, in place of the model's own normalisation.
        assumed: The normalisation in words, if `objlens compare` had to assume it, and empty if
            it did not. It goes into the notes of tables.
    """

    source: str
    revision: str = "main"
    weights: Literal["pretrained", "random"] = "pretrained"
    architecture: str | None = None
    prefix: str | None = None
    unused: tuple[str, ...] = ()
    arguments: dict[str, Any] = field(default_factory=dict, hash=False)
    files: tuple[str, ...] = ()
    mean: Colour | None = None
    std: Colour | None = None
    assumed: str | None = setting(None, hashed=False)

    def __post_init__(self) -> None:
        if self.architecture and self.source.startswith((*HUB, FACTORY)):
            raise ValueError("with an architecture, source must be a checkpoint file")
        if self.source.startswith((*HUB, FACTORY)) and (self.prefix is not None or self.unused):
            raise ValueError("prefix and unused describe a checkpoint, so source must be its file")
        if (self.mean is None) != (self.std is None) or min(self.std or [1]) <= 0:
            raise ValueError("give both mean and std, with every std above 0")
        if self.builder.startswith(FACTORY) and not re.fullmatch(r"python:.+:\w+", self.builder):
            raise ValueError("a factory is python:FILE.py:FUNCTION or python:MODULE:FUNCTION")

    @property
    def builder(self) -> str:
        """The source that gives the model's code."""
        return self.architecture or self.source


def split_source(given: str) -> tuple[str, dict[str, str]]:
    """The file or pattern in `FILE[:PREFIX][@ARCHITECTURE]`, and the other two by their keys."""
    if given.startswith((*HUB, FACTORY)) or os.path.lexists(given):
        return given, {}
    found = re.fullmatch(
        r"(?s)(?P<file>.+?\.\w+)(:(?P<prefix>[\w.-]+))?(@(?P<architecture>(timm|hf|python):.+))?",
        given,
    )
    keys = {key: value for key, value in found.groupdict().items() if value} if found else {}
    return keys.pop("file", given), keys


def normalisation(mean: Any, std: Any) -> tuple[Colour, Colour] | None:
    """What a user states, as three numbers each, or as text such as `0.5,0.5,0.5`."""
    if mean is None and std is None:
        return None
    try:
        mean, std = (
            tuple(map(float, re.findall(r"[^\s,()\[\]]+", each) if isinstance(each, str) else each))
            for each in (mean, std)
        )
    except (TypeError, ValueError):
        mean = std = ()
    if {len(mean), len(std)} != {3} or min(std) <= 0 or not math.isfinite(sum(mean + std)):
        raise InputError("Give both mean and std, as three numbers each, with std above 0.")
    if max(mean) > 2 or min(std) > 10:
        scaled = [",".join(f"{value / 255:.4g}" for value in each) for each in (mean, std)]
        raise InputError(
            f"The mean {list(mean)} and std {list(std)} are in units of 255, and pixels here run "
            f"from 0 to 1. Divide both by 255: {scaled[0]} and {scaled[1]}."
        )
    return mean, std


def assumption(mean: Any, std: Any) -> str:
    """A normalisation in words."""
    mean, std = (", ".join(f"{value:.3g}" for value in each) for each in (mean, std))
    return f"a mean of ({mean}) and a std of ({std})"


def normalised(backbone: Backbone, mean: Any, std: Any) -> Backbone:
    """The backbone with the normalisation that a user states, if they do."""
    stated = normalisation(mean, std)
    return replace(backbone, mean=stated[0], std=stated[1], assumed=None) if stated else backbone
