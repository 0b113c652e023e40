"""What sort of thing a model is. Tables and figures read this, and no fingerprint does."""

from typing import NamedTuple

from objlens.config.base import Section

FIXED, SLOTS, GLOBAL = "Fixed-Region", "Object-Centric", "Global"
PRETRAINED, WITH_THE_HEAD = "Pre-training", "End-to-End Training"
ON_THE_DATA, UNTRAINED = "Dataset-Specific Pre-training", "No Training"


class Nature(NamedTuple):
    """What its tokens stand for, and how it learns. None where only the user knows."""

    tokens: str | None
    training: str | None

    @property
    def object_centric(self) -> bool:
        return self.tokens == SLOTS


class Declared(Section):
    """The settings of a model. Each class with a `kind` of its own must set `nature`."""

    nature = Nature(None, None)  # with an annotation, it would enter fingerprints

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        kinds = getattr(cls.__annotations__.get("kind"), "__args__", ())
        for kind in kinds:
            if "nature" not in vars(cls):
                raise TypeError(f"{cls.__name__} must say what it is: set `nature = Nature(...)`.")
            NATURES[kind] = cls.nature


# By kind. It is whole once `objlens.config.models` is imported.
NATURES: dict[str, Nature] = {}
