"""What a model remembers of a picture changes no answer, and the odds of yes are the decoder's."""

from dataclasses import replace

import pytest
import torch
from decoding.tiny import FAMILIES, VOCABULARY, mixed_requests, tiny_model

from objlens.config.decoders import Dola, Guided, Opera, Regular, Vcd
from objlens.decoding.decode import generate
from objlens.decoding.overlay import highlight
from objlens.decoding.reading import Memory

ASKED = [replace(each, yes_or_no=True, noise_seed=5) for each in mixed_requests()[1:3]]
DECODERS = [Regular(), Guided(), Guided(alpha=0.8), Vcd(), Dola(), Opera(beams=2, candidates=2)]


@pytest.mark.parametrize("family", FAMILIES)
def test_decoders_that_share_a_memory_answer_alike_and_encode_each_picture_once(family):
    model, calls = tiny_model(family), []
    alone = [reply for decoder in DECODERS for reply in generate(model, decoder, ASKED, 3)]
    towers = ("vision_model", "vision_tower", "visual")
    tower = next(each for name, each in model.module.named_modules() if name.endswith(towers))
    tower.register_forward_hook(lambda *_: calls.append(1))
    model.memory = Memory(model)
    shared = [reply for decoder in DECODERS for reply in generate(model, decoder, ASKED, 3)]
    assert [each.tokens for each in shared] == [each.tokens for each in alone]
    odds = [each.yes_log_odds for each in alone]
    assert [each.yes_log_odds for each in shared] == pytest.approx(odds, abs=1e-3)
    assert len(set(odds)) == 11 and odds[-1] is None  # OPERA has none
    # The photograph, and it highlighted and noised. InstructBLIP's encoding needs the question.
    assert len(calls) == (6 if family == "instructblip" else 3)


@torch.no_grad()
def test_the_odds_are_of_the_mixed_logits_and_outlast_the_cutoff():
    model, request = tiny_model(), ASKED[0]

    def odds(image, prompt):
        logits = model.module(**model.inputs(image, prompt)).logits[0, -1]
        return float(logits[VOCABULARY["yes"]] - logits[VOCABULARY["no"]])

    own = odds(request.image, request.prompt)
    other = odds(highlight(request.image, request.object_map, "red"), request.highlighted_prompt)
    for decoder, expected in {
        Guided(): 0.4 * own + 0.6 * other,
        Vcd(alpha=0, cutoff=1): own,
    }.items():
        (reply,) = generate(model, decoder, [request], 1)
        assert reply.yes_log_odds == pytest.approx(expected, abs=1e-3)
