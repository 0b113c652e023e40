"""Woodpecker (Yin et al., 2023): check a finished reply against the image, and rewrite it.

Its five stages list each sentence's objects, pose questions on them, consult a detector and a
question answerer, state the findings, and correct the reply. As in the authors' code, only what the
detector finds is asked about. The paper calls on GPT-3.5; here a local model writes, greedily, from
prompts of our own in `woodpecker.yaml`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

from objlens.config.decoders import Regular, Woodpecker
from objlens.decoding import regular, writer
from objlens.decoding.cuts import cuts, is_denied
from objlens.decoding.detector import Box, Detector
from objlens.decoding.labels import Labels
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import CAPTION, Change, Reply, Request
from objlens.decoding.views import fields_of_view

LIST_TOKENS, QUESTION_TOKENS, CLAIM_TOKENS, CLAIM_BEAMS = 48, 32, 64, 4
# Beyond twice the reply's own, for the boxes that a rewriting adds.
SPARE_TOKENS = 256

_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s)|$)\s*", re.MULTILINE)
_EXISTENCE = re.compile(r"\b(?:is|are) there\b[^?]*", re.IGNORECASE)


def decode(
    model: LanguageModel, settings: Woodpecker, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    drafts = regular.decode(
        model, Regular(temperature=settings.temperature), requests, max_new_tokens
    )
    replies = []
    for request, draft in zip(requests, drafts, strict=True):
        text = Check(model, settings, request).corrected(draft)
        changes = differences(draft.text, text)
        replies.append(replace(draft, text=text, yes_log_odds=None, changes=changes))
    return replies


def differences(old: str, new: str) -> tuple[Change, ...]:
    before, after = old.split(), new.split()
    edits = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return tuple(
        Change(" ".join(before[start:stop]), " ".join(after[first:last]))
        for kind, start, stop, first, last in edits
        if kind != "equal"
    )


class Check:
    """The stages, for one request.

    Attributes:
        found: The boxes of each object that has been looked for.
    """

    def __init__(self, model: LanguageModel, settings: Woodpecker, request: Request) -> None:
        self.model, self.settings, self.request = model, settings, request
        self.detector = Detector(settings, request.image, model.device)
        self.found: dict[str, list[Box]] = {}

    def corrected(self, draft: Reply) -> str:
        text, limit = draft.text, 2 * len(draft.tokens) + SPARE_TOKENS
        if self.settings.pronouns and text:
            text = self._ask("pronouns", limit, text=text) or text
        sentences = _SENTENCE.findall(text)
        # A bare "Yes" names nothing, so a question's objects are looked for too.
        asked = [self.request.prompt] * (self.request.prompt != CAPTION)
        objects = {each: self._objects(each.strip()) for each in [*asked, *sentences]}
        for names in objects.values():
            self.found |= self.detector.find([name for name in names if name not in self.found])
        if not self.found:
            return draft.text
        if self.settings.correction == "cut":
            return self._cut(sentences)

        counts = (
            f"{name}: {len(boxes)}, at {'; '.join(map(_shown, boxes))}"
            if boxes
            else f"{name}: none"
            for name, boxes in self.found.items()
        )
        questions = {q: about for pair in objects.items() for q, about in self._questions(*pair)}
        claims = (claim for pair in questions.items() for claim in self._claims(*pair))
        given = {key: _prompts()[key] * self.settings.boxes for key in ("boxes", "example")}
        given |= {"findings": "\n".join([*counts, *claims]), "request": self.request.prompt}
        return self._ask("correction", limit, text=text, **given) or draft.text

    def _objects(self, sentence: str) -> list[str]:
        if self.detector.labels:
            names = [mention.name for mention in self.detector.labels.mentions(sentence)]
        else:
            names = _listed(self._ask("concepts", LIST_TOKENS, sentence=sentence))
        return list(dict.fromkeys(names))

    def _questions(self, sentence: str, names: list[str]) -> Iterator[tuple[str, list[str]]]:
        """The questions, each with the objects that it is about. All those were detected."""
        most, there = self.settings.questions, [name for name in names if self.found[name]]
        if not (most and there):
            return
        given = {"most": str(most), "sentence": sentence.strip(), "objects": ", ".join(there)}
        lines = self._ask("questions", most * QUESTION_TOKENS, **given).splitlines()
        for question, _, tags in (line.partition("|") for line in lines[:most]):
            if (about := _listed(tags)) and set(about) <= set(there):
                yield question.strip(), about

    def _claims(self, question: str, about: list[str]) -> Iterator[str]:
        """One for each instance of a single object, from its crop. Else one for the whole image."""
        settings, image = self.settings, self.request.image
        pictures = {"image": image}
        if len(about) == 1 and not question.lower().startswith("where"):
            crops = (fields_of_view(box, [1], image.size)[0] for box in self.found[about[0]])
            pictures = {f"{about[0]} {n}": image.crop(crop) for n, crop in enumerate(crops, 1)}
        for subject, picture in pictures.items():
            answer = writer.answer(self.model, settings.answerer, picture, question)
            claim = f"{question} {answer}"
            if settings.claims:
                pair = f"{answer} \\n {question}"  # as that model was trained
                claim = writer.write(self.model, settings.claims, pair, CLAIM_TOKENS, CLAIM_BEAMS)
            yield f"{subject}: {claim}"

    def _cut(self, sentences: list[str]) -> str:
        labels = self.detector.labels or Labels(self.found)
        if re.match(r"\W*yes\b", "".join(sentences), re.IGNORECASE):
            for asked in _EXISTENCE.findall(self.request.prompt):
                for mention in labels.mentions(asked):
                    if self.found.get(mention.name) == []:
                        return f"No, there is no {mention.name} in the image."
        kept = ((self._shortened(each.rstrip(), labels), each) for each in sentences)
        return "".join(new + old[len(old.rstrip()) :] for new, old in kept if new).strip()

    def _shortened(self, sentence: str, labels: Labels) -> str:
        """The sentence without its absent objects, or empty if the rewriter accepts no cut."""
        for mention in labels.mentions(sentence):
            if self.found.get(mention.name) == [] and not is_denied(sentence, mention):
                for shorter in cuts(sentence, mention):
                    if self._ask("acceptable", 4, sentence=shorter).lower().startswith("accept"):
                        return self._shortened(shorter, labels)
                return ""
        return sentence

    def _ask(self, stage: str, limit: int, **given: str) -> str:
        prompt = _prompts()[stage].format(**given)
        return writer.write(self.model, self.settings.rewriter, prompt, limit)


def _listed(text: str) -> list[str]:
    """The names on the first line, which a chatty model may start with a heading."""
    line = text.strip().partition("\n")[0].rpartition(":")[2]
    names = (" ".join(re.findall(r"\w+", each.lower())) for each in line.split(","))
    return [name for name in names if name not in ("", "none")]


def _shown(box: Box) -> str:
    return str([round(edge, 3) for edge in box])


@cache
def _prompts() -> dict[str, str]:
    return YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))
