"""The Slot Attention module (Locatello et al., 2020, Algorithm 1)."""

import torch
from torch import Tensor, nn

from objlens.representations.layers import mlp
from objlens.representations.trainable import Noise

# Keeps the weighted mean defined for a slot that wins no input.
EPSILON = 1e-8


class GaussianSlots(nn.Module):
    """Initial slots, drawn from one learned Gaussian. Its deviation is learned as a logarithm."""

    def __init__(self, slots: int, size: int) -> None:
        super().__init__()
        self.shape = (slots, size)
        self.mean = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, size)))
        self.log_deviation = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, size)))

    def forward(self, noise: Noise) -> Tensor:
        return self.mean + self.log_deviation.exp() * noise(*self.shape)


class SlotAttention(nn.Module):
    """Slots compete for the inputs, and each is updated from those that it wins.

    Args:
        last_mlp: Whether the last iteration, too, ends with the MLP.
    """

    def __init__(
        self, width: int, size: int, mlp_size: int, iterations: int, last_mlp: bool = True
    ) -> None:
        super().__init__()
        self.iterations = iterations
        self.mlp_iterations = iterations if last_mlp else iterations - 1
        self.norm_inputs = nn.LayerNorm(width)
        # A bias here would shift every slot's query alike, which the softmax ignores.
        self.norm_slots = nn.LayerNorm(size, bias=False)
        self.query = nn.Linear(size, size, bias=False)
        self.key = nn.Linear(width, size, bias=False)
        self.value = nn.Linear(width, size, bias=False)
        self.gru = nn.GRUCell(size, size)
        self.mlp = nn.Sequential(nn.LayerNorm(size), mlp(size, mlp_size, size))

    def forward(self, inputs: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        """Refine `slots`, (batch, slots, size), on `inputs`, (batch, inputs, width).

        Returns:
            The slots, and the last attention, (batch, slots, inputs), which sums to 1 over slots.
        """
        inputs = self.norm_inputs(inputs)
        for iteration in range(self.iterations):
            # The key and value maps are linear, so they can act on the few slots in place of the
            # many inputs: q·(Kx) = (Kᵀq)·x, and the mean of Vx is V times the mean of x.
            query = self.query(self.norm_slots(slots)) @ self.key.weight * slots.shape[-1] ** -0.5
            attention = (query @ inputs.mT).float().softmax(dim=1)
            weights = attention + EPSILON
            updates = self.value(weights / weights.sum(dim=-1, keepdim=True) @ inputs)
            # Autocast would run the GRU in half precision, even on float32 inputs.
            with torch.autocast("cpu" if slots.is_meta else slots.device.type, enabled=False):
                flat = updates.flatten(0, 1).float(), slots.flatten(0, 1).float()
                slots = self.gru(*flat).view_as(slots)
            if iteration < self.mlp_iterations:
                slots = slots + self.mlp(slots)
        return slots, attention
