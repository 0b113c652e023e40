"""Methods and backbones, by the names that users type outside the workflow."""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from objlens.config.backbones import FACTORY, HUB, Backbone, split_source
from objlens.config.errors import InputError, nearest
from objlens.config.methods import (
    LARGEST_SIZE,
    MOST_SEGMENTS,
    BackboneMethod,
    Method,
    Objlens,
    SegmentEvidence,
)
from objlens.config.study import Catalogue


class Chosen(NamedTuple):
    method: Method
    backbone: Backbone | None
    warnings: list[str]


def named_backbone(
    given: str, catalogue: Catalogue, also: Iterable[str] = ()
) -> tuple[str, Backbone]:
    """A backbone's name and entry. A source goes by the name of an entry that does not alter it.

    `also` holds other names that a mistyped one may have meant.
    """
    if given in catalogue.backbones:
        return given, catalogue.backbones[given]
    for name, entry in catalogue.backbones.items():
        if entry.source == given and entry == Backbone(source=given, revision=entry.revision):
            return name, entry
    source, keys = split_source(given)
    if not given.startswith((*HUB, FACTORY)) and not Path(source).expanduser().exists():
        raise InputError(
            f"The backbone '{given}' is not a name in params.yaml, timm:NAME, hf:REPO, a folder or "
            f"a checkpoint file. {nearest(given, [*also, *catalogue.backbones])}"
        )
    try:
        return given, Backbone(source=source, **keys)  # type: ignore[arg-type]
    except ValueError as error:
        raise InputError(f"The backbone '{given}' cannot be read: {error}.") from None


def named_method(method: str, backbone: str | None, catalogue: Catalogue) -> Chosen:
    """A method's settings on a backbone, by default its own."""
    settings, warnings = method_settings(method, catalogue), []
    if not isinstance(settings, BackboneMethod):
        return Chosen(settings, None, [])
    name, weights = named_backbone(backbone or settings.backbone, catalogue)
    if name not in settings.tested:
        warnings.append(untested(method, settings, name))
    if weights.weights == "random":
        warnings.append(f"{name} has random weights, so the boxes mean nothing.")
    return Chosen(settings.on(name), weights, warnings)


def method_settings(method: str, catalogue: Catalogue) -> Method:
    if method not in catalogue.methods:
        raise InputError(f"There is no method '{method}'. {nearest(method, catalogue.methods)}")
    return catalogue.methods[method]


def untested(method: str, settings: BackboneMethod, backbone: str) -> str:
    known = f" They suit {', '.join(settings.tested)}." if settings.tested else ""
    return f"the settings of {method} are untested on {backbone}.{known}"


def named_segments(
    segments: int | None, size: int | None, backbone: str | None, catalogue: Catalogue
) -> tuple[SegmentEvidence, Backbone, list[str]]:
    """The settings of `objlens segment`, its backbone, and warnings."""
    name, weights = named_backbone(backbone or Objlens.backbone, catalogue)
    settings, warnings = segment_settings(segments, size, name)
    if weights.weights == "random":
        warnings.append(f"{name} has random weights, so the segments mean nothing.")
    return settings, weights, warnings


def segment_settings(
    segments: int | None, size: int | None, name: str
) -> tuple[SegmentEvidence, list[str]]:
    """`name` is the backbone's, for the warnings."""
    size = SegmentEvidence.size if size is None else size
    limits = ("segments", segments, 1, MOST_SEGMENTS), ("size", size, 64, LARGEST_SIZE)
    for key, value, low, high in limits:
        if value is not None and not (isinstance(value, Integral) and low <= int(value) <= high):
            raise InputError(f"{key} is {value!r}. Give a whole number from {low} to {high:,}.")
    warnings = []
    if segments is None and name != Objlens.backbone:
        warnings.append(
            f"the rule that chooses the number of segments is untested on {name}. "
            f"It suits {Objlens.backbone}."
        )
    return SegmentEvidence(size=size, segments=segments), warnings
