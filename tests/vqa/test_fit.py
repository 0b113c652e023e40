from itertools import islice

import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score

from objlens import training
from objlens.config.vqa import Training
from objlens.errors import InputError
from objlens.metrics.accuracy import accuracy_by_category
from objlens.training import shuffled
from objlens.vqa.examples import Examples
from objlens.vqa.fit import answer, fit
from objlens.vqa.head import Head

SPLITS = {"train": range(300), "val": range(300, 340), "test": range(340, 400)}


def examples(kind=Examples):
    """Question q asks for bit q of its image, so neither alone gives the answer."""
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(200, 2))
    image, asked = np.arange(400) // 2, np.arange(400) % 2
    features = (2.0 * bits[:, None] - 1).astype(np.float16)
    spans = np.array([[0, 1], [1, 3]])[asked]
    return kind(features, 3 * np.eye(3, dtype=np.float16), spans, image, bits[image, asked])


def trained(data, checkpoint, **settings):
    torch.manual_seed(0)
    head = Head(2, 3, answers=2, depth=1)
    settings = Training(**{"steps": 40, "batch_size": 16, "learning_rate": 1e-3} | settings)
    curve = fit(head, data, SPLITS, settings, seed=0, precision="float32", checkpoint=checkpoint)
    return head, curve


def test_the_head_learns_what_needs_both_image_and_question(tmp_path):
    data = examples()
    head, curve = trained(data, tmp_path / "run.pt", steps=150)
    assert (answer(head, data, SPLITS["test"], "float32", 7) == data.answer[340:]).all()
    assert curve[-1]["val_accuracy"] == 100 and curve[-1]["loss"] < curve[0]["loss"] / 2


def test_training_sees_no_test_question(tmp_path):
    seen = set()

    class Watched(Examples):
        def batch(self, rows, device):
            seen.update(rows.tolist())
            return super().batch(rows, device)

    trained(examples(Watched), tmp_path / "run.pt")
    assert seen == set(range(340))


def test_a_killed_run_resumes_to_the_same_weights_and_curve(tmp_path, monkeypatch):
    whole, whole_curve = trained(examples(), tmp_path / "whole.pt")
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "CHECK_STEPS", 3)
    calls = []

    class Killed(Examples):
        def batch(self, rows, device):
            calls.append(rows)
            if len(calls) == 29:
                raise KeyboardInterrupt
            return super().batch(rows, device)

    with pytest.raises(KeyboardInterrupt):
        trained(examples(Killed), tmp_path / "run.pt")
    resumed, curve = trained(examples(Killed), tmp_path / "run.pt")

    assert len(calls) < 55  # an unbroken run takes 50 batches, validation included
    assert curve == whole_curve
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="no longer finite"):
        trained(examples(), tmp_path / "run.pt", learning_rate=1e30)
    assert not (tmp_path / "run.pt").exists()


@pytest.mark.parametrize("size", [1, 4, 25])
def test_each_epoch_holds_every_row_once_from_whichever_step(size):
    batches = list(islice(shuffled(range(5, 15), size, seed=3), 30))
    epochs = np.concatenate(batches).reshape(-1, 10)
    assert (np.sort(epochs) == np.arange(5, 15)).all() and (epochs[0] != epochs[1]).any()
    for step in (1, 7, 10):
        assert (next(shuffled(range(5, 15), size, 3, step)) == batches[step]).all()


def test_accuracy_is_over_questions_and_an_empty_category_has_none():
    predicted, truth, category = np.random.default_rng(0).integers(2, size=(3, 101))
    overall, first, _, empty = accuracy_by_category(predicted, truth, category, ["A", "B", "C"])
    assert overall.value == pytest.approx(100 * accuracy_score(truth, predicted))
    weighted = accuracy_score(truth, predicted, sample_weight=category == 0)
    assert (first.metric, first.value) == ("accuracy/A", pytest.approx(100 * weighted))
    assert (empty.value, empty.samples) == (None, 0)
