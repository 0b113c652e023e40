"""What all settings share.

Settings are standard dataclasses, so that the numerical code can take them without pydantic;
`objlens.config.load` validates them. Their values enter fingerprints and their code does not, so
this package holds declarations and checks, and never computes anything that reaches a result.
"""

from dataclasses import MISSING, dataclass, field
from typing import Any, Literal, dataclass_transform

Precision = Literal["float32", "bfloat16"]


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Section:
    """A mapping in `params.yaml`. Every subclass is a frozen dataclass that takes only keywords.

    A check across fields raises `ValueError` in `__post_init__`. A field named `backbone(s)`,
    `dataset(s)`, `method(s)`, `model(s)`, `text_model` or `of` must name catalogue entries.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


def setting(default: Any = MISSING, *, hashed: bool = True, **limits: float) -> Any:
    """A field with limits (`gt`, `ge`, `lt`, `le`, `min_length`).

    `hashed=False` keeps a field that cannot change a result, such as a path, out of fingerprints.
    """
    return field(default=default, metadata={**limits, "hashed": hashed})


def added(*, before: Any, default: Any = MISSING, **limits: float) -> Any:
    """A field that a released class gains.

    Args:
        before: What the class did without the field. At this value it stays out of fingerprints,
            so that results stored before it existed are found. Never change it.
        default: If that is another value than `before`.
    """
    metadata = {**limits, "before": before}
    return field(default=before if default is MISSING else default, metadata=metadata)


def unless_stated(assumed: Any) -> Any:
    """A field whose default, None, gives the results of `assumed` or else an error.

    Both therefore have one fingerprint.
    """
    return field(default=None, metadata={"assumed": assumed})
