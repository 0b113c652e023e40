"""The four families' real architectures and processors, tiny and with random weights."""

import numpy as np
import torch
import transformers as hf
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from objlens.decoding.model import LanguageModel
from objlens.decoding.request import request_for

FAMILIES = ["idefics3", "llava", "instructblip", "qwen2_vl"]
SPECIAL = ["<pad>", "<unk>", "</s>", "<image>", "<|image_pad|>", "<|video_pad|>"]
SPECIAL += ["<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
WORDS = (
    "Please describe this the image in detail highlighted regions region Answer question based on "
    "by looking at Is there a yes no dog cat person car chair table bus and near big . ? : "
    "User Assistant"
)
VOCABULARY = {word: index for index, word in enumerate([*SPECIAL, *WORDS.split()])}
END = VOCABULARY["</s>"]
TEMPLATE = "User : %s {{ messages[0]['content'][1]['text'] }} Assistant :"

# Wide initial weights, so that the image and the positions decide the words.
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 4}
VISION = {**SIZES, "num_hidden_layers": 1, "image_size": 32, "patch_size": 8}
VISION["initializer_range"] = 0.3
TEXT = {**SIZES, "num_hidden_layers": 2, "num_key_value_heads": 2, "initializer_range": 0.3}
TEXT |= {"vocab_size": len(VOCABULARY), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": END}


def tokenizer():
    words = Tokenizer(models.WordLevel(VOCABULARY, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    made = hf.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", unk_token="<unk>", eos_token="</s>"
    )
    made.add_tokens(SPECIAL, special_tokens=True)
    return made


def idefics3():
    config = hf.Idefics3Config(
        vision_config=VISION,
        text_config={**TEXT, "model_type": "llama"},
        image_token_id=VOCABULARY["<image>"],
        scale_factor=2,
        pad_token_id=0,
    )
    images = hf.Idefics3ImageProcessor(max_image_size={"longest_edge": 32})
    return config, hf.Idefics3Processor(images, tokenizer(), 4, TEMPLATE % "<image>")


def llava():
    config = hf.LlavaConfig(
        vision_config={**VISION, "model_type": "clip_vision_model", "num_hidden_layers": 2},
        text_config={**TEXT, "model_type": "llama"},
        image_token_index=VOCABULARY["<image>"],
    )
    images = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    template = TEMPLATE % "<image>"
    return config, hf.LlavaProcessor(
        images, tokenizer(), 8, "default", template, num_additional_image_tokens=1
    )


def instructblip():
    qformer = {**SIZES, "num_hidden_layers": 1, "vocab_size": len(VOCABULARY)}
    config = hf.InstructBlipConfig(
        vision_config=VISION,
        qformer_config={**qformer, "initializer_range": 0.3},
        text_config={**TEXT, "model_type": "llama"},
        num_query_tokens=4,
        image_token_index=VOCABULARY["<image>"],
        initializer_range=0.3,
    )
    images = hf.BlipImageProcessor(size={"height": 32, "width": 32})
    return config, hf.InstructBlipProcessor(images, tokenizer(), tokenizer(), num_query_tokens=4)


def qwen2_vl():
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
    vision = {"depth": 1, "embed_dim": 32, "hidden_size": 32, "num_heads": 4, "patch_size": 8}
    config = hf.Qwen2VLConfig(
        vision_config={**vision, "initializer_range": 0.3},
        text_config={**TEXT, "rope_parameters": rope},
        image_token_id=VOCABULARY["<|image_pad|>"],
        video_token_id=VOCABULARY["<|video_pad|>"],
    )
    images = hf.Qwen2VLImageProcessor(patch_size=8, min_pixels=256, max_pixels=128**2)
    template = TEMPLATE % "<|image_pad|>"
    return config, hf.Qwen2VLProcessor(images, tokenizer(), hf.Qwen2VLVideoProcessor(), template)


def build(family):
    config, processor = globals()[family]()
    torch.manual_seed(0)
    module = hf.AutoModelForImageTextToText.from_config(config)
    words = torch.nn.init.normal_(module.get_output_embeddings().weight, std=0.4).data
    words[END + 1 : len(SPECIAL)] = 0  # a reply with an image's token could not be read again
    return module, processor


def tiny_model(family="idefics3"):
    return LanguageModel(*build(family))


def save_tiny(folder, family="idefics3"):
    """A folder that serves as the `source` of a language model."""
    for part in build(family):
        part.save_pretrained(folder)
    return folder


def picture(seed, size=(64, 48)):
    blobs = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    return Image.fromarray(blobs).resize(size)


def mixed_requests():
    """Images of three shapes and prompts of three lengths; two questions share an image."""
    shared, maps = picture(0, (96, 64)), np.random.default_rng(0).random((3, 4, 5), np.float32)
    return [
        request_for("chair", picture(1), seed=11, object_map=maps[0]),
        request_for("pope", shared, "Is there a dog ?", seed=12, object_map=maps[1]),
        request_for("pope", shared, "Is there a big cat near a bus ?", seed=13, object_map=maps[1]),
        request_for("mme", picture(2, (32, 80)), "Is there a car ?", seed=14, object_map=maps[2]),
    ]
