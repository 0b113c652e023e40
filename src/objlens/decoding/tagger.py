"""A word's part of speech, judged from the word alone, as HALC's code does."""

from functools import lru_cache

import torch
from textblob.en import tag
from transformers import AutoModelForTokenClassification

from objlens.config.backbones import Backbone
from objlens.decoding.parts import Part, load_part

# How Penn's tags and the universal ones start.
NOUNS = ("NN", "NOUN", "PROPN")
CONTENT = (*NOUNS, "JJ", "ADJ", "RB", "ADV", "CD", "NUM", "VB", "VERB", "IN", "ADP")
# Penn's tags count these as verbs.
AUXILIARIES = {"is", "are", "was", "were", "be", "been", "being", "has", "have", "had"}


def part_of_speech(word: str, tagger: Backbone | None, device: torch.device) -> str:
    """Without a `tagger`, by the lexicon in TextBlob, to which an unknown word is a noun."""
    if tagger is None:
        return "AUX" if word in AUXILIARIES else tag(word, tokenize=False)[0][1]
    part = _loaded(tagger, device)
    inputs = part.inputs(text=word, return_special_tokens_mask=True, truncation=True)
    first = inputs.pop("special_tokens_mask")[0].argmin()
    best = int(part.module(**inputs).logits[0, first].argmax())
    return part.module.config.id2label[best].removeprefix("B-").removeprefix("I-")


@lru_cache(maxsize=1)
def _loaded(source: Backbone, device: torch.device) -> Part:
    role = "as `tagger` a token classifier for parts of speech"
    return load_part(source, role, lambda _: AutoModelForTokenClassification, device)
