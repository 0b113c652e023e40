"""The rearranged, faster layers against their plain forms."""

from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import affine_grid, conv2d, grid_sample

from objlens.representations.gaussians import break_stick
from objlens.representations.layers import BroadcastConv, broadcast
from objlens.representations.slot_attention import SlotAttention
from objlens.representations.space_foreground import Foreground, cut, paste
from objlens.representations.token_decoder import TokenDecoder


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("last_mlp", [True, False])
def test_slot_attention_is_algorithm_1(last_mlp):
    module = SlotAttention(6, 4, 8, iterations=3, last_mlp=last_mlp)
    inputs, initial = torch.randn(2, 10, 6), torch.randn(2, 3, 4)
    found, found_attention = module(inputs, initial)
    for image, slots in enumerate(initial):
        normed = module.norm_inputs(inputs[image])
        for iteration in range(3):
            logits = module.key(normed) @ module.query(module.norm_slots(slots)).T / 2
            attention = logits.softmax(dim=1)
            weights = (attention + 1e-8) / (attention + 1e-8).sum(dim=0)
            slots = module.gru(weights.T @ module.value(normed), slots)
            if last_mlp or iteration < 2:
                slots = slots + module.mlp(slots)
        torch.testing.assert_close((found[image], found_attention[image]), (slots, attention.T))


def test_a_broadcast_convolution_equals_convolving_the_broadcast():
    layer, latents = BroadcastConv(5, 4, side=9), torch.randn(3, 5)
    expected = conv2d(broadcast(latents, 9), layer.weight, layer.bias)
    torch.testing.assert_close(layer(latents), expected)


def test_a_stick_breaks_in_order():
    masks = break_stick(torch.tensor([[[0.5], [0.2]]]).logit()).exp()
    assert masks.flatten().tolist() == pytest.approx([0.5, 0.1, 0.4])


def test_cutting_and_pasting_are_a_spatial_transformer():
    def transform(maps, scale, centre, side):
        matrices = torch.cat([scale.diag_embed(), centre[..., None]], dim=-1)
        grid = affine_grid(matrices, [len(maps), 3, side, side], align_corners=False)
        return grid_sample(maps, grid, align_corners=False)

    images = torch.rand(2, 3, 16, 16)
    scale, centre = 0.1 + torch.rand(2, 5, 2), 2 * torch.rand(2, 5, 2) - 1
    glimpses = cut(images, scale, centre, 8)
    pasted = paste(glimpses, scale, centre, 16)
    for cell in range(5):
        box = scale[:, cell], centre[:, cell]
        torch.testing.assert_close(glimpses[:, cell], transform(images, *box, 8))
        back = transform(glimpses[:, cell], 1 / box[0], -box[1] / box[0], 16)
        torch.testing.assert_close(pasted[:, cell], back)


def test_a_box_starts_on_its_own_cell():
    foreground = Foreground(16, 2, 8, width=0.125)
    foreground.heads.weight.data.zero_()
    foreground.heads.bias.data.zero_()
    centres = foreground.propose(torch.rand(1, 3, 16, 16), None).box_centre
    assert centres.tolist() == [[[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5]]]


def test_the_border_of_a_glimpse_is_six_pixels_wide():
    box = SimpleNamespace(box_scale=torch.full((1, 1, 2), 0.5), box_centre=torch.zeros(1, 1, 2))
    expected = torch.zeros(1, 1, 64, 64)
    expected[..., 16:48, 16:48] = 0.8
    expected[..., 22:42, 22:42] = 0
    found = Foreground(64, 8, 32, width=0.125).borders(box, torch.full((1, 1, 1), 0.8))
    torch.testing.assert_close(found, expected)


def test_generating_with_kept_keys_equals_predicting_the_whole_sequence():
    decoder = TokenDecoder(20, 12, size=16, blocks=2, heads=2, dropout=0.1).eval()
    slots = 3 * torch.randn(4, 3, 16)
    with torch.no_grad():
        codes = decoder.generate(slots)
    assert len(codes.unique(dim=0)) == 4
    assert decoder(codes, slots).argmax(dim=-1).equal(codes)


def test_a_code_is_predicted_from_those_before_it_alone():
    decoder = TokenDecoder(20, 6, size=16, blocks=2, heads=2, dropout=0.0)
    slots = torch.randn(1, 3, 16)
    first, second = (decoder(torch.tensor([[1, 2, code, 4, 5, 6]]), slots) for code in (3, 9))
    assert (first != second).any(dim=-1).tolist() == [[False] * 3 + [True] * 3]


def test_slot_attentions_gru_stays_in_float32_under_autocast():
    module, seen = SlotAttention(8, 8, 16, 2), []
    module.gru.register_forward_hook(lambda *call: seen.append(call))
    with torch.autocast("cpu", torch.bfloat16):
        module(torch.randn(2, 5, 8), torch.randn(2, 3, 8))
    _, inputs, output = seen[-1]
    assert torch.equal(output, module.gru(*inputs))
