"""Each loss term against `torch.distributions` or a worked case."""

import math

import pytest
import torch
from torch.distributions import (
    Bernoulli,
    Categorical,
    MixtureSameFamily,
    Normal,
    RelaxedBernoulli,
    kl_divergence,
)
from trained.toys import toy, toy_inputs

from objlens.config.trained import Domain
from objlens.representations.gaussians import Gaussian


def watch(monkeypatch, owner, name):
    """The list that the arguments and result of each call of `owner.name` go to."""
    calls, method = [], getattr(owner, name)

    def watched(*arguments):
        calls.append((arguments, method(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, watched)
    return calls


def assert_terms(found, expected):
    """`expected` holds each term element by element, for a batch of two."""
    sums = {name: values.sum() / 2 for name, values in expected.items()}
    torch.testing.assert_close(found, sums, rtol=1e-4, atol=1e-5)


def mixture_density(masks, colours, deviations, images):
    """Masks are (batch, K, h, w), colours (batch, K, 3, h, w). Each channel picks a component."""
    weights = Categorical(masks[:, :, None].expand_as(colours).movedim(1, -1))
    return MixtureSameFamily(weights, Normal(colours.movedim(1, -1), deviations)).log_prob(images)


# A decoder whose last layer is zero draws 0: mid-grey for SA, black for ResNet SA.
@pytest.mark.parametrize(("kind", "expected"), [("sa", (2 * 0.9 - 1) ** 2), ("resnet_sa", 0.9**2)])
def test_slot_attention_takes_the_mean_squared_error_in_its_own_range(kind, expected):
    model = toy(kind)
    model.decoder.layers[-1].weight.data.zero_()
    terms = model.losses(torch.full((2, 3, 16, 16), 0.9), 0)
    torch.testing.assert_close(terms, {"mse": torch.tensor(expected)})


def test_dinosaur_mixes_what_each_slot_decodes(monkeypatch):
    model, inputs = toy("dinosaur"), toy_inputs("dinosaur")
    torch.nn.init.normal_(model.to_features.bias)
    calls = watch(monkeypatch, model, "slots")
    terms = model.losses(inputs, 0)
    hidden = [model.decoder(slot[:, None] + model.positions) for slot in calls[0][1].unbind(1)]
    masks = torch.stack([model.to_mask(each) for each in hidden]).softmax(dim=0)
    mixed = sum(mask * model.to_features(each) for mask, each in zip(masks, hidden, strict=True))
    torch.testing.assert_close(terms, {"mse": ((mixed - inputs) ** 2).mean()})


def test_samples_follow_their_gaussian():
    torch.manual_seed(0)
    gaussian = Gaussian(torch.full((1, 20_000), 3.0), torch.full((1, 20_000), 0.5))
    drawn = gaussian.sample(lambda *shape: torch.randn(1, *shape))
    assert (drawn.mean().item(), drawn.std().item()) == pytest.approx((3, 0.5), abs=0.02)


def test_the_vae_takes_the_negative_elbo_for_each_value(monkeypatch):
    model, inputs = toy("vae"), toy_inputs("vae")
    inferred, decoded = watch(monkeypatch, model, "infer"), watch(monkeypatch, model, "decode")
    terms = model.losses(inputs, 0)
    posterior, ((latents,), image) = inferred[0][1], decoded[0]
    assert not latents.equal(posterior.mean)
    expected = {
        "nll": -Normal(image, 0.1).log_prob(inputs) / 768,
        "kl": kl_divergence(Normal(*posterior), Normal(0, 1)) / 768,
    }
    assert_terms(terms, expected)


def test_monets_three_terms(monkeypatch):
    model, inputs = toy("monet"), toy_inputs("monet")
    inferred, decoded = watch(monkeypatch, model, "infer"), watch(monkeypatch, model, "decode")
    terms = model.losses(inputs, 0)
    (log_masks, posterior), (colours, log_guesses) = inferred[0][1], decoded[0][1]
    masks, guesses = (Categorical(logits=each.movedim(1, -1)) for each in (log_masks, log_guesses))
    expected = {
        "nll": -mixture_density(log_masks.exp(), colours, torch.tensor([0.06, 0.1, 0.1]), inputs),
        "kl": 0.5 * kl_divergence(Normal(*posterior), Normal(0, 1)),
        "mask_kl": 0.5 * kl_divergence(masks, guesses),
    }
    assert_terms(terms, expected)


def test_monet_cuts_each_mask_from_what_is_left():
    model = toy("monet")
    model.unet.last.weight.data.zero_()
    model.unet.last.bias.data.fill_(math.log(1 / 3))  # a share of a quarter
    masks = model.encode(toy_inputs("monet"), decode=True).masks
    assert masks[0, :, 5, 5].tolist() == pytest.approx([4 / 16, 3 / 16, 9 / 16])


def test_steves_two_terms(monkeypatch):
    model, inputs = toy("steve"), toy_inputs("steve")
    drawn = watch(monkeypatch, model.dvae.decoder, "forward")
    predicted = watch(monkeypatch, model.decoder, "forward")
    terms = model.losses(inputs, 0)
    (codes, _), logits = predicted[0]
    expected = {
        "squared_error": (drawn[0][1] - inputs) ** 2,
        "cross_entropy": -Categorical(logits=logits).log_prob(codes),
    }
    assert_terms(terms, expected)


def test_steve_draws_its_codes_from_the_dvaes_distribution(monkeypatch):
    model, shares = toy("steve", vocabulary=3), torch.tensor([0.6, 0.3, 0.1])
    model.dvae.encoder[-1].weight.data.zero_()
    model.dvae.encoder[-1].bias.data = shares.log()
    drawn = watch(monkeypatch, model.dvae.decoder, "forward")
    predicted = watch(monkeypatch, model.decoder, "forward")
    model.losses(toy_inputs("steve", 150), 0)
    for codes in (predicted[0][0][0], drawn[0][0][0].argmax(dim=1)):
        found = codes.flatten().bincount() / codes.numel()
        torch.testing.assert_close(found, shares, atol=0.03, rtol=0)


@pytest.mark.parametrize(
    ("side", "deviation", "prior"), [(16, 0.15, 0.05), (128, 0.05, 0.01)], ids=["small", "large"]
)
def test_spaces_nine_terms(monkeypatch, side, deviation, prior):
    model = toy("space", domain=Domain(slots=3, image_size=side), grid=4)
    inputs = torch.rand(2, 3, side, side)
    drawn = watch(monkeypatch, model.foreground, "draw")
    mixed = watch(monkeypatch, model.background, "forward")
    terms = model.losses(inputs, 15)
    ((cells, presence, _), (colours, opacity, _)), mixture = drawn[0], mixed[0][1]
    mask_prior, colour_prior = model.background.priors(mixture.mask_latents)
    masks = torch.cat([opacity + 1e-5, (1 - opacity + 1e-5) * mixture.log_masks.exp()], dim=1)
    means = torch.cat([colours[:, None], mixture.colours], dim=1)
    kernel = model.foreground.borders(cells, presence) / 1024
    overlap, penalty = 1000 * kernel * opacity, Normal(0, 0.7)
    expected = {
        # Categorical rescales the floored masks to sum to 1.
        "nll": -mixture_density(masks, means, deviation, inputs) - math.log1p(2e-5),
        "presence_kl": kl_divergence(Bernoulli(logits=cells.presence_logit), Bernoulli(prior)),
        "appearance_kl": kl_divergence(Normal(*cells.appearance), Normal(0, 1)),
        "scale_kl": kl_divergence(Normal(*cells.scale), Normal(-0.5, 0.1)),
        "shift_kl": kl_divergence(Normal(*cells.shift), Normal(0, 1)),
        "depth_kl": kl_divergence(Normal(*cells.depth), Normal(0, 1)),
        "mask_kl": kl_divergence(Normal(*mixture.mask_posterior), Normal(*mask_prior)),
        "component_kl": kl_divergence(Normal(*mixture.colour_posterior), Normal(*colour_prior)),
        "boundary": penalty.log_prob(torch.zeros(())) - penalty.log_prob(overlap),
    }
    assert_terms(terms, expected)
    assert terms["boundary"] > 0 and model.losses(inputs, 20)["boundary"] == 0


def test_spaces_presence_is_a_relaxed_bernoulli(monkeypatch):
    model = toy("space", grid=4)
    model.foreground.heads.weight.data.zero_()
    model.foreground.heads.bias.data[0] = math.atanh(1 / 8.8)  # a logit of 1
    drawn = watch(monkeypatch, model.foreground, "draw")
    with torch.no_grad():
        model.losses(toy_inputs("space", 100), 25)
    expected = RelaxedBernoulli(torch.tensor(1.5), logits=torch.tensor(1.0)).sample((20_000,))
    levels = torch.tensor([0.1, 0.5, 0.9])
    found = drawn[0][0][1].quantile(levels)
    torch.testing.assert_close(found, expected.quantile(levels), atol=0.03, rtol=0)


def test_spaces_prior_of_a_mask_sees_only_the_masks_before_it():
    background, latents = toy("space").background, torch.randn(1, 3, 32)
    changed = latents.clone()
    changed[:, 1] += 1
    first, second = (background.priors(each)[0].mean for each in (latents, changed))
    assert (first != second).any(dim=-1).tolist() == [[False, False, True]]
