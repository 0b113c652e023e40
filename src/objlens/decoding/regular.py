"""Regular decoding: the model's own logits, with no penalty or cut-off."""

from collections.abc import Sequence

from objlens.config.decoders import Regular
from objlens.decoding.loop import continue_together
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import Reply, Request


def decode(
    model: LanguageModel, settings: Regular, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    return continue_together(
        model, requests, [], lambda logits: logits, settings.temperature, max_new_tokens
    )
