"""The stored intervals of scores that pool several questions or objects of each image."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import r2_score

from objlens.metrics.intervals import accuracy_interval, r2_interval


def test_intervals_resample_whole_images():
    random = np.random.default_rng(0)
    image = np.repeat(np.arange(60), random.integers(1, 9, 60))
    truth = random.normal(size=(len(image), 2))
    guess = truth + random.normal(size=(60, 2))[image] / 2
    right = (random.random(60) < 0.6)[image]

    def plain(score):
        def statistic(images):
            return 100 * score(np.concatenate([np.flatnonzero(image == i) for i in images]))

        options = {"method": "percentile", "n_resamples": 1000, "vectorized": False, "rng": 1}
        return tuple(stats.bootstrap([np.arange(60)], statistic, **options).confidence_interval)

    expected = plain(lambda rows: right[rows].mean())
    assert accuracy_interval(right, image) == pytest.approx(expected, abs=1.5)
    expected = plain(lambda rows: r2_score(truth[rows], guess[rows]))
    assert r2_interval(truth, guess, image) == pytest.approx(expected, abs=1.5)
    assert accuracy_interval([True, False], [3, 3]) == (None, None)
