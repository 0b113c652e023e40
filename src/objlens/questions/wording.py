"""English for a filled template.

A relative clause always belongs to the noun just before it, and two links on one noun are always
"both ... and ...", so a text has one reading.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML

from objlens.config.errors import InputError
from objlens.datasets.scenes import Vocabulary
from objlens.questions.table import Bits, Group
from objlens.questions.templates import Template

T = TypeVar("T")


class Wording:
    """The words of one vocabulary. `random` returns a float in [0, 1).

    `lexicon` takes the place of `wording.yaml`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        bits: Bits,
        random: Callable[[], float],
        lexicon: dict[str, Any] | None = None,
    ) -> None:
        self.bits, self.random = bits, random
        known = lexicon or _lexicon()
        self.words = _unshared({w: known["values"].get(w[0], {}).get(w[1], []) for w in bits.words})
        relations = {("relation", r): known["relations"].get(r, []) for r in vocabulary.relations}
        self.relations = {name: said for (_, name), said in _unshared(relations).items()}
        taken = {word for said in self.words.values() for word in said}
        self.any_shape = [noun for noun in known["any_shape"] if noun not in taken] or ["item"]
        self.nouns = lru_cache(maxsize=10_000)(self._nouns)

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.random() * len(choices))]

    def text(self, template: Template, groups: tuple[Group, ...]) -> str:
        a, b = Phrase(self, groups[0], template.shared), Phrase(self, groups[-1], template.shared)
        phrasing = self.pick(template.phrasings)
        return phrasing.format(a=a, b=b, asked=template.asked, shared=template.shared)

    def _nouns(self, description: int) -> list[tuple[str, str, str]]:
        """Every way to say a description: singular, with an article, and plural."""
        words = self.bits.spell(description)
        choices = [self.words[word] for word in words]
        if not words or words[-1][0] != "shape":
            choices.append(self.any_shape)
        singulars = map(" ".join, product(*choices))
        return [(noun, f"{article(noun)} {noun}", plural(noun)) for noun in singulars]


class Phrase:
    """The forms of one operand that a phrasing can use. Examples are for "cube left of ball"."""

    __slots__ = ("group", "links", "shared", "wording")

    def __init__(self, wording: Wording, group: Group, shared: str) -> None:
        self.wording, self.group, self.shared = wording, group, shared
        self.links = group.region.links

    @property
    def noun(self) -> str:
        """cube"""
        return "other " * self._other + self._forms[0]

    @property
    def a_noun(self) -> str:
        """a cube"""
        return f"another {self._forms[0]}" if self._other else self._forms[1]

    @property
    def nouns(self) -> str:
        """cubes"""
        return "other " * self._other + self._forms[2]

    @property
    def the(self) -> str:
        """the cube that is left of the ball"""
        return f"the {self.noun}{self._clause('is', 'has')}"

    @property
    def some(self) -> str:
        """a cube that is left of the ball"""
        return self.a_noun + self._clause("is", "has")

    @property
    def all(self) -> str:
        """cubes that are left of the ball"""
        return self.nouns + self._clause("are", "have")

    @property
    def are(self) -> str:
        """are left of the ball"""
        return self._predicate("are", "have")

    @property
    def where(self) -> str:
        """left of the ball"""
        if len(self.links) == 1:
            return f"{self.direction} {self.referent}"
        first, second = (f"{self._direction(i)} {self._referent(i)}" for i in (0, 1))
        return f"both {first} and {second}"

    @property
    def direction(self) -> str:
        """left of"""
        return self._direction(0)

    @property
    def referent(self) -> str:
        """the ball"""
        return self._referent(0)

    @property
    def _forms(self) -> tuple[str, str, str]:
        return self.wording.pick(self.wording.nouns(self.group.description))

    @property
    def _other(self) -> bool:
        """A referent has its own color, so where it fits the description it must be ruled out."""
        if not self.links or self.links[0][0]:
            return False
        return bool(self.group.matches & self.links[0][1].members)

    def _direction(self, link: int) -> str:
        return self.wording.pick(self.wording.relations[self.links[link][0] or ""])

    def _referent(self, link: int) -> str:
        return Phrase(self.wording, self.links[link][1], self.shared).the

    def _clause(self, be: str, have: str) -> str:
        return f" that {self._predicate(be, have)}" if self.links else ""

    def _predicate(self, be: str, have: str) -> str:
        if self.links[0][0]:
            return f"{be} {self.where}"
        return f"{have} the same {self.shared} as {self.referent}"


def article(noun: str) -> str:
    vowel_sound = re.match(r"(?!uni|eu|one\b)[aeiou]|hour", noun, re.IGNORECASE)
    return "an" if vowel_sound else "a"


def plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if re.search(r"(s|x|z|ch|sh)$", noun) else f"{noun}s"


def _unshared(synonyms: dict[tuple[str, str], list[str]]) -> dict[tuple[str, str], list[str]]:
    """Each (kind, name)'s words, less any that another also has: "ball" may be its own shape."""
    own = {key: key[1].replace("_", " ") for key in synonyms}
    uses = Counter(word for key, words in synonyms.items() for word in {own[key], *words})
    for word, count in Counter(own.values()).items():
        if count > 1:
            kinds = " and a ".join(kind for (kind, _), said in own.items() if said == word)
            raise InputError(
                f"'{word}' names both a {kinds}, so questions would be ambiguous. Rename one."
            )
    return {
        key: [word for word in words if uses[word] == 1] or [own[key]]
        for key, words in synonyms.items()
    }


@cache
def _lexicon() -> dict[str, Any]:
    return YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))
