"""Decode one reply about a user's own photograph."""

from dataclasses import replace

from PIL import Image

from objlens.backbones.device import default_device
from objlens.backbones.vit import load_vit
from objlens.config.backbones import Backbone
from objlens.config.decoders import Decoder, Guided
from objlens.config.methods import Method
from objlens.decoding.decode import generate
from objlens.decoding.maps import object_maps
from objlens.decoding.model import load_model
from objlens.decoding.overlay import shuffled
from objlens.decoding.request import HIGHLIGHTED_QUESTION, Reply, Request

LONGEST_SIDE = 1024  # Qwen2-VL spends a token on every 28 × 28 pixels


def describe_photograph(
    image: Image.Image,
    prompt: str | None,
    source: Backbone,
    decoder: Decoder,
    max_new_tokens: int,
    *,
    method: Method | None,
    backbone: Backbone | None,
) -> Reply:
    """`image` is shrunk in place. `method` and its `backbone` give the guided decoder's map."""
    device = default_device()
    model = load_model(source, device, "bfloat16" if device.type == "cuda" else "float32")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    request = Request(image=image)
    if prompt is not None:
        highlighted = HIGHLIGHTED_QUESTION.format(prompt)
        request = replace(request, prompt=prompt, highlighted_prompt=highlighted)
    if method is not None:
        vit = load_vit(backbone, device) if backbone else None
        ((_, found),) = object_maps([(0, image)], method, vit)
        if isinstance(decoder, Guided) and decoder.control == "shuffled":
            found = shuffled(found, 0)
        request = replace(request, object_map=found)
    return generate(model, decoder, [request], max_new_tokens)[0]
