"""The objects that a caption mentions, found as CHAIR finds them (Rohrbach et al., EMNLP 2018).

The reference lower-cases, tokenises with NLTK and singularises every token with Pattern's rules,
which live on in TextBlob. Negation is ignored. Two of its flaws can be mended:

- `singulars`: the rules garble some listed words, so "bus" ("bu") and "ties" ("ty") are missed.
- `synonyms`: four entries of the original list can never match, as they are typed there.
  They are "motor bike", "cheesecake", "iPhone" and "stove top oven".

objlens tokenises without NLTK's downloaded sentence model. In 500 captions by LLaVA-1.5, four words
come out differently from the reference ("as", "st.", "christmas", "jeans"), and none is an object.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
from textblob.en.inflect import singularize

from objlens.config.hallucination import ChairFix

# The reference misses these entries because of a stray space, a capital or a third word.
NEVER_MATCHED = frozenset({"motor bike", "cheesecake", "iphone", "stove top oven"})
_ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
# Pairs whose first or second word would name the wrong class if read alone.
PAIRS = {
    **{
        (age, animal): animal
        for age in ("baby", "adult")
        for animal in (*_ANIMALS, "animal", "cub")
    },
    ("passenger", "jet"): "jet",
    ("passenger", "train"): "train",
    ("bow", "tie"): "tie",
    ("toilet", "seat"): "toilet",
    ("wine", "glas"): "wine glass",
    ("home", "plate"): "home plate",
    ("train", "track"): "train track",
}

# Punkt's English model is a download. It adds only abbreviations, and none is an object's name.
_SENTENCES, _WORDS = PunktSentenceTokenizer(), NLTKWordTokenizer()
_SENTENCE_END = re.compile(r"""[.!?]["'”’)*]*(?!\S)""")


class Mention(NamedTuple):
    """The class that `caption[start:stop]` names."""

    name: str
    start: int
    stop: int


class Vocabulary:
    """Finds mentions, given the class of each lower-case term."""

    def __init__(self, classes: Mapping[str, str], fix: Collection[ChairFix] = ()) -> None:
        self.classes = classes
        self._counted = classes.keys() - (set() if "synonyms" in fix else NEVER_MATCHED)
        # The reference does take "motor bike" for one term, and then finds no class for it.
        terms = [term for term in classes if term in self._counted or term.count(" ") == 1]
        self._phrases = {tuple(term.split()): term for term in terms if " " in term} | PAIRS
        self._lengths = sorted({len(phrase) for phrase in self._phrases}, reverse=True)
        self._listed = {word for term in classes for word in term.split()}
        self._mend_singulars = "singulars" in fix

    def mentions(self, caption: str) -> list[Mention]:
        """In order, repeats included."""
        terms = list(self._terms(caption))
        toilet = any(term == "toilet" for term, _, _ in terms)
        return [
            Mention(self.classes[term], start, stop)
            for term, start, stop in terms
            if term in self._counted and not (toilet and term == "seat")
        ]

    def _terms(self, caption: str) -> Iterator[tuple[str, int, int]]:
        """Singular words and their places, with phrases merged from left to right."""
        found = list(tokens(caption))
        words, first = [self._singular(word) for word, _, _ in found], 0
        while first < len(words):
            ahead = (tuple(words[first : first + length]) for length in self._lengths)
            phrase = next((each for each in ahead if each in self._phrases), (words[first],))
            last = first + len(phrase) - 1
            yield self._phrases.get(phrase, words[first]), found[first][1], found[last][2]
            first = last + 1

    def _singular(self, word: str) -> str:
        forms = (word, singular(word), word.removesuffix("s")) if self._mend_singulars else ()
        return next((form for form in forms if form in self._listed), singular(word))


def tokens(caption: str) -> Iterator[tuple[str, int, int]]:
    """Lower-case tokens, each with its start and stop."""
    text = caption.replace("İ", "I").lower()  # the one letter whose lower case is longer
    for position, end in _SENTENCES.span_tokenize(text):
        for word in _WORDS.tokenize(text[position:end]):
            start = position
            if word not in ("``", "''"):  # which the tokeniser writes in place of "
                start = max(text.find(word, position, end), position)
                position = start + len(word)
            yield normalize("NFC", word), start, position


@lru_cache(maxsize=1 << 16)
def singular(word: str) -> str:
    """As in Pattern, from which TextBlob differs in these few of the listed words' plurals."""
    if word.endswith("buses"):
        return word.removesuffix("es")
    if word.endswith(("collies", "doggies")):
        return word
    # No word is so long, and the rules recurse on each trailing apostrophe.
    return word if len(word) > 100 else singularize(word)


def trimmed(caption: str) -> str:
    """Drop an unfinished last sentence, unless it is the only one: empty captions score well."""
    ends = [match.end() for match in _SENTENCE_END.finditer(caption)]
    return caption[: ends[-1]] if ends else caption
