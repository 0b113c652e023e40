"""The architectures that HALC and Woodpecker consult, tiny and with random weights."""

import torch
import transformers as hf
from decoding.tiny import SIZES, VISION, VOCABULARY, tokenizer
from tokenizers import processors

from objlens.config.backbones import Backbone

WORDS = {"vocab_size": len(VOCABULARY), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
TEXT = {**SIZES, **WORDS, "num_hidden_layers": 1, "max_position_embeddings": 16}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, **WORDS}
T5["decoder_start_token_id"] = 0
SQUARE = {"height": 32, "width": 32}
QUERIES = {"d_model": 32, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "num_queries": 6}
QUERIES |= {"encoder_layers": 1, "decoder_layers": 2, "encoder_attention_heads": 2}
QUERIES["decoder_attention_heads"] = 2


def _enclosing():
    """As BERT's does, it puts a special token at each end."""
    made = tokenizer()
    made.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="</s> $A </s>", special_tokens=[("</s>", 2)]
    )
    return made


def grounding_dino():
    swin = hf.SwinConfig(
        embed_dim=8, depths=[1, 1, 1], num_heads=[1, 1, 1], window_size=2, out_indices=[2, 3]
    )
    text = hf.BertConfig(**TEXT | {"max_position_embeddings": 64})
    config = hf.GroundingDinoConfig(
        backbone_config=swin, text_config=text, num_feature_levels=2, **QUERIES
    )
    images = hf.GroundingDinoImageProcessor(size={"shortest_edge": 32, "longest_edge": 64})
    processor = hf.GroundingDinoProcessor(images, _enclosing())
    return hf.GroundingDinoForObjectDetection(config), processor


def owlv2():
    config = hf.Owlv2Config(text_config=TEXT, vision_config=VISION, projection_dim=32)
    words = _enclosing()
    words.model_max_length = 16
    return hf.Owlv2ForObjectDetection(config), hf.Owlv2Processor(
        hf.Owlv2ImageProcessor(size=SQUARE), words
    )


def detr():
    resnet = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_indices=[1])
    labels = dict(enumerate(["dog", "cat", "dining_table", "person", "car", "chair", "bus"]))
    config = hf.DetrConfig(backbone_config=resnet, id2label=labels, **QUERIES)
    images = hf.DetrImageProcessor(size={"shortest_edge": 32, "longest_edge": 64})
    return hf.DetrForObjectDetection(config), images


def _blip(kind):
    text = TEXT | {"encoder_hidden_size": 32, "initializer_range": 0.3}
    config = hf.BlipConfig(text_config=text, vision_config=VISION, image_text_hidden_size=8)
    return kind(config), hf.BlipProcessor(hf.BlipImageProcessor(size=SQUARE), _enclosing())


def blip():
    return _blip(hf.BlipForImageTextRetrieval)


def blip_captioner():
    return _blip(hf.BlipForConditionalGeneration)


def clip():
    config = hf.CLIPConfig(text_config=TEXT, vision_config=VISION, projection_dim=8)
    images = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    return hf.CLIPModel(config), hf.CLIPProcessor(images, _enclosing())


def blip2():
    config = hf.Blip2Config(
        vision_config=VISION,
        qformer_config={**SIZES, "num_hidden_layers": 1, "vocab_size": len(VOCABULARY)},
        text_config={**T5, "model_type": "t5"},
        num_query_tokens=4,
        image_token_index=VOCABULARY["<image>"],
    )
    images = hf.BlipImageProcessor(size=SQUARE)
    return hf.Blip2ForConditionalGeneration(config), hf.Blip2Processor(images, tokenizer(), 4)


def t5():
    return hf.T5ForConditionalGeneration(hf.T5Config(**T5)), tokenizer()


def qwen2():
    sizes = TEXT | {"num_key_value_heads": 2, "max_position_embeddings": 2048}
    words = tokenizer()
    words.chat_template = "User : {{ messages[0]['content'] }} Assistant :"
    return hf.Qwen2ForCausalLM(hf.Qwen2Config(**sizes)), words


def tagger():
    config = hf.BertConfig(**TEXT, id2label={0: "NOUN", 1: "PROPN"})
    return hf.BertForTokenClassification(config), _enclosing()


def save_part(folder, name):
    torch.manual_seed(0)
    for part in globals()[name]():
        part.save_pretrained(folder)
    return Backbone(source=str(folder))
