"""HALC (Chen et al., ICML 2024): look again, closely, before keeping a word that can be checked.

A detector places the word in the image. The model predicts that word anew from crops of several
sizes around the place, and the crops that disagree most are contrasted. The texts that result are
ranked by how well they match the whole image, and the best are the new beams.

Even with the settings of the authors' code (`halc-released`), objlens differs from that code:

- A candidate is one token. Its word is finished before the ranking, so that no text is judged on
  half a word.
- All crops share the box's centre.
- No sentence is dropped for holding the letters "unk".
- Words are tagged by TextBlob's lexicon or by the `tagger`, not by spaCy.
- BLIP is a checkpoint for image-text matching. The authors load one for captioning, which lacks
  the matching weights, and which objlens therefore refuses.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import torch
from torch import Tensor

from objlens.config.decoders import Halc
from objlens.config.errors import InputError
from objlens.decoding import dola, scorer, tagger
from objlens.decoding.cutoff import plausible_only
from objlens.decoding.detector import Box, Detector
from objlens.decoding.model import LanguageModel
from objlens.decoding.reading import Reading
from objlens.decoding.request import Change, Reply, Request
from objlens.decoding.views import Crop, candidates, fields_of_view

MIDDLE = Box(0.2, 0.2, 0.8, 0.8)  # looked at if the detector finds nothing
EARLIEST_DELETION = 8  # tokens into the reply
KEPT_CROPS = 12  # each holds a cache, which is 300 MB on LLaVA-1.5

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Beam:
    """`deleted` are the places in `tokens` that the text leaves out."""

    tokens: Tokens = ()
    deleted: frozenset[int] = frozenset()
    changes: tuple[Change, ...] = ()


def decode(
    model: LanguageModel, settings: Halc, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    """Requests are searched one after another."""
    return [Search(model, settings, request, max_new_tokens).run() for request in requests]


class Search:
    """The beams of one request, which each gain a word at a time."""

    def __init__(self, model: LanguageModel, settings: Halc, request: Request, limit: int) -> None:
        self.model, self.settings, self.request, self.limit = model, settings, request, limit
        self.detector = Detector(settings, request.image, model.device)
        if not (settings.scorer or self.detector.labels):
            raise InputError(
                f"HALC needs a `scorer` beside {settings.detector.source}, which has no fixed "
                "classes. Give BLIP or CLIP."
            )
        self.random = random.Random(request.seed)
        self.reading = lru_cache(KEPT_CROPS)(self._read)
        self.whole: Crop = (0, 0, *request.image.size)

    def run(self) -> Reply:
        beams = [Beam()]
        while not all(self._ended(beam.tokens) for beam in beams):
            pool = list({new.tokens: new for old in beams for new in self._offers(old)}.values())
            if len(pool) > 1:
                scores = self._scores([self._text(beam) for beam in pool])
                pool = [pool[at] for at in sorted(range(len(pool)), key=lambda at: -scores[at])]
            beams = pool[: self.settings.beams]
        self.reading.cache_clear()
        best = beams[0]
        reply = self.model.reply([*best.tokens])
        return replace(reply, text=self._text(best), changes=best.changes)

    def _offers(self, beam: Beam) -> list[Beam]:
        """The beam with its drafted word or, if that is checked, with each candidate for it."""
        if self._ended(beam.tokens):
            return [beam]
        drafted = replace(beam, tokens=self._finished(beam.tokens, self._draft(beam.tokens)))
        old = self._word(beam.tokens, drafted.tokens)
        if (name := self._name(old, drafted)) is None:
            return [drafted]
        boxes, settings = self.detector.find([name])[name], self.settings
        if len(boxes) > (settings.most_boxes or len(boxes)):
            return [drafted]
        if settings.box == "smallest":
            boxes = sorted(boxes, key=lambda box: box.area)
        crops = fields_of_view((*boxes, MIDDLE)[0], settings.scales, self.request.image.size)
        logits = torch.stack([self._logits(crop, beam.tokens) for crop in crops])
        first = drafted.tokens[len(beam.tokens)]
        # The drafted token comes first if it is a candidate, and so wins a tie.
        found = sorted(candidates(logits, settings), key=lambda token: token != first)
        return [self._replaced(beam, old, token, unseen=not boxes) for token in found]

    def _replaced(self, beam: Beam, old: str, token: int, unseen: bool) -> Beam:
        tokens = self._finished(beam.tokens, token)
        new = self._word(beam.tokens, tokens)
        survives = new and (old in new or new in old)
        if self.settings.delete and unseen and survives and len(tokens) >= EARLIEST_DELETION:
            unknown = self.model.processor.tokenizer.unk_token_id
            if unknown is not None and unknown not in self.model.end_tokens:
                tokens = (*beam.tokens, unknown)
            deleted = beam.deleted.union(range(len(beam.tokens), len(tokens)))
            return Beam(tokens, deleted, (*beam.changes, Change(old, "")))
        return Beam(tokens, beam.deleted, beam.changes + (Change(old, new),) * (new != old))

    def _name(self, word: str, drafted: Beam) -> str | None:
        """What to ask the detector for, if the word is to be checked."""
        settings, plain = self.settings, re.sub(r"^\W+|\W+$", "", word).lower()
        forms = {plain, plain.removesuffix("s")}
        if not plain or forms.intersection(settings.exempt):
            return None
        name = plain
        if self.detector.labels:
            text = self._text(drafted)
            last = self.detector.labels.mentions(text)[-1:]
            if not last or last[0].stop < len(text):
                return None
            name = last[0].name
        if forms.intersection(settings.always):
            return name
        wanted = tagger.NOUNS if settings.triggers == "nouns" else tagger.CONTENT
        if not tagger.part_of_speech(plain, settings.tagger, self.model.device).startswith(wanted):
            return None
        return None if self.random.random() < settings.skip else name

    def _finished(self, before: Tokens, first: int) -> Tokens:
        """The beam, extended by the whole word that starts with the token `first`."""
        tokens = (*before, first)
        while not self._ended(tokens):
            longer = (*tokens, self._draft(tokens))
            if not self._added(tokens, longer)[:1].isalnum():
                break
            tokens = longer
        return tokens

    def _draft(self, tokens: Tokens) -> int:
        reading = self.reading(self.whole)
        read, draft = reading.at([*reading.prompt, *tokens]), self.settings.draft
        logits = read.logits[None].float()
        if draft is None:
            return int(logits.argmax())
        scores = dola.contrasted(self.model, draft, logits, read.states[None], [[*tokens]])
        return int(plausible_only(scores, logits, draft.cutoff).argmax())

    def _logits(self, crop: Crop, tokens: Tokens) -> Tensor:
        reading = self.reading(crop)
        return reading.at([*reading.prompt, *tokens]).logits.float()

    def _read(self, crop: Crop) -> Reading:
        inputs = self.model.inputs(self.request.image.crop(crop), self.request.prompt)
        self.model.check_length(inputs["input_ids"].shape[1], self.limit)
        return Reading(self.model, inputs)

    def _scores(self, texts: list[str]) -> list[float]:
        if self.settings.scorer is None:
            assert self.detector.labels is not None
            return scorer.confirmations(texts, self.detector.labels, self.detector)
        image, device = self.request.image, self.model.device
        return scorer.similarities(texts, image, self.settings.scorer, device)

    def _ended(self, tokens: Tokens) -> bool:
        return len(tokens) >= self.limit or not self.model.end_tokens.isdisjoint(tokens[-1:])

    def _word(self, before: Tokens, after: Tokens) -> str:
        return self._added(before, after).strip()

    def _added(self, before: Tokens, after: Tokens) -> str:
        """Decodes whole texts, since some tokenisers drop the space before a lone token."""
        return self._spelt(after)[len(self._spelt(before)) :]

    def _text(self, beam: Beam) -> str:
        kept = tuple(token for at, token in enumerate(beam.tokens) if at not in beam.deleted)
        return self._spelt(kept).strip()

    def _spelt(self, tokens: Tokens) -> str:
        words = [token for token in tokens if token not in self.model.end_tokens]
        return self.model.processor.tokenizer.decode(words, skip_special_tokens=True)
