"""Woodpecker's language models, which run here. Nothing is sent to a hosted service."""

from functools import lru_cache
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, Blip2ForConditionalGeneration

from objlens.config.backbones import Backbone
from objlens.config.decoders import Regular
from objlens.config.errors import InputError
from objlens.decoding import regular
from objlens.decoding.model import LanguageModel
from objlens.decoding.parts import Part, load_part
from objlens.decoding.request import Request

ANSWER_TOKENS = 32


def write(model: LanguageModel, source: Backbone, prompt: str, limit: int, beams: int = 1) -> str:
    """A text model's best reply. It lies on the device of `model`, at its precision."""
    part = _text_model(source, model.device, model.module.dtype)
    module, tokenizer = part
    if chat := bool(tokenizer.chat_template):
        turn = [{"role": "user", "content": prompt}]
        prompt = tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
    inputs = part.inputs(text=prompt, add_special_tokens=not chat, return_token_type_ids=False)
    length = inputs["input_ids"].shape[1]
    if (room := getattr(module.config, "max_position_embeddings", None)) and length + limit > room:
        raise InputError(
            f"A prompt of {length:,} tokens and a reply of {limit:,} pass the {room:,} that "
            f"{source.source} can hold. Choose another model, or `correction: cut`."
        )
    (tokens,) = module.generate(**inputs, max_new_tokens=limit, do_sample=False, num_beams=beams)
    reply = tokens if module.config.is_encoder_decoder else tokens[length:]
    return tokenizer.decode(reply, skip_special_tokens=True).strip()


def answer(model: LanguageModel, source: Backbone | None, image: Image.Image, question: str) -> str:
    """BLIP-2's short answer or, without a `source`, that of `model` itself."""
    if source is None:
        asked = Request(image=image, prompt=f"{question} Answer briefly.")
        return regular.decode(model, Regular(), [asked], ANSWER_TOKENS)[0].text
    part = _blip2(source, model.device, model.module.dtype)
    inputs = part.inputs(images=image, text=f"Question: {question} Short answer:")
    (tokens,) = part.module.generate(**inputs, max_new_tokens=ANSWER_TOKENS, do_sample=False)
    if part.module.config.use_decoder_only_language_model:
        tokens = tokens[inputs["input_ids"].shape[1] :]
    return part.processor.decode(tokens, skip_special_tokens=True).strip()


@lru_cache(maxsize=2)
def _text_model(source: Backbone, device: torch.device, dtype: torch.dtype) -> Part:
    def class_for(config: Any) -> Any:
        return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM

    role = "as `rewriter` and `claims` language models that write text"
    return load_part(source, role, class_for, device, dtype)


@lru_cache(maxsize=1)
def _blip2(source: Backbone, device: torch.device, dtype: torch.dtype) -> Part:
    def class_for(config: Any) -> Any:
        if config.model_type != "blip-2":
            raise ValueError(f"it is of the type {config.model_type}")
        return Blip2ForConditionalGeneration

    return load_part(source, "as `answerer` BLIP-2", class_for, device, dtype)
