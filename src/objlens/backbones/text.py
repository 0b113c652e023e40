"""The frozen encoder that embeds questions: T5 (Appendix B.2), XLM-RoBERTa or BERT."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForTextEncoding, AutoTokenizer, logging

from objlens.backbones.weights import fetch
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError

MAX_TOKENS = 512  # T5's training length, and BERT's
KINDS = ("t5", "xlm-roberta", "bert")


class TextEncoder:
    """No task prefix is added, and the tokens that mark the start and the end are kept."""

    def __init__(self, source: Backbone, device: torch.device) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        folder = fetch(source)
        config = AutoConfig.from_pretrained(folder) if folder else None
        if config is None or config.model_type not in KINDS:
            raise InputError(
                f"{source.source} is not a T5 model, XLM-RoBERTa or BERT. Try "
                "hf:google-t5/t5-small, or for many languages hf:FacebookAI/xlm-roberta-base."
            )
        if source.weights == "random":
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                model = AutoModelForTextEncoding.from_config(config, dtype=torch.float32)
        else:
            model, report = AutoModelForTextEncoding.from_pretrained(
                folder, dtype=torch.float32, output_loading_info=True
            )
            # No token's state passes through the pooler.
            if missing := sorted(k for k in report["missing_keys"] if not k.startswith("pooler.")):
                raise InputError(
                    f"{source.source} lacks weights such as {missing[0]}. Give a whole checkpoint."
                )
        self.model = model.eval().requires_grad_(False).to(device)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.device, self.width = device, config.hidden_size
        self.name, self.unknown = source.source, self.tokenizer.unk_token_id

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
        output = self.model(padded.to(self.device), attention_mask=real.to(self.device))
        return list(output.last_hidden_state.cpu()[real].split(lengths.tolist()))
