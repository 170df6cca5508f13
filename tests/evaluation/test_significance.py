from itertools import product

import numpy as np
import pytest

from semsum.evaluation import confidence_interval, paired_test


def test_intervals_cover_the_true_mean_95_times_in_100():
    low, high = confidence_interval(np.random.default_rng(0).normal(3, 2, size=(300, 2000)))
    assert np.mean((low < 3) & (high > 3)) == pytest.approx(0.95, abs=0.015)


def test_a_column_has_the_same_interval_alone():
    scores = np.random.default_rng(0).random((50, 3))
    assert np.array(confidence_interval(scores))[:, 1] == pytest.approx(confidence_interval(scores[:, 1]))


def test_equal_systems_are_called_different_5_times_in_100():
    first, second = np.random.default_rng(0).exponential(size=(2, 40, 2000))
    assert np.mean(paired_test(first, second) < 0.05) == pytest.approx(0.05, abs=0.015)


def test_the_p_value_approaches_that_of_every_possible_swap():
    differences = np.array([0.1, 0.2, -0.3, 0.3, 0.4, 0.1, 0.0, 0.5])
    sums = np.abs(np.array(list(product([1, -1], repeat=8))) @ differences)
    exact = np.mean(sums.round(6) >= round(differences.sum(), 6))
    assert paired_test(differences, np.zeros(8), resamples=50_000) == pytest.approx(exact, abs=0.005)


def test_pairing_finds_a_small_steady_gain():
    scores = np.random.default_rng(0).normal(30, 20, size=200)
    assert paired_test(scores, scores + 0.1) < 0.01


def test_identical_systems_and_single_rows_prove_nothing():
    assert paired_test([1, 2, 3], [1, 2, 3]) == 1
    assert paired_test([100], [0]) == 1


def test_unpaired_or_missing_rows_are_refused():
    with pytest.raises(ValueError, match="same rows"):
        paired_test([1, 2], [1])
    with pytest.raises(ValueError, match="needs rows"):
        confidence_interval([])
