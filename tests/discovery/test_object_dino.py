"""Object-DINO against its plain version, scikit-learn, and its rules worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from discovery.planted import blobs, discover, tiny_vit
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score
from torch.nn.functional import normalize

from objlens.backbones.vit import load_vit
from objlens.benchmarks.discovery_plain import plain_k_means, plain_object_dino
from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.config.methods import HeadChoice, ObjectDino, SweepEvidence, Weights
from objlens.datasets.images import read_image
from objlens.discovery.clusters import davies_bouldin, k_means
from objlens.discovery.extraction import extract_evidence
from objlens.discovery.heads import head_maps, object_cluster, summarise
from objlens.discovery.location import locate_objects
from objlens.discovery.symmetric import unpack

SMALL = ObjectDino(size=64, clusters=3)


def random_units(layers=3, heads=4, patches=20):
    values = torch.randn(
        layers, 3, 1, heads, patches, 5, generator=torch.Generator().manual_seed(0)
    )
    return list(normalize(values, dim=-1))


def assert_agrees_with_plain(images, vit, method):
    for done in extract_evidence(enumerate(images), vit, method.evidence):
        gram = unpack(done.evidence["gram"])
        scores = davies_bouldin(gram, k_means(gram, method.clusters, method.restarts, method.seed))
        located = locate_objects(done.evidence, done.batch.grid, done.frames, method)
        for index, objects, score in zip(done.keys, located, scores, strict=True):
            plain = plain_object_dino(vit, images[index], method)
            assert objects.boxes[0] == pytest.approx(plain.box, abs=0.01)
            # scikit-learn takes distances under 1e-8 for zero, hence the scale.
            maps = 1e4 * (plain.maps - plain.maps.mean(0, np.float64))
            assert score == pytest.approx(davies_bouldin_score(maps, plain.labels), rel=1e-4)


@pytest.mark.parametrize("changes", [{}, {"temperature": 0.3}, {"threshold": 0.5, "clusters": 2}])
def test_agrees_with_the_plain_version(changes):
    assert_agrees_with_plain([*map(blobs, range(5))], tiny_vit(), replace(SMALL, **changes))


@pytest.mark.workflow
def test_agrees_with_the_plain_version_on_photographs(real_data):
    paths = sorted((real_data / "voc/VOCdevkit/VOC2012/JPEGImages").iterdir())[:2]
    vit = load_vit(Backbone(source="hf:facebook/dinov2-small"))
    assert_agrees_with_plain([*map(read_image, paths)], vit, ObjectDino())


@pytest.mark.parametrize("clusters", [2, 5, 10])
def test_k_means_and_its_score_agree_with_scikit_learn(clusters):
    points = np.random.default_rng(clusters).normal(size=(4, 60, 6))
    gram = torch.from_numpy(points @ points.transpose(0, 2, 1))
    members = k_means(gram, clusters, restarts=4, seed=1)
    scores = davies_bouldin(gram, members)
    for each, labels, score in zip(points, members.byte().argmax(1).numpy(), scores, strict=True):
        assert adjusted_rand_score(labels, plain_k_means(each, clusters, 4, 1)) == 1
        assert score == pytest.approx(davies_bouldin_score(each, labels))


def test_identical_heads_give_one_cluster_and_no_nan():
    gram = torch.ones(1, 6, 6)
    members = k_means(gram, 3, 2, 0)
    assert members.sum(-1).tolist() == [[6, 0, 0]] and davies_bouldin(gram, members) == 0
    with pytest.raises(InputError, match="6 heads cannot make 7 clusters"):
        k_means(gram, 7, 2, 0)


def test_maps_follow_the_papers_equation_at_any_weights():
    units = random_units()
    for temperature in (0.01, 60):
        q, k, v = ((u @ u.mT / temperature).softmax(-1) for u in torch.stack(units, 2).double())
        expected = 0.1 * q + 0.7 * k + 0.2 * v - 1 / 20
        maps = head_maps(units, temperature, Weights(q=1, k=7, v=2))
        assert (maps - expected).abs().max() < 1e-4 * expected.abs().max()


@pytest.mark.parametrize(
    ("labels", "ties", "winner"),
    [
        ([[0, 0, 0, 0], [0, 0, 2, 2], [1, 0, 1, 2]], "largest", 1),
        ([[0, 0, 0, 2], [0, 2, 2, 1], [0, 0, 1, 1]], "deepest", 1),
        ([[0, 0, 0, 2], [0, 2, 2, 1], [0, 0, 1, 1]], "largest", 0),
        ([[2, 2, 2, 2], [2, 2, 0, 1], [1, 0, 0, 1]], "deepest", 1),
    ],
)
def test_the_cluster_with_most_last_layer_heads_wins(labels, ties, winner):
    members = torch.tensor(labels) == torch.arange(3)[:, None, None]
    assert torch.equal(object_cluster(members[None], ties)[0], members[winner])


def test_the_last_layer_ablation_uses_that_layers_chosen_heads_alone():
    units = random_units()
    evidence = summarise(units, HeadChoice(clusters=2))
    chosen = evidence["chosen"][0]
    assert chosen[:-1].any()
    mean = head_maps(units, 60, Weights())[0, -1, chosen[-1]].mean(0)
    expected = (mean + mean.T) / (mean + mean.T).std()
    assert torch.allclose(unpack(evidence["last_graph"])[0].float(), expected, atol=5e-3)


def test_the_released_settings_follow_the_released_rule():
    units = random_units()
    choice = HeadChoice(temperature=8, clusters=3, descriptor="column-means", graph="cosine-rows")
    evidence = summarise(units, choice)
    stacked = torch.stack(units)[:, :, 0].double()
    cosines = stacked @ stacked.mT

    means = (cosines / 8).softmax(-1).mean((1, -2)).flatten(0, 1)
    means = (means - means.mean(0)) / means.std(0)
    assert torch.allclose(unpack(evidence["gram"])[0].double(), means @ means.T, atol=1e-2)
    features = normalize(torch.cat(list(cosines.mean(1)[evidence["chosen"][0]]), 1))
    assert torch.allclose(unpack(evidence["graph"])[0].double(), features @ features.T, atol=1e-3)


def test_one_pass_serves_a_sweep():
    vit, image, passes = tiny_vit(), [(0, blobs(0))], []
    methods = [replace(SMALL, temperature=value) for value in (0.1, 60)]
    vit.module.register_forward_pre_hook(lambda *_: passes.append(1))
    sweep = SweepEvidence(size=64, fit="square", choices=tuple(m.evidence.choice for m in methods))
    (together,) = extract_evidence(image, vit, sweep)
    assert len(passes) == 1
    for number, method in enumerate(methods):
        (alone,) = extract_evidence(image, vit, method.evidence)
        assert torch.equal(together.evidence[f"{number}/graph"], alone.evidence["graph"])


def test_bfloat16_does_not_reach_the_maps():
    images, vit = [blobs(0)], tiny_vit()
    full, half = (
        next(extract_evidence(enumerate(images), vit, SMALL.evidence, precision)).evidence["gram"]
        for precision in ("float32", "bfloat16")
    )
    assert half.dtype == torch.float32 and 0 < (half - full).norm() < 0.05 * full.norm()
    assert not discover(images, vit, SMALL, "bfloat16")[0].degenerate


def test_a_vit_large_stores_under_a_megabyte():
    evidence = summarise(random_units(layers=24, heads=16, patches=256), HeadChoice(restarts=1))
    assert sum(each.nbytes for each in evidence.values()) < 1e6
