"""Every family of model, against `generate` of transformers and against decoding with no cache."""

from dataclasses import replace
from functools import cache
from itertools import chain

import pytest
import torch
from decoding.tiny import END, FAMILIES, build, mixed_requests, tiny_model

from objlens.config.decoders import Guided, Regular, Vcd
from objlens.decoding.decode import generate
from objlens.decoding.overlay import highlight
from objlens.decoding.rows import Branch, Rows
from objlens.decoding.vcd import noised

NEW = 6
REQUESTS = mixed_requests()
pytestmark = pytest.mark.parametrize("family", FAMILIES)
modes = pytest.mark.parametrize("temperature", [0, 0.7], ids=["greedy", "sampled"])
model_of = cache(tiny_model)


@cache
def untouched(family):
    return build(family)[0].eval()


def tokens(family, decoder, requests=REQUESTS, new=NEW):
    return [reply.tokens for reply in generate(model_of(family), decoder, requests, new)]


def cut(reply, end):
    return reply[: reply.index(end) + 1] if end in reply else reply


@torch.no_grad()
def recomputed(family, inputs, reply):
    """The next logits from one pass over the image, the prompt and the reply so far."""
    added = torch.tensor([reply], dtype=torch.long)
    ends = {"input_ids": added, "attention_mask": added * 0 + 1, "mm_token_type_ids": added * 0}
    whole = {k: torch.cat([v, ends[k]], 1) if k in ends else v for k, v in inputs.items()}
    return untouched(family)(**whole, use_cache=False).logits[0, -1]


@pytest.mark.workflow
@modes
def test_neutral_weights_give_regular_decoding_and_that_of_transformers(family, temperature):
    sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
    expected = []
    for request in REQUESTS:
        inputs = model_of(family).inputs(request.image, request.prompt)
        torch.manual_seed(request.seed)
        whole = untouched(family).generate(**inputs, max_new_tokens=NEW, **sampling)
        expected.append(whole[0, inputs["input_ids"].shape[1] :].tolist())

    assert tokens(family, Regular(temperature=temperature)) == expected
    assert tokens(family, Guided(temperature=temperature, alpha=1)) == expected
    assert tokens(family, Vcd(temperature=temperature, alpha=0, cutoff=0)) == expected
    assert tokens(family, Guided(temperature=temperature)) != expected
    assert tokens(family, Vcd(temperature=temperature, cutoff=0, noise_step=999)) != expected


@pytest.mark.workflow
@modes
@pytest.mark.parametrize("kind", [Guided, Vcd])
def test_two_cached_branches_equal_both_recomputed_in_full(family, kind, temperature):
    model, requests, expected = model_of(family), REQUESTS[:2], []
    for request in requests:
        first = model.inputs(request.image, request.prompt)
        if kind is Guided:
            painted = highlight(request.image, request.object_map, request.overlay)
            second = model.inputs(painted, request.highlighted_prompt)
        else:
            second = first | {"pixel_values": noised(first["pixel_values"], 500, request.seed)}
        reply = []
        torch.manual_seed(request.seed)
        while len(reply) < NEW and END not in reply:
            own, other = recomputed(family, first, reply), recomputed(family, second, reply)
            if kind is Guided:
                scores = 0.4 * own + 0.6 * other
            else:
                unlikely = own.softmax(0) < 0.1 * own.softmax(0).max()
                scores = (2 * own - other).masked_fill(unlikely, -torch.inf)
            best = (scores / temperature).softmax(0).multinomial(1) if temperature else None
            reply.append(int(scores.argmax() if best is None else best))
        expected.append(reply)
    assert tokens(family, kind(temperature=temperature), requests) == expected


@torch.no_grad()
def test_padded_and_reordered_rows_keep_their_own_logits(family):
    model, order = model_of(family), [3, 1, 2, 0, 1]
    rows = Rows(model, [Branch(each.image, each.prompt) for each in REQUESTS], 3)
    assert not rows.mask.all()
    rows.append(torch.tensor([[20], [21], [22], [23]]))
    rows.select(torch.tensor(order))
    rows.append(torch.tensor([[24, 25]] * 5))
    for logits, index in zip(rows.logits, order, strict=True):
        inputs = model.inputs(REQUESTS[index].image, REQUESTS[index].prompt)
        expected = recomputed(family, inputs, [20 + index, 24, 25])
        torch.testing.assert_close(logits, expected, atol=1e-4, rtol=0)


@pytest.mark.workflow
@modes
@pytest.mark.parametrize("kind", [Regular, Guided, Vcd])
def test_a_batch_equals_one_by_one_while_its_rows_end(family, kind, temperature, monkeypatch):
    decoder = kind(temperature=temperature)
    endless = tokens(family, decoder)
    early = max(set(chain(*endless)), key=lambda end: len({len(cut(x, end)) for x in endless}))
    monkeypatch.setattr(model_of(family), "end_tokens", {END, early})
    alone = [tokens(family, decoder, [request])[0] for request in REQUESTS]
    assert len(set(map(len, alone))) > 1
    assert tokens(family, decoder) == alone


def test_samples_follow_the_seed(family):
    requests = [replace(REQUESTS[0], seed=seed) for seed in (1, 2, 1)]
    first, second, again = tokens(family, Regular(temperature=1), requests)
    assert first == again != second


def test_questions_on_one_image_encode_it_once_a_branch(family):
    model, calls = model_of(family), []
    tower = next(
        module
        for name, module in model.module.named_modules()
        if name.endswith(("vision_model", "vision_tower", "visual"))
    )
    with tower.register_forward_hook(lambda *_: calls.append(1)):
        tokens(family, Guided(), REQUESTS[1:3], new=1)
    # InstructBLIP's features depend on the question.
    assert len(calls) == (4 if family == "instructblip" else 2)
