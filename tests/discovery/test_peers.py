"""LOST, TokenCut, DINO-seg and MaskCut on made-up evidence, and TokenCut on photographs."""

import json
import random

import numpy as np
import pytest
import torch
from discovery.planted import layout, locate, planted_keys
from scipy import ndimage

import objlens
from objlens.benchmarks.discovery_plain import plain_cut
from objlens.config.errors import InputError
from objlens.config.methods import DinoSeg, Lost, MaskCut, TokenCut
from objlens.discovery.components import label_components, largest_component
from objlens.discovery.cut import cut_object, second_eigenvector
from objlens.discovery.method import Grid

ON_KEYS = [Lost(), TokenCut(), MaskCut()]
TWO = layout(*["0000000000", "0110000000", "0110002220", "0000002220", "0000002220", "0000000000"])


def planted(seed):
    draw = np.random.default_rng(seed)
    (x0, y0), (width, height) = draw.integers(0, 5, 2), draw.integers(2, 5, 2)
    regions = np.zeros((9, 12), int)
    regions[y0 : y0 + height, x0 : x0 + width] = 1
    return regions, [x0, y0, x0 + width, y0 + height]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", [*ON_KEYS, DinoSeg(head=0, mass=0.9)], ids=lambda m: m.kind)
def test_a_planted_object_is_found(method, seed):
    regions, box = planted(seed)
    attention = torch.tensor(regions.ravel() + 0.01 / (1 - regions).sum())
    attention[regions.ravel() == 0] += 0.1 * regions.sum() / (1 - regions).sum()
    evidence = {**planted_keys(regions), "attention": attention[None, None]}
    found = locate(evidence, regions.shape, method)
    assert found.boxes == [box] and not found.degenerate
    assert (found.masks[0] == regions).all()


def test_lost_worked_example():
    # Patches 3 and 4 have degree 2, so 3 is the seed, and keeps 2, 3 and 4, which sum to (3, 5).
    # That is positive against patch 1 too, though the seed is not. Patch 4 is cut off from them.
    back = (-1, -1)
    keys = torch.tensor([[back, (-1, 0.9), (1, 5), (1, 0), (1, 0), back, back, back]])
    assert locate({"features": keys}, (2, 4), Lost()).boxes == [[1, 0, 4, 1]]
    # Two candidates leave patch 2 out of the sum, now (2, 0).
    assert locate({"features": keys}, (2, 4), Lost(candidates=2)).boxes == [[2, 0, 4, 1]]


def test_tokencut_worked_example():
    # Two cliques of 3 and 5. The eigenvector is constant on each, inversely to its total degree.
    regions = layout("1100", "0001")
    inside = torch.tensor(regions.ravel() == 1)
    vector = second_eigenvector((inside[:, None] == inside)[None])[0]
    expected = torch.where(inside, 1 / (3 * (3 + 5e-5)), -1 / (5 * (5 + 3e-5)))
    assert (vector / vector[0]).tolist() == pytest.approx((expected / expected[0]).tolist(), 1e-5)
    # The seed is the small clique's first patch, whose component leaves out the last patch.
    assert locate(planted_keys(regions), (2, 4), TokenCut()).boxes == [[0, 0, 2, 1]]


def test_dino_seg_worked_example():
    # 25 + 14 + 12 is under 60 and 11 more is over it, so four patches stay: a piece of 1, and of 3.
    attention = torch.tensor([[25.0, 1, 2, 14], [3, 4, 9, 12], [5, 6, 8, 11]]).view(1, 1, 12) / 100
    evidence = {"attention": torch.cat([attention.flip(-1), attention], 1)}
    assert locate(evidence, (3, 4), DinoSeg(head=1)).boxes == [[3, 0, 4, 3]]
    assert locate(evidence, (3, 4), DinoSeg(head=1, mass=0.5)).boxes == [[3, 0, 4, 2]]
    with pytest.raises(InputError, match="heads 0 to 1"):
        locate(evidence, (3, 4), DinoSeg())


def test_maskcut_worked_example():
    # The ring is the smaller side, so TokenCut takes it. It holds the corners, so MaskCut does not.
    regions = np.pad(np.ones((7, 7), int), 1)
    assert locate(planted_keys(regions), (9, 9), TokenCut()).boxes == [[0, 0, 9, 9]]
    assert locate(planted_keys(regions), (9, 9), MaskCut(objects=1)).boxes == [[1, 1, 8, 8]]


@pytest.mark.parametrize(("asked", "given"), [(1, 1), (2, 2), (6, 2)])
def test_the_count_of_objects_is_a_ceiling(asked, given):
    found = locate(planted_keys(TWO), TWO.shape, MaskCut(objects=asked))
    assert found.boxes == [[6, 2, 9, 5], [1, 1, 3, 3]][:given]
    assert found.masks.sum((1, 2)).tolist() == [9, 4][:given]


def test_maskcut_drops_a_later_speck():
    regions = np.zeros((12, 12), int)
    regions[2, 2], regions[8, 8] = 1, 1
    assert locate(planted_keys(regions), (12, 12), MaskCut()).boxes == [[2, 2, 3, 3]]


@pytest.mark.parametrize("method", [TokenCut(), MaskCut()], ids=lambda m: m.kind)
def test_the_sign_of_the_eigenvector_does_not_matter(method, monkeypatch):
    evidence, solve = planted_keys(TWO, noise=0.2), torch.linalg.eigh
    before = locate(evidence, TWO.shape, method)

    def flipped(matrix):
        values, vectors = solve(matrix)
        return torch.return_types.linalg_eigh((values, -vectors))

    monkeypatch.setattr(torch.linalg, "eigh", flipped)
    assert (locate(evidence, TWO.shape, method).masks == before.masks).all()


@pytest.mark.parametrize("method", ON_KEYS, ids=lambda m: m.kind)
def test_a_graph_with_all_edges_or_none_is_reported(method):
    regions, box = planted(0)
    offset = {"features": planted_keys(regions)["features"] + 5}  # as DINOv2's keys have
    for evidence in (offset, {"features": torch.eye(regions.size)[None]}):
        found = locate(evidence, regions.shape, method)
        assert found.degenerate and found.boxes == [[0, 0, 12, 9]]
    centred = locate(offset, regions.shape, type(method)(centre=True))
    assert centred.boxes[0] == box and not centred.degenerate


def test_the_cut_agrees_with_scipy_on_random_graphs():
    points = torch.randn(30, 48, 4, generator=torch.Generator().manual_seed(0))
    links = points @ points.mT > 0.3
    masks = cut_object(links, Grid(6, 8)).masks[:, 0]
    for mask, graph in zip(masks.numpy(), links.numpy(), strict=True):
        assert (mask == plain_cut(graph, (6, 8))).all()


@pytest.mark.workflow
def test_tokencut_by_default_gives_the_boxes_of_its_authors_code(real_data):
    theirs = json.loads((real_data / "voc/tokencut_boxes.json").read_bytes())
    names = random.Random(0).sample(sorted(theirs), 34)
    folder = real_data / "voc/VOCdevkit/VOC2012/JPEGImages"
    found = objlens.discover([folder / name for name in names], method="tokencut")
    same = [each.boxes[0].tolist() == theirs[name] for name, each in zip(names, found, strict=True)]
    assert np.mean(same) >= 0.88


def test_components_agree_with_scipy():
    masks = np.random.default_rng(0).random((40, 13, 17)) < np.linspace(0, 1, 40)[:, None, None]
    labels = label_components(torch.from_numpy(masks)).numpy()
    largest = largest_component(torch.from_numpy(masks)).numpy()
    for mask, ours, biggest in zip(masks, labels, largest, strict=True):
        theirs = ndimage.label(mask)[0].ravel()
        assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()
        assert biggest.sum() == np.bincount(theirs)[1:].max(initial=0)
