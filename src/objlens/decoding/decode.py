"""What a decoder is: a function `decode`, in the module of this package that its `kind` names.

It takes the arguments of `generate`, runs without gradients, and may not let a reply depend on the
rest of its batch. A decoder that mixes the logits for two images is a few lines around
`loop.continue_together`.
"""

from collections.abc import Sequence
from importlib import import_module

import torch

from objlens.config.decoders import Decoder
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import Reply, Request


def generate(
    model: LanguageModel, decoder: Decoder, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    """The replies to one batch of requests, in their order."""
    decode = import_module(f"objlens.decoding.{decoder.kind}").decode
    with torch.inference_mode():
        return decode(model, decoder, requests, max_new_tokens) if requests else []
