import pytest
import torch
from decoding.tiny import FAMILIES, mixed_requests, picture, save_tiny, tiny_model
from safetensors.torch import load_file, save_file
from transformers import InstructBlipConfig, T5Config

from objlens.config.backbones import Backbone
from objlens.config.decoders import Guided, Regular
from objlens.config.errors import InputError
from objlens.decoding.decode import generate
from objlens.decoding.model import load_model
from objlens.decoding.request import Request


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_model_answers_as_before(family, tmp_path):
    source, requests = Backbone(source=str(save_tiny(tmp_path, family))), mixed_requests()[:1]
    before = generate(tiny_model(family), Regular(), requests, 4)
    assert generate(load_model(source), Regular(), requests, 4) == before

    half = load_model(source, precision="bfloat16")
    assert half.module.get_output_embeddings().weight.dtype == torch.bfloat16
    assert generate(half, Guided(), requests, 2)[0].tokens


def lose_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["lm_head.weight"], weights[next(key for key in weights if "connector" in key)]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lose_a_weight, "lacks weights such as"),
        (lambda folder: (folder / "model.safetensors").write_text("x"), "cannot be loaded"),
        (lambda folder: (folder / "processor_config.json").unlink(), "cannot be loaded"),
        (T5Config().save_pretrained, "not an image-text-to-text model"),
        (InstructBlipConfig(text_config={"model_type": "t5"}).save_pretrained, "not a decoder"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(damage, message, tmp_path):
    damage(save_tiny(tmp_path))
    with pytest.raises(InputError, match=message):
        load_model(Backbone(source=str(tmp_path)))


def test_a_checkpoint_is_not_passed_over_for_its_architecture(tmp_path):
    with pytest.raises(InputError, match="only source, revision and weights"):
        load_model(Backbone(source="mine.pt", architecture=str(save_tiny(tmp_path))))


@pytest.mark.parametrize(
    ("prompt", "message"), [("What is <image>?", "reserves"), ("dog " * 3000, "can hold")]
)
def test_a_prompt_that_the_model_cannot_take_is_refused(prompt, message):
    with pytest.raises(InputError, match=message):
        generate(tiny_model(), Regular(), [Request(image=picture(0), prompt=prompt)], 4)


def test_a_large_image_is_one_tile():
    pixels = tiny_model().inputs(picture(0, (900, 300)), "dog")["pixel_values"]
    assert pixels.shape == (1, 1, 3, 32, 32)
