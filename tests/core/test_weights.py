"""Counts give what the repeated rows would."""

import numpy as np
from numpy.testing import assert_allclose

from densify._core.weights import RowWeights


def test_counts_and_weights_give_the_statistics_of_the_repeated_rows(rng):
    values, counts, relative = rng.normal(size=9), rng.integers(1, 4, 9), rng.integers(1, 4, 9)
    weights, repeated = RowWeights(9, relative / 7, counts), values.repeat(counts * relative)
    levels = np.linspace(0, 1, 9)
    expected = np.quantile(repeated, levels, method="averaged_inverted_cdf")
    assert_allclose(weights.quantiles(values, levels), expected)
    assert_allclose(weights.mean(values), repeated.mean())
    assert_allclose([weights.size, weights.mass.sum()], counts.sum())


def test_parts_keep_one_scale_when_they_are_joined():
    weights = RowWeights(3, np.array([1.0, 2, 4]), np.array([3, 1, 1]))
    joined = RowWeights.joined([weights.take(slice(1, 3)), RowWeights(1), weights.take([0])])
    assert (joined.per_row.tolist(), joined.size) == ([2, 4, 1, 3], 6)
