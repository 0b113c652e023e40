"""The decoders' rules on scripted logits, and DeGF with a tiny Stable Diffusion."""

import math
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from decoding.tiny import VOCABULARY, mixed_requests, picture, tiny_model, tokenizer
from scipy.spatial.distance import jensenshannon

from objlens.config.backbones import Backbone
from objlens.config.decoders import Degf, Guided, Regular, Vcd
from objlens.config.errors import InputError
from objlens.decoding import degf, loop
from objlens.decoding.decode import generate
from objlens.decoding.generator import fetch_generator
from objlens.decoding.request import Request
from objlens.decoding.vcd import noised

DRAWS = 2000


@pytest.fixture(scope="module")
def model():
    return tiny_model()


@pytest.fixture
def shares(model, monkeypatch):
    """How often each token comes first, when the two branches give these chances."""

    def run(decoder, first, second):
        class Scripted:
            def __init__(self, model, branches, new_tokens):
                rows = torch.tensor([first, second]).log().repeat_interleave(count, 0)
                self.model, self.new_tokens, self.logits = model, new_tokens, rows[: len(branches)]

        count = DRAWS if decoder.temperature else 1
        monkeypatch.setattr(loop, "Rows", Scripted)
        monkeypatch.setattr(degf, "DRAFT_TOKENS", 1)
        monkeypatch.setattr(degf, "load_generator", lambda *_: None)
        monkeypatch.setattr(degf, "draw", lambda *_: None)
        request = Request(image=picture(0), object_map=np.zeros((2, 2), np.float32))
        replies = generate(model, decoder, [replace(request, seed=i) for i in range(count)], 1)
        return np.bincount([reply.tokens[0] for reply in replies], minlength=len(first)) / count

    return run


OWN = [0.5, 0.3, 0.16, 0.04]  # the last is under a tenth of the first
WORKED = {
    # p^0.4 · q^0.6. With the weights swapped, the first token would win.
    "guided": (Guided(), [0.2, 0.4, 0.2, 0.2], [0.2885, 0.3565, 0.1829, 0.1051]),
    # p² / q, by which the last token would win with 1.6.
    "vcd": (Vcd(), [0.8, 0.1, 0.099, 0.001], [0.3125, 0.9, 0.2586, 0]),
    "vcd uncut": (Vcd(cutoff=0.07), [0.8, 0.1, 0.099, 0.001], [0.3125, 0.9, 0.2586, 1.6]),
    # A divergence of 0.03, so p · q³.
    "degf alike": (Degf(), [0.3, 0.4, 0.15, 0.15], [0.0135, 0.0192, 0.00054, 0]),
    # A divergence of 0.11, so p² / q. Adding would choose the second token.
    "degf unlike": (Degf(), [0.25, 0.739, 0.01, 0.001], [1, 0.1218, 2.56, 0]),
}


@pytest.mark.parametrize(("decoder", "second", "weights"), WORKED.values(), ids=WORKED)
def test_worked_cases_greedy_and_sampled(shares, decoder, second, weights):
    expected = np.array(weights) / sum(weights)
    assert shares(decoder, OWN, second)[expected.argmax()] == 1

    sampled = shares(replace(decoder, temperature=1), OWN, second)
    assert sampled == pytest.approx(expected, abs=0.035)
    assert not sampled[expected == 0].any()


def test_the_divergence_is_scipys():
    logits = 3 * torch.randn(2, 6, 50, generator=torch.Generator().manual_seed(0))
    logits[:, 0, 0], logits[1, 1] = -2000, logits[0, 1]
    expected = jensenshannon(*logits.double().softmax(-1).numpy(), axis=-1) ** 2
    assert degf.jensen_shannon(*logits).numpy() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("step", [0, 500, 999])
def test_the_noise_follows_the_schedule(step):
    kept = math.prod(
        1 - (1e-5 + 0.00499 / (1 + math.exp(6 - 12 * i / 999))) for i in range(step + 1)
    )
    pixels = noised(torch.ones(3, 200, 200), step, seed=0)
    assert float(pixels.mean()) == pytest.approx(kept**0.5, abs=0.01)
    assert float(pixels.std()) == pytest.approx((1 - kept) ** 0.5, rel=0.01)


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    import diffusers

    torch.manual_seed(0)
    small = {"block_out_channels": (8, 8), "layers_per_block": 1, "norm_num_groups": 4}
    words = tokenizer()
    words.model_max_length = 77
    text = hf.CLIPTextConfig(
        vocab_size=len(VOCABULARY),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    pipeline = diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 2,
            up_block_types=["UpDecoderBlock2D"] * 2,
            **small,
        ),
        text_encoder=hf.CLIPTextModel(text),
        tokenizer=words,
        unet=diffusers.UNet2DConditionModel(
            sample_size=8,
            down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
            up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
            cross_attention_dim=8,
            attention_head_dim=2,
            **small,
        ),
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    pipeline.save_pretrained(folder := tmp_path_factory.mktemp("generator"))
    return Backbone(source=str(folder))


@pytest.mark.workflow
@pytest.mark.parametrize("temperature", [0, 1])
def test_degf_draws_its_first_answer(model, generator, temperature, monkeypatch):
    drawn, draw, requests = [], degf.draw, mixed_requests()[:2]
    monkeypatch.setattr(degf, "DRAFT_TOKENS", 6)
    monkeypatch.setattr(degf, "draw", lambda *given: drawn.append(given[1]) or draw(*given))
    decoder = Degf(generator=generator, steps=2, temperature=temperature)
    regular = generate(model, Regular(temperature=temperature), requests, 6)

    replies = generate(model, decoder, requests, 6)
    assert drawn[0] == regular[0].text
    assert replies != regular
    assert generate(model, decoder, requests[1:], 6) == replies[1:]
    neutral = replace(decoder, complement=0, contrast=0, cutoff=0)
    assert generate(model, neutral, requests, 6) == regular


def test_a_missing_generator_or_library_is_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"no model_index\.json"):
        fetch_generator(Backbone(source=str(tmp_path)))
    monkeypatch.setitem(sys.modules, "diffusers", None)
    with pytest.raises(InputError, match=r"objlens\[degf\]"):
        fetch_generator(Degf().generator)
