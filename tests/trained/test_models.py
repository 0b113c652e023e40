"""What every trained model must do, at toy size."""

import pytest
import torch
from torch.nn.functional import mse_loss
from trained.toys import TOYS, toy, toy_inputs

from objlens.backbones.device import autocast
from objlens.representations.trainable import fresh_noise

every_model = pytest.mark.parametrize("kind", TOYS)


def take_steps(model, inputs, steps):
    optimiser = model.optimiser()
    for step in range(steps):
        optimiser.update(model, sum(model.losses(inputs, step).values()), step + 1)


@every_model
def test_every_parameter_gets_a_gradient_and_is_updated(kind):
    model = toy(kind, warmup_steps=0)
    before = {name: weight.clone() for name, weight in model.named_parameters()}
    # Gates that start shut pass a gradient from the second step on.
    take_steps(model, toy_inputs(kind), 3)
    for name, weight in model.named_parameters():
        assert weight.grad.abs().max() > 0 and not weight.equal(before[name]), name


@pytest.mark.workflow
@every_model
def test_it_overfits_one_batch(kind):
    model, inputs = toy(kind), toy_inputs(kind)
    take_steps(model, inputs, 150 if kind in ("sa", "resnet_sa", "dinosaur") else 250)
    if kind == "dinosaur":
        drawn, _ = model.decode(model.encode(inputs).tokens)
    else:
        drawn = model.encode(inputs, decode=True).reconstruction
    # No model that ignores its input beats the batch's mean.
    blind = mse_loss(inputs.mean(dim=0).expand_as(inputs), inputs)
    assert mse_loss(drawn, inputs) < blind / 3


@every_model
def test_an_encoding_depends_on_the_image_alone(kind):
    model, inputs = toy(kind), toy_inputs(kind, 4)
    random = torch.get_rng_state()
    whole, part = model.encode(inputs, decode=True), model.encode(inputs[[3, 1]], decode=True)
    assert torch.get_rng_state().equal(random)
    for name, values in vars(whole).items():
        expected = None if values is None else values[[3, 1]]
        torch.testing.assert_close(getattr(part, name), expected, atol=1e-4, rtol=0)
    assert model.encode(inputs).tokens.equal(whole.tokens)
    assert not whole.tokens[0].equal(whole.tokens[1])


@every_model
def test_masks_share_out_each_pixel_and_reconstructions_are_images(kind):
    inputs = toy_inputs(kind)
    found = toy(kind).encode(inputs, decode=True)
    assert (found.masks is not None) == TOYS[kind].has_masks
    assert (found.reconstruction is not None) == TOYS[kind].has_reconstruction
    if found.masks is not None:
        assert found.masks.min() >= 0 and (found.masks.sum(dim=1) - 1).abs().max() < 1e-5
    if found.reconstruction is not None:
        assert found.reconstruction.shape == inputs.shape
        assert found.reconstruction.equal(found.reconstruction.clamp(0, 1))


@every_model
def test_mixed_precision_gives_nearly_the_same_loss(kind):
    inputs, losses = toy_inputs(kind), []
    for precision in ("float32", "bfloat16"):
        model = toy(kind)
        with autocast(inputs.device, precision):
            terms = model.losses(inputs, 0)
            assert model.encode(inputs, decode=True).tokens.isfinite().all()
        assert {term.dtype for term in terms.values()} == {torch.float32}
        sum(terms.values()).backward()
        assert all(weight.grad.isfinite().all() for weight in model.parameters())
        losses.append(sum(terms.values()).item())
    assert losses[1] == pytest.approx(losses[0], rel=0.1) and losses[0] != losses[1]


@pytest.mark.parametrize("kind", ["sa", "steve", "dinosaur"])
def test_the_noise_of_slots_differs_between_images_and_seeds(kind, monkeypatch):
    model, inputs = toy(kind), toy_inputs(kind)
    monkeypatch.setattr(model, "represent", lambda inputs, noise, decode: noise(50, 40))
    first = model.encode(inputs)
    model.seed = 1
    streams = torch.cat([first, model.encode(inputs)]).flatten(1)
    torch.testing.assert_close(streams.cov(), torch.eye(4), atol=0.1, rtol=0)


@pytest.mark.parametrize("kind", ["sa", "steve", "dinosaur"])
def test_the_spread_of_slots_learns_and_cannot_turn_negative(kind):
    model, inputs = toy(kind), toy_inputs(kind)
    initial = (model.encoder if kind == "steve" else model).initial
    initial.log_deviation.data.fill_(-3)
    sum(model.losses(inputs, 0).values()).backward()
    assert initial.mean.grad.ne(0).all() and initial.log_deviation.grad.ne(0).all()
    assert (initial(lambda *shape: torch.ones(shape)) > initial.mean).all()
    spread = (initial(fresh_noise(torch.empty(500))) - initial.mean).std()
    assert spread.item() == pytest.approx(0.0498, rel=0.05)
