"""The T-n head (Section 3.5 and Appendix B.3).

Where the paper is silent, PyTorch's defaults hold: post-norm layers and ReLU. Positions are added
to the text before the modality flag is appended. Image tokens get no positions.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from objlens.vqa.dropout import dropout
from objlens.vqa.layer import WIDTH, Layer

MAX_TOKENS = 512  # of a text
MATCHING_GAIN = 2.5
FLAG = 2  # a one-hot that tells image from text


@dataclass(frozen=True)
class Batch:
    """Questions, each with its image.

    Attributes:
        image: (images, tokens, width); pixels for a head with an `encoder`; or None for the
            question-only baseline.
        text: (batch, longest, width). Any finite number may lie in the padding.
        lengths: (batch,), the real tokens of each question.
        shown: (batch,), each question's row in `image`. None if each has its own.
    """

    image: Tensor | None
    text: Tensor
    lengths: Tensor
    shown: Tensor | None = None

    def to(self, device: torch.device) -> "Batch":
        parts: list[Any] = [
            part if part is None else part.to(device, non_blocking=True)
            for part in vars(self).values()
        ]
        return Batch(*parts)

    def take(self, rows: Tensor) -> "Batch":
        """Some of the questions, with no more padding and no more images than they need."""
        lengths, images, shown = self.lengths[rows], rows, None
        if self.shown is not None:
            images, shown = self.shown[rows].unique(return_inverse=True)
        image = None if self.image is None else self.image.index_select(0, images)
        return Batch(
            image, self.text[:, : int(lengths.max())].index_select(0, rows), lengths, shown
        )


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
    """An `encoder` turns `Batch.image` into tokens, and is trained with the rest.

    With `operands`, it can also name the two values that a question compares.
    """

    positions: Tensor

    def __init__(
        self,
        image_width: int | None,
        text_width: int,
        answers: int,
        depth: int,
        attention_heads: int = 8,
        dropout: float = 0.1,
        encoder: nn.Module | None = None,
        operands: bool = False,
    ) -> None:
        super().__init__()
        self.answers, self.has_encoder = answers, encoder is not None
        self.encoder = encoder or nn.Identity()
        self.image = Projection(image_width) if image_width else None
        self.text = Projection(text_width)
        self.p = dropout
        self.register_buffer("positions", _positions(MAX_TOKENS), persistent=False)
        self.cls = nn.Parameter(torch.randn(WIDTH))
        self.layers = nn.ModuleList(Layer(attention_heads, dropout) for _ in range(depth))
        self.classifier = nn.Sequential(
            nn.Linear(WIDTH, WIDTH),
            nn.LayerNorm(WIDTH),
            nn.Dropout(dropout),
            nn.ReLU(),
            nn.Linear(WIDTH, answers),
        )
        self.operands = nn.Linear(WIDTH, 2 * answers) if operands else None

    @torch.no_grad()
    def start_matching(self) -> None:
        """Not in the paper. Like tokens attend to each other, and inputs outweigh positions."""
        for layer in self.layers:
            queries, keys, _ = layer.get_parameter("qkv.weight").chunk(3)
            keys.copy_(queries)
        for projection in filter(None, (self.image, self.text)):
            projection.weight *= MATCHING_GAIN

    def standardise(self, sample: Batch) -> None:
        """Not in the paper. DINOv2's tokens are 15 times T5's in size, which slows the start."""
        # An encoder's tokens change as it trains, so they are left as they are.
        if not self.has_encoder and self.image is not None and sample.image is not None:
            self.image.standardise(sample.image.flatten(0, 1).float())
        positions = torch.arange(sample.text.shape[1], device=sample.text.device)
        self.text.standardise(sample.text[positions < sample.lengths[:, None]].float())

    def forward(self, batch: Batch) -> Tensor:
        """Logits, (batch, answers)."""
        return self.classifier(self.summary(batch))

    def summary(self, batch: Batch) -> Tensor:
        """The last layer's CLS row, (batch, 128)."""
        p = self.p if self.training else 0.0
        size, longest, _ = batch.text.shape
        parts = [self.cls.expand(size, 1, WIDTH)]
        if self.image is not None and batch.image is not None:
            image = self.image(self.encoder(batch.image.float()))
            parts.append(
                _flagged(dropout(image if batch.shown is None else image[batch.shown], p), 0)
            )
        text = dropout(self.text(batch.text.float()), p) + self.positions[:longest]
        tokens = torch.cat([*parts, _flagged(text, 1)], dim=1)

        ends = tokens.shape[1] - longest + batch.lengths
        real = torch.arange(tokens.shape[1], device=tokens.device) < ends[:, None]
        padding = torch.where(real, 0.0, -math.inf)
        layers: list[Any] = list(self.layers)
        for layer in layers[:-1]:
            tokens = layer(tokens, padding)
        # Only CLS reaches the classifier, so the last layer computes no other row.
        return layers[-1].first(tokens, padding)


def _flagged(tokens: Tensor, modality: int) -> Tensor:
    flag = torch.eye(FLAG, dtype=tokens.dtype, device=tokens.device)[modality]
    return torch.cat([tokens, flag.expand(*tokens.shape[:2], FLAG)], dim=-1)


def _positions(length: int) -> Tensor:
    """The sinusoids of Vaswani et al., (length, 126), sines and cosines alternating."""
    width = WIDTH - FLAG
    rates = torch.exp(torch.arange(0, width, 2) * (-math.log(10_000) / width))
    angles = torch.arange(length)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
