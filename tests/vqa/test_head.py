import math

import pytest
import torch
from sklearn.preprocessing import StandardScaler
from torch import nn

from objlens.vqa.head import Batch, Head

RENAMED = {
    "qkv.": "self_attn.in_proj_",
    "out.": "self_attn.out_proj.",
    "expand.": "linear1.",
    "contract.": "linear2.",
}


def plain_logits(head, image, text):
    """One unpadded question through PyTorch's own encoder layers, as Appendix B.3 describes."""
    positions = torch.tensor(
        [
            [
                (math.cos if i % 2 else math.sin)(t / 10_000 ** (i // 2 * 2 / 126))
                for i in range(126)
            ]
            for t in range(len(text))
        ]
    )
    rows = (
        []
        if image is None
        else [torch.cat([row, torch.tensor([1, 0])]) for row in head.image(image)]
    )
    rows += [torch.cat([row, torch.tensor([0, 1])]) for row in head.text(text) + positions]
    tokens = torch.stack([*rows, head.cls])
    for ours in head.layers:
        weights = {}
        for name, value in ours.named_parameters():
            for old, new in RENAMED.items():
                name = name.replace(old, new) if name.startswith(old) else name
            weights[name] = value
        layer = nn.TransformerEncoderLayer(128, 8, 128, dropout=0.0)
        tokens = torch.func.functional_call(layer, weights, (tokens,), strict=True)
    return head.classifier(tokens[-1])


@pytest.mark.parametrize(("depth", "image_width"), [(1, 6), (3, 6), (2, None)])
def test_logits_and_gradients_equal_pytorchs_encoder_whatever_the_padding(depth, image_width):
    torch.manual_seed(0)
    head = Head(image_width, 10, answers=5, depth=depth, dropout=0.0)
    image = torch.randn(3, 4, 6) if image_width else None
    text, lengths = torch.randn(3, 7, 10), torch.tensor([7, 1, 4])

    ours = head(Batch(image, text, lengths))
    plain = torch.stack(
        [
            plain_logits(head, None if image is None else image[i], text[i, :length])
            for i, length in enumerate(lengths)
        ]
    )

    torch.testing.assert_close(ours, plain, atol=1e-5, rtol=1e-4)
    gradients = [torch.autograd.grad(x.square().sum(), head.parameters()) for x in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_a_standardised_head_equals_a_plain_one_on_standardised_inputs():
    torch.manual_seed(0)
    head = Head(6, 10, answers=5, depth=1, dropout=0.0)
    image, text = 5 + 3 * torch.randn(3, 4, 6), 0.1 * torch.randn(3, 7, 10)
    lengths = torch.tensor([7, 2, 7])
    text[1, 2:] = 100  # padding
    real = torch.cat([text[0], text[1, :2], text[2]])
    scalers = [StandardScaler().fit(tokens) for tokens in (image.flatten(0, 1), real)]
    scaled = [
        torch.tensor((tokens.numpy() - scaler.mean_) / scaler.scale_).float()
        for tokens, scaler in zip((image, text), scalers, strict=True)
    ]
    expected = head(Batch(*scaled, lengths))

    head.standardise(Batch(image, text, lengths))
    torch.testing.assert_close(head(Batch(image, text, lengths)), expected, atol=1e-5, rtol=1e-4)
