"""DeGF (Zhang et al., ICLR 2025): check a first answer against a picture drawn from it.

Where the photograph and the drawing predict alike, their logits are added. Where they do not, the
drawing is taken to show a hallucination, and is subtracted. They count as alike when their
Jensen-Shannon divergence is small. Copies of the authors' code reverse each Kullback-Leibler term
of that divergence.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from objlens.config.decoders import Degf, Regular
from objlens.decoding import regular
from objlens.decoding.generator import draw, load_generator
from objlens.decoding.loop import continue_together
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import CAPTION, Branch, Reply, Request

# A bare "yes" cannot be drawn, so a question's first answer is asked for more, and has room for it.
DETAILS = "Briefly describe relevant details."
DRAFT_TOKENS = 64


def decode(
    model: LanguageModel, settings: Degf, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    def mix(real: Tensor, drawn: Tensor) -> Tensor:
        alike = jensen_shannon(real, drawn) < settings.divergence
        added = real + settings.complement * drawn
        contrasted = (1 + settings.contrast) * real - settings.contrast * drawn
        return added.where(alike[:, None], contrasted)

    generator = load_generator(settings.generator, model.device, model.module.dtype)
    drafts = [
        each if each.prompt == CAPTION else replace(each, prompt=f"{each.prompt} {DETAILS}")
        for each in requests
    ]
    plainly = Regular(temperature=settings.temperature)
    first = regular.decode(model, plainly, drafts, max(max_new_tokens, DRAFT_TOKENS))
    second = [
        Branch(draw(generator, reply.text, settings.steps, request.seed), request.prompt)
        for request, reply in zip(requests, first, strict=True)
    ]
    return continue_together(
        model, requests, second, mix, settings.temperature, max_new_tokens, settings.cutoff
    )


def jensen_shannon(logits: Tensor, others: Tensor) -> Tensor:
    """(rows,) the divergence, in nats, between the distributions that each pair of rows gives."""
    both = torch.stack([logits, others]).double().softmax(-1)
    entropy = torch.special.entr
    return (entropy(both.mean(0)) - entropy(both).mean(0)).sum(-1).clamp(min=0)
