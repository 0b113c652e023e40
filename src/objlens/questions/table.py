"""Scenes as bit masks, so that a filter, a relation or a union is one integer operation.

A *set* of objects has bit i for object i. A *description*, such as "small red", has one bit for
each value that it names; an object is the description that names all of its values.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from objlens.datasets.scenes import Scenes, Vocabulary

# As English orders them before a noun. Other attributes follow size.
WORD_ORDER = {"size": 0, "color": 2, "material": 3, "shape": 4}


class Region(NamedTuple):
    """Where a description is looked for: the whole scene, or what some links lead to.

    Attributes:
        within: The set of objects there.
        named: The referents on the way, at any depth.
        spares: For the first and the last link, the objects that it alone keeps out, referents
            aside.
        links: A relation's name, or None for "same attribute", with the referent.
    """

    within: int
    named: int
    spares: tuple[int, int]
    links: tuple[tuple[str | None, "Group"], ...]


class Group(NamedTuple):
    """The `members` of a region that fit a description, of all its `matches` in the scene."""

    members: int
    matches: int
    description: int
    region: Region


def descriptions(
    groups: Iterable[Group], relation: str | None = None
) -> Iterator[tuple[str | None, Group]]:
    """Each group and, after it, its referents at any depth, each with the relation to it."""
    for group in groups:
        yield relation, group
        for onward, referent in group.region.links:
            yield from descriptions([referent], onward)


class Bits:
    """The bit of each value in a vocabulary.

    Attributes:
        words: The attribute and value of each bit, in spoken order.
        bit, name: From such a pair to its bit, and from a bit to its value.
        values: Each attribute's bits, by code.
        attribute: Each attribute's bits together; none for "".
        patterns: Likewise for each choice of attributes that a description may name.
        patterns_without: Those that leave out one attribute.
    """

    def __init__(self, vocabulary: Vocabulary, max_attributes: int) -> None:
        names = sorted(vocabulary.attributes, key=lambda name: WORD_ORDER.get(name, 1))
        self.words = [(name, value) for name in names for value in vocabulary.attributes[name]]
        self.bit = {word: 1 << position for position, word in enumerate(self.words)}
        self.name = {bit: value for (_, value), bit in self.bit.items()}
        self.values = {
            name: [self.bit[name, value] for value in values]
            for name, values in vocabulary.attributes.items()
        }
        self.attribute = {"": 0} | {name: sum(bits) for name, bits in self.values.items()}
        self.patterns = [
            sum(self.attribute[name] for name in chosen)
            for length in range(min(max_attributes, len(names)) + 1)
            for chosen in combinations(names, length)
        ]
        self.patterns_without = {
            banned: [pattern for pattern in self.patterns if not pattern & banned]
            for banned in self.attribute.values()
        }

    def spell(self, description: int) -> list[tuple[str, str]]:
        return [word for position, word in enumerate(self.words) if description >> position & 1]


class Table:
    """One scene.

    Attributes:
        objects: The full description of each.
        related: For each relation, the set that lies in that direction of each object.
        matches: The set that each description fits, if it fits anything.
        by_pattern: The same, as pairs, for each pattern.
    """

    def __init__(self, bits: Bits, objects: list[int], related: dict[str, list[int]]) -> None:
        self.objects, self.related = objects, related
        self.everything = (1 << len(objects)) - 1
        self.matches: dict[int, int] = {}
        self.by_pattern: dict[int, list[tuple[int, int]]] = {}
        for pattern in bits.patterns:
            found: dict[int, int] = {}
            for index, values in enumerate(objects):
                found[values & pattern] = found.get(values & pattern, 0) | 1 << index
            self.matches |= found
            self.by_pattern[pattern] = list(found.items())

    def value(self, one: int, attribute: int) -> int:
        """The value of the object in the set `one`, as a description."""
        return self.objects[one.bit_length() - 1] & attribute

    def alike(self, one: int, attribute: int) -> int:
        """The objects with the same value as `one`, itself included."""
        return self.matches[self.objects[one.bit_length() - 1] & attribute]


def tables(scenes: Scenes, bits: Bits) -> Iterator[Table]:
    values = list(bits.values.values())
    packed = np.packbits(scenes.relations, axis=-1, bitorder="little")
    for count, codes, relations in zip(scenes.counts, scenes.attributes, packed, strict=True):
        objects = [
            sum(choices[code] for choices, code in zip(values, row, strict=True))
            for row in codes[:count].tolist()
        ]
        related = {
            name: [int.from_bytes(row, "little") for row in rows]
            for name, rows in zip(
                scenes.vocabulary.relations, relations[:, :count].tolist(), strict=True
            )
        }
        yield Table(bits, objects, related)
