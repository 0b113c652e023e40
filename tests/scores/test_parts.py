"""The segments and the box, against plain versions."""

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from torch.nn.functional import normalize, one_hot

import objlens
from objlens.config.datasets import Coco
from objlens.config.scores import Quick
from objlens.config.trained import Domain, Sa
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.sources import annotated
from objlens.datasets.masks.truth import TrueMasks
from objlens.representations.trainable import build
from objlens.scores.corloc import slot_box
from objlens.scores.masks import clusters
from objlens.scores.models import baseline, from_encodings
from objlens.scores.scoring import score

CPU = torch.device("cpu")


def test_clusters_are_scikit_learns():
    torch.manual_seed(0)
    tokens = normalize(
        torch.eye(5, 16)[torch.randint(5, (2, 64))] + 0.05 * torch.randn(2, 64, 16), dim=-1
    )
    for one, found in zip(tokens, clusters(tokens, 5), strict=True):
        plain = KMeans(5, n_init=3, random_state=0).fit(one)
        assert adjusted_rand_score(plain.labels_, found.argmax(0).flatten()) == 1
        np.testing.assert_allclose((1 - found.amax(0)).sum(), plain.inertia_, rtol=1e-3)


def test_a_slots_box_is_around_the_thing_in_front_and_without_one_is_everything():
    labels = torch.zeros(2, 10, 10).long()
    labels[0, 5:], labels[0, 3:7, 2:5] = 1, 2
    expected = torch.tensor([[0.2, 0.3, 0.5, 0.7], [0, 0, 1, 1]])
    torch.testing.assert_close(slot_box(one_hot(labels).permute(0, 3, 1, 2)), expected)


def stripes(name, _protocol):
    """Eight upright stripes, each of one of three classes, with large labels."""
    kinds = np.random.default_rng(int(name)).integers(3, size=8, dtype=np.int32)
    classes = np.tile(kinds.repeat(40), (320, 1)) * 70_000
    masks = TrueMasks(classes // 70_000, classes, classes < 0)
    return Photograph(Image.fromarray(np.uint8(classes // 700)).convert("RGB"), masks, [])


def test_one_of_our_slot_models_scores_as_its_masks_do_by_themselves():
    data = Annotated(["0", "1"], stripes, ("masks",))
    model = build(Sa(kind="sa"), Domain(slots=4, image_size=32))

    def encode(_names, images):
        return model.encode(model.prepare(images), decode=True)

    found = score(from_encodings(encode, 32), data, Quick())
    examples = [data.example(name, 32, Quick()) for name in found.names]
    masks = encode(None, [Image.fromarray(each.pixels) for each in examples]).masks
    objects, classes = (
        [getattr(e.masks, part) for e in examples] for part in ("objects", "classes")
    )
    for metric, value in objlens.mask_scores(objects, masks, classes=classes).items():
        np.testing.assert_allclose(found.tallies[metric, 0].value, value, atol=0.01)


@pytest.mark.workflow
def test_fixed_tiles_score_as_in_spots_own_code(real_data):
    data = annotated(Coco(split="train2017"), real_data / "coco")
    found = score(baseline("tiles", CPU), data, Quick(scores=("masks",))).tallies
    values = [each.value for each in found.values()]
    np.testing.assert_allclose(values, [15.224, 18.419, 14.223, 33.685], atol=0.001)
