import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import adaptive_avg_pool2d, one_hot

from objlens.config.own_data import OwnBoxes
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.sources import annotated
from objlens.datasets.masks.truth import TrueMasks
from objlens.scores.binding import LEVELS, binding
from objlens.scores.models import Model
from objlens.scores.scoring import score

SIDE = 14
PLACE = (torch.arange(SIDE) + 0.5) / SIDE - 0.5
XY = torch.stack(torch.meshgrid(PLACE, PLACE, indexing="ij"))
WAVES = torch.cat([wave(XY * rate) for rate in (1, 3, 9, 27) for wave in (torch.sin, torch.cos)])
CODES = {"coordinates": XY, "waves": WAVES, "centre": XY.norm(dim=0, keepdim=True)}
CODES["learned"] = torch.randn(16, SIDE, SIDE, generator=torch.Generator().manual_seed(0))


def true_features(batch):
    objects = torch.tensor(np.array([each.objects[::4, ::4] for each in batch.masks])).long()
    return adaptive_avg_pool2d(one_hot(objects.clamp(min=0), 64).permute(0, 3, 1, 2).float(), 28)


# Each gives a map for every image of a batch. A mean token cannot take away the last three's codes.
TRICKS = {
    **{name: lambda n, code=code: code.expand(n, -1, -1, -1) for name, code in CODES.items()},
    "noise": lambda n: torch.randn(n, 16, SIDE, SIDE),
    "smooth noise": lambda n: torch.randn(n, 16, 5, 5),
    "waves and noise": lambda n: WAVES + 0.1 * torch.randn(n, *WAVES.shape),
    "scaled coordinates": lambda n: XY * torch.randn(n, 1, 1, 1),
    "scaled centre": lambda n: CODES["centre"] * torch.randn(n, 1, 1, 1),
    "scaled waves": lambda n: WAVES * torch.randn(n, 1, 1, 1),
}


def bindings(data, grid):
    """Every trick is a layer of one model, so that images are read once."""
    torch.manual_seed(0)

    def see(batch):
        maps = [trick(len(batch.examples)) for trick in TRICKS.values()]
        return dict(enumerate([*maps, true_features(batch)]))

    found = score(
        Model("", see, 8, torch.device("cpu")), data, Quick(scores=("binding",), grid=grid)
    )
    return {name: found.tallies["binding", at].value for at, name in enumerate([*TRICKS, "truth"])}


def discs(name, _protocol):
    """Objects that crowd the centre, as in photographs."""
    random, objects = np.random.default_rng(int(name)), np.zeros((56, 56), np.int32)
    for label in range(1, 4):
        centre, radius = random.normal(28, 9, (2, 1, 1)), random.uniform(7, 18)
        objects[np.hypot(*(np.indices((56, 56)) - centre)) < radius] = label
    return Photograph(Image.new("RGB", (56, 56)), TrueMasks(objects, None, objects < 0), [])


@pytest.mark.workflow
@pytest.mark.parametrize("source", ["discs", "photographs"])
def test_position_and_noise_are_at_chance_and_the_true_masks_near_the_top(source, request):
    if source == "discs":
        data = Annotated([*map(str, range(64))], discs, ("binding",))
    else:
        folder = request.getfixturevalue("real_data") / "coco"
        data = annotated(
            OwnBoxes(path=str(folder / "annotations/instances_train2017.json")), folder
        )
    scores = bindings(data, SIDE)
    assert scores.pop("truth") >= 95
    assert scores == pytest.approx(dict.fromkeys(TRICKS, 50), abs=3)


def plain_binding(cosines, objects, classes, side, in_class):
    """Every pair within an object, against every pair that leaves one at the same offset."""
    within, leaving = [], {}
    for first in np.flatnonzero(objects > 0):
        rivals = (objects != objects[first]) & (objects >= 0)
        if in_class:
            rivals &= (objects > 0) & (classes == classes[first])
        for second in range(side**2):
            offset = tuple(np.abs(np.subtract(divmod(first, side), divmod(second, side))))
            if rivals[second]:
                leaving.setdefault(offset, []).append(cosines[first, second])
            elif objects[second] == objects[first] and second != first and rivals.any():
                within.append((offset, cosines[first, second]))
    wins = [(np.sign(c - np.array(leaving[o])).mean() + 1) / 2 for o, c in within if o in leaving]
    return 100 * np.mean(wins) if wins else np.nan


def test_counting_pairs_agrees_with_comparing_them_one_by_one():
    random, side = np.random.default_rng(0), 5
    objects = random.integers(-1, 4, (3, side**2))
    objects[2] = objects[2].clip(max=0)
    classes = np.where(
        objects > 0,
        np.array([[1, 1, 1, 2], [1, 1, 2, 3], [1] * 4])[[[0], [1], [2]], objects],
        objects,
    )
    cosines = random.integers(8, size=(3, side**2, side**2)) * 64 / (LEVELS / 4 - 1) - 2
    expected = [
        [plain_binding(*image, side, in_class) for in_class in (False, True)]
        for image in zip(cosines, objects, classes, strict=True)
    ]
    assert np.isnan(expected).tolist() == [[False, False], [False, True], [True, True]]
    images = zip(*map(torch.tensor, (cosines, objects, classes)), strict=True)
    found = [binding(alike[own > 0], own, kinds)[0].tolist() for alike, own, kinds in images]
    np.testing.assert_allclose(found, expected, rtol=1e-5)
