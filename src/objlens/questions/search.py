"""Finds ways to fill a template on a scene, sorted by the answer that they give.

The rules, which every question keeps:

- **Unique.** "The ..." fits exactly one object.
- **Every link matters.** Without it, its description would fit one more object, referents aside.
  Where an attribute is asked of the result, that object has another value.
- **No object plays two parts.** Referents differ, and none is among the objects asked about.
- **Nothing is given away.** No description names the attribute that is asked or shared. Of two
  counted operands, a bare one is never a wider form of the other ("cubes", "red cubes").
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from objlens.questions.table import Bits, Group, Region, Table
from objlens.questions.templates import Links, Template

T = TypeVar("T")
Options = dict[str, list[tuple[Group, ...]]]

COMPARISONS = {"less_than": operator.lt, "greater_than": operator.gt, "equal_integer": operator.eq}
YES_NO = ("no", "yes")
PAIRS = 8  # of two operands' groups, the pairs looked at in one attempt


class Search:
    """The search on one scene. `random` returns a float in [0, 1)."""

    def __init__(self, table: Table, bits: Bits, random: Callable[[], float]) -> None:
        self.table, self.bits, self.random = table, bits, random
        self.whole = Region(table.everything, 0, (0, 0), ())
        self._descriptions: dict[int, tuple[list[Group], list[tuple[int, int]], list[int]]] = {}

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.random() * len(choices))]

    def attempt(self, template: Template) -> Options:
        """Draw referents at random, and list the ways to finish the question. May find none."""
        options: Options = defaultdict(list)
        if template.asked:
            self._ask_attribute(template, options)
            return options
        shared = self.bits.attribute[template.shared]
        operands = []
        for links in template.operands:
            operands.append(self._sets(links, shared))
            if not operands[-1]:
                return options
        if len(operands) == 1:
            for group in operands[0]:
                size = group.members.bit_count()
                options[str(size) if template.ask == "count" else YES_NO[size > 0]].append((group,))
        else:
            self._count_two(template.ask, *operands, options=options)
        # An attempt's descriptions all name the same attributes. Long ones tend to fit nothing, so
        # unless either answer is possible, the form of the text would hint at it.
        return options if template.ask in ("count", "union") or len(options) == 2 else {}

    def _ask_attribute(self, template: Template, options: Options) -> None:
        asked, value = self.bits.attribute[template.asked], self.table.value
        shared = self.bits.attribute[template.shared]
        first = self._objects(template.operands[0], asked | shared, asked, shared)
        if template.ask == "query":
            for group in first:
                options[self.bits.name(value(group.members, asked))].append((group,))
        elif first and (second := self._objects(template.operands[1], asked, asked)):
            for _ in range(PAIRS):
                a, b = self.pick(first), self.pick(second)
                if not (a.members | a.region.named) & (b.members | b.region.named):
                    same = value(a.members, asked) == value(b.members, asked)
                    options[YES_NO[same]].append((a, b))

    def _count_two(
        self, ask: str, first: list[Group], second: list[Group], options: Options
    ) -> None:
        for _ in range(PAIRS):
            a, b = self.pick(first), self.pick(second)
            both = a.members | b.members
            if a.region.named & b.region.named or both & (a.region.named | b.region.named):
                continue
            if _includes(a, b) or _includes(b, a):
                continue
            if ask == "union":
                if _narrows(a, both) and _narrows(b, both):
                    options[str(both.bit_count())].append((a, b))
            elif both:  # comparing nothing with nothing takes no counting
                holds = COMPARISONS[ask](a.members.bit_count(), b.members.bit_count())
                options[YES_NO[holds]].append((a, b))

    def _sets(self, links: Links, shared: int) -> list[Group]:
        """Groups of any size, whose descriptions follow one pattern."""
        pattern = self.pick(self._allowed(shared)[2])
        descriptions = self.table.by_pattern[pattern]
        if links:
            return self._narrowed(self._regions(links, shared, shared), descriptions)
        groups = [Group(found, found, words, self.whole) for words, found in descriptions]
        invented = sum(self.pick(bits) for bits in self.bits.values.values()) & pattern
        if invented not in self.table.matches:
            groups.append(Group(0, 0, invented, self.whole))
        return groups

    def _objects(self, links: Links, banned: int, asked: int = 0, shared: int = 0) -> list[Group]:
        """Groups of one, described without the `banned` attributes."""
        unique, ambiguous, _ = self._allowed(banned)
        if not links:
            return unique
        groups = []
        for region in self._regions(links, banned, shared):
            within, named, (first, last), _ = region
            if not (within & ~named and first and last):
                continue
            for words, found in ambiguous:
                one = found & within
                if one.bit_count() == 1 and found & first and found & last and not one & named:
                    alike = self.table.matches[self.table.value(one, asked)] if asked else 0
                    if found & first & ~alike and found & last & ~alike:
                        groups.append(Group(one, found, words, region))
        return groups

    @staticmethod
    def _narrowed(regions: list[Region], descriptions: Iterable[tuple[int, int]]) -> list[Group]:
        groups = []
        for region in regions:
            within, named, (first, last), _ = region
            for words, found in descriptions:
                if found & first and found & last and not found & within & named:
                    groups.append(Group(found & within, found, words, region))
        return groups

    def _regions(self, links: Links, banned: int, shared: int) -> list[Region]:
        """The regions that the outermost link can lead to, from referents drawn at random."""
        referents = self._objects(links[1:], banned)
        if not referents:
            return []
        if links[0] == "same":
            # A referent has just one such region, so several are drawn.
            drawn = {group.members: group for group in map(self.pick, [referents] * 4)}
            return [self._alike(referent, shared) for referent in drawn.values()]
        a = self.pick(referents)
        named = a.members | a.region.named
        if links[0] == "relate":
            rest = self.table.everything & ~named
            return [
                Region(within, named, (spare, spare), ((name, a),))
                for name, within in self._around(a)
                if (spare := rest & ~within)
            ]
        b = self.pick(referents)
        if b.members & named:
            return []
        named |= b.members | b.region.named
        return [
            Region(one & two, named, (first, last), ((relation, a), (other, b)))
            for relation, one in self._around(a)
            for other, two in self._around(b)
            if (first := two & ~one & ~named) and (last := one & ~two & ~named)
        ]

    def _around(self, referent: Group) -> list[tuple[str, int]]:
        index = referent.members.bit_length() - 1
        return [(name, sets[index]) for name, sets in self.table.related.items()]

    def _alike(self, referent: Group, attribute: int) -> Region:
        named = referent.members | referent.region.named
        alike = self.table.matches[self.table.value(referent.members, attribute)]
        spare = self.table.everything & ~alike & ~named
        return Region(alike & ~referent.members, named, (spare, spare), ((None, referent),))

    def _allowed(self, banned: int) -> tuple[list[Group], list[tuple[int, int]], list[int]]:
        """Without these attributes: descriptions that fit one object, or several; and patterns."""
        if banned not in self._descriptions:
            pairs = [pair for pair in self.table.matches.items() if not pair[0] & banned]
            self._descriptions[banned] = (
                [Group(one, one, words, self.whole) for words, one in pairs if not one & one - 1],
                [(words, found) for words, found in pairs if found & found - 1],
                [pattern for pattern in self.bits.patterns if not pattern & banned],
            )
        return self._descriptions[banned]


def _includes(wide: Group, other: Group) -> bool:
    """Whether the words alone show that `wide` holds all of `other`."""
    return not wide.region.links and not wide.description & ~other.description


def _narrows(side: Group, union: int) -> bool:
    """Whether one side's link keeps out an object that the other side does not bring back."""
    return not side.region.links or bool(side.matches & side.region.spares[0] & ~union)
