"""ARI against scikit-learn; SC, mSC and MSE against worked examples."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.metrics import adjusted_rand_score

from objlens.metrics.segmentation import (
    covering,
    foreground_ari,
    segmentation_scores,
    squared_error,
)
from objlens.representations.segments import segments


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.data(), array_shapes(min_dims=2, max_dims=2, max_side=7))
def test_ari_is_scikit_learns_on_the_foreground(data, shape):
    truth, predicted = (
        data.draw(arrays(np.uint8, shape, elements=st.integers(0, most), fill=st.nothing()))
        for most in (data.draw(st.sampled_from([0, 1, 2, 5, 255])) for _ in range(2))
    )
    expected = adjusted_rand_score(truth[truth > 0], predicted[truth > 0])
    assert foreground_ari(truth, predicted) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("truth", "predicted", "expected"),
    [
        ([0, 0, 0, 0], [0, 1, 2, 3], 1),  # no object
        ([0, 1, 0, 0], [0, 1, 2, 3], 1),  # one pixel
        ([0, 1, 1, 1], [0, 2, 2, 2], 1),  # one object, whole
        ([0, 1, 1, 1], [0, 2, 2, 1], 0),  # one object, split
        ([1, 1, 2, 2], [0, 0, 0, 0], 0),  # one segment
        ([1, 2, 3, 4], [3, 2, 1, 0], 1),  # every pixel apart
        ([1, 1, 2, 2], [0, 1, 0, 1], -0.5),
    ],
)
def test_ari_is_never_nan(truth, predicted, expected):
    truth, predicted = np.array([truth]), np.array([predicted])
    assert adjusted_rand_score(truth[truth > 0], predicted[truth > 0]) == pytest.approx(expected)
    assert foreground_ari(truth, predicted) == expected


def test_ari_does_not_overflow_on_a_large_image():
    random = np.random.default_rng(0)
    truth = random.integers(1, 3, (700, 700)).astype(np.uint8)
    predicted = np.where(random.random(truth.shape) < 0.8, truth, 0)
    expected = adjusted_rand_score(truth.ravel(), predicted.ravel())
    assert foreground_ari(truth, predicted) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("truth", "predicted", "sc", "msc"),
    [
        # Object 1 (4 pixels) meets a segment of 3 inside it: 3/4. Object 2 (2 pixels) lies in a
        # segment of 5, which takes in the background too: 2/5.
        ([1, 1, 1, 1, 2, 2, 0, 0], [7, 7, 7, 3, 3, 3, 3, 3], (3 + 0.8) / 6, (0.75 + 0.4) / 2),
        # Both objects take the only segment: 1/4 and 3/4. Object 2 is hidden, and skipped.
        ([1, 3, 3, 3], [0, 0, 0, 0], (0.25 + 2.25) / 4, 0.5),
        ([0, 0, 1, 2], [5, 4, 0, 1], 1, 1),
        ([0, 0], [0, 1], 0, 0),
    ],
)
def test_covering_equals_worked_examples(truth, predicted, sc, msc):
    truth, predicted = np.array([truth]), np.array([predicted])
    assert covering(truth, predicted) == pytest.approx((sc, msc))
    scores = segmentation_scores(truth, predicted)
    assert (scores["sc"], scores["msc"]) == pytest.approx((100 * sc, 100 * msc))


def test_the_squared_error_is_taken_after_clamping():
    image, drawn = np.array([0.0, 0.5, 1.0, 0.5]), np.array([-3.0, 0.25, 2.0, 9.0])
    assert squared_error(image, drawn) == (0.25**2 + 0.5**2) / 4


def test_masks_are_resized_before_the_strongest_is_taken():
    left = torch.tensor([[1.0, 0.4]])
    masks = torch.stack([left, 1 - left])[None]
    # Resized, the first mask is 1, 0.85, 0.55 and 0.4. Resized labels would be 0, 0, 1, 1.
    assert segments(masks, (2, 4)).tolist() == [[[0, 0, 0, 1]] * 2]
