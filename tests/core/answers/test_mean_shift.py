"""The slopes that rows climb, the ways between places, and the saddles between basins."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, sparse

from densify._core.answers import mean_shift
from densify._core.answers.mean_shift import LogDensity, MeanShiftBasins, SphericalLogDensity
from densify._core.densities.reflection import Box
from densify._core.densities.sphere import east_and_north
from tests.core.answers.estimates import made, on_the_globe
from tests.core.densities.globe import kilometres, placed

INF = np.inf


@pytest.mark.parametrize("d", [2, 4])
@pytest.mark.parametrize("case", ["plain", "biweight", "adaptive", "bounded", "far apart"])
def test_the_gradient_is_in_units_of_the_kernels_deviation(case, d, rng, monkeypatch):
    monkeypatch.setattr(mean_shift, "PAIRS_IN_A_TILE", 40)
    h, rows = np.array([0.7, 2, 1, 3])[:d], rng.random((20, d))
    rows[:3] += 1e8 * (case == "far apart")
    more = {
        "biweight": {"kernel": "biweight"},
        "adaptive": {"stretch": rng.uniform(0.5, 2, 20)},
        "bounded": {"bounds": (0, INF)},
    }.get(case, {})
    tilt = linalg.sqrtm(0.4 + 0.6 * np.eye(d))
    estimate = made(rows, h, weights=rng.uniform(1, 9, 20), tilt=tilt, **more)
    estimate = replace(estimate, logged=np.arange(d) == 1)
    basis = tilt * h / np.sqrt(d + 6 if case == "biweight" else 1)
    density, z = LogDensity(estimate), rows[:5] + 0.05
    rises = [estimate.log_height(z + way) - estimate.log_height(z - way) for way in 1e-3 * basis]
    values, slopes = density.value_and_gradient(z)
    assert_allclose(values, estimate.log_height(z))
    assert_allclose(slopes, np.transpose(rises) / 2e-3, atol=1e-3)
    steps = rng.random((5, d))
    assert_allclose(density.moved(z, steps) - z, steps @ basis, atol=1e-7)
    assert_allclose(density.units(z + steps @ basis) - density.units(z), steps, atol=1e-6)


def test_on_the_globe_the_gradient_is_a_tangent_in_bandwidths(rng):
    offsets, z = rng.normal(0, 2, (10, 2)), np.array([[179.99, 60]])
    estimate = on_the_globe(placed(z[0], offsets), 3)
    density = SphericalLogDensity(estimate, estimate.smooth)
    shift = np.average(offsets, axis=0, weights=np.exp(-np.sum(offsets**2, axis=1) / 18))
    _, slopes = density.value_and_gradient(z)
    assert_allclose(slopes[0], shift @ np.vstack(east_and_north(z)) / 3, atol=1e-6)
    assert kilometres(density.moved(z, slopes), placed(z[0], shift[None])) < 1e-4
    end = placed(z[0], np.array([[40, 30.0]]))
    point = density.between(z, end, np.array([0.2]))
    assert_allclose([kilometres(point, z), kilometres(point, end)], [[10], [40]], 1e-4)
    assert_allclose(np.linalg.norm(density.unrolled(z) - density.unrolled(end)), 50 / 3, 1e-4)


@pytest.fixture
def mixed():
    """A period of 24, bounds at 1 and 9, and a log scale from 1."""
    estimate = made([[23, 2, 2], [1, 8, 3]], np.array([0.5, 2, 1]))
    bounds = Box(np.array([-INF, 1, 1]), np.array([INF, 9, INF]))
    smooth = replace(estimate.smooth, bounds=bounds, periods=np.array([24, INF, INF]))
    return LogDensity(replace(estimate, smooth=smooth, logged=np.array([False, False, True])))


def test_a_step_wraps_reflects_or_stops_on_a_log_axis(mixed):
    z = mixed.moved(np.array([[23, 8, 2.0]]), np.array([[6, 2, -4.0]]))
    assert_allclose(z, [[2, 6, 1]])
    assert mixed.value_and_gradient(z)[1][0, 2] == pytest.approx(0, abs=1e-6)


def test_ways_and_distances_go_the_short_way_round_a_period(mixed):
    starts, ends = np.array([[23, 2, 2], [1, 2, 2.0]]), np.array([[3, 6, 3], [21, 2, 2.0]])
    points = mixed.between(starts, ends, np.array([0.75, 0.5]))
    assert_allclose(points, [[2, 5, 2.75], [23, 2, 2]])
    near = mixed.unrolled(np.array([[23.95, 2, 2], [0.05, 2.8, 2.4]]))
    assert np.linalg.norm(near[0] - near[1]) == pytest.approx(0.6, rel=1e-4)


def test_a_peak_that_all_but_touches_a_bound_is_put_on_it(mixed):
    z = np.array([[24 - 1e-5, 1 + 1e-5, 1.1], [1e-5, 9 - 1e-5, 1 + 1e-5], [23.9, 8.9, 7]])
    assert mixed.snapped_to_bounds(z).tolist() == [[0, 1, 1.1], [0, 9, 1], [23.9, 8.9, 7]]


def test_the_lowest_of_evenly_spaced_points_on_each_way():
    density = LogDensity(made([[0, 0], [10, 0]]))
    starts, ends = np.array([[0, 0], [0, 0], [10, 4.0]]), np.array([[10, 0], [8, 0], [10, 0.0]])
    places, log_heights = density.lowest_between(starts, ends, np.array([1, 4, 3]))
    assert_allclose(places, [[5, 0], [4.8, 0], [10, 3]])
    assert_allclose(log_heights, density.estimate.log_height(places))


def best_saddles(estimate):
    """For each pair of peaks, numbered from left to right, the log height of its best saddle."""
    basins = MeanShiftBasins(estimate)
    pairs, saddles = basins.saddles()
    numbers = np.argsort(np.argsort(basins.peaks[:, 0]))
    best = np.full((len(numbers),) * 2, -INF)
    np.maximum.at(best, tuple(np.sort(numbers[pairs], axis=1).T), estimate.log_height(saddles))
    return best


@pytest.mark.parametrize("width", [0.1, 1.0])
def test_the_saddle_between_unequal_heaps_is_the_lowest_point_between_them(width):
    places, stretch = width * np.array([0, 4.5, 13]), np.full(3, width)
    estimate = made(np.c_[places, np.zeros(3)], weights=[40, 1, 300], stretch=stretch)
    for left in (0, 1):
        lowest = optimize.minimize_scalar(
            lambda x: estimate.log_height(np.array([[x, 0]]))[0],
            bounds=places[left : left + 2] + width * np.array([1.5, -0.8]),
        ).fun
        assert lowest - 1e-6 < best_saddles(estimate)[left, left + 1] < lowest + 0.5


def test_a_saddle_follows_a_ridge_that_bends():
    """Along an arc the weight dips to a third, and the straight way between the peaks is empty."""
    turns = np.linspace(0, np.pi, 61)
    rows, weights = 12 * np.c_[np.cos(turns), np.sin(turns)], 2 + np.cos(2 * turns)
    estimate = made(rows, weights=weights)
    [at_the_dip] = estimate.log_height(rows[[30]])
    assert best_saddles(estimate)[0, 1] == pytest.approx(at_the_dip, abs=0.01)


def test_saddles_join_every_basin_however_far_apart(rng, monkeypatch):
    monkeypatch.setattr(mean_shift, "PAIRS_IN_A_TILE", 200)
    block = 10 * np.indices((4, 3)).reshape(2, -1).T
    rows = np.vstack([block + np.array([shift, 0]) for shift in (0, 500, 1500)])
    basins = MeanShiftBasins(made(rows, weights=rng.uniform(1, 9, 36)))
    pairs, _ = basins.saddles()
    assert np.all(pairs[:, 0] != pairs[:, 1])
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), (36, 36))
    assert sparse.csgraph.connected_components(links)[0] == 1
    lengths = np.linalg.norm(np.subtract(*basins.peaks[pairs.T]), axis=1)
    assert np.all(np.diff(lengths) > -1e-3)
    assert np.sum(lengths > 100) == 2


def test_a_new_point_climbs_to_its_peak_and_not_to_the_nearest_row():
    basins = MeanShiftBasins(made([[23, 0], [4, 0]], weights=[500, 1], periods=24))
    points = np.array([[2.2, 0.5], [4, 0], [3.3, 23], [20, 1], [23, 0]])
    assert_allclose(basins.peaks[basins.of(points), 0], [23, 4, 4, 23, 23], atol=0.02)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "exponential"])
def test_narrow_kernels_that_are_close_keep_their_own_peaks(kernel):
    rows, stretch = np.array([[0, 0], [0.3, 0.1], [50, 0]]), np.array([0.03, 0.03, 3])
    basins = MeanShiftBasins(made(rows, kernel=kernel, stretch=stretch))
    assert_allclose(basins.peaks[basins.of_rows], rows, atol=1e-3)


def test_a_long_flat_top_is_one_peak(monkeypatch):
    """Two kernels that are two deviations apart have no curvature at their one peak."""
    monkeypatch.setattr(mean_shift, "MOST_STEPS", 40)  # so that the climbers end apart
    basins = MeanShiftBasins(made([[-1, 0], [1, 0]]))
    assert_allclose(basins.peaks, [[0, 0]], atol=0.1)


def test_in_a_crowd_on_the_globe_only_those_with_no_higher_neighbour_climb(rng, monkeypatch):
    monkeypatch.setattr(mean_shift, "CROWD", 10)
    disc = 6.0 * (np.indices((5, 5)).reshape(2, -1).T - 2)
    z = placed((180, 40), rng.permutation(np.vstack([disc, disc + 100, [[-300, 0]]])))
    tops = placed((180, 40), np.array([[0, 0], [100, 100], [-300, 0.0]]))
    estimate = on_the_globe(tops, 10)
    climbers, routes = SphericalLogDensity(estimate, estimate.smooth).climbers_among(z)
    nearest = kilometres(z[:, None], tops).argmin(axis=1)
    assert len(climbers) == 3
    assert kilometres(z[climbers[routes]], tops[nearest]).max() < 9
