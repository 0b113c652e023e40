"""How well each of several texts matches an image, by which HALC ranks its beams."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from PIL import Image
from transformers import BlipForImageTextRetrieval, CLIPModel

from objlens.config.backbones import Backbone
from objlens.decoding.detector import Detector
from objlens.decoding.labels import Labels
from objlens.decoding.parts import Part, load_part

CLASSES = {"blip": BlipForImageTextRetrieval, "clip": CLIPModel}


def similarities(
    texts: Sequence[str], image: Image.Image, scorer: Backbone, device: torch.device
) -> list[float]:
    """By BLIP or CLIP. A text that is too long loses its start, since beams differ at the end."""
    part = _loaded(scorer, device)
    config = part.module.config
    limit = config.text_config.max_position_embeddings
    inputs = part.inputs(
        images=image, text=[*texts], padding=True, truncation=True, max_length=limit
    )
    if config.model_type == "clip":
        return part.module(**inputs).logits_per_image[0].tolist()
    return part.module(**inputs, use_itm_head=False).itm_score[0].tolist()


def confirmations(texts: Sequence[str], labels: Labels, detector: Detector) -> list[float]:
    """A stand-in: the classes named that the detector finds, less those that it does not."""
    named = [{each.name for each in labels.mentions(text)} for text in texts]
    found = {name: bool(detector.find([name])[name]) for name in set().union(*named)}
    return [sum(1 if found[name] else -1 for name in names) for names in named]


@lru_cache(maxsize=1)
def _loaded(source: Backbone, device: torch.device) -> Part:
    def class_for(config: Any) -> Any:
        if config.model_type not in CLASSES:
            raise ValueError(f"it is of the type {config.model_type}")
        return CLASSES[config.model_type]

    part = load_part(source, "as `scorer` CLIP, or BLIP for image-text matching", class_for, device)
    part.processor.tokenizer.truncation_side = "left"
    return part
