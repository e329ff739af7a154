"""Positions, boxes, displacements and bandwidths on the globe, against spherical trigonometry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from densify._core.densities import sphere
from densify._core.densities.sphere import (
    bounding_corners,
    cartesian,
    degrees,
    east_and_north,
    spherical_bandwidth,
)
from densify._core.ordering import subsample
from densify._core.weights import RowWeights
from tests.core.answers.estimates import on_the_globe
from tests.core.bandwidths.plain import kish
from tests.core.densities.globe import R, kernels, kilometres, placed

KM_A_DEGREE = np.radians(R)


def test_points_in_space_and_their_tangents(rng):
    assert_allclose(cartesian(np.array([[0, 0], [90, 0], [5, 90.0]])), R * np.eye(3), atol=1e-9)
    positions = rng.uniform([-180, -90], [180, 90], (20, 2))
    assert_allclose(degrees(3 * cartesian(positions)), positions)
    for tangents, step in zip(east_and_north(positions), 1e-3 * np.eye(2), strict=True):
        moves = cartesian(positions + step) - cartesian(positions - step)
        assert_allclose(tangents, moves / np.linalg.norm(moves, axis=1, keepdims=True), atol=1e-7)


@pytest.mark.parametrize(
    ("longitudes", "turns"),
    [
        ([10, -40, 25], [0, 0, 0]),
        ([-100, -140, -125], [0, 0, 0]),
        ([200, 310, 250], [0, 0, 0]),
        ([170, -175, -150], [0, 1, 1]),
        ([-179, -170, -150], [1, 1, 1]),
        ([350, 5, 20], [-1, 0, 0]),
        ([359, 340, 300], [-1, -1, -1]),
    ],
    ids=str,
)
def test_a_box_around_circles_takes_the_short_way_round(longitudes, turns):
    """It lies within −180 to 360, and otherwise counts longitudes as they were given."""
    centres, radii = np.c_[longitudes, [60, -20, 35.0]], np.array([500, 900, 100.0])
    bearings = np.exp(2j * np.pi * np.arange(2000) / 2000)
    outlines = []
    for (longitude, latitude), radius, turn in zip(centres, radii, turns, strict=True):
        circle = placed((0, latitude), radius * np.c_[bearings.real, bearings.imag])
        outlines.append(circle + np.array([longitude + 360 * turn, 0]))
    expected = [np.min(outlines, axis=(0, 1)), np.max(outlines, axis=(0, 1))]
    assert_allclose(bounding_corners(centres, radii), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("centres", "corners"),
    [
        ([[10, 85], [20, 40]], [[-180, 30], [180, 90]]),
        ([[200, -85], [20, 40]], [[0, -90], [360, 50]]),
        ([[longitude, 0] for longitude in range(-170, 180, 15)], [[-180, -10], [180, 10]]),
        ([[longitude % 360, 0] for longitude in range(100, 420, 15)], [[0, -10], [360, 10]]),
    ],
)
def test_a_box_over_a_pole_or_most_of_the_way_round_takes_every_longitude(centres, corners):
    centres = np.array(centres, float)
    assert_allclose(bounding_corners(centres, np.full(len(centres), 10 * KM_A_DEGREE)), corners)


def test_the_extent_is_three_of_each_rows_bandwidths_and_the_resolution_is_one():
    rows, stretch = [[0, -70], [0, -60], [0, 0], [0, 10], [0, 65]], np.array([2, 1, 1, 1, 0.5])
    model = on_the_globe(rows, KM_A_DEGREE, stretch=stretch).smooth
    assert_allclose(np.array(model.extent())[:, 1], [-76, 66.5])
    assert_allclose(model.resolution(), [2, 1])
    assert_allclose(on_the_globe([[0, 90]], KM_A_DEGREE).smooth.resolution(), [360, 1])
    assert model.description() == "von Mises-Fisher kernel, bandwidth 111.2 km (given)"
    assert model.summary()["kernel"] == "von-mises-fisher"


def test_a_displacement_keeps_its_bearing_and_is_in_its_rows_own_bandwidths(rng):
    rows, stretch = np.array([[179.9, 50], [-30, -70]]), np.array([0.5, 3])
    model, units = on_the_globe(rows, 10, stretch=stretch).smooth, rng.normal(size=(8, 2))
    for row in (0, 1):
        expected = placed(rows[row], 10 * stretch[row] * units)
        assert kilometres(model.displaced(np.full(8, row), units), expected).max() < 1e-3


def test_scotts_rule_weighs_every_observation(rng):
    offsets, weights = rng.normal(0, [30, 10], (20, 2)), rng.uniform(1, 9, 20)
    counts = rng.integers(1, 4, 20)
    variance = np.trace(np.cov(offsets.T, fweights=counts, aweights=weights)) / 2
    expected = np.sqrt(variance) * kish(weights.repeat(counts)) ** (-1 / 6)
    for rule in ("scott", "silverman"):
        got = spherical_bandwidth(rule, placed((9, 50), offsets), RowWeights(20, weights, counts))
        assert got == pytest.approx(expected, rel=1e-4)


def test_evenly_spread_positions_get_the_oversmoothed_bandwidth():
    """On a ring of few positions, least squares would smooth more than any density needs."""
    ring = 50 * np.exp(2j * np.pi * np.arange(12) / 12)
    rows = placed((9, 50), np.c_[ring.real, ring.imag])
    expected = 1.085 * np.sqrt(50**2 / 2) * 12 ** (-1 / 6)
    assert spherical_bandwidth("lscv", rows, RowWeights(12)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("rule", ["mlcv", "lscv"])
@pytest.mark.parametrize(("n", "far"), [(40, 90), (40, 130), (40, 900), (400, 90)])
def test_validation_takes_each_position_once_with_its_mean_weight(rule, n, far, rng, monkeypatch):
    """The background, a Cauchy density worth a thousandth of a row, takes over from a far one."""
    monkeypatch.setattr(sphere, "MOST_ROWS_VALIDATED", 40)
    monkeypatch.setattr(sphere, "LOG_BANDWIDTH_PRECISION", 1e-5)
    offsets = rng.normal(0, 10, (n, 2)) + rng.choice([-30, 30], (n, 1), p=[0.3, 0.7])
    offsets[0] = 30, far
    rows, weights = placed((179.9, 50), offsets), rng.uniform(1, 3, n) ** 2
    twice = np.r_[weights[:5] / 2, weights[5:], weights[:5] * 1.25]
    counts = np.r_[np.ones(n, int), np.full(5, 2)]
    got = spherical_bandwidth(rule, np.vstack([rows, rows[:5]]), RowWeights(n + 5, twice, counts))

    some = subsample(cartesian(rows), 40)
    rows, shares = rows[some], weights[some] / weights[some].sum()
    squares = np.sum((cartesian(rows) - np.median(cartesian(rows), axis=0)) ** 2, axis=1)
    cauchy = (1 + squares / np.median(squares)) ** -1.5 / (2 * np.pi * np.median(squares))

    def loss(h):
        left_out = np.average(kernels(rows, rows, h), axis=1, weights=(1 - np.eye(40)) * shares)
        if rule == "mlcv":
            return -shares @ np.log(left_out + cauchy / 1000 / 40)
        return shares @ (kernels(rows, rows, h * np.sqrt(2)) @ shares - 2 * left_out)

    shrink = (kish(shares) / kish(weights)) ** (1 / 6)
    best = optimize.minimize_scalar(loss, bounds=(3, 20)).x
    assert got == pytest.approx(shrink * best, rel=1e-3)


def test_least_squares_allows_for_the_curve_of_the_globe(rng, monkeypatch):
    """The square of the estimate is integrated by Gauss and Legendre's rule."""
    monkeypatch.setattr(sphere, "LOG_BANDWIDTH_PRECISION", 1e-5)
    monkeypatch.setattr(sphere, "OVERSMOOTHING", 5)
    rows = placed((0, 20), rng.normal(0, 6000, (14, 2)))
    heights, areas = np.polynomial.legendre.leggauss(16)
    nodes = np.stack(np.meshgrid(np.arange(0, 360, 12), np.degrees(np.arcsin(heights))), axis=-1)

    def loss(h):
        estimate = kernels(nodes.reshape(-1, 2), rows, h).mean(axis=1).reshape(16, -1)
        left_out = np.average(kernels(rows, rows, h), weights=1 - np.eye(14))
        return 2 * np.pi * R**2 * areas @ np.mean(estimate**2, axis=1) - 2 * left_out

    best = optimize.minimize_scalar(loss, bounds=(2000, 12_000)).x
    assert spherical_bandwidth("lscv", rows, RowWeights(14)) == pytest.approx(best, rel=1e-3)
