"""Intervals of a share, and of the difference between two models on the same images."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import jaccard_score

from objlens.metrics.intervals import accuracy_interval, bootstrap_interval, wilson_interval
from objlens.metrics.paired import Tally, difference_interval, resampled
from objlens.metrics.tally import percent, with_intervals


def paired(one, other, **more):
    first, second = resampled([one, other])
    return difference_interval(first - second, one.images, **more)


@pytest.mark.parametrize(("hits", "trials"), [(0, 20), (1, 3), (50, 129), (20, 20)])
def test_a_single_share_has_wilsons_interval(hits, trials):
    expected = 100 * np.array(stats.binomtest(hits, trials).proportion_ci(method="wilson"))
    assert wilson_interval(hits, trials) == pytest.approx(expected)
    values = [*(100.0 * (np.arange(trials) < hits)), np.nan]
    assert Tally.of(values).interval() == pytest.approx(expected)


def test_a_difference_has_the_interval_of_a_paired_t_test():
    random = np.random.default_rng(0)
    ease = random.normal(50, 20, 40)
    one, other = ease + random.normal(3, 2, 40), ease + random.normal(0, 2, 40)
    expected = tuple(stats.ttest_rel(one, other).confidence_interval())
    assert paired(Tally.of(one), Tally.of(other)) == pytest.approx(expected, abs=0.08)
    assert expected[0] > 0 and Tally.of(one).interval()[0] < Tally.of(other).interval()[1]


def test_more_questions_about_the_same_images_do_not_narrow_it():
    one, other = (Tally.of(100.0 * (np.random.default_rng(s).random(30) < 0.5)) for s in (0, 1))
    many = (Tally(50 * each.part, 50 * each.whole) for each in (one, other))
    assert paired(*many) == pytest.approx(paired(one, other))


def test_seeds_add_welchs_interval():
    seeds = ([60, 70, 83], [55, 57])
    one, other = (Tally.of(np.full(30, np.mean(each))) for each in seeds)
    expected = tuple(stats.ttest_ind(*seeds, equal_var=False).confidence_interval())
    assert paired(one, other, seeds=seeds) == pytest.approx(expected)


def test_a_tally_of_classes_is_their_mean_iou_pooled_over_images():
    truth, guess = np.random.default_rng(0).integers(3, size=(2, 10, 50, 1))
    true, given = truth == np.arange(4), guess == np.arange(4)  # the last class never occurs
    tally = Tally(100.0 * (true & given).sum(1), (true | given).sum(1))
    expected = jaccard_score(truth.ravel(), guess.ravel(), average="macro")
    assert tally.value == pytest.approx(100 * expected)


def test_stored_intervals_are_those_of_the_first_release_on_as_many_draws(monkeypatch):
    monkeypatch.setattr("objlens.metrics.intervals.RESAMPLES", 2000)
    right = np.random.default_rng(1).random(131) > 0.5
    accuracy = accuracy_interval(right, np.arange(131) // 3)
    monkeypatch.setattr("objlens.metrics.intervals.RESAMPLES", 10_000)
    values = np.random.default_rng(1).random(131)
    counts = np.column_stack([values > 0.5, np.ones(131)])
    [share] = with_intervals(
        counts, lambda sums: {"share": percent(*sums)}, strata=[*"ab" * 66][1:]
    )
    found = [
        *bootstrap_interval(values),
        *bootstrap_interval(100.0 * (values > 0.6)),
        *accuracy,
        *(share.low, share.high),
    ]
    released = [0.45413, 0.54936, 32.06107, 48.85496, 41.22137, 58.46947, 41.22137, 58.01527]
    assert found == pytest.approx(released, abs=1e-5)
