"""Matching against brute force, and probes on features whose content is known."""

from itertools import permutations

import h5py
import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, mse_loss

from objlens.config.errors import InputError
from objlens.config.scenes import Sprites
from objlens.config.scoring import ProbeTraining
from objlens.datasets.sceneset import SceneSet
from objlens.datasets.synthetic import sprites
from objlens.probes.fit import Examples
from objlens.probes.matching import Probe, Targets, costs, match
from objlens.store import hdf5
from objlens.store.scores import read_scores
from objlens.tasks.probes.steps import probe
from objlens.tasks.shared.steps import true_features

SIZES = {"train": 1000, "val": 200, "test": 100}
METRICS = ["accuracy/shape", "r2/x", "r2/y", "r2/scale", "r2/rgb"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probes")
    sprites.write(Sprites(**SIZES, image_size=32), None, folder / "images.h5")
    true_features.run(folder / "truth.h5", images=folder / "images.h5")
    return folder


def truth(folder):
    with h5py.File(folder / "truth.h5") as file:
        return file["tokens"][:]


def probed(folder, tokens, whole=False, **changes):
    with hdf5.create(folder / "features.h5", "features") as file:
        file["tokens"] = tokens.astype(np.float16)
    settings = ProbeTraining(**{"steps": 200, "batch_size": 32, "learning_rate": 3e-3} | changes)
    files = {"images": folder / "images.h5", "features": folder / "features.h5"}
    probe.run(folder / "scores.json", **files, settings=settings, whole=whole)
    return {score.metric: score for score in read_scores(folder / "scores.json")}


def test_matching_finds_the_cheapest_assignment_of_real_objects():
    torch.manual_seed(0)
    counts = torch.tensor([3, 0, 1, 2])
    targets = Targets(counts, {"shape": torch.randint(3, (4, 3))}, {"rgb": torch.randn(4, 3, 2)})
    predictions = {"shape": torch.randn(4, 4, 3), "rgb": torch.randn(4, 4, 2)}

    def pair(image, place, candidate):
        shape, rgb = (predictions[name][image, candidate] for name in ("shape", "rgb"))
        category = cross_entropy(shape, targets.categorical["shape"][image, place])
        return float(category + mse_loss(rgb, targets.numerical["rgb"][image, place]))

    expected = []
    for image, count in enumerate(counts.tolist()):
        options = [[(image, *p) for p in enumerate(way)] for way in permutations(range(4), count)]
        expected += min(options, key=lambda option: sum(pair(*each) for each in option))
    cost = costs(predictions, targets)
    found = match(cost, counts)
    assert list(zip(*(index.tolist() for index in found), strict=True)) == expected
    assert cost[found].tolist() == pytest.approx([pair(*each) for each in expected], abs=1e-5)


def test_true_tokens_hold_each_objects_properties_and_padding_is_zero(folder):
    tokens, scenes = truth(folder).astype(float), SceneSet(folder / "images.h5")
    objects = scenes.properties(0, len(scenes))
    real = np.arange(5) < objects.counts[:, None]
    assert tokens.shape == (1300, 5, 1 + 9 + 3 + 2 + 7)
    assert (tokens[real][:, 0] == 1).all() and not tokens[~real].any()
    assert (tokens[real][:, 1:10].argmax(1) == objects.categorical["color"][real]).all()
    y, known = objects.numerical["y"][real][:, 0], objects.numerical["y"][:1000][real[:1000]]
    np.testing.assert_allclose(tokens[real][:, -1], (y - known.mean()) / known.std(), atol=2e-3)


def test_a_probe_on_the_ground_truth_scores_near_100_and_far_above_its_floor(folder):
    order = np.random.default_rng(0).random((1300, 5, 1)).argsort(axis=1)
    scores = probed(folder, np.take_along_axis(truth(folder), order, axis=1))
    assert {m for m in scores if m.startswith(("accuracy", "r2"))} == set(METRICS)
    for metric in METRICS:
        assert scores[metric].value > 99
        assert scores[f"floor/{metric}"].value < 80

    plain, adjusted = scores["r2/x"], scores["adjusted_r2/x"]
    assert plain.samples == SceneSet(folder / "images.h5").properties(1000, 1300).counts.sum()
    factor = (plain.samples - 1) / (plain.samples - 22 - 1)
    assert 100 - adjusted.value == pytest.approx((100 - plain.value) * factor)


@pytest.mark.workflow
def test_a_probe_on_noise_scores_near_its_floor_which_rises_with_the_tokens(folder):
    means = {}
    for count in (5, 40):
        scores = probed(folder, np.random.default_rng(0).normal(size=(1300, count, 8)))
        real, floor = ([scores[at + m].value for m in METRICS] for at in ("", "floor/"))
        means[count] = np.mean(floor)
        assert np.mean(real) == pytest.approx(np.mean(floor), abs=4)
    assert means[40] > means[5] + 20


def test_features_of_training_images_alone_earn_nothing(folder):
    tokens = truth(folder)
    tokens[1000:] = tokens[:300]
    assert probed(folder, tokens, steps=60)["r2/x"].value < 50


def test_a_global_vector_is_probed_whole():
    tokens = torch.randn(2, 3, 4)
    changed = torch.cat([tokens[:, :2], tokens[:, 2:] + 1], dim=1)
    for whole in (False, True):
        model = Probe((3, 4), {"shape": 3, "x": 1}, whole)
        before, after = model(tokens), model(changed)
        assert before["shape"].shape == (2, 3, 3)
        assert torch.allclose(before["x"][:, 0], after["x"][:, 0]) != whole


def test_the_floor_leaves_no_image_its_own_features():
    rows = np.arange(10, 30)
    mixed = Examples(None, rows, None).mismatched(0).rows
    assert sorted(mixed) == list(rows) and (mixed != rows).all()


def test_fewer_tokens_than_objects_are_refused(folder):
    with pytest.raises(InputError, match="5 objects and the model gives 4 tokens"):
        probed(folder, truth(folder)[:, :4])
