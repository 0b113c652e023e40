"""Object-DINO slots, on a graph with planted objects and on a small ViT."""

from dataclasses import replace

import pytest
import torch

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.models import ObjectDinoSlots
from objlens.discovery.method import Grid
from objlens.representations.object_dino_slots import load, regions

SETTINGS = ObjectDinoSlots(kind="object_dino_slots", backbone="", slots=4)


def planted():
    """Three objects, each more like the others than like the ground. Two look the same."""
    labels = torch.zeros(6, 8, dtype=torch.long)
    labels[:2, :2], labels[4:, 6:], labels[2:4, :2] = 1, 2, 3
    looks = torch.tensor([[-0.5, 0, 0], [2, 1, 0], [2, 1, 0], [2, 0, 1]]).double()[labels.flatten()]
    return labels.flatten(), (looks @ looks.T)[None]


def parts(masks):
    return {tuple(mask.nonzero()[:, 0].tolist()) for mask in masks if mask.any()}


def test_the_background_and_each_object_get_a_slot():
    labels, graph = planted()
    assert parts(regions(graph, Grid(6, 8), SETTINGS)[0]) == parts(
        labels == torch.arange(4)[:, None]
    )


def test_without_nearness_objects_that_look_the_same_share_a_slot():
    labels, graph = planted()
    found = regions(graph, Grid(6, 8), replace(SETTINGS, nearness=0))[0]
    assert parts(found) == parts([labels == 0, (labels == 1) | (labels == 2), labels == 3])


def test_a_slot_is_the_mean_of_its_patches_whatever_the_batch():
    model = load(SETTINGS, torch.device("cpu"), Backbone(source="timm:test_vit", weights="random"))
    pixels = torch.randn(5, 3, 48, 64, generator=torch.Generator().manual_seed(0))
    encoding = model.encode(pixels)
    assert encoding.masks.shape == (5, 4, 3, 4) and (encoding.masks.sum(1) == 1).all()
    for slots, masks, patches in zip(
        encoding.tokens, encoding.masks, model.vit.tokens(pixels), strict=True
    ):
        expected = [patches[mask.flatten() > 0].mean(0).nan_to_num() for mask in masks]
        torch.testing.assert_close(slots, torch.stack(expected))
    torch.testing.assert_close(model.encode(pixels[2:3]).tokens, encoding.tokens[2:3])
    with pytest.raises(InputError, match="2 patches cannot make 4 slots"):
        model.encode(pixels[..., :16, :32])
