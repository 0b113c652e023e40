"""CHAIR: how often captions mention objects that their images lack."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from objlens.config.errors import InputError
from objlens.config.hallucination import ChairFix
from objlens.metrics.markup import stripped
from objlens.metrics.mentions import Mention, Vocabulary, trimmed
from objlens.metrics.tally import Array, percent


class Judged(NamedTuple):
    """A caption as it was scored, its mentions, and the classes that its image holds."""

    caption: str
    mentions: list[Mention]
    truth: set[str]

    @property
    def false(self) -> list[Mention]:
        return [mention for mention in self.mentions if mention.name not in self.truth]


def judge(
    caption: str, known: Mapping[str, Sequence[str]], vocabulary: Vocabulary, trim: bool = False
) -> Judged:
    """The annotated `objects` are true, and so is all that its human `captions` mention."""
    truth = {_class_of(name, vocabulary.classes) for name in known["objects"]}
    truth |= {each.name for human in known["captions"] for each in vocabulary.mentions(human)}
    caption = trimmed(caption) if trim else caption
    return Judged(caption, vocabulary.mentions(caption), truth)


def judge_both_ways(
    captions: Collection[tuple[str, Mapping[str, Sequence[str]]]],
    classes: Mapping[str, str],
    fix: Collection[ChairFix] = (),
    trim: bool = False,
) -> tuple[list[Judged], list[Judged]]:
    """Captions, each with its truth, as a person reads them and as the reference scorer does."""
    mended, original = Vocabulary(classes, fix), Vocabulary(classes)
    theirs = [judge(text, known, original, trim) for text, known in captions]
    ours = [
        judge(said, known, mended, trim) if (said := stripped(text)) != text or fix else same
        for (text, known), same in zip(captions, theirs, strict=True)
    ]
    return ours, theirs


def counts(captions: Iterable[Judged]) -> Array:
    """(captions, 7), in the order in which `formula` names them."""
    rows = [
        (
            1,
            bool(each.false),
            len(each.mentions),
            len(each.false),
            len(each.truth),
            len(each.truth & {mention.name for mention in each.mentions}),
            len(each.caption.split()),
        )
        for each in captions
    ]
    return np.array(rows, np.float64)


def formula(sums: Array) -> dict[str, Array]:
    captions, false_captions, mentions, false_mentions, objects, recalled, words = sums
    return {
        "chair_s": percent(false_captions, captions),
        "chair_i": percent(false_mentions, mentions),
        "recall": percent(recalled, objects),
        "length": words / captions,
    }


def _class_of(name: str, classes: Mapping[str, str]) -> str:
    term = " ".join(normalize("NFC", name.replace("_", " ").lower()).split())
    if term not in classes:
        raise InputError(
            f"The true object {name!r:.60} is not in the synonym list, so no caption could name "
            "it. Correct it, or add it to the list."
        )
    return classes[term]
