"""Ties, rounding steps, spreads and search ranges."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from densify._core.bandwidths import preparation, rules
from densify._core.bandwidths.preparation import (
    Interval,
    close_empty_stretches,
    prepare,
    regular_step,
    scales,
    unrolled,
)
from densify._core.weights import RowWeights
from tests.core.bandwidths.plain import kish, normal_scores, table_of


def prepared(*columns, relative=None, counts=None):
    x = np.column_stack(columns).astype(float)
    return prepare(x, RowWeights(len(x), relative, None if counts is None else np.array(counts)))


def counts_by_point(data):
    return dict(zip(map(tuple, data.x.tolist()), data.weights.observations.tolist(), strict=True))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("counted", [False, True])
def test_a_frequency_table_adds_up_the_observations_of_each_value(weighted, counted, rng):
    x = rng.integers(0, 12, 40) ** 2 / 7
    weights = rng.uniform(1, 9, 40) if weighted else np.ones(40)
    counts = rng.integers(1, 4, 40) if counted else np.ones(40, int)
    table = table_of(x, weights if weighted else None, counts if counted else None)
    each = weights.repeat(counts) / weights.max()
    expected = pd.DataFrame({"n": 1, "w": each, "w2": each**2}).groupby(x.repeat(counts)).sum()
    assert_array_equal(table.values, expected.index)
    assert_allclose(np.c_[table.counts, table.weights, table.squares], expected)
    assert table.size == pytest.approx(kish(each))
    assert_allclose(table.row_weights.relative, expected.w / expected.n)
    assert_array_equal(table.row_weights.observations, expected.n)
    thinned = table.thinned_to(np.ones(len(expected)))
    assert_allclose(
        np.c_[thinned.counts, thinned.weights, thinned.squares], expected.div(expected.n, axis=0)
    )


@pytest.mark.parametrize("unit", [2.0**-60, 1, 2.0**60])
def test_only_values_that_differ_by_round_off_are_one(unit):
    x = np.array([-1e15, 0.1, 0.2, 10.3 - 10.1, 0.3, 0.3 + 1e-7, 0.4, 0.5, 1e15]) * unit
    assert table_of(x).counts.tolist() == [1, 1, 2, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("draw", [stats.uniform, stats.cauchy])
def test_the_spread_is_the_lesser_of_sigma_and_the_scaled_iqr(draw, rng):
    x, counts = draw.rvs(size=30, random_state=rng), rng.integers(1, 5, 30)
    rows = x.repeat(counts)
    expected = min(rows.std(ddof=1), stats.iqr(rows) / 1.349)
    assert table_of(x, counts=counts).spread() == pytest.approx(expected)


def test_weighted_moments_are_numpys_for_the_expanded_rows(rng):
    x, weights, counts = rng.normal(size=(9, 3)), rng.uniform(1, 9, 9), rng.integers(1, 4, 9)
    both = RowWeights(9, 1e200 * weights, counts)
    deviations = rules.deviations(x, both)
    assert_allclose(deviations.T @ deviations, np.cov(x.T, fweights=counts, aweights=weights))
    assert rules.effective_size(both) == pytest.approx(kish(weights.repeat(counts)))


@pytest.mark.parametrize("ascending", [False, True])
def test_a_weighted_quantile_puts_each_observation_at_the_middle_of_its_weight(ascending, rng):
    x = np.arange(12.0) ** 2 if ascending else rng.integers(0, 5, 12) ** 2.0
    weights, counts, levels = rng.uniform(1, 9, 12), rng.integers(1, 4, 12), np.linspace(0, 1, 41)
    values, each = np.array(sorted(zip(x, weights, strict=True))).T
    for copies in (None, counts):
        times = 1 if copies is None else copies[np.lexsort((weights, x))]
        middles = np.cumsum(each.repeat(times)) - each.repeat(times) / 2
        expected = np.interp(levels, (middles - middles[0]) / np.ptp(middles), values.repeat(times))
        got = rules.interpolated_quantiles(x, RowWeights(12, weights, copies), list(levels))
        assert_allclose(got, expected, atol=1e-12)


@pytest.mark.parametrize("centre", [1, 9, 14, 23])
def test_a_circle_is_cut_opposite_its_weighted_mean_direction(centre, rng):
    x, weights = rng.normal(centre, 4, 30) + 24 * rng.integers(-2, 3, 30), rng.random(30) ** 3
    angles = x * np.pi / 12
    mean = np.arctan2(weights @ np.sin(angles), weights @ np.cos(angles)) * 12 / np.pi
    start = (mean + 12) % 24
    values, interval = unrolled(x, weights, 24)
    assert_allclose([interval.low, interval.high], [start, start + 24])
    assert interval.wraps
    assert_allclose(values, start + (x - start) % 24)


def test_a_circle_with_no_mean_direction_is_cut_at_0():
    values, interval = unrolled(np.array([1.0, 9, -7]), np.ones(3), 24)
    assert (values.tolist(), interval) == ([1, 9, 17], Interval(0, 24, wraps=True))


def test_a_step_is_regular_if_many_spacings_keep_it(rng):
    def step(spacings):
        return regular_step(np.cumsum(rng.permutation(np.r_[spacings, 1000])))

    assert step([0.25] * 20 + [0.75] * 80) == 0.25
    assert step([0.01] * 3 + [0.25] * 20 + [0.75] * 77) == pytest.approx(0.25)
    assert step([0.25] * 12 + [0.75] * 88) == 0
    assert step([0.01] * 9 + [0.25] * 9 + [0.75] * 82) == 0


def test_empty_stretches_are_shortened_and_the_order_is_kept():
    closed = close_empty_stretches(np.array([1e9, -3, 100, -1, 104]), 10)
    assert_allclose(closed - closed[1], [26, 0, 12, 2, 16])


def test_the_detail_is_a_third_of_the_inverse_density_and_limits_the_spread():
    even = np.arange(100) * 0.06  # The density is 1/6.
    assert scales(even, 3) == pytest.approx((3, 2))
    assert scales(even, 1.5) == pytest.approx((1.5, 1.5))
    two_bursts = np.r_[even, even + 1e6]
    assert scales(two_bursts, 5e5) == pytest.approx((preparation.WIDEST_SPREAD * 4, 4))


def test_the_search_range_follows_the_reference_bandwidth_of_each_column(rng):
    weights, bursts = rng.uniform(1, 9, 60), np.arange(60) + 100.0 * (np.arange(60) >= 30)
    whole, flag = (2 * normal_scores(60)).round(), np.arange(60) % 2
    data = prepared(bursts, whole, flag, relative=weights)
    rate = kish(weights) ** (-1 / 7)
    assert data.detail[0] == pytest.approx(60 / 3)
    assert_allclose(data.spread[0], np.cov(bursts, aweights=weights) ** 0.5)
    least, most = data.search_range()
    assert_allclose(least[:2], [preparation.NARROWEST * 20 * rate, 2 / 3])
    assert_allclose(most, preparation.WIDEST * data.spread * rate)
    assert preparation.search_range(1, 1, 50, 0.5) == (50, 100)


def test_the_floor_is_two_thirds_of_the_step_of_a_column_with_ties(rng):
    smooth = rng.normal(size=200)
    untied, rounded = np.arange(200), (4 * smooth).round() / 4
    uneven = np.resize(np.cumsum(1.5 ** np.arange(21)), 200)  # The second of 20 spacings is 1.5².
    few = np.resize(np.arange(5) * 30, 200) * (np.arange(200) < 10)
    six = np.resize(np.arange(6) * 30, 200) * (np.arange(200) < 10)
    data = prepared(smooth, untied, rounded, uneven, few, six)
    scott = few.std(ddof=1) * 200 ** (-1 / 10)
    assert_allclose(data.floor, [0, 0, 1 / 6, 2 / 3 * 1.5**2, scott, 20])
    assert_allclose(prepared(few).floor, [20])
    assert_allclose(prepared(smooth, np.resize([0, 1, 10], 200)).floor[1], 2 / 3)


def test_duplicates_of_unrounded_rows_count_once_with_their_mean_weight(rng):
    x, copies = rng.normal(size=(50, 2)), rng.integers(1, 4, 50)
    rows = np.arange(50).repeat(copies)
    weights, counts = rng.uniform(1, 9, len(rows)), rng.integers(1, 4, len(rows))
    data = prepared(*x[rows].T, relative=weights, counts=counts)
    assert counts_by_point(data) == dict.fromkeys(map(tuple, x.tolist()), 1)
    assert data.floor.tolist() == [0, 0]
    means = np.bincount(rows, weights * counts) / np.bincount(rows, counts)
    got = data.weights.relative[np.argsort(data.x[:, 0])]
    assert_allclose(got, means[np.argsort(x[:, 0])] / weights.max())


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("shape", [(40,), (9, 7), (4, 5, 3)])
def test_ties_are_kept_as_far_as_the_points_one_step_away_explain(shape, copies, rng):
    """Copies of the whole table explain nothing."""
    cells = np.argwhere(rng.random(shape) < 0.6)
    counts = rng.choice([1, 2, 3, 5, 900], len(cells), p=[0.3, 0.3, 0.1, 0.1, 0.2])
    adjacent = np.max((np.abs(cells[:, None] - cells).sum(axis=2) == 1) * counts, axis=1)
    most = 1 + preparation.CREDIBLE_RATIO * (adjacent + int(np.median(adjacent)))
    x = cells * [0.25, 8, 2][: len(shape)]
    expected = dict(zip(map(tuple, x.tolist()), np.minimum(counts, most), strict=True))
    order = rng.permutation(len(x))
    assert counts_by_point(prepared(*x[order].T, counts=copies * counts[order])) == expected
