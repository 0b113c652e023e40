"""However a module orders its tokens, it gives the map of its plain twin, or is refused."""

import json
import random
import sys
from collections import namedtuple

import numpy as np
import pytest
import timm
import torch
import transformers
from backbones.tiny import tiny_module
from scores import shapes
from torch import nn
from torch.nn.functional import interpolate
from torch.optim.swa_utils import AveragedModel
from torch.testing import assert_close

import objlens
from objlens.backbones import encoder
from objlens.backbones.libraries import borrowed
from objlens.backbones.maps import Slots, TokenMaps
from objlens.backbones.normalisation import of_folder
from objlens.config.backbones import IMAGENET, Backbone
from objlens.config.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:the (settings of|rule that)")
PIXELS = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
MEAN, STD = (torch.tensor(each).view(3, 1, 1) for each in IMAGENET)


class Net(nn.Module):
    """A ViT of one layer that resizes images to its grid. `form` takes the map and gives output."""

    def __init__(self, form=lambda maps: maps, grid=(8, 8), width=16, first=lambda pixels: pixels):
        super().__init__()
        torch.manual_seed(0)
        self.form, self.grid, self.first, self.images = form, grid, first, 0
        self.cut = nn.Conv2d(3, width, 4, 4)
        self.mix = nn.TransformerEncoderLayer(width, 2, 16, dropout=0.5, batch_first=True)

    def forward(self, pixels):
        self.images += len(pixels)
        pixels = interpolate(self.first(pixels), [4 * side for side in self.grid], mode="area")
        return self.form(self.mix(rows(self.cut(pixels))).mT.unflatten(2, self.grid))


def rows(maps):
    return maps.flatten(2).mT


def extra(maps, count):
    """As a class token or registers, they answer to the whole image."""
    return rows(maps).mean(1, keepdim=True) + torch.arange(count).view(1, -1, 1)


def read(module, pixels=PIXELS, layers=()):
    with borrowed(module):
        return [*TokenMaps(module)(pixels, layers).values()][-1]


def test_any_placing_of_extra_tokens_on_any_grid_gives_the_twins_map_or_a_refusal():
    draw, refused = random.Random(0), 0
    for _ in range(40):
        grid, count = (draw.randint(2, 14), draw.randint(2, 14)), draw.randint(0, 40)
        cells = grid[0] * grid[1]
        spots = draw.choice([[0], [cells], [0, cells], [cells // 2], range(cells + 1)])
        before = [draw.choice(spots) - 0.5 for _ in range(count)]
        order = np.argsort([*range(cells), *before], kind="stable")
        flips, turned, kind = draw.choice([[], [], [2], [3], [2, 3]]), draw.random(), draw.random()

        def form(maps, case=(order, count, flips, turned, kind)):
            order, count, flips, turned, kind = case
            tokens = rows(maps.flip(flips).mT if turned < 0.5 else maps.flip(flips))
            others = extra(maps, count) * (kind < 0.7)
            return torch.cat([tokens, others], 1)[:, order]

        try:
            found = read(Net(form, grid))
        except InputError:
            refused += 1
        else:
            assert_close(found, read(Net(grid=grid)))
    assert refused <= 2


Output = namedtuple("Output", "pooled patches")
FORMS = {
    "class last": lambda m: torch.cat([rows(m), extra(m, 1)], 1),
    "registers last": lambda m: torch.cat([extra(m, 1), rows(m), extra(m, 4)], 1),
    "copies as registers": lambda m: torch.cat([rows(m), rows(m)[:, 20:28]], 1),
    "width first": lambda m: m.flatten(2),
    "channels last": lambda m: m.permute(0, 2, 3, 1),
    "turned map": lambda m: m.mT,
    "two layers": lambda m: [rows(m).sin(), rows(m)],
    "two layers of unlike width": lambda m: [rows(m)[..., :4], rows(m)],
    "class token beside": lambda m: (extra(m, 1)[:, 0], rows(m)),
    "registers beside": lambda m: (rows(m), extra(m, 4)),
    "pairs by layer": lambda m: [(rows(m).sin(), m.mean((2, 3))), (rows(m), m.mean((2, 3)))],
    "with attention": lambda m: (rows(m), (rows(m) @ rows(m).mT / 9).softmax(2)),
    "dictionary": lambda m: {"logits": m.mean((2, 3)), "dense": m},
    "named tuple": lambda m: Output(extra(m, 1), rows(m)),
}


@pytest.mark.parametrize("width", [8, 64])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_output_gives_the_map(form, width):
    assert_close(read(Net(FORMS[form], width=width)), read(Net(width=width)))


@pytest.mark.parametrize("form", [rows, FORMS["class last"], FORMS["registers last"]])
def test_tokens_that_each_see_many_patches_are_read(form):
    blur = nn.AvgPool2d(3, 1, 1)
    assert_close(read(Net(lambda maps: form(blur(maps)))), read(Net(blur)))


SHUFFLE = torch.randperm(64, generator=torch.Generator().manual_seed(0))
FAULTS = {
    "shuffled anew": lambda m: rows(m)[:, torch.randperm(64)],
    "shuffled by NumPy": lambda m: rows(m)[:, np.random.default_rng().permutation(64)],
    "shuffled": lambda m: rows(m)[:, SHUFFLE],
    "shuffled map": lambda m: m.flatten(2)[..., SHUFFLE].unflatten(2, (8, 8)),
    "masked": lambda m: rows(m)[:, torch.randperm(64)[:49].sort().values],
    "cut short": lambda m: rows(m)[:, :49],
    "sliced out by one": lambda m: torch.cat([extra(m, 1), rows(m)], 1)[:, :64],
    "in windows": lambda m: rows(m).view(-1, 4, 2, 4, 2, 16).transpose(2, 3).flatten(1, 4),
    "reshaped without turning": lambda m: rows(m).reshape(m.shape),
    "a patch's twin beside it": lambda m: torch.cat([3 * rows(m)[:, :1], rows(m)], 1),
    "queries": lambda m: extra(m, 16),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_tokens_that_are_not_the_patches_in_order_are_refused(fault):
    with pytest.raises(InputError, match=r"shuffles or drops patches.*mask_ratio=0"):
        read(Net(FAULTS[fault]))


def test_a_grid_whose_every_other_row_runs_backwards_is_refused():
    order = [16 * row + (15 - at if row % 2 else at) for row in range(16) for at in range(16)]
    with pytest.raises(InputError, match="do not lie on a grid"):
        read(Net(lambda maps: rows(maps)[:, order], (16, 16)))


@pytest.mark.parametrize("form", [rows, lambda maps: maps])
def test_a_module_that_crops_its_input_is_refused(form):
    with pytest.raises(InputError, match="Remove the crop"):
        read(Net(form, first=lambda pixels: pixels[..., 4:-4, 4:-4]))


def test_the_check_costs_seven_images_once_and_can_be_turned_off():
    module = Net(FORMS["registers last"])
    maps = TokenMaps(module)
    with borrowed(module):
        maps(PIXELS), maps(PIXELS)
    assert module.images == 2 * len(PIXELS) + 7
    module = Net(FAULTS["shuffled"])
    module.check_layout = False
    assert read(module).shape == (2, 16, 8, 8) and module.images == len(PIXELS)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_and_oblong_images_are_read(dtype):
    wide = PIXELS.repeat(1, 1, 1, 2)
    twins = (Net(form, (6, 12)).to(dtype) for form in (FORMS["registers last"], lambda m: m))
    assert_close(*(read(each, wide) for each in twins))


class Own(nn.Module):
    def __init__(self, inner, call):
        super().__init__()
        self.inner, self.call = inner, call

    def forward(self, pixels):
        return self.call(self.inner, pixels)


SWIN = {"img_size": 64, "embed_dim": 8, "depths": (1, 1), "num_heads": (1, 1), "window_size": 4}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("test_vit", {"img_size": 64, "patch_size": 8, "depth": 2, "reg_tokens": 16}),
        ("test_resnet", {}),
        ("test_convnext", {"depths": (1, 1, 1, 1)}),
        ("swin_tiny_patch4_window7_224", SWIN),
    ],
)
def test_the_experiment_finds_what_a_librarys_model_is_known_to_give(name, options):
    module = timm.create_model(name, **options)
    assert_close(read(Own(module, type(module).forward_features), layers="all"), read(module))


def test_a_librarys_map_that_is_as_wide_as_it_has_rows_is_read_along_its_width():
    swin = timm.create_model("swin_tiny_patch4_window7_224", **SWIN | {"embed_dim": 16}).eval()
    with borrowed(swin):
        found = TokenMaps(swin)(PIXELS, [0])[0]
        assert_close(found, swin.layers[0](swin.patch_embed(PIXELS)).permute(0, 3, 1, 2))


@pytest.mark.parametrize("form", [lambda maps: maps, lambda maps: maps.permute(0, 2, 3, 1)])
def test_the_features_of_a_factorys_cube_are_read_along_its_width(form, monkeypatch):
    monkeypatch.setattr(encoder, "build", lambda *_: (Net(form, width=8), IMAGENET))
    tokens, grid = encoder.Encoder(Backbone(source="own"), 64, torch.device("cpu"))(PIXELS)
    assert grid == (8, 8)
    assert_close(tokens, rows(Net(width=8).eval()(PIXELS)))


def test_mae_is_read_as_a_librarys_model_and_refused_where_a_wrapper_lets_it_shuffle():
    module = tiny_module("hf-mae")
    module.config.mask_ratio = 0.0
    assert read(module).shape == (2, 32, 8, 8)
    with pytest.raises(InputError, match="at random, even in evaluation mode"):
        read(Own(module, lambda mae, pixels: mae(pixels, interpolate_pos_encoding=True)))


@pytest.mark.parametrize(("count", "width"), [(20, 16), (7, 64)])
def test_slots_with_logits_for_masks_do_not_pass_for_two_layers(count, width):
    slots = torch.randn(count, width, generator=torch.Generator().manual_seed(0))
    found = read(
        Net(lambda m: (slots + m.mean((2, 3))[:, None], slots @ m.flatten(2)), width=width)
    )
    assert isinstance(found, Slots) and found.masks.shape == (2, count, 8, 8)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return shapes.photographs(tmp_path_factory.mktemp("shapes"), count=2)


def scores(module, data, **more):
    found = objlens.evaluate(module, data, scores="masks", image_size=64, grid=16, **more)
    return {key: value for key, value in found.items() if isinstance(value, float)}


def test_every_entry_takes_a_live_module_through_the_check(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = data.parent / "shapes0.png"
    for entry in (
        lambda module: [*scores(module, data).values()],
        lambda module: objlens.compare(
            {"Mine": module}, data, scores="masks", image_size=64, grid=16
        ).scores["value"],
        lambda module: objlens.load_backbone(module, image_size=64)(image),
        lambda module: objlens.discover(image, method="objlens", backbone=module)[0].masks,
        lambda module: objlens.segment(image, segments=3, size=64, backbone=module)[0],
    ):
        assert np.array_equal(entry(Net(FORMS["registers last"])), entry(Net()))
        with pytest.raises(InputError, match="shuffles"):
            entry(Net(FAULTS["shuffled"]))


def test_discover_does_not_trust_a_vit_whose_tokens_a_hook_moves(data, caplog):
    module = timm.create_model("test_vit", depth=1, dynamic_img_size=True)
    module.norm.register_forward_hook(lambda _, __, tokens: tokens.roll(-1, 1))
    objlens.discover(data.parent / "shapes0.png", method="objlens", backbone=module)
    assert "likeness of its tokens stands in" in caplog.text


def tokens(module, **more):
    picture = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    return objlens.load_backbone(module, image_size=64, **more)(picture)


@pytest.mark.parametrize(
    "first",
    [
        lambda pixels: (pixels - MEAN) / STD,
        lambda pixels: pixels.sub_(MEAN).div_(STD),
        lambda pixels: (pixels - 255 * MEAN) / (255 * STD),
    ],
)
def test_a_module_that_normalises_its_own_input_is_given_plain_pixels(first, capsys):
    own = tokens(Net(first=first))
    assert "assumes" not in capsys.readouterr().err
    assert_close(own, tokens(Net()), atol=1e-4, rtol=0)
    said = capsys.readouterr().err
    assert "assumes a mean of (0.485, 0.456, 0.406)" in said and "--mean" in said


def test_a_mean_in_units_of_255_is_refused(data):
    with pytest.raises(InputError, match=r"units of 255.*0\.485,0\.456,0\.406"):
        scores(Net(), data, mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375))


def test_the_default_normalisation_of_timms_plain_vit_is_called_an_assumption(capsys):
    tokens(timm.create_model("vit_tiny_patch16_224", depth=1))
    assert "assumes a mean of (0.5, 0.5, 0.5)" in capsys.readouterr().err


def test_a_folders_mean_in_units_of_255_is_scaled(tmp_path):
    said = {"do_rescale": False, "image_mean": [127.5] * 3, "image_std": [63.75] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(said))
    assert of_folder(tmp_path, "vit") == ([0.5] * 3, [0.25] * 3)


class Holder(nn.Module):
    def __init__(self, module):
        super().__init__()
        self.module = module


def in_parallel(module):
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    try:
        return nn.parallel.DistributedDataParallel(module)
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize(
    "wrap",
    [
        timm.utils.ModelEmaV3,
        AveragedModel,
        Holder,
        torch.compile,
        in_parallel,
        lambda module: nn.DataParallel(timm.utils.ModelEmaV2(module)),
        lambda module: Own(module, lambda inner, pixels: inner(pixels)),
    ],
)
def test_a_wrapper_hides_neither_the_normalisation_nor_the_final_norm(wrap, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    module = tiny_module("timm-siglip").eval()
    module.attn_pool, module.global_pool = None, "avg"
    assert module.pretrained_cfg["mean"] == (0.5, 0.5, 0.5)
    assert_close(tokens(wrap(module)), tokens(module))


def test_a_model_of_transformers_with_tokens_after_its_patches_is_read():
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 8}
    config = transformers.YolosConfig(**sizes, image_size=[64, 64], intermediate_size=16)
    module = transformers.YolosModel(config).eval()
    assert_close(rows(read(module)), module(PIXELS).last_hidden_state[:, 1:65])
