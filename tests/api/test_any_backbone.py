"""`discover` takes any backbone, a live module included, and images as arrays or tensors."""

import numpy as np
import pytest
import timm
import torch
from backbones.tiny import tiny_module
from PIL import Image

import objlens
from objlens.api.pictures import upright
from objlens.metrics.corloc import iou

pytestmark = pytest.mark.filterwarnings("ignore:the settings of")
BOX = [96, 40, 192, 120]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def picture():
    pixels = np.random.default_rng(0).integers(30, size=(160, 240, 3), dtype=np.uint8)
    pixels[BOX[1] : BOX[3], BOX[0] : BOX[2], :2] += 220
    return pixels


def test_arrays_and_tensors_are_the_same_images(picture):
    tensor = torch.from_numpy(picture).permute(2, 0, 1)
    forms = [picture, picture / 255, picture.transpose(2, 0, 1), picture.astype(int), tensor]
    forms += [(tensor / 255).requires_grad_(), tensor[None], picture[None], [tensor]]
    for form in forms:
        (image,) = upright(form)
        assert np.array_equal(image, picture)
    assert len([*upright(np.stack([picture] * 3))]) == 3
    assert np.array_equal(next(upright(tensor[:1])), picture[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (torch.linspace(-2, 2, 300).view(3, 10, 10), "before any normalisation"),
        (np.full((8, 8, 3), 200.0), "floats from 0 to 1"),
        (np.full((8, 8), np.nan), "values from nan"),
        (np.zeros((5, 8, 8)), r"shape \[5, 8, 8\]"),
        (7, "int is no image"),
    ],
)
def test_values_that_are_no_image_are_refused(image, message):
    with pytest.raises(objlens.InputError, match=message):
        [*upright(image)]


@pytest.mark.parametrize("method", ["objlens", "tokencut"])
def test_a_map_of_colours_finds_a_yellow_box_in_a_wide_image(method, picture, caplog):
    (found,) = objlens.discover(picture, method=method, backbone=torch.nn.AvgPool2d(16))
    assert iou(found.boxes[0], [BOX]).item() > 0.7
    assert "likeness of its tokens stands in" in caplog.text


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_a_module_in_training_gives_its_checkpoints_boxes_and_is_left_alone(name, picture):
    torch.manual_seed(0)
    module = timm.create_model(name, **{"dynamic_img_size": False} if "vit" in name else {})
    torch.save(module.state_dict(), "last.pth")
    before = {key: value.clone() for key, value in module.state_dict().items()}
    state = torch.get_rng_state()
    (live,) = objlens.discover(picture, method="objlens", backbone=module)
    assert torch.equal(torch.get_rng_state(), state)
    assert all(part.training for part in module.modules())
    assert all(each.requires_grad for each in module.parameters())
    assert all(torch.equal(value, before[key]) for key, value in module.state_dict().items())
    assert not getattr(module, "dynamic_img_size", False)
    (saved,) = objlens.discover(Image.fromarray(picture), method="objlens", backbone="last.pth")
    assert np.array_equal(live.boxes, saved.boxes) and not live.degenerate


def test_a_method_says_what_it_misses_in_a_backbone(picture):
    with pytest.raises(objlens.InputError, match="reads the attention heads of a plain ViT"):
        objlens.discover(picture, method="object-dino", backbone=torch.nn.AvgPool2d(16))
    with pytest.raises(objlens.InputError, match="no class token"):
        objlens.discover(picture, method="dino-seg", backbone=tiny_module("timm-siglip"))
