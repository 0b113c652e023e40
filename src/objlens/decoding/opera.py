"""OPERA (Huang et al., CVPR 2024): beam search that avoids leaning on one summarising token.

Take the last layer's attention among the reply's tokens, scale it, and multiply down each column.
A large product marks a token that all later ones lean on. A candidate is penalised by its largest
product, and when one column keeps winning, the search goes back and continues that token another
way. The constants, and the reward that replaces the penalty early on, follow the authors' code.

Unlike that code, this takes the products in float64 and tries all candidates in one pass.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

from objlens.config.decoders import Opera
from objlens.decoding.beams import Beams, Sight
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import Reply, Request

EARLY = 10  # tokens that are rewarded for attending to the image, and never rolled back to
PRODUCT_WEIGHT = 1e-7
LARGEST_LOG = 600.0  # float64 overflows beyond 709


class Source(Protocol):
    """What the search needs of `Beams`."""

    def look(self, candidates: int) -> Sight: ...
    def extend(self, parents: Tensor, tokens: Tensor) -> None: ...
    def restart(self, tokens: Tensor) -> None: ...


@dataclass(frozen=True)
class State:
    """The search after some number of tokens, on the CPU.

    Attributes:
        tokens: (beams, length).
        scores: (beams,) sums of penalised log-probabilities, best first.
        columns: (beams, length) the logarithm of each column's product.
        winners: (beams, length) which column had the largest product at each step.
        ended: The best replies that have ended, each with its score a token.
    """

    tokens: Tensor
    scores: Tensor
    columns: Tensor
    winners: Tensor
    ended: list[tuple[float, list[int]]]


def decode(
    model: LanguageModel, settings: Opera, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    """Requests are searched one after another; a request's beams are the batch."""
    replies = []
    for request in requests:
        with Beams(model, request, max_new_tokens) as beams:
            replies.append(model.reply(search(beams, settings, model.end_tokens, max_new_tokens)))
    return replies


def search(source: Source, settings: Opera, end_tokens: set[int], limit: int) -> list[int]:
    """The tokens of the reply with the best score a token."""
    nothing = torch.zeros(1, 0, dtype=torch.long)
    history = [State(nothing, torch.zeros(1).double(), nothing.double(), nothing, [])]
    rejected: defaultdict[int, set[int]] = defaultdict(set)  # by their place in the reply
    returns: Counter[int] = Counter()
    earliest = EARLY + 1

    while (length := len(history) - 1) < limit and not _settled(history[-1], settings.beams):
        state, sight = history[-1], source.look(settings.candidates)
        columns = pad(state.columns, (0, 1))[:, None] + (settings.scale * sight.reply).log()
        largest, winners = columns.max(-1)
        winners = torch.cat([state.winners, winners.mode(-1).values[:, None]], 1)

        anchor = int(winners[:, -1].mode().values)
        if anchor >= EARLY and ((winners == anchor).sum(1) > settings.rollback_after).all():
            # Never before an earlier rollback, nor to a place that has no candidate left.
            place = max(anchor + 1, earliest)
            while place < length and returns[place] >= settings.candidates - 1:
                place += 1
            if place < length:
                earliest, returns[place] = place, returns[place] + 1
                rejected[place].update(state.tokens[:, place].tolist())
                del history[place + 1 :]
                source.restart(history[-1].tokens)
                continue

        penalty = PRODUCT_WEIGHT * largest.clamp(max=LARGEST_LOG).exp()
        logits = sight.logits - settings.penalty * (-sight.image if length < EARLY else penalty)
        banned = torch.isin(sight.tokens, torch.tensor(sorted(rejected[length]), dtype=torch.long))
        scores = state.scores[:, None] + logits.log_softmax(-1)
        if not banned.all():
            scores = scores.masked_fill(banned, -math.inf)

        parents, places, ended = _best(state, sight.tokens, scores, end_tokens, settings.beams)
        chosen = sight.tokens[parents, places]
        tokens = torch.cat([state.tokens[parents], chosen[:, None]], 1)
        history.append(
            State(
                tokens, scores[parents, places], columns[parents, places], winners[parents], ended
            )
        )
        if len(parents):
            source.extend(parents, chosen)

    last = history[-1]
    cut_off = zip((last.scores / limit).tolist(), last.tokens.tolist(), strict=True)
    return max([*last.ended, *(cut_off if length == limit else ())])[1]


def _best(
    state: State, tokens: Tensor, scores: Tensor, end_tokens: set[int], beams: int
) -> tuple[Tensor, Tensor, list[tuple[float, list[int]]]]:
    """The beams and candidates that go on, and the ended replies with those that end here."""
    going: list[tuple[int, int]] = []
    ended = list(state.ended)
    for rank, index in enumerate(scores.flatten().argsort(descending=True, stable=True).tolist()):
        beam, place = divmod(index, scores.shape[1])
        score, token = float(scores[beam, place]), int(tokens[beam, place])
        if score == -math.inf or len(going) == beams:
            break
        if token not in end_tokens:
            going.append((beam, place))
        elif rank < beams:
            reply = [*state.tokens[beam].tolist(), token]
            ended.append((score / len(reply), reply))
    parents, places = torch.tensor(going, dtype=torch.long).reshape(-1, 2).unbind(1)
    return parents, places, sorted(ended, reverse=True)[:beams]


def _settled(state: State, beams: int) -> bool:
    """No beam is left, or as many replies have ended and the best beam is behind them all."""
    if not len(state.scores):
        return True
    full = len(state.ended) == beams
    return full and state.ended[-1][0] >= float(state.scores[0]) / state.tokens.shape[1]
