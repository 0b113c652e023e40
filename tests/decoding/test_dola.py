"""DoLa on a worked example, and against the hidden states that transformers gives."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from decoding.tiny import END, FAMILIES, build, mixed_requests, tiny_model
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from objlens.config.decoders import Dola, Regular
from objlens.decoding import dola
from objlens.decoding.cutoff import plausible_only
from objlens.decoding.decode import generate
from objlens.decoding.divergence import divergence

LAST = [0.5, 0.3, 0.16, 0.04]  # the last token is under a tenth of the first
UNREAD = [1e-9, 1e-9, 1e-9, 1]  # at odd layers, which would else be chosen
LAYERS = [
    *([0.4, 0.1, 0.4, 0.1], UNREAD),  # Jensen-Shannon 0.065, reversed 0.070
    *([0.6, 0.35, 0.05, 1e-9], UNREAD),  # 0.032, and 0.165
    *([0.85, 0.1, 0.049, 0.001], UNREAD),  # 0.079, and 0.100
    *([0.5, 0.3, 0.1, 0.1], UNREAD),
]


@pytest.mark.parametrize(
    ("settings", "written", "ratios", "token"),
    [
        (Dola(), [], [0.588, 3, 3.265, 40], 2),
        (Dola(cutoff=0.07), [], [0.588, 3, 3.265, 40], 3),
        (Dola(layers="low"), [], [1.25, 3, 0.4, 0.4], 1),
        (Dola(layers="high"), [], [0.588, 3, 3.265, 40], 2),
        (Dola(divergence="reversed"), [], [0.833, 0.857, 3.2, 4e7], 2),
        # 0.588 ** 1.2, and 3.265 ** (1 / 1.2).
        (Dola(), [0, 2, 2], [0.529, 3, 2.681, 40], 1),
    ],
)
def test_a_worked_example(settings, written, ratios, token):
    model = SimpleNamespace(module=SimpleNamespace(get_output_embeddings=torch.nn.Identity))
    logits, states = torch.tensor([LAST]).log() + 7, torch.tensor([LAYERS]).log() - 3
    scores = dola.contrasted(model, settings, logits, states, [written])
    assert scores[0].exp().tolist() == pytest.approx(ratios, rel=2e-3)
    assert plausible_only(scores, logits, settings.cutoff).argmax() == token


def test_both_divergences_are_scipys():
    p, q = torch.tensor(LAST), torch.tensor(LAYERS[0])
    mean = (p + q) / 2
    found = [float(divergence(p.log(), q.log(), form)) for form in ("jensen-shannon", "reversed")]
    expected = [jensenshannon(p, q) ** 2, (entropy(mean, p) + entropy(mean, q)) / 2]
    assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("norm", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_a_batch_equals_each_reply_recomputed_in_full(family, norm):
    model, plain, requests = tiny_model(family), build(family)[0].eval(), mixed_requests()[:2]
    settings = Dola(cutoff=1e-4, repetition_penalty=1, norm=norm)
    replies = generate(model, settings, requests, 4)
    for request, found in zip(requests, replies, strict=True):
        inputs, reply, changed = model.inputs(request.image, request.prompt), [], 0
        while len(reply) < 4 and END not in reply:
            new = torch.tensor([reply], dtype=torch.long)
            ends = {"input_ids": new, "attention_mask": new * 0 + 1, "mm_token_type_ids": new * 0}
            whole = {k: torch.cat([v, ends[k]], 1) if k in ends else v for k, v in inputs.items()}
            output = plain(**whole, output_hidden_states=True)
            # Of two layers, only the embedding is even.
            state = getattr(output, "language_model_outputs", output).hidden_states[0][0, -1]
            state = plain.get_decoder().norm(state) if norm else state
            p, q = output.logits[0, -1].softmax(0), plain.get_output_embeddings()(state).softmax(0)
            reply.append(int((p / q * (p >= 1e-4 * p.max())).argmax()))
            changed += reply[-1] != p.argmax()
        assert found.tokens == reply and len(found.changes) == changed
    regular = [each.tokens for each in generate(model, Regular(), requests, 4)]
    only_the_best = generate(model, replace(settings, cutoff=1), requests, 4)
    assert [each.tokens for each in only_the_best] == regular
    # Without the norm, some families' embeddings are so small that q is all but uniform.
    assert not norm or regular != [each.tokens for each in replies]
