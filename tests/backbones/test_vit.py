import numpy as np
import pytest
import timm
import torch
import transformers
from backbones.tiny import FAMILIES, PATCH, TIMM_SIZES, tiny_module
from PIL import Image
from torch.testing import assert_close

from objlens.backbones.vit import ViT
from objlens.config.errors import InputError

every_family = pytest.mark.parametrize("family", FAMILIES)


def noise(rows=3, columns=5, images=2):
    shape = (images, 3, rows * PATCH, columns * PATCH)
    return torch.randn(shape, generator=torch.Generator().manual_seed(1))


def visited(vit, pixels, layers=None):
    seen = {}
    vit.visit(pixels, lambda layer, *qkv: seen.update({layer: qkv}), layers)
    return seen


def mixed_values(vit, pixels):
    """What each layer hands to its output projection in an ordinary forward pass."""
    inputs = []
    hooks = [
        module.register_forward_pre_hook(lambda _, args: inputs.append(args[0]))
        for name, module in vit.module.named_modules()
        if name.endswith(("attn.proj", "o_proj", "out_proj"))
    ]
    vit.tokens(pixels)
    for hook in hooks:
        hook.remove()
    assert len(inputs) == vit.layers
    return inputs


def rotate(vectors, rows, columns, prefix):
    """DINOv3's rotary embedding, from its definition: base 100, coordinates from -1 to 1."""
    y, x = ((torch.arange(n) + 0.5) / n * 2 - 1 for n in (rows, columns))
    quarter = vectors.shape[-1] // 4
    frequencies = 2 * torch.pi / 100 ** (torch.arange(quarter) / quarter)
    angles = (torch.cartesian_prod(y, x)[..., None] * frequencies).flatten(1)
    turned = torch.complex(*vectors[:, :, prefix:].chunk(2, -1)) * torch.exp(1j * angles)
    return torch.cat([vectors[:, :, :prefix], torch.cat([turned.real, turned.imag], -1)], 2)


@every_family
def test_q_k_and_v_rebuild_every_layers_attention_output(family):
    vit, pixels = ViT(tiny_module(family)), noise()
    seen, attention = visited(vit, pixels), vit.attention(pixels, range(3))
    assert list(seen) == [0, 1, 2]
    for layer, expected in enumerate(mixed_values(vit, pixels)):
        q, k, v = seen[layer]
        assert q.shape == k.shape == v.shape == (2, 2, FAMILIES[family] + 15, 16)
        if "dinov3" in family:
            q, k = (rotate(each, 3, 5, vit.prefix_tokens) for each in (q, k))
        weights = (q @ k.mT / 4).softmax(-1)
        assert_close((weights @ v).transpose(1, 2).flatten(2), expected, atol=1e-4, rtol=1e-4)
        assert_close(attention[:, layer], weights, atol=1e-4, rtol=1e-4)


@every_family
def test_any_grid_gives_one_token_a_patch_whatever_the_batch(family):
    vit = ViT(tiny_module(family))
    assert (vit.patch_size, vit.layers, vit.heads, vit.width) == (PATCH, 3, 2, 32)
    assert vit.prefix_tokens == FAMILIES[family]
    for rows, columns in [(4, 4), (2, 8), (1, 1), (1, 9), (7, 1)]:
        pixels = noise(rows, columns)
        tokens = vit.tokens(pixels)
        assert tokens.shape == (2, rows * columns, 32)
        assert torch.equal(vit.tokens(pixels, prefix=True)[:, FAMILIES[family] :], tokens)
        assert_close(vit.tokens(pixels[1:]), tokens[1:], atol=1e-4, rtol=1e-4)


@every_family
def test_patches_come_row_by_row(family):
    vit, pixels = ViT(tiny_module(family)), noise(images=1)
    changed = pixels.clone()
    changed[..., PATCH : 2 * PATCH, 3 * PATCH : 4 * PATCH] *= -1
    before, after = (visited(vit, each, [0])[0][1] for each in (pixels, changed))
    moved = (before - after).abs().amax((0, 1, 3)) > 1e-4
    assert moved.nonzero().flatten().tolist() == [FAMILIES[family] + 1 * 5 + 3]


def test_clip_tokens_have_the_final_norm():
    vit, pixels = ViT(tiny_module("hf-clip")), noise(4, 4)
    assert_close(vit.tokens(pixels, prefix=True)[:, 0], vit.module(pixels).pooler_output)


def test_nothing_runs_past_the_last_layer_asked_for():
    vit, calls = ViT(tiny_module("timm-dino")), []
    for index, block in enumerate(vit.module.blocks):
        block.attn.proj.register_forward_hook(lambda *_, index=index: calls.append(index))
    assert list(visited(vit, noise(), [-2, 1])) == [1]
    assert calls == [0]


def test_attention_keeps_the_order_asked_for():
    vit = ViT(tiny_module("hf-dinov2"))
    assert torch.equal(vit.attention(noise(), [-1, 0]), vit.attention(noise(), [0, 2]).flip(1))


def test_a_failing_callback_leaves_no_hook_behind():
    vit = ViT(tiny_module("hf-dinov2"))
    with pytest.raises(ZeroDivisionError):
        vit.visit(noise(), lambda *_: 1 / 0)
    assert not any(module._forward_hooks for module in vit.module.modules())


def test_attention_is_float32_under_autocast():
    vit = ViT(tiny_module("hf-dinov3"))
    with torch.autocast("cpu", torch.bfloat16):
        attention = vit.attention(noise(), [2])
    assert attention.dtype == torch.float32
    assert_close(attention.sum(-1), torch.ones(2, 1, 2, 20))


def test_pixels_are_resized_whole_and_normalised():
    vit = ViT(tiny_module("hf-dino"), normalisation=((0.1, 0.2, 0.3), (0.5, 0.4, 0.3)))
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8))
    processor = transformers.ViTImageProcessor(
        size={"width": 40, "height": 24},
        resample=Image.Resampling.BICUBIC,
        image_mean=(0.1, 0.2, 0.3),
        image_std=(0.5, 0.4, 0.3),
    )
    expected = processor(image, return_tensors="pt").pixel_values
    # The processor's resize may round to a neighbouring 8-bit level.
    assert_close(vit.pixels([image], (40, 24)), expected, atol=2 / 255 / 0.3, rtol=0)


def test_leftover_pixels_and_absent_layers_are_refused():
    vit = ViT(tiny_module("hf-dinov2"))
    with pytest.raises(InputError, match="Try 24 or 32"):
        vit.tokens(torch.zeros(1, 3, 32, 30))
    with pytest.raises(InputError, match="no layer 3"):
        vit.attention(noise(), [3])


def test_moved_attention_modules_name_the_model_and_the_library():
    module = tiny_module("hf-dinov2")
    layer = next(part for part in module.modules() if hasattr(part, "q_proj"))
    layer.queries = layer._modules.pop("q_proj")
    with pytest.raises(InputError, match=f"my-vit.*transformers {transformers.__version__}"):
        ViT(module, name="my-vit")


def test_attention_that_cannot_be_watched_is_an_error():
    vit = ViT(tiny_module("timm-dino"))
    vit.module.blocks[0].attn.fused_attn = False
    for layers in ([0], [2]):
        with pytest.raises(InputError, match=f"timm {timm.__version__}"):
            visited(vit, noise(), layers)


def test_a_wrong_count_of_registers_is_an_error():
    module = tiny_module("hf-dinov2-registers")
    module.config.num_register_tokens = 0
    with pytest.raises(InputError, match="20 tokens for 3×5 patches"):
        ViT(module).tokens(noise())


def test_a_timm_vit_built_for_one_size_takes_any():
    fixed, free = (
        timm.create_model("vit_base_patch16_gap_224", dynamic_img_size=dynamic, **TIMM_SIZES)
        for dynamic in (False, True)
    )
    fixed.load_state_dict(free.state_dict())
    assert torch.equal(ViT(fixed).tokens(noise()), ViT(free).tokens(noise()))
