"""Counts give what the repeated rows would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify._core.weights import RowWeights, median, quantiles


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


def test_a_part_with_no_weights_or_counts_joins_with_ones():
    joined = RowWeights.joined([RowWeights(1, np.array([3.0])), RowWeights(1, None, np.array([2]))])
    assert (joined.relative.tolist(), joined.counts.tolist()) == ([3, 1], [1, 2])
    assert RowWeights.joined([RowWeights(2), RowWeights(3)]) == RowWeights(5)


@pytest.mark.parametrize(
    ("relative", "counts", "mass"),
    [([1, 7], None, [0.25, 1.75]), (None, [3, 1], [3, 1]), ([2, 10], [3, 1], [1.5, 2.5])],
)
def test_mass_adds_up_to_the_observations(relative, counts, mass):
    weights = RowWeights(2, relative and np.array(relative, float), counts and np.array(counts))
    assert_allclose([weights.mass, weights.uneven_mass], [mass, mass])
    assert np.isnan(weights.take(slice(0)).mean(np.empty(0)))


@pytest.mark.parametrize("rows", [1, 2, 7, 40])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_unweighted_quantiles_and_medians_leave_out_missing_values(rows, has_gaps, rng):
    known, levels = rng.normal(size=rows), [0, 0.25, 0.5, 0.6, 1]
    column = np.r_[np.nan, known, np.nan] if has_gaps else known
    expected = np.quantile(known, levels, method="averaged_inverted_cdf")
    assert_allclose(quantiles(column, None, levels), expected)
    assert median(column, None) == np.median(known)


@pytest.mark.parametrize("unit", [1e-20, 0.1, 1e20])
def test_a_median_between_two_values_is_their_mean_in_any_unit_of_mass(unit):
    column = np.array([9, np.nan, 1, 2, 20])
    assert median(column, unit * np.array([2, 50, 1, 2, 1])) == 5.5
    assert median(column, unit * np.array([2, 50, 1, 2, 1.01])) == 9


def test_no_values_have_no_median():
    assert np.isnan([median(np.empty(0), None), median(np.full(2, np.nan), np.ones(2))]).all()
