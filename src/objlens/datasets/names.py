"""Matching the names that people give images with the names that the images have."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from objlens.config.errors import InputError
from objlens.datasets.images import SUFFIXES

Parts = tuple[str, ...]


class Name(NamedTuple):
    """`parts` are the folders, then the file's name without an image's extension."""

    text: str
    parts: Parts
    extension: str

    @classmethod
    def of(cls, text: str, fold: bool = True) -> "Name":
        spelt = normalize("NFC", (text.casefold() if fold else text).strip())
        path = PurePosixPath(spelt.replace("\\", "/"))
        if (extension := path.suffix.lower()) in SUFFIXES:
            return cls(text, (*path.parent.parts, path.stem), extension)
        return cls(text, (*path.parent.parts, path.name), "")

    def agrees(self, other: "Name") -> bool:
        """Where both have folders or extensions, those must agree: a/1.jpg is not b/1.jpg."""
        pairs = zip(reversed(self.parts), reversed(other.parts), strict=False)
        return len({self.extension, other.extension} - {""}) < 2 and all(a == b for a, b in pairs)


class Endings:
    """Names by their last parts, so that many files of one name cost no more than any others."""

    def __init__(self, names: Iterable[Name]) -> None:
        self._whole: dict[Parts, list[Name]] = defaultdict(list)
        self._longer: dict[Parts, list[Name]] = defaultdict(list)
        for name in names:
            self._whole[name.parts].append(name)
            for start in range(1, len(name.parts)):
                self._longer[name.parts[start:]].append(name)
        self._depth = max(map(len, self._whole), default=0)

    def same(self, name: Name) -> list[Name]:
        return self._whole.get(name.parts, [])

    def loose(self, name: Name) -> list[Name]:
        """Those with more folders in front, or fewer."""
        lengths = range(1, min(len(name.parts), self._depth + 1))
        shorter = (each for last in lengths for each in self._whole.get(name.parts[-last:], ()))
        return [*self._longer.get(name.parts, ()), *shorter]


def match_names(
    given: Iterable[str], known: Iterable[str], source: Path, sure: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The known name of each given one that has any.

    The very name wins. Otherwise letter case and the kind of slash do not count, and either name
    may lack its extension. First folders may be lacking too, if they are for every name.

    Args:
        sure: Exact matches that were found in another way.
    """
    exact = set(known)
    index = Endings(map(Name.of, exact))
    found, loose = dict(sure or {}), []
    claimed: dict[str, list[Name]] = defaultdict(list)
    for name in map(Name.of, dict.fromkeys(text for text in given if text not in found)):
        near = [name] if name.text in exact else [*filter(name.agrees, index.same(name))]
        if not near and (near := [*filter(name.agrees, index.loose(name))]):
            loose.append(name.text)
        if len(near) > 1:
            one, other = sorted(each.text for each in near)[:2]
            raise InputError(
                f"{source}: {name.text!r} could be {one!r} or {other!r}. Name it in full."
            )
        if near:
            found[name.text] = match = near[0].text
            if rival := next((each for each in claimed[match] if not name.agrees(each)), None):
                raise InputError(
                    f"{source}: {rival.text!r} and {name.text!r} both match {match!r}. "
                    "Name each in full."
                )
            claimed[match].append(name)
    refuse_stand_ins(found, loose, source)
    return found


def refuse_stand_ins(found: Mapping[str, str], loose: Collection[str], source: Path) -> None:
    """Among names that are right as they stand, one that fits only in another folder is of a file
    that has gone. What it fits is a namesake, such as its overlay or its mask."""
    if 0 < len(loose) < len(found):
        name = next(iter(loose))
        raise InputError(
            f"{source}: {len(found) - len(loose)} of {len(found)} names match with their folders, "
            f"but {name!r} matches only {found[name]!r}, which may be another picture. Put back "
            "what is missing or, if it is the same picture, name it in full."
        )
