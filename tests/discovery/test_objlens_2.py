import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from backbones.tiny import FAMILIES
from discovery.planted import attending_within, blobs, discover, scene, tiny_vit
from PIL import Image
from torch.testing import assert_close

from objlens.config.methods import Objlens2
from objlens.config.threads import ahead
from objlens.discovery.attention import attend_together, late_attention
from objlens.discovery.method import Grid
from objlens.discovery.objlens_2 import cues, outlines, rank

GRID = Grid(12, 16)
NO_CUES = replace(Objlens2(border=1).evidence, length=0, idle=0, upright=0)


def plain(labels):
    """Evidence in which only the attention tells regions apart."""
    return {
        "attention": attending_within(labels),
        "tokens": torch.eye(192),
        "idle": torch.zeros(192),
    }


@pytest.mark.parametrize("better", [1, 2])
@pytest.mark.parametrize("cue", ["length", "idle", "upright"])
def test_each_cue_decides_between_two_like_regions(cue, better):
    labels = torch.zeros(GRID, dtype=torch.long)
    labels[2:9, 2:6], labels[4:8, 8:15] = (better, 3 - better) if cue == "upright" else (1, 2)
    seen, favoured = plain(labels), labels.flatten() == better
    seen["tokens"] *= 1 + favoured[:, None]
    seen["idle"] += 0.1 * ~favoured
    settings = replace(NO_CUES, **{cue: getattr(Objlens2, cue)})
    regions, scores = rank(seen, GRID, settings)
    assert torch.equal(regions[0], labels == better)
    assert torch.equal(regions[1], labels == 3 - better)
    assert torch.equal(scores, scores.sort(descending=True).values)
    assert scores[0] / (1 - scores[0]) > 1.5 * scores[1] / (1 - scores[1])


def test_tokens_of_one_length_are_no_cue():
    labels = scene()
    tokens = torch.nn.functional.normalize(torch.rand(192, 64), dim=1)
    regions, settings = torch.stack([labels == 2, labels == 3]), replace(NO_CUES, length=1)
    assert cues(regions, plain(labels) | {"tokens": tokens}, settings).abs().max() < 1e-3


def test_an_outline_is_its_object_in_pixels():
    labels = scene()
    truth = (labels == 2).repeat_interleave(14, 0).repeat_interleave(14, 1).roll(3, 1)
    (mask,) = outlines((labels == 2)[None], attending_within(labels), truth.expand(3, -1, -1) * 1.0)
    assert (mask != truth).sum() < 0.01 * truth.sum()


@pytest.mark.parametrize("family", FAMILIES)
def test_one_pass_gives_the_attention_and_the_tokens_of_a_batch(family):
    vit = tiny_vit(family)
    pixels = vit.pixels([blobs(0), blobs(1)], (48, 32))
    together = attend_together(vit, pixels, tokens=True)
    assert_close(together["attention"], late_attention(vit, pixels)["attention"])
    assert_close(together["tokens"], vit.tokens(pixels))
    on_patches = vit.attention(pixels, [-1])[..., vit.prefix_tokens :, vit.prefix_tokens :]
    assert_close(together["idle"], 1 - on_patches.sum(-1).mean((1, 2)))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_any_shape_gives_scored_objects_inside_the_image(precision):
    images = [blobs(0, size) for size in [(64, 48), (2, 2), (3000, 2)]]
    blank = Image.new("RGB", (40, 30), "teal")
    *found, nothing = discover([*images, blank], tiny_vit(), Objlens2(size=100), precision)
    assert nothing.boxes == [[0, 0, 40, 30]] and nothing.scores == [0] and nothing.count(0) == 0
    for image, objects in zip(images, found, strict=True):
        assert objects.masks.any((1, 2)).all() and objects.masks.shape[1] % 8 == 0
        assert objects.count(0) == len(objects.boxes) == len(objects.masks) > 1
        assert (np.array(objects.boxes) <= image.size * 2).all()


def test_a_batch_is_clustered_while_the_next_is_made():
    begun = [threading.Event() for _ in range(4)]

    def batches():
        for number in range(3):
            begun[number].set()
            yield number
        begun[3].set()

    def finish(number):
        return number, begun[number + 1].wait(timeout=20)

    finished = ahead(ThreadPoolExecutor(1), finish, batches(), 1)
    assert list(finished) == [(0, True), (1, True), (2, True)]
