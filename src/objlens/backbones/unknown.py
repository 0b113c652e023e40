"""Questions that a tokeniser cannot spell, and so may not tell apart."""

import logging
from collections.abc import Sequence

from objlens.config.errors import InputError

# The share of distinct questions that may become identical once tokenised. A large English set may
# have a few that differ only in a stray sign.
TOLERATED = 0.001
REMEMBERED = 1_000_000  # questions with unknown tokens
REMEDY = (
    "Use a multilingual text model: list xlm-roberta-base: "
    '{source: "hf:FacebookAI/xlm-roberta-base"} under text_models in params.yaml if it is not '
    "there, and set the study's vqa.text_model to it."
)


class UnknownTokens:
    """A count over a data set's distinct questions. `token` is the tokeniser's unknown one."""

    def __init__(self, model: str, token: int | None) -> None:
        self.model, self.token = model, token
        self.questions = self.affected = self.confused = 0
        self._first: dict[tuple[int, ...], str] = {}
        self._pair = ("", "")

    def add(self, texts: Sequence[str], tokens: Sequence[list[int]]) -> None:
        self.questions += len(texts)
        for text, ids in zip(texts, tokens, strict=True):
            if self.token not in ids:
                continue
            self.affected += 1
            other = self._first.get(tuple(ids), text)
            if other.casefold().split() != text.casefold().split():
                self.confused, self._pair = self.confused + 1, (other, text)
            elif len(self._first) < REMEMBERED:
                self._first.setdefault(tuple(ids), text)

    def check(self) -> None:
        """Refuse questions that became the same; warn of those that only lost some words."""
        if self.confused > TOLERATED * self.questions:
            one, other = (repr(text[:60]) for text in self._pair)
            raise InputError(
                f"{self.model} cannot tell the questions apart: it has no tokens for their "
                f"characters, so {self.confused:,} of {self.questions:,} different questions read "
                f"as another does, such as {one} and {other}. {REMEDY}"
            )
        if self.affected:
            logging.getLogger(__name__).warning(
                f"objlens: warning: {self.model} has no tokens for some characters of "
                f"{self.affected:,} of {self.questions:,} different questions, such as "
                f"{next(iter(self._first.values()))[:60]!r}. If those matter: {REMEDY}"
            )
