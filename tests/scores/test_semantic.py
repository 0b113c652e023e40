"""`knn` and `linear`, against plain versions and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import jaccard_score
from sklearn.preprocessing import StandardScaler
from torch.nn.functional import avg_pool2d, interpolate, normalize, one_hot
from torchvision.transforms import RandomResizedCrop

from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated, Photograph
from objlens.datasets.masks.truth import TrueMasks
from objlens.metrics.paired import PerImage, resampled
from objlens.scores import knn, linear, logistic, search, semantic
from objlens.scores.augment import random_crop
from objlens.scores.models import Model, from_module
from objlens.scores.scoring import score, score_together
from objlens.store import shelves

CPU, SIDE, PATCH, LABELS = torch.device("cpu"), 40, 5, np.array([0, 3, 70_000, 9], np.int32)


def blocks(name, _protocol="spot"):
    """Blocks that straddle the patches, in their class's colour and much noise. Some are void."""
    random = np.random.default_rng(int(name))
    kinds = random.choice(4, (5, 5), p=[0.55, 0.25, 0.15, 0.05]).repeat(8, 0).repeat(8, 1)
    void = (random.random((10, 10)) < 0.1).repeat(4, 0).repeat(4, 1)
    noise = random.normal(0, 25, (8, 8, 3)).repeat(PATCH, 0).repeat(PATCH, 1)
    pixels = np.uint8((100 + 60 * np.eye(4, 3)[kinds] + noise).clip(0, 255))
    classes = np.where(void, 0, LABELS[kinds])
    return Photograph(Image.fromarray(pixels), TrueMasks(classes, classes, void), [(0, 0, 9, 9)])


def tokens(rgb):
    return avg_pool2d(rgb, PATCH) - 0.45


MODEL = Model("blocks", lambda batch: {0: tokens(batch.rgb(CPU))}, SIDE, CPU)
OWN = Annotated([*map(str, range(10))], blocks, ("binding", "masks", "corloc", "knn", "linear"))
SPLIT = replace(OWN, training=replace(OWN, names=[*map(str, range(10, 22))]), published="voc")


def arrays(names):
    """Tokens (images, 64, 3), and each pixel's place in `LABELS` and whether it is void."""
    images, masks, _ = zip(*map(blocks, names), strict=True)
    rgb = torch.tensor(np.array(images)).permute(0, 3, 1, 2) / 255
    kinds = np.array([(each.classes[..., None] == LABELS).argmax(-1) for each in masks])
    return tokens(rgb).flatten(2).mT, kinds, np.array([each.vague for each in masks])


def test_knn_is_a_plain_search_of_the_training_split():
    learnt, kinds, _ = arrays(SPLIT.training.names)
    shares = avg_pool2d(one_hot(torch.tensor(kinds)).permute(0, 3, 1, 2).float(), PATCH)
    asked, true, void = arrays(SPLIT.names)
    cosines = normalize(asked, dim=-1) @ normalize(learnt.flatten(0, 1)).T
    best, rows = cosines.topk(30)
    votes = (best / 0.02).softmax(-1)[..., None, :] @ shares.flatten(2).mT.flatten(0, 1)[rows]
    found = interpolate(votes.view(-1, 8, 8, 4).permute(0, 3, 1, 2), SIDE, mode="bilinear")
    plain = jaccard_score(true[~void], found.argmax(1).numpy()[~void], average="macro")
    ours = score(MODEL, SPLIT, Quick(scores=("knn",), augment=False))
    assert 0.3 < plain < 0.9
    assert ours.tallies["knn_miou", 0].value == pytest.approx(100 * plain, abs=0.1)
    assert ours.taken["knn"].remark == "768 tokens in memory"
    bounded = score(MODEL, SPLIT, Quick(scores=("knn",), memory=250))
    assert bounded.taken["knn"].remark == "240 tokens in memory"  # 10 of each crop


@pytest.mark.parametrize("name", ["knn", "linear"])
def test_with_folds_every_image_is_scored_and_never_learns_from_itself(name):
    """These tokens say only which image and block they are of."""

    def secret(batch):
        draws = [
            np.random.default_rng(int(e.name)).normal(size=(300, 5, 5)) for e in batch.examples
        ]
        return {0: interpolate(torch.tensor(np.array(draws)).float(), scale_factor=2)}

    values = {}
    for model in (MODEL, Model("secret", secret, SIDE, CPU)):
        tally = score(model, OWN, Quick(scores=(name,))).tallies[f"{name}_miou", 0]
        values[model.name] = tally.value
        assert tally.counted.all()
    assert values["secret"] < 25 and values["blocks"] > 35


def test_linear_is_scikit_learns_and_repeats(monkeypatch):
    learnt, kinds, void = arrays(SPLIT.training.names)
    pixels = torch.tensor(np.where(void, 4, kinds)).unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH)
    labels = pixels.flatten(3).mode().values.flatten().numpy()
    scaler = StandardScaler().fit(rows := learnt.flatten(0, 1).double().numpy())
    runs = [score(MODEL, SPLIT, Quick(scores=("linear",))) for _ in range(2)]
    monkeypatch.setattr(logistic, "HELD_BYTES", 0)
    runs.append(score(MODEL, SPLIT, Quick(scores=("linear",))))
    penalty = next(c for c in linear.PENALTIES if runs[0].taken["linear"].remark == f"C = {c:.2g}")
    peer = LogisticRegression(C=penalty, tol=1e-8, max_iter=1000)
    peer.fit(scaler.transform(rows)[labels < 4], labels[labels < 4])
    asked, true, void = arrays(SPLIT.names)
    found = peer.predict(scaler.transform(asked.flatten(0, 1))).reshape(-1, 8, 8)
    found = found.repeat(PATCH, 1).repeat(PATCH, 2)
    plain = 100 * jaccard_score(true[~void], found[~void], average="macro")
    first, *others = (each.tallies["linear_miou", 0] for each in runs)
    assert penalty > 0.01 and first.value == pytest.approx(plain, abs=0.3)
    assert all(np.array_equal(first.terms, each.terms) for each in others)


@pytest.mark.parametrize("penalty", [1e-3, 0.05, 70])
def test_the_weights_are_scikit_learns_even_on_collinear_and_constant_features(penalty):
    random = np.random.default_rng(0)
    labels = random.choice(5, 600, p=[0.7, 0.2, 0.05, 0.04, 0.01])
    rows = (random.normal(size=(600, 12)) + np.eye(12)[labels]) @ random.normal(size=(12, 20)) + 50
    rows[:, 0] = 7
    given = torch.tensor(rows).float(), torch.tensor(labels)
    regression = logistic.Regression(lambda: [given])
    ours = regression.refined(regression.path([penalty])[0], penalty).weights[:, :-1]
    peer = LogisticRegression(C=penalty, tol=1e-10, max_iter=5000)
    weights = peer.fit(StandardScaler().fit_transform(rows), labels).coef_
    np.testing.assert_allclose(ours, weights, atol=0.02 * np.abs(weights).max())


def test_a_penalty_does_not_win_by_stopping_early():
    """The rows are separable, so a weak penalty's weights end far beyond those of its rough fit."""
    rows = torch.linspace(-1, 1, 40)[:, None]
    regression = logistic.Regression(lambda: [(rows, (rows[:, 0] > 0).long())])
    rough = regression.path([1, 1e9])[-1].weights.norm()
    assert regression.best([1, 1e9], lambda fit: -abs(fit.weights.norm() / rough - 1)) == 1


def test_the_index_finds_what_an_exact_search_does_and_nothing_barred(tmp_path, monkeypatch):
    monkeypatch.setattr(shelves, "BLOCK_BYTES", 2000)
    torch.manual_seed(0)
    vectors = normalize(torch.randn(60, 16)[torch.randint(60, (9000,))] + torch.randn(9000, 16) / 3)
    (shelf := shelves.Shelf(tmp_path / "memory")).add(vectors.half().numpy())
    index, barred = search.Index(shelf, tmp_path / "sorted", CPU, exact=100), range(100, 3000)
    best, rows = index.nearest(vectors[:500], 30, barred)
    cosines = vectors[:500] @ vectors.half().float().T
    torch.testing.assert_close(best, cosines.gather(1, rows))
    cosines[:, barred] = -1
    assert len(index.centres) > 2 * search.PROBES and not np.isin(rows, barred).any()
    assert (rows[:, None] == cosines.topk(30).indices[..., None]).any(2).float().mean() > 0.99


def test_the_memory_favours_small_classes_and_takes_no_token_without_one():
    shares = torch.eye(3, 2)[[0] * 900 + [1] * 10 + [2] * 10]
    kept = shares[knn.rarest(shares, 20, seed=(0,))]
    assert kept.sum() == 20 and kept[:, 1].sum() >= 8


@pytest.mark.parametrize("size", [(500, 375), (200, 500)])
def test_crops_are_drawn_as_torchvision_draws_them(size):
    torch.manual_seed(0)
    random, image = np.random.default_rng(0), Image.new("1", size)
    ours = np.array([random_crop(*size, random) for _ in range(300)])
    theirs = np.array([RandomResizedCrop.get_params(image, (0.5, 2), (3 / 4, 4 / 3)) for _ in ours])
    ours = np.hstack([ours[:, 1::-1], (ours[:, 2:] - ours[:, :2])[:, ::-1]])
    assert ks_2samp(ours, theirs, method="asymp").pvalue.min() > 0.001


def test_a_resample_scores_only_the_classes_that_it_shows():
    """Both images are half right on their own class, and wrongly have the other's."""
    true, found = np.array([[0, 0], [1, 1]], np.int16), np.array([[0, 1], [1, 0]])
    tally = semantic.mean_iou(
        np.array([semantic.overlaps(*x, 2) for x in zip(true, found, strict=True)])
    )
    stored = PerImage.from_json(PerImage(["a", "b"], {"m": tally}).as_json()).tallies["m"]
    assert stored.per_image.tolist() == [50, 50]
    assert {*resampled([stored])[0].round(1)} == {33.3, 50}


def test_a_published_protocol_has_its_own_size_and_other_data_has_one_pass():
    own, shown = from_module(torch.nn.Conv2d(3, 4, 32, 32)), []
    model = replace(
        own, see=lambda b: shown.extend(len(e.pixels) for e in b.examples) or own.see(b)
    )
    few = replace(SPLIT, training=replace(OWN, names=["20", "21"]))
    found = score(model, few, Quick(images=4))
    assert {size: shown.count(size) for size in shown} == {504: 2 * 2 + 4, 224: 4 + 2 + 4}
    assert found.taken["knn"].grid == (15, 15) and "linear" in found.taken
    shown.clear()
    assert [*score(model, OWN, Quick()).taken] == [*OWN.scores[:4]]
    assert shown == [224] * 10


@pytest.mark.parametrize(("data", "stop"), [(SPLIT, 2), (OWN, 2), (OWN, 5)])
def test_a_job_that_is_killed_goes_on_to_the_same_scores(data, stop, tmp_path, monkeypatch):
    """It dies just before a save, so its shelves hold more than its marks say."""
    monkeypatch.setattr(shelves, "SAVE_SECONDS", 0)
    settings, seen = Quick(grid=8), []
    model = replace(MODEL, see=lambda batch: seen.append(1) or MODEL.see(batch))

    class Dying(shelves.Shelves):
        saves = 0

        def save(self):
            self.saves += 1
            if self.saves == stop:
                raise KeyboardInterrupt
            super().save()

    whole, batches = score(model, data, settings).tallies, len(seen)
    places = tmp_path / "work", tmp_path / "marks"
    with pytest.raises(KeyboardInterrupt):
        score_together({"": model}, data, settings, shelves=Dying(*places))
    again = score_together({"": model}, data, settings, shelves=shelves.Shelves(*places))[""]
    assert len(seen) <= 2 * batches + 1 and [*again.tallies] == [*whole]
    assert all(np.array_equal(whole[key].terms, t.terms) for key, t in again.tallies.items())
