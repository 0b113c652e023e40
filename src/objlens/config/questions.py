"""Settings of the question engine."""

from dataclasses import dataclass
from typing import Literal, get_args

from objlens.config.base import Section, added, setting

Family = Literal[
    "zero_hop",
    "one_hop",
    "two_hop",
    "three_hop",
    "same_attribute",
    "compare_attribute",
    "compare_integer",
    "and",
    "or",
]
Balance = Literal["templates", "words", "paper"]


@dataclass(frozen=True, kw_only=True)
class QuestionSettings(Section):
    """A study's `questions:` section.

    Attributes:
        per_image: The most questions asked about one image.
        families: The families of templates to draw from.
        max_hops: The most relations ("left of", "same color as") in one question.
        max_attributes: The most attributes in one description: "small red cube" has three.
        balance: How answers are kept even. `templates` evens each template's answers. `words`
            also keeps the words of a yes-or-no question from hinting at its answer. `paper` is the
            looser rule of CLEVR's generator.
    """

    per_image: int = setting(50, ge=1, le=1000)
    seed: int = setting(0, ge=0)
    families: tuple[Family, ...] = setting(get_args(Family), min_length=1)
    max_hops: int = setting(3, ge=0, le=3)
    max_attributes: int = setting(4, ge=1)
    balance: Balance = added(before="templates", default="words")
