"""CNN and MultiCNN, which are trained with the head."""

from importlib import import_module

import pytest
import torch
from torch.nn.functional import cross_entropy

from objlens.config.models import Cnn, MultiCnn
from objlens.config.trained import Domain
from objlens.vqa.head import Batch, Head

CLEVR, SPRITES = Domain(slots=7, image_size=128), Domain(slots=6, image_size=64)
CNN, MULTI = Cnn(kind="cnn"), MultiCnn(kind="multi_cnn")


def encoder(settings, domain):
    torch.manual_seed(0)
    return import_module(f"objlens.representations.{settings.kind}").Encoder(settings.on(domain))


@pytest.mark.parametrize(
    ("settings", "domain", "tokens"),
    [(CNN, CLEVR, 16), (CNN, SPRITES, 16), (MULTI, CLEVR, 7), (MULTI, SPRITES, 6)],
)
def test_tokens_have_the_papers_shape(settings, domain, tokens):
    pixels = torch.zeros(2, domain.image_size, domain.image_size, 3)
    assert encoder(settings, domain)(pixels).shape == (2, tokens, 64)


def test_sizes_follow_from_table_3():
    one, linear = 141_536, 1024 * 64 + 64
    counts = [sum(p.numel() for p in encoder(s, CLEVR).parameters()) for s in (CNN, MULTI)]
    assert counts == [one, 7 * one + linear]
    # Table 2's 1.4M fits a linear layer for each slot, where the text has one for all.
    assert (round(one / 1e6, 1), round(7 * (one + linear) / 1e6, 1)) == (0.1, 1.4)


@pytest.mark.parametrize("settings", [CNN, MULTI])
def test_the_answers_loss_reaches_every_weight_and_a_batch_is_overfitted(settings):
    head = Head(
        64, 4, 4, depth=1, dropout=0, encoder=encoder(settings, Domain(slots=2, image_size=64))
    )
    # One question for all, so only the pictures tell the answers apart.
    pixels = torch.zeros(4, 64, 64, 3)
    for channel in range(3):
        pixels[channel, ..., channel] = 255
    batch, answers = Batch(pixels, torch.ones(4, 1, 4), torch.ones(4).long()), torch.arange(4)
    optimiser = torch.optim.Adam(head.parameters(), 1e-3)
    for step in range(60):
        optimiser.zero_grad()
        loss = cross_entropy(head(batch), answers)
        loss.backward()
        if not step:
            assert all(weight.grad.abs().max() > 0 for weight in head.encoder.parameters())
        optimiser.step()
    assert loss < 0.1
