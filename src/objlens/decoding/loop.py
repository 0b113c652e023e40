"""Token-by-token decoding from the mixed logits of one or two branches a request."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from objlens.decoding.cutoff import plausible_only
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import Branch, Reply, Request
from objlens.decoding.rows import Rows


def continue_together(
    model: LanguageModel,
    requests: Sequence[Request],
    second: Sequence[Branch],
    mix: Callable[..., Tensor],
    temperature: float,
    max_new_tokens: int,
    cutoff: float = 0.0,
) -> list[Reply]:
    """Decode by `mix`, from each branch's logits, (requests, vocabulary), to their scores.

    Args:
        second: Each request's second branch, or nothing. The first is its own image and prompt.
    """

    def score(rows: Rows, _: object) -> Tensor:
        return mix(*rows.logits.chunk(2 if second else 1))

    first = [Branch(request.image, request.prompt) for request in requests]
    rows = Rows(model, [*first, *second], max_new_tokens)
    return continue_rows(rows, requests, score, temperature, cutoff)


def continue_rows(
    rows: Rows,
    requests: Sequence[Request],
    score: Callable[[Rows, dict[int, list[int]]], Tensor],
    temperature: float,
    cutoff: float,
) -> list[Reply]:
    """Append the same token to all of a request's branches, until it ends and leaves the batch.

    Args:
        rows: Every request's first branch, then every request's second, if there is one.
        score: From the rows, and the tokens so far of each request that is still going, by its
            index, to the scores to choose by.
        cutoff: Bans what the first branch makes less likely than this share of its likeliest.
    """
    model, branches = rows.model, len(rows.logits) // len(requests)
    generators = [torch.Generator(model.device).manual_seed(each.seed) for each in requests]
    replies: list[list[int]] = [[] for _ in requests]
    active = list(range(len(requests)))
    for step in range(1, rows.new_tokens + 1):
        scores, own = score(rows, {i: replies[i] for i in active}), rows.logits[: len(active)]
        if step == 1:
            odds = [
                _yes_log_odds(model, scores[row], own[row]) if request.yes_or_no else None
                for row, request in enumerate(requests)
            ]
        scores = plausible_only(scores, own, cutoff) if cutoff else scores
        tokens = _choose(scores, temperature, [generators[index] for index in active])
        for index, token in zip(active, tokens.tolist(), strict=True):
            replies[index].append(token)
        going = [replies[index][-1] not in model.end_tokens for index in active]
        if step == rows.new_tokens or not any(going):
            break
        tokens = tokens.repeat(branches)
        if not all(going):
            kept = torch.tensor(going * branches, device=model.device).nonzero()[:, 0]
            rows.select(kept)
            tokens = tokens[kept]
            active = [index for index, goes in zip(active, going, strict=True) if goes]
        rows.append(tokens[:, None])
    return [
        replace(model.reply(tokens), yes_log_odds=each)
        for tokens, each in zip(replies, odds, strict=True)
    ]


def _yes_log_odds(model: LanguageModel, scores: Tensor, logits: Tensor) -> float | None:
    """The score of yes less that of no, each as the model itself would most likely spell it.

    It is taken before any cut-off, which would leave most odds at 0 or infinity.
    """
    if not all(model.yes_and_no):  # its tokenizer splits one of the words
        return None
    yes, no = (max(tokens, key=lambda each: float(logits[each])) for tokens in model.yes_and_no)
    return float(scores[yes] - scores[no])


def _choose(scores: Tensor, temperature: float, generators: list[torch.Generator]) -> Tensor:
    if not temperature:
        return scores.argmax(-1)
    # Subtract the largest score, so that a tiny temperature cannot cause an overflow.
    chances = ((scores - scores.amax(-1, keepdim=True)) / max(temperature, 1e-30)).softmax(-1)
    draws = zip(chances, generators, strict=True)
    return torch.cat([torch.multinomial(row, 1, generator=own) for row, own in draws])
