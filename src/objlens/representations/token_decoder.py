"""STEVE's decoder: a transformer that predicts an image's tokens in turn, looking at the slots."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

# The keys and values of one attention layer, each (batch, heads, tokens, head size).
Memory = tuple[Tensor, Tensor]


def _linear(inputs: int, outputs: int, gain: float = 1.0, bias: bool = False) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.xavier_uniform_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.get_parameter("bias"))
    return layer


class Attention(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float, gain: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.query, self.key, self.value = (_linear(size, size) for _ in range(3))
        self.out = _linear(size, size, gain)

    def _split(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def remember(self, tokens: Tensor) -> Memory:
        return self._split(self.key(tokens)), self._split(self.value(tokens))

    def forward(self, tokens: Tensor, memory: Memory, causal: bool = False) -> Tensor:
        mixed = scaled_dot_product_attention(
            self._split(self.query(tokens)),
            *memory,
            dropout_p=self.dropout.p if self.training else 0.0,
            is_causal=causal,
        )
        return self.dropout(self.out(mixed.transpose(1, 2).flatten(2)))


class Block(nn.Module):
    """A pre-norm block. The first also normalises what its residual path carries."""

    def __init__(self, size: int, heads: int, dropout: float, gain: float, first: bool) -> None:
        super().__init__()
        self.first = first
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(3))
        self.own, self.cross = (Attention(size, heads, dropout, gain) for _ in range(2))
        widen, narrow = _linear(size, 4 * size, bias=True), _linear(4 * size, size, gain, bias=True)
        nn.init.kaiming_uniform_(widen.weight, nonlinearity="relu")
        self.mlp = nn.Sequential(widen, nn.ReLU(), narrow, nn.Dropout(dropout))

    def forward(self, tokens: Tensor, slots: Memory, past: Memory | None = None) -> Tensor:
        """A whole sequence; or one token, whose key and value go to the last place of `past`."""
        normed = self.norms[0](tokens)
        memory = self.own.remember(normed)
        if past:
            past[0][:, :, -1:], past[1][:, :, -1:] = memory
        tokens = normed if self.first else tokens
        tokens = tokens + self.own(normed, past or memory, causal=past is None)
        tokens = tokens + self.cross(self.norms[1](tokens), slots)
        return tokens + self.mlp(self.norms[2](tokens))


class TokenDecoder(nn.Module):
    def __init__(
        self, vocabulary: int, length: int, size: int, blocks: int, heads: int, dropout: float
    ) -> None:
        super().__init__()
        # The entry after the vocabulary starts every sequence.
        self.start, self.embedding = vocabulary, nn.Embedding(vocabulary + 1, size)
        self.positions = nn.Parameter(nn.init.trunc_normal_(torch.empty(length, size)))
        self.dropout, gain = nn.Dropout(dropout), (3 * blocks) ** -0.5
        self.blocks = nn.ModuleList(
            Block(size, heads, dropout, gain, first=index == 0) for index in range(blocks)
        )
        self.head = nn.Sequential(nn.LayerNorm(size), _linear(size, vocabulary))

    def _memories(self, slots: Tensor) -> list[Memory]:
        return [layer.cross.remember(slots) for layer in self.blocks]  # type: ignore[union-attr, operator]

    def forward(self, codes: Tensor, slots: Tensor) -> Tensor:
        """Logits, (batch, length, vocabulary), for each of `codes` given those before it."""
        before = nn.functional.pad(codes[:, :-1], (1, 0), value=self.start)
        tokens = self.dropout(self.embedding(before) + self.positions)
        for block, memory in zip(self.blocks, self._memories(slots), strict=True):
            tokens = block(tokens, memory)
        return self.head(tokens)

    def generate(self, slots: Tensor) -> Tensor:
        """The likeliest code at each place in turn, (batch, length). Keys and values are kept."""
        memories, length = self._memories(slots), len(self.positions)
        like = memories[0][0]
        cache = like.new_empty(len(self.blocks), 2, *like.shape[:2], length, like.shape[-1])
        codes = [torch.full((len(slots), 1), self.start, device=slots.device)]
        for place in range(length):
            token = self.embedding(codes[-1]) + self.positions[place]
            for block, memory, past in zip(self.blocks, memories, cache, strict=True):
                token = block(token, memory, past[..., : place + 1, :].unbind())
            codes.append(self.head(token).argmax(dim=-1))
        return torch.cat(codes[1:], dim=1)
