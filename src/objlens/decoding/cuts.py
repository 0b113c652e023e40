"""Taking an object out of a sentence by rule, for a rewriter too small to reword it.

Asked to drop an object, Flan-T5-base copies the sentence or invents another object. The rules
check no count or attribute.
"""

import re
from collections.abc import Iterator

from objlens.metrics.mentions import Mention

_LINKS = (
    "next to|in front of|on top of|along with|as well as|such as|including|with|on|in|at|near|"
    "beside|behind|under|above|by|while"
)
_START = re.compile(rf",? (?:and|or|{_LINKS})\b|,")
_END = re.compile(r"[,;]| (?:and|or|while)\b|[.!?]*$")
_NEXT_PHRASE = re.compile(rf" (?:{_LINKS})\b")
_ARTICLE = re.compile(r"\b(?:an?|the|some|several|two|three) (?:\w+ ){0,2}$", re.IGNORECASE)
_NEXT_ITEM = re.compile(r"(?:,? and|,) (?=(?:an?|the|some|several|two|three) )")
# An opening phrase alone, or a sentence that stops short.
_FRAGMENT = re.compile(
    rf"^(?:{_LINKS}|to|there|overall|\w+ly)\b(?:(?!\b(?:is|are)\b)[^,])*$"
    r"|\b(?:is|are|has|have|there|an?|the|of|to)\W*$",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:no|not|without|neither|nor)\b|n['’]t\b", re.IGNORECASE)


def is_denied(sentence: str, mention: Mention) -> bool:
    """Whether a negative word comes before the mention, in the same part of the sentence."""
    return bool(_DENIAL.search(re.split(r"[,;]|\b(?:and|but)\b", sentence[: mention.start])[-1]))


def cuts(sentence: str, mention: Mention) -> Iterator[str]:
    """The sentence less the item, phrase or clause that holds the mention. Short cuts first."""
    return (each for each in _cuts(sentence, mention) if not _FRAGMENT.search(each))


def _cuts(sentence: str, mention: Mention) -> Iterator[str]:
    before, after = sentence[: mention.start], sentence[mention.stop :]
    if (article := _ARTICLE.search(before)) and (item := _NEXT_ITEM.match(after)):
        shorter = before[: article.start()] + after[item.end() :]
        yield shorter[0].upper() + shorter[1:]
    if starts := [match.start() for match in _START.finditer(before)]:
        if _NEXT_PHRASE.match(after):
            yield before[: starts[-1]] + after
        end = _END.search(after)
        assert end is not None
        yield before[: starts[-1]] + after[end.start() :]
