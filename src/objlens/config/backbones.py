"""Settings of pretrained models: the entries of `backbones:` and `text_models:`."""

from dataclasses import dataclass
from typing import Literal

from objlens.config.base import Section


@dataclass(frozen=True, kw_only=True)
class Backbone(Section):
    """A pretrained model.

    Attributes:
        source: `hf:REPO`, `timm:NAME` or a local folder.
        revision: The hub commit of the weights.
        weights: `random` builds the architecture alone; results then say so.
    """

    source: str
    revision: str = "main"
    weights: Literal["pretrained", "random"] = "pretrained"
