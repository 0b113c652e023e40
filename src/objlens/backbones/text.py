"""The frozen T5 encoder that embeds questions (Appendix B.2)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoTokenizer, T5EncoderModel, logging

from objlens.backbones.weights import fetch
from objlens.config.backbones import Backbone
from objlens.errors import InputError

MAX_TOKENS = 512  # T5's training length


class TextEncoder:
    """No task prefix is added, and the end token is kept."""

    def __init__(self, source: Backbone, device: torch.device) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        folder = fetch(source)
        config = AutoConfig.from_pretrained(folder) if folder else None
        if config is None or config.model_type != "t5":
            raise InputError(f"{source.source} is not a T5 model. Try hf:google-t5/t5-small.")
        if source.weights == "random":
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                model = T5EncoderModel(config)
        else:
            model, report = T5EncoderModel.from_pretrained(
                folder, dtype=torch.float32, output_loading_info=True
            )
            if missing := sorted(report["missing_keys"]):
                raise InputError(
                    f"{source.source} lacks weights such as {missing[0]}. Give a whole checkpoint."
                )
        self.model = model.eval().requires_grad_(False).to(device)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.device, self.width = device, config.d_model

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        tokens = self.tokenizer(list(texts), return_attention_mask=False)["input_ids"]
        for text, ids in zip(texts, tokens, strict=True):
            if len(ids) > MAX_TOKENS:
                raise InputError(
                    f"The question {text[:60]!r}... is over {MAX_TOKENS} tokens. Shorten it."
                )
        return tokens

    @torch.no_grad()
    def embed(self, tokens: Sequence[Sequence[int]]) -> list[Tensor]:
        """Each text's states, (its tokens, width), on the CPU."""
        lengths = torch.tensor([len(ids) for ids in tokens])
        padded = pad_sequence([torch.tensor(ids) for ids in tokens], batch_first=True)
        real = torch.arange(padded.shape[1]) < lengths[:, None]
        states = self.model(padded.to(self.device), real.to(self.device)).last_hidden_state
        return list(states.cpu()[real].split(lengths.tolist()))
