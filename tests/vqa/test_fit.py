import tracemalloc
from itertools import islice

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.metrics import accuracy_score
from torch.nn.functional import cross_entropy

from objlens.benchmarks.vqa_plain import PlainHead, plain_names
from objlens.config.errors import InputError
from objlens.config.vqa import Training
from objlens.metrics.accuracy import accuracy_by_category
from objlens.store import hdf5
from objlens.store.rows import StoredRows
from objlens.training import loop as training
from objlens.training.loop import shuffled
from objlens.vqa import order
from objlens.vqa.examples import Examples, StoredStates
from objlens.vqa.fit import answer, fit
from objlens.vqa.head import Head

SPLITS = {"train": range(300), "val": range(300, 340), "test": range(340, 400)}


def examples(folder, kind=Examples, count=400):
    """Question q asks for bit q of its image, so neither alone gives the answer."""
    bits = np.random.default_rng(0).integers(2, size=(count // 2, 2))
    image, asked = np.divmod(np.arange(count), 2)
    with hdf5.create(folder / f"{count}.h5", "text") as file:
        file["features"] = (2.0 * bits[:, None] - 1).astype(np.float16)
        file["states"] = 3 * np.eye(3, dtype=np.float16)
        file["spans"] = np.array([[0, 1], [1, 3]])[asked]
        file["labels"] = np.stack([image, bits[image, asked]], axis=1)
        rows = {name: StoredRows(array) for name, array in file.items()}
    return kind(rows["features"], StoredStates(rows["states"]), rows["spans"], rows["labels"])


def trained(data, checkpoint, depth=1, seed=0, splits=SPLITS, **settings):
    torch.manual_seed(seed)
    head = Head(2, 3, answers=2, depth=depth)
    settings = Training(**{"steps": 40, "batch_size": 16, "learning_rate": 1e-3} | settings)
    curve = fit(head, data, splits, settings, seed=seed, precision="float32", checkpoint=checkpoint)
    return head, curve


def test_the_head_learns_what_needs_both_image_and_question(tmp_path):
    data = examples(tmp_path)
    head, curve = trained(data, tmp_path / "run.pt", steps=150)
    truth = data.labels.run(340, 400)[:, 1]
    assert (answer(head, data, SPLITS["test"], "float32", 7) == truth).all()
    assert curve[-1]["val_accuracy"] == 100 and curve[-1]["loss"] < curve[0]["loss"] / 2


@pytest.mark.workflow
def test_with_dropout_the_learning_curves_agree_within_seed_noise(tmp_path):
    """Each seed gives both heads their weights and batches, so only the dropout masks differ."""
    data, seeds, steps, rate = examples(tmp_path), range(6), 50, 5e-4
    ours, plain = [], []
    for seed in seeds:
        curve = trained(data, tmp_path / "run.pt", 2, seed, steps=steps, learning_rate=rate)[1]
        ours.append([point["loss"] for point in curve])

        head, losses = PlainHead(2, 3, 2, depth=2), []
        torch.manual_seed(seed)
        head.load_state_dict(plain_names(dict(Head(2, 3, 2, depth=2).named_parameters())))
        rule = torch.optim.Adam(head.parameters(), rate, fused=True)
        for rows in islice(order.batches(SPLITS["train"], 16, seed), steps):
            batch, answers = data.batch(rows)
            loss = cross_entropy(
                head(batch.image.float(), batch.text.float(), batch.lengths), answers
            )
            rule.zero_grad()
            loss.backward()
            rule.step()
            losses.append(loss.item())
        plain.append(np.reshape(losses, (10, -1)).mean(1))

    means = np.mean(ours, 0), np.mean(plain, 0)
    assert all(mean[-1] < mean[0] / 2 for mean in means)
    assert stats.ttest_rel(ours, plain).pvalue.min() > 0.01 / 10
    assert (abs(means[0] - means[1]) < 2 * np.std(plain, 0, ddof=1)).all()


@pytest.mark.workflow
def test_a_killed_run_resumes_to_the_same_weights_and_curve(tmp_path, monkeypatch):
    whole, whole_curve = trained(examples(tmp_path), tmp_path / "whole.pt", depth=2)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "CHECK_STEPS", 3)
    calls = []

    class Killed(Examples):
        def batch(self, rows, **options):
            calls.append(rows)
            if len(calls) == 29:
                raise KeyboardInterrupt
            return super().batch(rows, **options)

    with pytest.raises(KeyboardInterrupt):
        trained(examples(tmp_path, Killed), tmp_path / "run.pt", depth=2)
    resumed, curve = trained(examples(tmp_path, Killed), tmp_path / "run.pt", depth=2)

    assert len(calls) < 57  # an unbroken run takes 50 batches, validation included
    assert curve == whole_curve
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_training_holds_no_array_as_long_as_the_questions(tmp_path):
    trained(examples(tmp_path), tmp_path / "run.pt", steps=1)  # imports what it needs
    data = examples(tmp_path, count=2_000_000)
    splits = {"train": range(40, 2_000_000), "val": range(40)}
    tracemalloc.start()
    trained(data, tmp_path / "run.pt", splits=splits, steps=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_a_row_that_is_not_stored_is_never_read_from_the_next_array(tmp_path):
    features = examples(tmp_path).features
    for row in (-1, 200):
        with pytest.raises(IndexError):
            features[[0, row]]
    (tmp_path / "400.h5").write_bytes(b"")
    with pytest.raises(InputError, match="cut short"):
        features[[0]]


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="no longer finite"):
        trained(examples(tmp_path), tmp_path / "run.pt", learning_rate=1e30)
    assert not (tmp_path / "run.pt").exists()


@pytest.mark.parametrize("shuffle", [shuffled, order.batches])
@pytest.mark.parametrize("size", [1, 4, 25])
def test_each_epoch_holds_every_row_once_from_whichever_step(shuffle, size):
    batches = list(islice(shuffle(range(5, 15), size, seed=3), 70))
    epochs = np.concatenate(batches).reshape(-1, 10)
    assert (np.sort(epochs) == np.arange(5, 15)).all() and (epochs[0] != epochs[1]).any()
    for step in (1, 7, 10, 65):
        assert (next(shuffle(range(5, 15), size, 3, step)) == batches[step]).all()


def test_the_order_is_as_mixed_as_a_random_permutation():
    total = 40_000
    first, second = np.concatenate(list(islice(order.batches(range(total), 100, 0), 800))).reshape(
        2, total
    )
    assert (np.sort(first) == np.arange(total)).all()
    for a, b in ((np.arange(total), first), (first[:-1], first[1:]), (first, second)):
        for cell in (lambda x: x * 20 // total, lambda x: x % 20):
            assert stats.chisquare(np.bincount(20 * cell(a) + cell(b))).pvalue > 1e-3


def test_accuracy_is_over_questions_and_an_empty_category_has_none():
    predicted, truth, category = np.random.default_rng(0).integers(2, size=(3, 101))
    overall, first, _, empty = accuracy_by_category(predicted, truth, category, ["A", "B", "C"])
    assert overall.value == pytest.approx(100 * accuracy_score(truth, predicted))
    weighted = accuracy_score(truth, predicted, sample_weight=category == 0)
    assert (first.metric, first.value) == ("accuracy/A", pytest.approx(100 * weighted))
    assert (empty.value, empty.samples) == (None, 0)
