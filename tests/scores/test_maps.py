"""Each family's maps, against what its own library gives."""

import pytest
import timm
import torch
import torchvision
import transformers

from objlens.backbones.libraries import borrowed
from objlens.backbones.maps import TokenMaps
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.representations.encoder import LastFeatures
from objlens.scores.models import from_backbone

SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "patch_size": 8}
SIZES |= {"image_size": 32, "intermediate_size": 16}
PIXELS = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))


def maps_of(module, layers="all"):
    with borrowed(module):
        return TokenMaps(module)(PIXELS, layers)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("test_vit", {"img_size": 64, "reg_tokens": 4}),
        ("test_vit", {"img_size": 64, "class_token": False, "global_pool": "map"}),
        ("test_resnet", {}),
        ("test_convnext", {}),
        ("swin_tiny_patch4_window7_224", {"img_size": 64, "embed_dim": 24, "depths": (1, 1, 1)}),
    ],
)
def test_timms_layers_are_its_own_intermediates(name, options):
    module = timm.create_model(name, **options).eval()
    found = maps_of(module)
    with torch.no_grad():
        expected = module.forward_intermediates(PIXELS, norm=True, intermediates_only=True)
    assert len(found) > 2
    torch.testing.assert_close([*found.values()][-3:], expected[-3:])


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("Dinov2WithRegistersModel", "Dinov2WithRegistersConfig"),
        ("ViTForImageClassification", "ViTConfig"),
        ("ViTMAEForPreTraining", "ViTMAEConfig"),
        ("CLIPVisionModel", "CLIPVisionConfig"),
        ("SiglipVisionModel", "SiglipVisionConfig"),
    ],
)
def test_a_live_model_of_transformers_gives_what_its_saved_folder_does(name, config, tmp_path):
    small = {"decoder_num_hidden_layers": 1, "decoder_hidden_size": 16} if "MAE" in name else {}
    module = getattr(transformers, name)(getattr(transformers, config)(**SIZES | small))
    module.save_pretrained(tmp_path)
    before = module.config.to_dict()
    found = maps_of(module)
    loaded = LastFeatures(Backbone(source=str(tmp_path)), 64, torch.device("cpu"))
    assert [each.shape for each in found.values()] == [(2, 16, 8, 8)] * 3
    torch.testing.assert_close(found[2].flatten(2).mT, loaded(PIXELS)[0])
    assert module.config.to_dict() == before


def test_a_classifier_gives_its_last_stage_even_inside_a_wrapper():
    module = torchvision.models.resnet18().eval()
    expected = torch.nn.Sequential(*[*module.children()][:-2])(PIXELS)
    torch.testing.assert_close(maps_of(torch.nn.DataParallel(module), ()), {3: expected})


def test_the_random_twin_of_a_factory_has_none_of_its_weights(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "import timm, torch\n"
        "def build():\n"
        "    model = timm.create_model('test_vit', img_size=64)\n"
        "    for weight in model.parameters():\n"
        "        torch.nn.init.constant_(weight, 7)\n"
        "    return model\n"
    )
    twin = from_backbone(
        Backbone(source=f"python:{file}:build"), 60, torch.device("cpu"), random=True
    )
    [module] = twin.session.args
    assert twin.size == 64 and not any((each == 7).any() for each in module.parameters())


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_traced_module_has_its_output_alone():
    module = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 4, 4), torch.nn.Conv2d(4, 4, 2, 2))
    torch.testing.assert_close(maps_of(torch.jit.trace(module, PIXELS)), {0: module(PIXELS)})


def test_tokens_with_their_attention_do_not_pass_for_slots():
    module = torch.nn.Identity()
    module.forward = lambda _: (torch.rand(2, 16, 8), torch.rand(2, 3, 16, 16))
    with pytest.raises(InputError, match="It should give a map"):
        maps_of(module)
