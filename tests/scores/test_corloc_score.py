"""`corloc`: TokenCut on a model's tokens, at a threshold that other images chose."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import linalg
from torch.nn.functional import avg_pool2d, normalize, one_hot

from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.discovery.cut import cut_object, second_eigenvector
from objlens.discovery.method import Grid
from objlens.scores.corloc import THRESHOLDS, Scorer, cut_boxes
from objlens.scores.models import Model
from objlens.scores.scoring import score


@pytest.mark.parametrize("threshold", [0.0, 0.4, 0.8])
def test_the_quick_cut_is_the_whole_decompositions(threshold):
    noise = torch.randn(6, 8, 14, 17, generator=torch.Generator().manual_seed(0))
    tokens = normalize(avg_pool2d(noise, 3, 1).flatten(2), dim=1)
    links, grid = tokens.mT @ tokens > threshold, Grid(12, 15)
    quick, whole = second_eigenvector(links, quick=True), second_eigenvector(links)
    torch.testing.assert_close(quick, whole, atol=1e-4, rtol=0)
    assert torch.equal(cut_object(links, grid, quick=True).masks, cut_object(links, grid).masks)


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("reach", [2.5, 5.5, 8.5])
def test_rounding_does_not_choose_between_equally_good_cuts(reach, quick):
    """A square of patches, each linked to those near it, is cut as well across as down."""
    places = np.indices((16, 16)).reshape(2, -1).T
    links = np.linalg.norm(places[:, None] - places, axis=2) < reach
    weights = np.maximum(links, 1e-5)
    degrees = weights.sum(1)
    values, tied = linalg.eigh(np.diag(degrees) - weights, np.diag(degrees), subset_by_index=(1, 2))
    assert values[0] == pytest.approx(values[1], abs=1e-13)
    start = torch.rand(256, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    nearest = tied @ tied.T @ (degrees**0.5 * start.numpy())
    found = second_eigenvector(torch.from_numpy(links)[None], quick)[0].numpy()
    assert found / found[0] == pytest.approx(nearest / nearest[0], abs=1e-4)


def test_a_patch_on_the_line_of_a_cut_is_outside_the_object():
    places = torch.cartesian_prod(torch.arange(3.0), torch.arange(9.0))
    links = torch.stack([torch.cdist(places, places) < reach for reach in (1.1, 1.5, 2.1, 3.1)])
    for quick in (False, True):
        masks = cut_object(links, Grid(3, 9), quick).masks
        assert masks.sum((1, 2, 3)).tolist() == [12] * 4


def test_only_a_threshold_that_parts_the_tokens_gives_a_box():
    """The object's cosine with the background is 0.64."""
    labels = torch.zeros(10, 8, dtype=torch.long)
    labels[2:5, 4:6] = 1
    boxes = cut_boxes(one_hot(labels).permute(2, 0, 1) + 0.55)
    for threshold, box in zip(THRESHOLDS, boxes.tolist(), strict=True):
        assert box == pytest.approx([0.5, 0.2, 0.75, 0.5] if threshold > 0.64 else [0] * 4)


def test_each_half_is_scored_at_the_other_halfs_threshold():
    """The even images are best at the third threshold, and the odd ones at the second."""
    found = np.zeros((7, len(THRESHOLDS)))
    found[[0, 2, 4, 1], 2] = found[[1, 3, 4], 1] = 100
    found[6] = np.nan
    scorer = Scorer(SimpleNamespace(shelf=lambda name: found))
    np.testing.assert_equal(scorer.tallies()["corloc"].per_image, [0, 100, 0, 0, 100, 0, np.nan])
    assert scorer.remark == "thresholds 0.3 and 0.1"


def test_on_voc_the_model_sees_the_whole_image_at_its_own_size():
    """The object lies outside the centre square."""
    image, shapes = Image.new("RGB", (163, 47), "blue"), set()
    image.paste("red", (0, 0, 40, 32))

    def see(batch):
        shapes.add(batch.examples[0].pixels.shape)
        return {0: avg_pool2d(batch.rgb("cpu"), 8)}

    def corloc(published):
        photograph = Photograph(image, None, [(0, 0, 40, 32)])
        data = Annotated(["a", "b"], lambda *_: photograph, ("corloc",), published=published)
        model = Model("colours", see, 32, torch.device("cpu"), patch=8, stretches=True)
        return score(model, data, Quick()).tallies["corloc", 0].value

    assert (corloc("voc07"), shapes) == (100, {(48, 160, 3)})
    assert corloc(None) == 0
