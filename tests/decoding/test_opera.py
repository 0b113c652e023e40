"""OPERA's search on scripted logits and attention, and its beams on real architectures."""

import math
from dataclasses import replace

import pytest
import torch
from decoding.tiny import FAMILIES, VOCABULARY, build, mixed_requests, tiny_model

from objlens.config.decoders import Opera, Regular
from objlens.decoding.beams import Beams, Sight
from objlens.decoding.decode import generate
from objlens.decoding.opera import search

A, B, C, END = range(4)


class Script:
    """Every beam is offered A, B and C, with logits 1, 0 and -1.

    `leaning(reply)` maps columns to the attention of the reply's last token, which is otherwise
    0.01: a half when scaled. `looking(reply)` is its attention to the image.
    """

    def __init__(self, leaning=lambda reply: {}, looking=lambda reply: 0.0):
        self.leaning, self.looking = leaning, looking
        self.beams, self.restarts = [[]], []

    def look(self, candidates):
        replies = [[[*beam, token] for token in range(candidates)] for beam in self.beams]

        def each(value):
            return torch.tensor([list(map(value, row)) for row in replies], dtype=torch.float64)

        return Sight(
            tokens=each(lambda reply: reply[-1]).long(),
            logits=each(lambda reply: 1 - reply[-1]),
            reply=each(lambda reply: [self.leaning(reply).get(i, 0.01) for i in range(len(reply))]),
            image=each(self.looking),
        )

    def extend(self, parents, tokens):
        pairs = zip(parents.tolist(), tokens.tolist(), strict=True)
        self.beams = [[*self.beams[parent], token] for parent, token in pairs]

    def restart(self, tokens):
        self.beams = tokens.tolist()
        self.restarts.append(tokens.shape[1])


def run(script, limit, **settings):
    return search(script, Opera(**{"beams": 1, "candidates": 3, **settings}), {END}, limit)


def test_the_first_ten_tokens_are_rewarded_for_attending_to_the_image():
    def looking(reply):
        return 0.6 * (reply[-1] == B)

    assert run(Script(looking=looking), 12, penalty=1.6) == [A] * 12  # 0.96 is under A's lead of 1
    assert run(Script(looking=looking), 12, penalty=1.7) == [B] * 10 + [A] * 2


@pytest.mark.parametrize(("weight", "turn"), [(1.0, 15), (3.2, 15), (3.21, 14), (0.0, None)])
def test_the_penalty_is_the_largest_product_down_a_column(weight, turn):
    # From token 10 on, A's scaled attention to column 10 is 20, and B's is a half.
    # At token 14 their penalties differ by 1e-7 · 20⁴ · 19.5 = 0.312, at token 15 by 6.24.
    def leaning(reply):
        return {10: 0.4} if reply[-1] == A else {}

    reply = run(Script(leaning), 16, penalty=weight)  # A leads by 1, which is 3.205 · 0.312
    assert (reply.index(B) if B in reply else None) == turn


def leans_on_token_12(after):
    """Tokens lean on token 12 for as long as it is followed by one of `after`."""
    return lambda reply: {12: 0.06} if len(reply) > 13 and reply[13] in after else {}


def test_a_column_that_keeps_winning_is_continued_another_way():
    # Column 12 wins at token 12, as the newest, then at 14, 15 and 16. At 13 it wins for
    # one candidate of three, which is too few.
    settings = {"rollback_after": 3, "penalty": 0}
    assert run(Script(leans_on_token_12([A])), 16, **settings) == [A] * 16

    script = Script(leans_on_token_12([A]))
    assert run(script, 17, **settings) == [A] * 13 + [B] + [A] * 3
    assert script.restarts == [13]

    script = Script(leans_on_token_12([A, B]))
    assert run(script, 20, **settings) == [A] * 13 + [C] + [A] * 6
    assert script.restarts == [13, 13]


@pytest.mark.parametrize("beams", [1, 3])
def test_rolling_back_moves_on_when_no_candidate_helps(beams):
    script = Script(leans_on_token_12([A, B, C]))
    assert len(run(script, 20, rollback_after=3, beams=beams)) == 20
    assert script.restarts[:4] == [13, 13, 14, 14]
    assert script.restarts == sorted(script.restarts)


def test_an_early_token_is_never_returned_to():
    script = Script(lambda reply: {4: 0.04})
    assert run(script, 20, rollback_after=3) == [A] * 20
    assert not script.restarts


@pytest.mark.workflow
@pytest.mark.parametrize("family", FAMILIES)
def test_with_no_penalty_it_is_greedy_or_the_beam_search_of_transformers(family):
    model, requests = tiny_model(family), mixed_requests()[:2]
    # A search has no odds of yes.
    greedy = [replace(each, yes_log_odds=None) for each in generate(model, Regular(), requests, 6)]
    assert generate(model, Opera(beams=1, penalty=0), requests, 6) == greedy
    assert generate(model, Opera(beams=1, penalty=1000), requests, 6) != greedy

    plain = Opera(beams=3, candidates=len(VOCABULARY), penalty=0)
    # An end token that comes up makes ended replies compete with those that go on.
    for ends in ([VOCABULARY["</s>"]], [greedy[0].tokens[-1], greedy[1].tokens[-2]]):
        model.end_tokens = set(ends)
        for request, reply in zip(requests, generate(model, plain, requests, 6), strict=True):
            inputs = model.inputs(request.image, request.prompt)
            whole = model.module.generate(
                **inputs, num_beams=3, max_new_tokens=6, eos_token_id=ends
            )
            assert reply.tokens == whole[0, inputs["input_ids"].shape[1] :].tolist()


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_candidates_attend_as_in_a_full_pass_even_after_a_rollback(family):
    model, request, whole = tiny_model(family), mixed_requests()[1], build(family)[0].eval()
    whole.set_attn_implementation("eager")
    with Beams(model, request, 4) as beams:
        beams.look(2)
        beams.extend(torch.tensor([0, 0, 0]), torch.tensor([11, 12, 13]))
        beams.extend(torch.tensor([2, 0]), torch.tensor([14, 15]))
        beams.restart(torch.tensor([[20], [21]]))
        beams.extend(torch.tensor([1, 0]), torch.tensor([22, 23]))
        sight = beams.look(2)

    inputs = model.inputs(request.image, request.prompt)
    for beam, reply in enumerate([[21, 22], [20, 23]]):
        for place, token in enumerate(sight.tokens[beam].tolist()):
            added = torch.tensor([[*reply, token]])
            ends = {"input_ids": added, "attention_mask": added * 0 + 1}
            ends["mm_token_type_ids"] = added * 0
            joined = {k: torch.cat([v, ends[k]], 1) if k in ends else v for k, v in inputs.items()}
            output = whole(**joined, output_attentions=True)
            output = getattr(output, "language_model_outputs", output)
            row = output.attentions[-1][0, :, -1].amax(0).double()
            row /= row.sum()
            image = row[joined["input_ids"][0] == whole.config.image_token_id].sum()
            torch.testing.assert_close(sight.reply[beam, place], row[-3:], atol=1e-5, rtol=0)
            assert math.isclose(sight.image[beam, place], image, abs_tol=1e-5) and image > 0
            assert math.isclose(
                sight.logits[beam, place], output.logits[0, -2, token], abs_tol=1e-4
            )
