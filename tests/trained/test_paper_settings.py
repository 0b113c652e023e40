"""Shapes, sizes and schedules at the paper's settings."""

import math

import pytest
import torch

from objlens.config.errors import InputError
from objlens.config.trained import (
    PHOTOGRAPHS,
    Dinosaur,
    Domain,
    Monet,
    ResnetSa,
    Sa,
    Space,
    Steve,
    Vae,
)
from objlens.representations.trainable import build, fresh_noise

CLEVR, DSPRITES = Domain(slots=7, image_size=128), Domain(slots=6, image_size=64)
CLEVRTEX = Domain(slots=11, image_size=128)
VIT_LARGE = (256, 1024)
PAPER = {
    "sa": Sa(kind="sa"),
    "resnet_sa": ResnetSa(kind="resnet_sa"),
    "monet": Monet(kind="monet"),
    "space": Space(kind="space"),
    "steve": Steve(kind="steve"),
    "dinosaur": Dinosaur(kind="dinosaur", backbone="dinov2-large"),
    "vae": Vae(kind="vae"),
}


def paper_model(kind, domain, device="meta"):
    with torch.device(device):
        return build(PAPER[kind], domain, features=VIT_LARGE if kind == "dinosaur" else ())


def count(module):
    return sum(weight.numel() for weight in module.parameters())


@pytest.mark.parametrize(
    ("kind", "millions"),
    [("sa", 0.9), ("resnet_sa", 22.4), ("monet", 1.6), ("space", 5.3), ("vae", 19.2)],
)
def test_parameters_round_to_table_2(kind, millions):
    assert round(count(paper_model(kind, CLEVR)) / 1e6, 1) == millions


def test_dinosaur_rounds_to_table_2():
    assert round(count(paper_model("dinosaur", CLEVR)) / 1e6) == 4


def test_steve_differs_from_table_2_by_its_causal_masks_and_predictor():
    masks = 8 * 1024**2
    predictor = count(torch.nn.TransformerEncoderLayer(192, 4, 4 * 192, device="meta"))
    assert round((count(paper_model("steve", CLEVR)) + masks + predictor) / 1e6, 1) == 17.1


WIDTHS = {"sa": 64, "resnet_sa": 64, "monet": 16, "steve": 192, "dinosaur": 256, "vae": 64}


@pytest.mark.workflow
@pytest.mark.parametrize(
    ("kind", "domain"),
    [(kind, domain) for kind in WIDTHS for domain in (CLEVRTEX, DSPRITES)]
    + [(kind, PHOTOGRAPHS) for kind in ("resnet_sa", "steve", "dinosaur")],
)
def test_there_is_a_token_for_each_slot_and_the_decoder_fits_the_input(kind, domain):
    model, side = paper_model(kind, domain), domain.image_size
    inputs = torch.empty(2, *VIT_LARGE if kind == "dinosaur" else (3, side, side), device="meta")
    tokens = model.represent(inputs, fresh_noise(inputs), decode=False).tokens
    assert tokens.shape == (2, domain.slots, WIDTHS[kind])
    assert all(term.shape == () for term in model.losses(inputs, 0).values())


@pytest.mark.parametrize("domain", [CLEVR, DSPRITES])
def test_space_has_64_tokens_and_69_masks(domain):
    side = domain.image_size
    found = paper_model("space", domain, "cpu").encode(torch.rand(1, 3, side, side), decode=True)
    assert found.tokens.shape == (1, 64, 38) and found.masks.shape == (1, 69, side, side)


@pytest.mark.parametrize(
    ("domain", "resnet_side", "steve_side", "steve_tokens"),
    [(CLEVR, 16, 64, 1024), (DSPRITES, 16, 64, 256), (PHOTOGRAPHS, 7, 56, 784)],
)
def test_feature_maps_are_the_papers(domain, resnet_side, steve_side, steve_tokens):
    pixels = torch.empty(1, 3, domain.image_size, domain.image_size, device="meta")
    assert paper_model("resnet_sa", domain).encoder(pixels).shape == (1, resnet_side**2, 512)
    steve = paper_model("steve", domain)
    assert steve.encoder.features(pixels).shape == (1, steve_side**2, 192)
    assert steve.dvae.encoder(pixels).flatten(2).shape == (1, 4096, steve_tokens)


SA_RATES = {5_000: [2e-4 * 0.5**0.05], 200_000: [1e-4]}


@pytest.mark.parametrize(
    ("kind", "domain", "batch", "rules", "clip", "rates"),
    [
        ("sa", CLEVR, 64, "Adam", None, SA_RATES),
        ("resnet_sa", CLEVR, 64, "Adam", (0.05, 2), SA_RATES),
        ("monet", DSPRITES, 64, "Adam", None, {500_000: [5e-5]}),
        ("monet", CLEVR, 32, "RMSprop", None, {500_000: [1.5e-5]}),
        ("space", DSPRITES, 32, "RMSprop Adam", (1, 2), {1: [3e-5, 1e-3]}),
        ("space", CLEVR, 32, "RMSprop Adam", (1, 2), {500_000: [1e-4, 1e-3]}),
        (
            "steve",
            CLEVR,
            32,
            "Adam Adam Adam",
            (0.05, math.inf),
            {3: [3e-4, 1e-8, 3e-8], 250_000: [3e-4, 5e-5, 1.5e-4]},
        ),
        ("dinosaur", CLEVR, 64, "Adam", (1, 2), {5_000: [2e-4], 10_000: [4e-4], 110_000: [2e-4]}),
        ("vae", CLEVR, 64, "Adam", None, {100_000: [2.5e-4]}),
    ],
)
def test_optimisers_are_the_papers(kind, domain, batch, rules, clip, rates):
    model = paper_model(kind, domain)
    optimiser = model.optimiser()
    assert (model.settings.batch_size, model.settings.steps) == (batch, 500_000)
    assert [type(group.rule).__name__ for group in optimiser.groups] == rules.split()
    assert (optimiser.clip and (optimiser.clip, optimiser.norm)) == clip
    for step, expected in rates.items():
        assert [group.rate(step) for group in optimiser.groups] == pytest.approx(expected, 1e-4)


def test_coco_has_half_the_steps_and_a_wider_dinosaur():
    settings = PAPER["dinosaur"].on(PHOTOGRAPHS)
    assert (settings.steps, settings.decoder_size, settings.slots) == (250_000, 2048, 7)


def test_steves_temperature_follows_a_cosine():
    temperatures = map(paper_model("steve", CLEVR).temperature, (0, 10_000, 30_000, 90_000))
    assert list(temperatures) == pytest.approx([1, 0.775, 0.1, 0.1])


@pytest.mark.parametrize(
    ("domain", "step", "expected"),
    [
        (DSPRITES, 4_000, (0.5, 0, 2.34)),
        (DSPRITES, 15_000, (0.05, -0.5, 1.9)),
        (DSPRITES, 50_000, (0.05, -1, 0.5)),
        (CLEVR, 7_000, (0.055, 0, 1.8)),
        (CLEVR, 20_000, (0.01, -1, 0.5)),
    ],
)
def test_spaces_priors_and_temperature_move_as_in_the_library(domain, step, expected):
    assert paper_model("space", domain).annealed(step) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["sa", "resnet_sa", "monet", "space", "steve", "vae"])
def test_an_image_size_that_does_not_fit_is_refused(kind):
    with pytest.raises(InputError, match=r"image_size \(102\) must be"):
        paper_model(kind, Domain(slots=5, image_size=102))
