"""Finds ways to fill a template on a scene, sorted by the answer that they give.

The rules, which every question of our own templates keeps (`walk.py` has those of CLEVR's):

- **Unique.** "The ..." fits exactly one object.
- **Every link matters.** Without it, its description would fit one more object, referents aside.
  Where an attribute is asked of the result, that object has another value.
- **No object plays two parts.** Referents differ, and none is among the objects asked about.
- **Nothing is given away.** No description names the attribute that is asked or shared. Of two
  counted operands, a bare one is never a wider form of the other ("cubes", "red cubes").
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeVar

from objlens.questions.table import Bits, Group, Region, Table
from objlens.questions.templates import Links, Template

T = TypeVar("T")
Options = dict[str, list[tuple[Group, ...]]]

COMPARISONS = {"less_than": operator.lt, "greater_than": operator.gt, "equal_integer": operator.eq}
YES_NO = ("no", "yes")
ATTEMPTS = 4  # at a template, each with other referents, before it is given up on a scene
PAIRS = 6  # of two operands' groups, the pairs looked at in one attempt


class Allowed(NamedTuple):
    """The descriptions of a scene that name none of some attributes.

    Attributes:
        unique: Those that fit one object.
        by_object: The same, for each object that has any.
        ambiguous: Those that fit several, with the set that they fit.
    """

    unique: list[Group]
    by_object: list[list[Group]]
    ambiguous: list[tuple[int, int]]


class Search:
    """The search on one scene. `random` returns a float in [0, 1).

    The arguments `banned`, `asked` and `shared` are attributes, as `Bits.attribute` gives them.
    """

    def __init__(self, table: Table, bits: Bits, random: Callable[[], float]) -> None:
        self.table, self.bits, self.random = table, bits, random
        self.whole = Region(table.everything, 0, (0, 0), ())
        self.around = [
            [(name, sets[index]) for name, sets in table.related.items()]
            for index in range(len(table.objects))
        ]
        self._known: dict[int, Allowed] = {}

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.random() * len(choices))]

    def attempts(self, template: Template) -> Iterator[Options]:
        """Draw referents at random, and list the ways to finish the question; then draw again."""
        find = self._ask_attribute if template.asked else self._ask_number
        # Such a query's first attempt already looks at every object.
        exhaustive = template.ask == "query" and template.operands[0] in ((), ("same",))
        for _ in range(1 if exhaustive else ATTEMPTS):
            if options := find(template):
                yield options

    def _ask_attribute(self, template: Template) -> Options:
        asked, shared = self.bits.attribute[template.asked], self.bits.attribute[template.shared]
        objects = self.table.objects
        options: Options = {}
        first = self._objects(template.operands[0], asked | shared, asked, shared)
        if template.ask == "query":
            for group in first:
                name = self.bits.name[objects[group.members.bit_length() - 1] & asked]
                options.setdefault(name, []).append((group,))
        elif first and (second := self._objects(template.operands[1], asked, asked)):
            for a, b in self._pairs(first, second):
                if not (a.members | a.region.named) & (b.members | b.region.named):
                    same = self.table.alike(a.members, asked) & b.members
                    options.setdefault(YES_NO[same > 0], []).append((a, b))
        return options

    def _ask_number(self, template: Template) -> Options:
        ask, shared = template.ask, self.bits.attribute[template.shared]
        options: Options = {}
        first = self._sets(template.operands[0], shared)
        if len(template.operands) == 1:
            for group in first:
                size = group.members.bit_count()
                answer = str(size) if ask == "count" else YES_NO[size > 0]
                options.setdefault(answer, []).append((group,))
        elif first and (second := self._sets(template.operands[1], shared)):
            for a, b in self._pairs(first, second):
                if found := _count_two(ask, a, b):
                    options.setdefault(found, []).append((a, b))
        # An attempt's descriptions all name the same attributes. Long ones tend to fit nothing, so
        # unless either answer is possible, the form of the text would hint at it.
        one_sided = ask not in ("count", "union") and len(options) < 2
        return {} if one_sided else options

    def _pairs(self, first: list[Group], second: list[Group]) -> Iterable[tuple[Group, Group]]:
        random, m, n = self.random, len(first), len(second)
        if m * n <= PAIRS:
            return product(first, second)
        return [(first[int(random() * m)], second[int(random() * n)]) for _ in range(PAIRS)]

    def _sets(self, links: Links, shared: int) -> list[Group]:
        """Groups of any size, whose descriptions follow one pattern."""
        pattern = self.pick(self.bits.patterns_without[shared])
        descriptions = self.table.by_pattern[pattern]
        if links:
            return [
                Group(found & region.within, found, words, region)
                for region in self._regions(links, shared, shared, empty=True)
                for first, last in [region.spares]
                for words, found in descriptions
                if found & first and found & last and not found & region.within & region.named
            ]
        groups = [Group(found, found, words, self.whole) for words, found in descriptions]
        invented = sum(self.pick(bits) for bits in self.bits.values.values() if bits[0] & pattern)
        if invented not in self.table.matches:
            groups.append(Group(0, 0, invented, self.whole))
        return groups

    def _objects(self, links: Links, banned: int, asked: int = 0, shared: int = 0) -> list[Group]:
        """Groups of one, described without the `banned` attributes."""
        unique, _, ambiguous = self._allowed(banned)
        if not links:
            return unique
        groups = []
        for region in self._regions(links, banned, shared, empty=False):
            within, named, (first, last), _ = region
            for words, found in ambiguous:
                if found & first and (one := found & within) and not one & (one - 1 | named):
                    others = found & ~self.table.alike(one, asked) if asked else found
                    if others & first and others & last:
                        groups.append(Group(one, found, words, region))
        return groups

    def _regions(self, links: Links, banned: int, shared: int, *, empty: bool) -> list[Region]:
        """The regions that the outermost link leads to; `empty` ones too, if they are of use."""
        everything = self.table.everything
        if links[0] == "same":
            # A referent has just one such region, so every object takes a turn.
            regions = []
            for ways in self._allowed(banned).by_object:
                one = ways[0].members
                alike = self.table.alike(one, shared)
                if (spare := everything & ~alike) and (empty or alike != one):
                    link = None, self.pick(ways)
                    regions.append(Region(alike & ~one, one, (spare, spare), (link,)))
            return regions

        referents = self._objects(links[1:], banned)
        if not referents:
            return []
        a = self.pick(referents)
        named = a.members | a.region.named
        if links[0] == "relate":
            rest = everything & ~named
            return [
                Region(within, named, (spare, spare), ((name, a),))
                for name, within in self.around[a.members.bit_length() - 1]
                if (spare := rest & ~within) and (empty or spare != rest)
            ]

        others = [b for b in referents if not (b.members | b.region.named) & named]
        if not others:
            return []
        b = self.pick(others)
        named |= b.members | b.region.named
        rest = everything & ~named
        return [
            Region(one & two, named, (first, last), ((relation, a), (other, b)))
            for relation, one in self.around[a.members.bit_length() - 1]
            for other, two in self.around[b.members.bit_length() - 1]
            if (first := rest & two & ~one)
            and (last := rest & one & ~two)
            and (empty or rest & one & two)
        ]

    def _allowed(self, banned: int) -> Allowed:
        if banned in self._known:
            return self._known[banned]
        unique, ambiguous = [], []
        by_object: dict[int, list[Group]] = {}
        for words, found in self.table.matches.items():
            if words & banned:
                continue
            if found & found - 1:
                ambiguous.append((words, found))
            else:
                unique.append(Group(found, found, words, self.whole))
                by_object.setdefault(found, []).append(unique[-1])
        self._known[banned] = Allowed(unique, list(by_object.values()), ambiguous)
        return self._known[banned]


def _count_two(ask: str, a: Group, b: Group) -> str | None:
    """The answer about two counted operands, or None if they break a rule."""
    both, named = a.members | b.members, (a.region.named, b.region.named)
    if named[0] & named[1] or both & (named[0] | named[1]) or _includes(a, b) or _includes(b, a):
        return None
    if ask == "union":
        return str(both.bit_count()) if _narrows(a, both) and _narrows(b, both) else None
    # Comparing nothing with nothing takes no counting.
    return YES_NO[COMPARISONS[ask](a.members.bit_count(), b.members.bit_count())] if both else None


def _includes(wide: Group, other: Group) -> bool:
    """Whether the words alone show that `wide` holds all of `other`."""
    return not wide.region.links and not wide.description & ~other.description


def _narrows(side: Group, union: int) -> bool:
    """Whether one side's link keeps out an object that the other side does not bring back."""
    return not side.region.links or bool(side.matches & side.region.spares[0] & ~union)
