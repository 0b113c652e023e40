"""The T-n head (Section 3.5 and Appendix B.3).

Where the paper is silent, PyTorch's defaults hold: post-norm layers and ReLU. Positions are added
to the text before the modality flag is appended. Image tokens get no positions.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 128
FLAG = 2  # a one-hot that tells image from text


@dataclass(frozen=True)
class Batch:
    """Questions, each with its image.

    Attributes:
        image: (batch, tokens, width); pixels for a head with an `encoder`; or None for the
            question-only baseline.
        text: (batch, longest, width). What lies in the padding is ignored.
        lengths: (batch,), the real tokens of each question.
    """

    image: Tensor | None
    text: Tensor
    lengths: Tensor


class Projection(nn.Linear):
    """A linear map of standardised inputs. Until `standardise` is called, of the raw ones."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(width, WIDTH - FLAG)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def standardise(self, sample: Tensor) -> None:
        """Take each channel's statistics from `sample`, (tokens, width)."""
        deviation, self.mean = torch.std_mean(sample, dim=0, correction=0)
        # A channel that hardly varies in the sample would blow up where it does.
        self.deviation = deviation.clamp(min=0.1 * float(deviation.mean()) or 1.0)

    def forward(self, tokens: Tensor) -> Tensor:
        weight = self.weight / self.deviation  # cheaper than a pass over the tokens
        return functional.linear(tokens, weight, self.bias - weight @ self.mean)


class Head(nn.Module):
    """An `encoder` turns `Batch.image` into tokens, and is trained with the rest."""

    def __init__(
        self,
        image_width: int | None,
        text_width: int,
        answers: int,
        depth: int,
        attention_heads: int = 8,
        dropout: float = 0.1,
        encoder: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder or nn.Identity()
        self.image = Projection(image_width) if image_width else None
        self.text = Projection(text_width)
        self.dropout = nn.Dropout(dropout)
        self.cls = nn.Parameter(torch.randn(WIDTH))
        self.layers = nn.ModuleList(Layer(attention_heads, dropout) for _ in range(depth))
        self.classifier = nn.Sequential(
            nn.Linear(WIDTH, WIDTH),
            nn.LayerNorm(WIDTH),
            nn.Dropout(dropout),
            nn.ReLU(),
            nn.Linear(WIDTH, answers),
        )

    def standardise(self, sample: Batch) -> None:
        """Not in the paper. DINOv2's tokens are 15 times T5's in size, which slows the start."""
        # An encoder's tokens change as it trains, so they are left as they are.
        fixed = isinstance(self.encoder, nn.Identity)
        if fixed and self.image is not None and sample.image is not None:
            self.image.standardise(sample.image.flatten(0, 1))
        positions = torch.arange(sample.text.shape[1], device=sample.text.device)
        self.text.standardise(sample.text[positions < sample.lengths[:, None]])

    def sequence(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """CLS, image and text as (batch, tokens, 128), and which tokens are not padding."""
        size, longest, _ = batch.text.shape
        parts = [self.cls.expand(size, 1, WIDTH)]
        if self.image is not None:
            parts.append(_flagged(self.dropout(self.image(self.encoder(batch.image))), 0))
        text = self.dropout(self.text(batch.text)) + _positions(longest, batch.text.device)
        tokens = torch.cat([*parts, _flagged(text, 1)], dim=1)
        ends = tokens.shape[1] - longest + batch.lengths
        return tokens, torch.arange(tokens.shape[1], device=tokens.device) < ends[:, None]

    def forward(self, batch: Batch) -> Tensor:
        """Logits, (batch, answers)."""
        tokens, real = self.sequence(batch)
        for layer in self.layers:
            # Only CLS reaches the classifier, so the last layer computes no other row.
            tokens = layer(tokens[:, :1] if layer is self.layers[-1] else tokens, tokens, real)
        return self.classifier(tokens[:, 0])


class Layer(nn.Module):
    """`nn.TransformerEncoderLayer`, with its initialisation, for a chosen part of the rows."""

    def __init__(self, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.contract = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.dropout = nn.Dropout(dropout)
        nn.init.xavier_uniform_(self.qkv.weight)
        nn.init.zeros_(self.qkv.bias)
        nn.init.zeros_(self.out.bias)

    def forward(self, rows: Tensor, tokens: Tensor, real: Tensor) -> Tensor:
        """Update `rows` (batch, rows, 128) from those of `tokens` that are `real`."""
        weights, biases = self.qkv.weight.chunk(3), self.qkv.bias.chunk(3)
        q, k, v = (
            functional.linear(source, weight, bias).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for source, weight, bias in zip((rows, tokens, tokens), weights, biases, strict=True)
        )
        attended = functional.scaled_dot_product_attention(
            q, k, v, real[:, None, None], self.dropout.p if self.training else 0.0
        )
        rows = self.norm1(rows + self.dropout(self.out(attended.transpose(1, 2).flatten(2))))
        hidden = self.dropout(self.expand(rows).relu())
        return self.norm2(rows + self.dropout(self.contract(hidden)))


def _flagged(tokens: Tensor, modality: int) -> Tensor:
    flag = torch.eye(FLAG, dtype=tokens.dtype, device=tokens.device)[modality]
    return torch.cat([tokens, flag.expand(*tokens.shape[:2], FLAG)], dim=-1)


def _positions(length: int, device: torch.device) -> Tensor:
    """The sinusoids of Vaswani et al., (length, 126), sines and cosines alternating."""
    width = WIDTH - FLAG
    rates = torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10_000) / width))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
