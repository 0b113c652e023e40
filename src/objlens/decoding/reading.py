"""Reading many texts about one picture, which is encoded and read only once."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import DynamicCache

from objlens.decoding.model import LanguageModel, Prefill
from objlens.decoding.request import Branch

# Each layer's keys and values, (1, heads, tokens, head size).
Cached = list[tuple[Tensor, Tensor]]
# In these models, a token's output depends only on the image and the earlier tokens.
CAUSAL = ("idefics3", "llava", "qwen2_vl")


def fingerprint(image: Image.Image) -> Hashable:
    return image.size, hashlib.sha256(image.tobytes()).digest()


def cached(cache: Any) -> Cached:
    return [(layer.keys, layer.values) for layer in cache.layers]


class Reading:
    """A picture and a text in one cache. Moving to another text reads only what differs.

    Attributes:
        prompt: The tokens that it began with, the picture's included.
    """

    def __init__(self, model: LanguageModel, inputs: dict[str, Tensor], features: Any = None):
        self.model, self.cache = model, DynamicCache()
        self.prompt: list[int] = inputs["input_ids"][0].tolist()
        self._tokens = self.prompt
        self._last = model.prefill(inputs, self.cache, features, layers=True)

    def at(self, tokens: list[int]) -> Prefill:
        """What follows `tokens`, which must agree with `prompt` up to the picture's end."""
        if tokens != self._tokens:
            pairs = enumerate(zip(tokens[:-1], self._tokens, strict=False))
            shortest = min(len(tokens) - 1, len(self._tokens))
            same = next((at for at, (new, old) in pairs if new != old), shortest)
            shift, device = self._last.position - len(self._tokens), self.model.device
            self.cache.crop(same - len(self._tokens))
            logits, states = self.model.step(
                torch.tensor([tokens[same:]], device=device),
                torch.ones(1, len(tokens), dtype=torch.bool, device=device),
                torch.tensor([same + shift], device=device),
                self.cache,
                layers=True,
            )
            self._tokens = tokens
            self._last = replace(
                self._last, logits=logits[0], states=states[0], position=len(tokens) + shift
            )
        return self._last


class Memory:
    """A cache of the prompts that a model has read, shared by decoders. Use one per photograph.

    A picture is known by its pixels, so the weights of a sweep share their second image too.
    """

    def __init__(self, model: LanguageModel) -> None:
        self.model = model
        self._features: dict[Hashable, Any] = {}
        self._readings: dict[Hashable, Reading] = {}
        self._starts: dict[Hashable, Cached] = {}
        self._read: dict[Hashable, tuple[Tensor, Prefill, list[Cached]]] = {}

    def read(self, branches: Sequence[Branch]) -> list[tuple[Tensor, Prefill, list[Cached]]]:
        """Each branch's tokens, what follows them, and its cache in consecutive pieces."""
        images = {id(branch.image): branch.image for branch in branches}
        known = {key: fingerprint(image) for key, image in images.items()}
        found = []
        for branch in branches:
            picture = known[id(branch.image)], branch.distort
            if (picture, branch.prompt) not in self._read:
                self._read[picture, branch.prompt] = self._first_time(picture, branch)
            found.append(self._read[picture, branch.prompt])
        return found

    def _first_time(
        self, picture: Hashable, branch: Branch
    ) -> tuple[Tensor, Prefill, list[Cached]]:
        inputs, config = self.model.branch_inputs(branch), self.model.module.config
        tokens = inputs["input_ids"][0]
        self.model.check_length(len(tokens), 1)
        shared, key = len(tokens), (picture, branch.prompt)
        if config.model_type in CAUSAL:
            shared = int((tokens == config.image_token_id).nonzero().max()) + 1
            key = picture, str(tokens[:shared].tolist())
        if key not in self._readings:
            self._readings[key] = Reading(self.model, inputs, self._features.get(picture))
        reading = self._readings[key]
        read = reading.at(tokens.tolist())
        self._features[picture] = read.features
        whole = cached(reading.cache)
        own = [(k[:, :, shared:].clone(), v[:, :, shared:].clone()) for k, v in whole]
        start = self._starts.setdefault(
            key, [(k[:, :, :shared], v[:, :, :shared]) for k, v in whole]
        )
        return tokens, read, [start, own]
