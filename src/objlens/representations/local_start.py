"""Initial weights under which a slot model groups pixels by colour from its first step.

This is `initialisation: local`, and is not in the paper. With the usual weights, a stack of 5×5
kernels blurs a small image into one colour, and Slot Attention starts by giving every slot the
mean of all pixels. Thousands of steps pass before any slot differs from another.
"""

import torch
from torch import nn

from objlens.representations.layers import Cells
from objlens.representations.slot_attention import SlotAttention

# What is kept of the usual weights, beside those that are set here.
FAINT = 0.1
# Of the map of positions, so that colour counts for more than place.
POSITION_GAIN = 0.3
# Of the queries. With more, each pixel goes to one slot more firmly.
SHARPNESS = 3.0


@torch.no_grad()
def start_local(*parts: nn.Module) -> None:
    for layer in (layer for part in parts for layer in part.modules()):
        if isinstance(layer, nn.Conv2d):
            _centre_tap(layer)
        elif isinstance(layer, Cells):
            _keep_features(layer)
        elif isinstance(layer, SlotAttention):
            _k_means(layer)


def _centre_tap(layer: nn.Conv2d) -> None:
    """Delta-orthogonal (Xiao et al., 2018): the kernel starts by mixing one pixel's channels."""
    middle = layer.kernel_size[0] // 2
    tap = nn.init.orthogonal_(torch.empty(layer.weight.shape[:2]))
    layer.weight *= FAINT
    # A ReLU follows, which halves the variance.
    layer.weight[:, :, middle, middle] = tap * (2 * len(tap)) ** 0.5 / tap.norm()
    if layer.bias is not None:
        layer.bias.zero_()


def _keep_features(cells: Cells) -> None:
    cells.positions.linear.weight *= POSITION_GAIN
    for layer in cells.mlp.modules():
        if isinstance(layer, nn.Linear):
            nn.init.orthogonal_(layer.weight)


def _k_means(attention: SlotAttention) -> None:
    """A slot asks for inputs like itself, and becomes the mean of those that it wins."""
    size, gru = len(attention.query.weight), attention.gru
    keys = nn.init.orthogonal_(attention.key.weight)
    keys *= size**0.5 / keys.norm()
    attention.value.weight.copy_(keys)
    attention.query.weight.copy_(SHARPNESS * torch.eye(size))
    for weight in (*gru.parameters(), attention.mlp.get_parameter("1.2.weight")):
        weight.mul_(FAINT)
    # The GRU's rows are its reset gate, the gate that keeps the old slot, and the new slot.
    gru.weight_ih[2 * size :] += 0.5 * torch.eye(size)
    gru.bias_ih[size : 2 * size] -= 2
