"""One request's beams, and where each of their candidate tokens would attend."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from objlens.decoding.model import LanguageModel
from objlens.decoding.request import Branch, Request
from objlens.decoding.rows import Rows


class Sight(NamedTuple):
    """Each beam's likeliest next tokens, as (beams, candidates, ...) on the CPU, in float64.

    Attributes:
        reply: A candidate's attention to each token of the reply, and last to itself. It is the
            largest over the last layer's heads, normalised over all that the candidate sees.
        image: The same, summed over the image's tokens.
    """

    tokens: Tensor
    logits: Tensor
    reply: Tensor
    image: Tensor


class Beams:
    """Inside `with`, the language model uses eager attention, which returns its weights."""

    def __init__(self, model: LanguageModel, request: Request, new_tokens: int) -> None:
        self.model = model
        self.rows = Rows(model, [Branch(request.image, request.prompt)], new_tokens)
        self.in_image = self.rows.prompts[0] == model.module.config.image_token_id

    def __enter__(self) -> Self:
        self.model.module.get_decoder().set_attn_implementation("eager")
        return self

    def __exit__(self, *_: object) -> None:
        self.model.module.get_decoder().set_attn_implementation("sdpa")

    def look(self, candidates: int) -> Sight:
        """All candidates go through in one pass: at one position, and hidden from one another."""
        rows, dtype = self.rows, self.model.module.dtype
        logits, tokens = rows.logits.topk(candidates)
        beams, cached = rows.mask.shape
        others = ~torch.eye(candidates, dtype=torch.bool, device=tokens.device)
        mask = pad(others.to(dtype) * torch.finfo(dtype).min, (cached, 0))
        output = self.model.continuer(
            input_ids=tokens,
            attention_mask=mask.expand(beams, 1, -1, -1),
            position_ids=rows.positions[:, None].expand(-1, candidates),
            cache=rows.cache,
            use_cache=True,
            logits_to_keep=1,
            output_attentions=True,
        )
        rows.cache.crop(-candidates)
        attention = normalize(output.attentions[-1].amax(1).cpu().double(), p=1, dim=-1)
        prompt, reply, own = attention.tensor_split([len(self.in_image), cached], dim=-1)
        reply = torch.cat([reply, own.sum(-1, keepdim=True)], -1)
        return Sight(tokens.cpu(), logits.cpu().double(), reply, prompt[..., self.in_image].sum(-1))

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        """The new beams are these old ones, each with one more token."""
        self.rows.select(parents.to(self.model.device))
        self.rows.append(tokens[:, None].to(self.model.device))

    def restart(self, tokens: Tensor) -> None:
        """The new beams are the prompt and these (beams, length) tokens."""
        rows, prompt = self.rows, len(self.in_image)
        written = rows.mask.shape[1] - prompt
        rows.cache.crop(-written)
        rows.mask, rows.positions = rows.mask[:, :prompt], rows.positions - written
        rows.select(torch.zeros(len(tokens), dtype=torch.long, device=self.model.device))
        rows.append(tokens.to(self.model.device))
