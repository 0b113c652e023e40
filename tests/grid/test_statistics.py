"""The statistics, against scikit-learn and the paper's own numbers."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from objlens.metrics.accuracy import error_reduction, over_answers
from objlens.tasks.shared.model_protocol import MODELS
from objlens.tasks.vqa.published_accuracy import DOUBTS, published


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("seed", range(5))
def test_balanced_accuracy_and_f1_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    # Answer 2 is never given, 5 is never right, and 3 is neither.
    truth = random.choice([0, 1, 2, 4], 200, p=[0.6, 0.25, 0.1, 0.05]).astype(np.int16)
    guess = random.choice([0, 1, 4, 5], 200).astype(np.int16)
    predicted = np.where((random.random(200) < 0.5) & (truth != 2), truth, guess)
    balanced, f1 = over_answers(predicted, truth)
    assert balanced.value == pytest.approx(100 * balanced_accuracy_score(truth, predicted))
    assert f1.value == pytest.approx(100 * f1_score(truth, predicted, average="macro"))


def test_steves_error_falls_by_38_percent_from_table_9_to_table_12():
    before, after = (published(number).loc["STEVE", "Overall"] for number in (9, 12))
    assert round(float(error_reduction(before, after))) == 38


def test_a_rising_error_is_negative_and_no_error_has_no_reduction():
    np.testing.assert_array_equal(error_reduction([90, 100], [80, 99]), [-100, np.nan])


def test_the_published_tables_have_the_papers_shapes():
    shapes = [published(number).shape for number in range(7, 14)]
    assert shapes == [(15, 14), (14, 10), *[(15, 12)] * 4, (9, 3)]
    assert list(published(7).index) == list(MODELS)
    for number, model, category in DOUBTS:
        row = published(number).loc[model]
        assert row[category] == row["Count"] if category else row.equals(published(11).loc[model])


@pytest.mark.parametrize("number", range(7, 14))
def test_each_published_overall_is_one_weighted_mean_of_its_categories(number):
    """Which finds a number that was copied wrongly, or into the wrong row."""
    from scipy.optimize import nnls

    table = published(number)
    overall = table.pop("Overall")
    shares = nnls(table.to_numpy(), overall.to_numpy())[0]
    assert shares.sum() == pytest.approx(1, abs=0.02)
    assert (table @ shares - overall).abs().max() < 0.15
