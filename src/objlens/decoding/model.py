"""A frozen image-text-to-text model of transformers, with its processor."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pickle import UnpicklingError
from typing import Any

import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import (
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForImageTextToText,
    AutoProcessor,
    logging,
)

from objlens.backbones.weights import fetch
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError, say
from objlens.decoding.request import Branch, Reply

TESTED = ("idefics3", "instructblip", "llava", "qwen2_vl")
EXAMPLE = "hf:HuggingFaceTB/SmolVLM-256M-Instruct"
LOAD_ERRORS = (ValueError, OSError, ImportError, RuntimeError, SafetensorError, UnpicklingError)


def load_model(
    source: Backbone, device: torch.device | str = "cpu", precision: str = "float32"
) -> "LanguageModel":
    """The model that `source` names, with its weights in `precision`."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    name, dtype = source.source, getattr(torch, precision)
    if source != Backbone(source=name, revision=source.revision, weights=source.weights):
        raise InputError(
            f"{name}: a language model takes only source, revision and weights. Remove the rest."
        )
    folder = fetch(source)
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False) if folder else None
        if type(config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise InputError(f"{name} is not an image-text-to-text model. Try {EXAMPLE}.")
        _check_architecture(config, name)
        processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        if not hasattr(processor, "image_processor"):
            raise ValueError("it has no processor of both images and text")
        if source.weights == "random":
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                module = AutoModelForImageTextToText.from_config(config, dtype=dtype)
        else:
            module, report = AutoModelForImageTextToText.from_pretrained(
                folder, dtype=dtype, output_loading_info=True
            )
            if missing := sorted(report["missing_keys"]):
                raise ValueError(f"it lacks weights such as {missing[0]}")
    except LOAD_ERRORS as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{name} cannot be loaded ({cause}). Give a whole model in the format of transformers, "
            f"with its processor, such as {EXAMPLE}."
        ) from None
    return LanguageModel(module, processor, device, name=name)


def _check_architecture(config: Any, name: str) -> None:
    text = config.get_text_config()
    layers = set(getattr(text, "layer_types", None) or ())
    if text.is_encoder_decoder or layers - {"full_attention", "sliding_attention"}:
        raise InputError(
            f"The language model in {name} is not a decoder with self-attention in every layer. "
            f"Choose one that is, such as {EXAMPLE}."
        )
    if config.model_type not in TESTED:
        say(f"objlens: warning: decoders are untested on {config.model_type}.")


@dataclass(frozen=True)
class Prefill:
    """What reading a prompt gives, beside its cache.

    Attributes:
        logits: (vocabulary,) for the reply's first token.
        position: Of that token. Qwen2-VL gives an image fewer positions than tokens.
        features: The encoded image, if they can serve another prompt.
        states: (layers, size), what each layer received at the last token. Empty unless asked for.
    """

    logits: Tensor
    position: int
    features: Any
    states: Tensor


class LanguageModel:
    """`module` and `processor` are changed in place: frozen, moved, and set to split no image.

    Attributes:
        memory: If it is set to a `reading.Memory`, no prompt is read twice.
    """

    def __init__(
        self, module: Any, processor: Any, device: torch.device | str = "cpu", *, name: str = ""
    ) -> None:
        self.name = name or module.config.model_type
        self.device = torch.device(device)
        self.module = module.eval().requires_grad_(False).to(self.device)
        self.processor = processor
        self.memory: Any = None
        # InstructBLIP's own forward always wants the image, and its features depend on the prompt.
        blip = module.config.model_type == "instructblip"
        self.continuer = module.language_model if blip else module

        ends = module.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), processor.tokenizer.eos_token_id]
        self.end_tokens: set[int] = {token for token in ends if token is not None}

        images = processor.image_processor
        if hasattr(images, "do_image_splitting"):
            images.do_image_splitting = False
            if hasattr(images, "max_image_size"):
                # Else SmolVLM enlarges the image for tiling before it shrinks it to one tile.
                images.do_resize = False
        if self.device.type == "cpu" and module.dtype == torch.float32:
            _store_by_column(module.get_decoder(), module.get_output_embeddings())

    def inputs(self, image: Image.Image, prompt: str) -> dict[str, Tensor]:
        """The model's arguments for one image and one turn of a user, on the CPU."""
        for token in self.processor.tokenizer.added_tokens_decoder.values():
            if token.special and token.content in prompt:
                raise InputError(
                    f"The prompt {prompt[:60]!r} holds {token.content}, which {self.name} "
                    "reserves. Leave it out."
                )
        try:
            if not getattr(self.processor, "chat_template", None):
                return dict(self.processor(images=image, text=prompt, return_tensors="pt"))
            content = [{"type": "image", "image": image}, {"type": "text", "text": prompt}]
            turn = [{"role": "user", "content": content}]
            options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
            return dict(
                self.processor.apply_chat_template(turn, add_generation_prompt=True, **options)
            )
        except ValueError as error:
            raise InputError(
                f"{self.name} cannot take an image of {image.width}×{image.height} with the "
                f"prompt {prompt[:60]!r}: {error}"
            ) from None

    def branch_inputs(self, branch: Branch) -> dict[str, Tensor]:
        inputs = self.inputs(branch.image, branch.prompt)
        if branch.distort:
            inputs["pixel_values"] = branch.distort(inputs["pixel_values"])
        return inputs

    @cached_property
    def yes_and_no(self) -> list[list[int]]:
        """The single tokens for yes and for no, with or without a capital or a space."""
        tokenizer, found = self.processor.tokenizer, []
        for word in ("yes", "no"):
            forms = [space + each for each in (word.title(), word) for space in ("", " ")]
            last = (tokenizer.encode(form, add_special_tokens=False)[-1] for form in forms)
            found.append([each for each in last if tokenizer.decode([each]).strip() in forms])
        return found

    def check_length(self, prompt_tokens: int, new_tokens: int) -> None:
        limit = getattr(self.module.config.get_text_config(), "max_position_embeddings", None)
        if limit and prompt_tokens + new_tokens > limit:
            raise InputError(
                f"An image and prompt of {prompt_tokens:,} tokens and a reply of {new_tokens:,} "
                f"pass the {limit:,} that {self.name} can hold. Shorten the prompt or the reply."
            )

    def prefill(
        self, inputs: dict[str, Tensor], cache: Any, features: Any = None, layers: bool = False
    ) -> Prefill:
        """Read one prompt into an empty cache. `features` are an earlier call's, on this image."""
        arguments: dict[str, Any] = {
            name: value.to(self.device, self.module.dtype if value.is_floating_point() else None)
            for name, value in inputs.items()
            if features is None or name != "pixel_values"
        }
        if features is not None:
            arguments["mm_encoder_outputs"] = {"image": features}
        with self._watching(layers) as states:
            output = self.module(**arguments, cache=cache, use_cache=True, logits_to_keep=1)
        shift = getattr(self.module.base_model, "rope_deltas", None)
        position = inputs["input_ids"].shape[1] + (0 if shift is None else int(shift))
        features = getattr(output, "image_outputs", None)
        return Prefill(output.logits[0, -1], position, features, _stacked(states, output.logits)[0])

    def step(
        self, tokens: Tensor, mask: Tensor, positions: Tensor, cache: Any, layers: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Read (rows, count) more tokens, from (rows,) positions on. Gives logits and states."""
        with self._watching(layers) as states:
            output = self.continuer(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=positions[:, None] + torch.arange(tokens.shape[1], device=self.device),
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
        return output.logits[:, -1], _stacked(states, output.logits)

    @contextmanager
    def _watching(self, wanted: bool) -> Iterator[list[Tensor]]:
        """A list that gains the last token's state as it enters each layer."""
        states: list[Tensor] = []

        def keep(_: nn.Module, given: Any, named: Any) -> None:
            states.append((given[0] if given else named["hidden_states"])[:, -1].clone())

        with ExitStack() as hooks:
            for layer in getattr(self.module.get_decoder(), "layers", ()) if wanted else ():
                hooks.enter_context(layer.register_forward_pre_hook(keep, with_kwargs=True))
            yield states

    def reply(self, tokens: list[int]) -> Reply:
        finished = tokens[-1] in self.end_tokens
        words = tokens[:-1] if finished else tokens
        text = self.processor.tokenizer.decode(words, skip_special_tokens=True)
        return Reply(text.strip(), tokens, finished)


def _stacked(states: list[Tensor], logits: Tensor) -> Tensor:
    return torch.stack(states, 1) if states else logits.new_empty(len(logits), 0, 0)


def _store_by_column(*modules: nn.Module) -> None:
    """Keep each matrix's values and transpose its memory.

    A step multiplies one or two rows by every matrix, which a CPU's BLAS does faster this way.
    A step with two rows still takes 1.4 times as long as with one. Packed weights, two
    matrix-vector products and blocked products do not help.
    """
    for module in modules:
        for layer in module.modules():
            if isinstance(layer, nn.Linear):
                layer.weight.data = layer.weight.data.T.contiguous().T
