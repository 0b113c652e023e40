"""Guided decoding, regular decoding and that of transformers, on SmolVLM-256M's architecture."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from objlens.backbones.device import default_device
from objlens.backbones.vit import load_vit
from objlens.benchmarks.measure import FULL, Scale, blobs, case
from objlens.config.decoders import Guided, Regular
from objlens.config.methods import ObjectDino
from objlens.config.progress import progress
from objlens.decoding.decode import generate
from objlens.decoding.maps import object_maps
from objlens.decoding.model import LanguageModel
from objlens.decoding.request import CAPTION, Request
from objlens.tasks.shared.head_trial import timed

NEW_TOKENS = 128
ROUNDS = 3
WARM_UP_TOKENS = 2


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    """Times are medians, in seconds, from one image in memory to its caption, in float32.

    `ratio` is ours over the baseline. Guided decoding's time includes Object-DINO's map.
    """
    device, tokens = default_device(), scale.pick(NEW_TOKENS, 4)
    untouched = smolvlm(scale).eval().to(device)
    model = LanguageModel(deepcopy(untouched), processor(), device)
    vit = load_vit(scale.vit("vit_small_patch14_dinov2"), device)
    (image,) = blobs(1, (640, 480))

    def library(tokens: int) -> int:
        inputs = {name: each.to(device) for name, each in model.inputs(image, CAPTION).items()}
        whole = untouched.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        return whole.shape[1] - inputs["input_ids"].shape[1]

    def regular(tokens: int) -> int:
        return len(generate(model, Regular(), [Request(image=image)], tokens)[0].tokens)

    def guided(tokens: int) -> int:
        ((_, found),) = object_maps([(0, image)], ObjectDino(), vit)
        request = Request(image=image, object_map=found)
        return len(generate(model, Guided(), [request], tokens)[0].tokens)

    guided(WARM_UP_TOKENS)
    rounds = []
    for _ in progress("decoding", range(scale.pick(ROUNDS, 1))):
        measured = [timed(partial(way, tokens)) for way in (library, regular, guided)]
        if any(length != tokens for _, length in measured):
            raise RuntimeError("A caption ended early, so the times would not compare.")
        rounds.append([seconds for seconds, _ in measured])
    library_s, regular_s, guided_s = np.median(rounds, axis=0).tolist()
    return [
        case(f"{name}, {tokens} new tokens, {device.type}", ours, other, ratio=ours / other)
        for name, ours, other in [
            ("guided against regular", guided_s, regular_s),
            ("guided against transformers' generate", guided_s, library_s),
            ("regular against transformers' generate", regular_s, library_s),
        ]
    ]


def smolvlm(scale: Scale) -> Any:
    """With random weights, and no end token."""
    vision = {"hidden_size": 768, "intermediate_size": 3072, "image_size": 512, "patch_size": 16}
    vision |= {"num_hidden_layers": 12, "num_attention_heads": 12}
    text = {"hidden_size": 576, "intermediate_size": 1536, "vocab_size": 49280}
    text |= {"num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3}
    for part in (vision, text) if scale.toy else ():
        part |= {"hidden_size": 36, "intermediate_size": 36, "num_hidden_layers": 2}
        part |= {"num_attention_heads": 3}
    config = transformers.Idefics3Config(
        vision_config=vision,
        text_config={**text, "model_type": "llama", "eos_token_id": None},
        scale_factor=4,
        image_token_id=1,
        pad_token_id=0,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return transformers.Idefics3ForConditionalGeneration(config)


def processor() -> Any:
    """SmolVLM's, but for a tokenizer that gives a token a word and so needs no files."""
    special = ["<unk>", "<image>", "<fake_token_around_image>", "<global-img>"]
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(special)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words)
    tokenizer.add_tokens(special, special_tokens=True)
    images = transformers.Idefics3ImageProcessor(max_image_size={"longest_edge": 512})
    template = "Start User:<image>{{ messages[0]['content'][1]['text'] }} End Line Assistant:"
    return transformers.Idefics3Processor(images, tokenizer, 64, template)
