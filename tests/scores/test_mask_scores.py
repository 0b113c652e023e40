import json
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools import mask
from scores.shapes import coco_file, rectangle
from sklearn.metrics import adjusted_rand_score
from torchvision import transforms
from typer.testing import CliRunner

import objlens
from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.datasets.masks.coco import CocoMasks
from objlens.datasets.masks.truth import TrueMasks


def score(data, masks, *flags):
    arguments = ["score", "masks", "--data", str(data), "--masks", str(masks), *flags]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return json.loads(result.stdout) | {"said": result.stderr}


def test_the_scores_are_those_of_spots_own_code(real_data):
    data = real_data / "coco/annotations/instances_train2017.json"
    scores = score(data, real_data / "coco_predictions", "--crop")
    spot = {"images": 130, "mbo_i": 16.996, "mbo_c": 20.957, "miou": 15.883, "fg_ari": 28.289}
    assert {name: scores[name] for name in spot} == pytest.approx(spot, abs=0.001)


@pytest.mark.parametrize("seed", range(5))
def test_a_batch_of_soft_masks_agrees_with_a_plain_version(seed):
    torch.manual_seed(seed)
    truth = torch.randint(-1, 4, (3, 4, 5)).repeat_interleave(6, 1).repeat_interleave(6, 2)
    soft = torch.rand(3, 4, 5, 7, requires_grad=True)
    labels = torch.nn.functional.interpolate(soft, (24, 30), mode="bilinear").argmax(1)
    plain = []
    for true, found in zip(truth.numpy(), labels.numpy(), strict=True):
        true, found = true[true >= 0], found[true >= 0]
        objects, segments = [true == k for k in set(true) - {0}], [found == k for k in range(4)]
        ious = np.array([[(a & b).sum() / (a | b).sum() for b in segments] for a in objects])
        best = max(ious[range(len(ious)), to].mean() for to in permutations(range(4), len(ious)))
        plain += [[ious.max(1).mean(), best, adjusted_rand_score(true[true > 0], found[true > 0])]]
    scores = objlens.mask_scores(truth * 1000, soft)
    assert list(scores) == ["mbo_i", "miou", "fg_ari"]
    assert list(scores.values()) == pytest.approx(100 * np.mean(plain, 0))
    assert objlens.mask_scores(truth, labels - 2, classes=truth) == pytest.approx(
        scores | {"mbo_c": scores["mbo_i"]}
    )


def test_an_image_without_objects_counts_in_fg_ari_alone():
    scores = objlens.mask_scores([[[0, 0]], [[1, 2]]], [[[0, 1]], [[0, 0]]])
    assert scores == {"mbo_i": 50, "miou": 25, "fg_ari": 50}


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (np.full((1, 2, 2), 0.5), "whole-number"),
        (np.full((1, 2, 2, 2), np.nan), "finite"),
        (np.zeros((1, 1, 2, 2)), "two or more"),
        (np.zeros((2, 2, 2)), "equal length"),
    ],
)
def test_what_is_neither_labels_nor_soft_masks_is_refused(predicted, message):
    with pytest.raises(InputError, match=message):
        objlens.mask_scores(np.ones((1, 2, 2)), predicted)


@pytest.mark.parametrize("size", [(640, 427), (333, 500), (50, 37), (321, 320)])
def test_the_centre_square_is_torchvisions(size):
    labels = np.random.default_rng(0).integers(9, size=size[::-1], dtype=np.uint8)
    resize = transforms.Resize(320, transforms.InterpolationMode.NEAREST)
    expected = transforms.CenterCrop(320)(resize(Image.fromarray(labels)))
    assert (TrueMasks(labels, None, labels > 0).view(crop=True).objects == expected).all()


def test_crowds_and_overlaps_follow_each_protocol(tmp_path):
    crowd = {"size": [1, 6], "counts": [4, 1, 1]}
    coded = mask.encode(np.array([[0, 1, 1, 0, 0, 0]], np.uint8, order="F"))
    items = [
        {"segmentation": rectangle(0, 0, 2, 1), "category_id": 10},
        {"segmentation": coded | {"counts": coded["counts"].decode()}, "category_id": 9},
        {"segmentation": crowd, "category_id": 9, "iscrowd": 1},
        {"segmentation": [], "category_id": 9, "bbox": [5, 0, 1, 1]},
    ]
    file = CocoMasks(coco_file(tmp_path / "a.json", {"a.jpg": ((6, 1), items)}))
    spot, dinosaur = file.masks("a.jpg"), file.masks("a.jpg", "dinosaur")
    assert spot.objects.tolist() == [[1, -1, 2, 0, 3, -1]]
    assert spot.classes.tolist() == [[2, -1, 1, 0, 1, -1]]
    assert dinosaur.objects.tolist() == [[1, -1, 2, 0, 0, -1]]
    assert dinosaur.classes.tolist() == [[2, 2, 1, 0, 0, -1]]
    assert spot.vague.tolist() == dinosaur.vague.tolist() == [[0, 1, 0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("outline", "message"),
    [
        ({"size": [10, 10], "counts": "f037000"}, "do not add up"),
        ({"size": [10, 10], "counts": [5, 5]}, "do not add up"),
        ({"size": [5, 20], "counts": [100]}, "its size"),
        (rectangle(0.1, 0.1, 0.5, 0.5), "fractions"),
        (rectangle(0, 0, 1e9, 5), "far outside"),
        ([[1, 2, 3, 4, 5]], "cannot be read"),
    ],
)
def test_a_broken_outline_is_named(tmp_path, outline, message):
    file = coco_file(tmp_path / "a.json", {"a.jpg": ((10, 10), [{"segmentation": outline}])})
    with pytest.raises(InputError, match=rf"annotation 1 of a\.jpg.*{message}"):
        CocoMasks(file).masks("a.jpg")


@pytest.fixture
def halves(tmp_path):
    """Two images that two objects fill, and an empty folder for their labels."""
    items = [{"segmentation": rectangle(x, 0, 20, 20)} for x in (0, 20)]
    images = dict.fromkeys(["day/a.v2.jpg", "b.JPG"], ((40, 20), items))
    (tmp_path / "masks/overlays").mkdir(parents=True)
    return coco_file(tmp_path / "a.json", images), tmp_path / "masks"


@pytest.mark.parametrize(
    "labels",
    [
        np.array([[0, 1]], np.uint8),
        np.array([[False, True]]),
        np.array([[256, 512]], np.uint16),
        np.array([[[0, 9, 0], [0, 0, 9]]], np.uint8),
        np.array([[[9, 9, 9, 0], [9, 9, 9, 255]]], np.uint8),
    ],
)
def test_labels_are_read_in_any_form_and_overlays_are_not(halves, labels):
    data, folder = halves
    for name in ("a.v2.png", "B.jpg.PNG"):
        Image.fromarray(labels).save(folder / name)
    Image.new("L", (2, 1)).save(folder / "overlays/b.png")
    scores = score(data, folder)
    assert [scores[name] for name in ("mbo_i", "mbo_c", "miou", "fg_ari")] == [100, 50, 100, 100]
    assert not scores["said"] and "drop --crop" in score(data, folder, "--crop")["said"]


def test_a_missing_png_is_an_error_unless_it_is_meant(halves):
    data, folder = halves
    Image.new("L", (2, 1)).save(folder / "b.png")
    with pytest.raises(InputError, match="no PNG for 1 of the 2"):
        score(data, folder)
    script = (
        "import sys; from objlens.cli.main import app; app(sys.argv[1:], standalone_mode=False);"
        "assert 'torch' not in sys.modules"
    )
    flags = ["score", "masks", "--data", data, "--masks", folder, "--given-only"]
    scores = json.loads(subprocess.check_output([sys.executable, "-c", script, *flags]))
    assert (scores["images"], scores["missing"], scores["mbo_i"]) == (1, 1, 50)
