"""DoLa (Chuang et al., ICLR 2024): contrast the last layer with the early one least like it.

The output head turns each even layer's state into a distribution q, and the last layer's is p.
Among the tokens that p finds plausible, the one with the largest log p − log q is taken.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from objlens.config.decoders import Dola
from objlens.config.errors import InputError
from objlens.decoding.divergence import divergence
from objlens.decoding.loop import continue_rows
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import Branch, Change, Reply, Request
from objlens.decoding.rows import Rows


def decode(
    model: LanguageModel, settings: Dola, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    likeliest: list[list[int]] = [[] for _ in requests]

    def score(rows: Rows, written: dict[int, list[int]]) -> Tensor:
        for index, token in zip(written, rows.logits.argmax(-1).tolist(), strict=True):
            likeliest[index].append(token)
        return contrasted(model, settings, rows.logits, rows.states, [*written.values()])

    branches = [Branch(request.image, request.prompt) for request in requests]
    rows = Rows(model, branches, max_new_tokens, layers=True)
    replies = continue_rows(rows, requests, score, settings.temperature, settings.cutoff)

    def changes(usual: list[int], chosen: list[int]) -> tuple[Change, ...]:
        text = model.processor.tokenizer.decode
        pairs = ((old, new) for old, new in zip(usual, chosen, strict=True) if old != new)
        return tuple(Change(text([old]), text([new])) for old, new in pairs)

    return [
        replace(reply, changes=changes(usual, reply.tokens))
        for reply, usual in zip(replies, likeliest, strict=True)
    ]


def contrasted(
    model: LanguageModel, settings: Dola, logits: Tensor, states: Tensor, written: list[list[int]]
) -> Tensor:
    """(rows, vocabulary) scores before the cut-off.

    Args:
        states: (rows, layers, size), as each layer receives them. The first is the embedding.
        written: Each row's reply so far, whose tokens are penalised.
    """
    count = states.shape[1]
    if count < (3 if settings.layers == "high" else 1):
        raise InputError(f"DoLa finds too few layers in {model.name}. Choose another decoder.")
    half = (count + 3) // 4 * 2
    start, stop = {"all": (0, count), "low": (0, half), "high": (half, count)}[settings.layers]
    early = states[:, start:stop:2]
    if settings.norm:
        early = model.module.get_decoder().norm(early)
    early = model.module.get_output_embeddings()(early).float()
    farthest = divergence(logits[:, None], early, settings.divergence).argmax(1)
    premature = early[torch.arange(len(early), device=early.device), farthest]
    scores = logits.log_softmax(-1) - premature.log_softmax(-1)
    for row, tokens in zip(scores, written, strict=True):
        seen, penalty = row[tokens], settings.repetition_penalty
        row[tokens] = torch.where(seen > 0, seen / penalty, seen * penalty)
    return scores
