"""ResNet50 and the two autoencoders: shapes, sizes, preprocessing and loading."""

import re
import sys
from types import ModuleType

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.nn import functional as F

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import Ldm, Resnet
from objlens.config.trained import PHOTOGRAPHS, Domain
from objlens.representations import ldm, resnet

CPU = torch.device("cpu")
PIXELS = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
IMAGE = Image.fromarray(PIXELS)
LEVELS = (128, 128, 256, 256, 512)


def published_shapes(outputs):
    """The encoder's weights under the names that latent diffusion gives them."""
    shapes = {}

    def add(name, *shape):
        shapes.update({f"{name}.weight": shape, f"{name}.bias": shape[:1]})

    def block(name, before, after):
        add(f"{name}.norm1", before)
        add(f"{name}.conv1", after, before, 3, 3)
        add(f"{name}.norm2", after)
        add(f"{name}.conv2", after, after, 3, 3)
        if before != after:
            add(f"{name}.nin_shortcut", after, before, 1, 1)

    add("encoder.conv_in", 128, 3, 3, 3)
    for level, (before, after) in enumerate(zip((128, *LEVELS), LEVELS, strict=False)):
        block(f"encoder.down.{level}.block.0", before, after)
        block(f"encoder.down.{level}.block.1", after, after)
        if level < 4:
            add(f"encoder.down.{level}.downsample.conv", after, after, 3, 3)
    block("encoder.mid.block_1", 512, 512)
    block("encoder.mid.block_2", 512, 512)
    for name in ("down.4.attn.0", "down.4.attn.1", "mid.attn_1"):
        add(f"encoder.{name}.norm", 512)
        for part in ("q", "k", "v", "proj_out"):
            add(f"encoder.{name}.{part}", 512, 512, 1, 1)
    add("encoder.norm_out", 512)
    add("encoder.conv_out", outputs, 512, 3, 3)
    add("quant_conv", outputs, outputs, 1, 1)
    return shapes


def plain_encoder(state, x):
    def conv(name, x, stride=1):
        weight = state[f"{name}.weight"]
        padding = weight.shape[-1] // 2 if stride == 1 else 0
        return F.conv2d(x, weight, state[f"{name}.bias"], stride, padding)

    def norm(name, x):
        return F.group_norm(x, 32, state[f"{name}.weight"], state[f"{name}.bias"], 1e-6)

    def block(name, x):
        h = conv(f"{name}.conv1", F.silu(norm(f"{name}.norm1", x)))
        h = conv(f"{name}.conv2", F.silu(norm(f"{name}.norm2", h)))
        return h + (x if x.shape == h.shape else conv(f"{name}.nin_shortcut", x))

    def attend(name, x):
        qkv = (conv(f"{name}.{part}", norm(f"{name}.norm", x)).flatten(2).mT for part in "qkv")
        return x + conv(
            f"{name}.proj_out", F.scaled_dot_product_attention(*qkv).mT.reshape(x.shape)
        )

    x = conv("encoder.conv_in", x)
    for level in range(5):
        for index in range(2):
            x = block(f"encoder.down.{level}.block.{index}", x)
            x = attend(f"encoder.down.4.attn.{index}", x) if level == 4 else x
        if level < 4:
            x = conv(f"encoder.down.{level}.downsample.conv", F.pad(x, (0, 1, 0, 1)), 2)
    x = block("encoder.mid.block_2", attend("encoder.mid.attn_1", block("encoder.mid.block_1", x)))
    return conv("quant_conv", conv("encoder.conv_out", F.silu(norm("encoder.norm_out", x))))


def save_as_lightning(path, state):
    """With the class that Lightning pickles, which is gone again when the file is read."""
    module, name = "pytorch_lightning.callbacks.model_checkpoint", "ModelCheckpoint"
    callback = type(name, (), {"__module__": module})
    others = {"decoder.conv_in.bias": torch.zeros(3), "loss.logvar": torch.zeros(())}
    content = {"epoch": 1, "state_dict": state | others, "callbacks": {callback: {"dirpath": "x"}}}
    with pytest.MonkeyPatch.context() as patch:
        for depth in (1, 2, 3):
            patch.setitem(sys.modules, ".".join(module.split(".")[:depth]), ModuleType("absent"))
        setattr(sys.modules[module], name, callback)
        torch.save(content, path)


@pytest.mark.workflow
@pytest.mark.parametrize(("latent", "outputs", "width"), [("kl", 32, 16), ("vq", 8, 8)])
def test_an_autoencoder_loads_the_publishers_checkpoint(tmp_path, latent, outputs, width):
    torch.manual_seed(0)
    state = {
        name: (torch.rand(shape) - 0.5) * 3 / np.sqrt(np.prod(shape[1:]))
        for name, shape in published_shapes(outputs).items()
    }
    save_as_lightning(tmp_path / "model.ckpt", state)
    settings = Ldm(kind="ldm", latent=latent).on(Domain(slots=6, image_size=64))
    model = ldm.load(settings, CPU, tmp_path / "model.ckpt")
    tokens = model.encode(model.prepare([IMAGE])).tokens

    pixels = torch.from_numpy(2 * (PIXELS / 255) - 1).float().permute(2, 0, 1)[None]
    expected = plain_encoder(state, pixels)[0, :width].permute(1, 2, 0).reshape(1, 16, width)
    torch.testing.assert_close(tokens, expected, atol=1e-4, rtol=1e-3)
    # Table 2's 34.5M is not the encoder's size.
    assert round(sum(p.numel() for p in model.module.parameters()) / 1e6, 1) in (28.2, 28.3)

    for domain, count in ((Domain(slots=7, image_size=128), 64), (PHOTOGRAPHS, 196)):
        sized = Ldm(kind="ldm", latent=latent).on(domain)
        meta = ldm.Latents(model.module.to("meta"), sized, torch.device("meta"))
        assert meta.encode(meta.prepare([IMAGE])).tokens.shape == (1, count, width)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("text", "damaged"),
        ("empty", "damaged"),
        ("cut", "damaged"),
        ("absent", "not a file"),
        ("list", "is not the kl-f16"),
        ("lacking", "such as quant_conv.bias"),
        ("reshaped", "such as quant_conv.bias"),
        ("extra", "such as encoder.down.5.weight"),
    ],
)
def test_a_wrong_checkpoint_is_refused(tmp_path, fault, message):
    module, file = (
        torch.nn.ModuleDict({"quant_conv": torch.nn.Conv2d(2, 2, 1)}),
        tmp_path / "m.ckpt",
    )
    state = module.state_dict()
    contents = {
        "list": [1],
        "lacking": {"state_dict": {"quant_conv.weight": state["quant_conv.weight"]}},
        "reshaped": {"state_dict": state | {"quant_conv.bias": torch.zeros(3)}},
        "extra": {"state_dict": state | {"encoder.down.5.weight": torch.zeros(3)}},
    }
    torch.save(contents.get(fault, state), file)
    damage = {"text": b"<html>Not found</html>", "empty": b"", "cut": file.read_bytes()[:-200]}
    if fault in damage:
        file.write_bytes(damage[fault])
    if fault == "absent":
        file.unlink()
    with pytest.raises(InputError, match=re.escape(str(file)) + f".*{message}"):
        ldm._weights(file, module, "kl-f16")


def test_an_autoencoder_never_falls_back_to_random_weights():
    with pytest.raises(InputError, match="no checkpoint"):
        ldm.load(Ldm(kind="ldm", latent="kl", image_size=64), CPU)


def test_the_papers_resnet_has_its_shape_size_and_normalisation():
    backbone = Backbone(source="timm:resnetv2_50x1_bit.goog_in21k", weights="random")
    model = resnet.load(Resnet(kind="resnet", backbone=""), CPU, backbone)
    pixels = model.prepare([Image.new("RGB", (30, 50), (255, 0, 255))])
    assert pixels[0, :, 0, 0].tolist() == [1, -1, 1]
    assert model.encode(pixels).tokens.shape == (1, 49, 2048)
    assert sum(p.numel() for p in model.module.parameters()) == pytest.approx(23e6, rel=0.03)


def test_the_papers_resnet_sees_the_central_224_of_256_pixels():
    backbone = Backbone(source="timm:resnetv2_50x1_bit.goog_in21k", weights="random")
    model = resnet.load(Resnet(kind="resnet", backbone="", crop=True), CPU, backbone)
    wide = IMAGE.resize((96, 64))
    centre = wide.resize((384, 256), Image.Resampling.BILINEAR).crop((80, 16, 304, 240))
    expected = torch.from_numpy(np.array(centre)).permute(2, 0, 1) / 127.5 - 1
    torch.testing.assert_close(model.prepare([wide])[0], expected)


def test_a_resnet_gives_timms_pretrained_map_row_by_row():
    settings = Resnet(kind="resnet", backbone="", image_size=64)
    model = resnet.load(settings, CPU, Backbone(source="timm:resnet50.a1_in1k"))
    library = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(64, crop_pct=1.0)
    with torch.no_grad():
        expected = library.forward_features(transform(IMAGE)[None]).permute(0, 2, 3, 1)
    tokens = model.encode(model.prepare([IMAGE])).tokens
    torch.testing.assert_close(tokens, expected.reshape(1, 4, 2048), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["test_resnet.r160_in1k", "resnetv2_18.ra4_e3600_r224_in1k"])
def test_a_resnet_folder_loads_whole_or_not_at_all(tmp_path, name):
    from safetensors.torch import save_file

    saved = timm.create_model(name).eval()
    timm.models._hub.save_for_hf(saved, tmp_path, safe_serialization=True)
    settings, backbone = Resnet(kind="resnet", backbone=""), Backbone(source=str(tmp_path))
    loaded = resnet.load(settings, CPU, backbone).module.state_dict()
    assert all(torch.equal(weight, saved.state_dict()[key]) for key, weight in loaded.items())

    save_file(dict(list(saved.state_dict().items())[1:]), tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="Missing key"):
        resnet.load(settings, CPU, backbone)


def test_a_vit_is_not_taken_for_a_resnet():
    backbone = Backbone(source="timm:test_vit", weights="random")
    with pytest.raises(InputError, match=r"backbones\.mine gives no convolutional"):
        resnet.load(Resnet(kind="resnet", backbone="mine", image_size=160), CPU, backbone)
