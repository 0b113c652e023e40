"""Settings of the question engine."""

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
Balance = Literal["templates", "words"]
OWN, CLEVR = "objlens", "clevr"


class QuestionSettings(Section):
    """A study's `questions:` section.

    Attributes:
        per_image: The most questions asked about one image.
        families: The families of templates to draw from.
        max_hops: The most relations ("left of", "same color as") in one question.
        max_attributes: The most attributes in one description: "small red cube" has three.
        templates: `objlens` for our own. `clevr` for those of CLEVR's generator, which are
            downloaded; or the path of your copy of its folder `question_generation`.
        balance: How the answers to our own templates are kept even. `templates` evens each
            template's answers. `words`, which null stands for, also keeps the words of a yes-or-no
            question from hinting at its answer. CLEVR's templates have its generator's rule.
    """

    per_image: int = setting(50, ge=1, le=1000)
    seed: int = setting(0, ge=0)
    families: tuple[Family, ...] = setting(get_args(Family), min_length=1)
    max_hops: int = setting(3, ge=0, le=3)
    max_attributes: int = setting(4, ge=1)
    balance: Balance | None = added(before="templates", default=None)
    templates: str = added(before=OWN, min_length=1)

    def __post_init__(self) -> None:
        if self.templates == OWN:
            object.__setattr__(self, "balance", self.balance or "words")
        elif self.balance:
            raise ValueError(
                "CLEVR's templates are balanced by its generator's rule. Remove `balance` (or set "
                f"it to null, if it is inherited), or set `templates: {OWN}`"
            )
