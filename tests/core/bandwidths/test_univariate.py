"""Binned pairwise distances, and the selectors that use them, against sums over every pair."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from densify._core.bandwidths import univariate
from densify._core.bandwidths.preparation import Interval
from densify._core.bandwidths.univariate import (
    PairDistances,
    least_squares,
    sheather_jones,
    shrunk_least_squares,
)
from tests.core.bandwidths.plain import PlainPairs, normal_scores, table_of

INTERVALS = {
    "line": (Interval(), lambda x: [x]),
    "floor": (Interval(2, np.inf), lambda x: [x, 4 - x]),
    "cap": (Interval(-np.inf, 9), lambda x: [x, 18 - x]),
    "both": (Interval(2, 9), lambda x: [y + turn for y in (x, 4 - x) for turn in (-14, 0, 14)]),
    "circle": (Interval(2, 9, wraps=True), lambda x: [x + 7 * turn for turn in range(-2, 3)]),
}


@pytest.fixture(params=INTERVALS)
def binned_and_plain(request, rng):
    """Rows from 2 to 9 with weights and counts, more of them near the low end."""
    interval, images = INTERVALS[request.param]
    x = np.r_[2.1 + rng.exponential(0.6, 20), 8.7 - rng.exponential(0.8, 10)]
    weights, counts = rng.uniform(1, 4, 30), 1 + (np.arange(30) % 7 == 0)
    pairs = PairDistances.of(table_of(x, weights, counts), 0.004, 2, interval)
    x = x.repeat(counts)
    return pairs, PlainPairs(x, weights.repeat(counts), images(x))


@pytest.mark.parametrize("derivative", [0, 4, 6])
def test_sums_of_a_kernels_derivatives(binned_and_plain, derivative):
    pairs, plain = binned_and_plain
    for h in (0.3, 2):
        expected = plain.total(h, derivative)
        assert pairs.total(h, derivative, with_self=True) == pytest.approx(expected, rel=1e-3)


def test_least_squares_scores_and_their_minimum(binned_and_plain):
    pairs, plain = binned_and_plain
    candidates = np.array([0.1, 0.4, 2])
    expected = [plain.least_squares_score(h) for h in candidates]
    assert_allclose(pairs.least_squares_scores(candidates), expected, rtol=1e-3)
    best = optimize.minimize_scalar(plain.least_squares_score, bounds=(0.2, 2)).x
    assert least_squares(pairs, 0.2, 2) == pytest.approx(best, rel=1e-3)
    assert least_squares(pairs, 1.9, 2) == pytest.approx(1.9)


def test_sheather_jones_solves_its_equation_or_stops_at_an_end(binned_and_plain):
    pairs, plain = binned_and_plain
    root = plain.sheather_jones(1.7)
    assert sheather_jones(pairs, 1.7, 0.05, 2) == pytest.approx(root, rel=1e-4)
    assert sheather_jones(pairs, 1.7, 1.1 * root, 2) == pytest.approx(1.1 * root)
    assert sheather_jones(pairs, 1.7, 0.05, 0.9 * root) == pytest.approx(0.9 * root)


def test_sheather_jones_takes_the_largest_root():
    """Ties give the equation another root, below the distance between the values."""
    x, counts = normal_scores(60).round(1), np.full(60, 2)
    plain = PlainPairs(x.repeat(counts), np.ones(120))
    pairs = PairDistances.of(table_of(x, counts=counts), 0.001, 1)
    largest = plain.sheather_jones(1, least=0.1)
    assert sheather_jones(pairs, 1, 0.001, 1) == pytest.approx(largest, rel=1e-4)


def test_the_blend_is_the_posterior_mean_of_log_h(binned_and_plain):
    pairs, plain = binned_and_plain
    assert shrunk_least_squares(pairs, 0.7, 0.05, 2) == pytest.approx(
        plain.blend(0.7, 0.05, 2), rel=1e-3
    )


@pytest.mark.parametrize(("name", "sheets"), [("circle", 1), ("both", 2)])
def test_the_spectrum_and_the_estimate_on_a_closed_interval(name, sheets, rng):
    """Between mirrors, the rows and their images lie on a circle of twice the length."""
    interval, images = INTERVALS[name]
    x, shares = rng.uniform(2, 9, 25), rng.dirichlet(np.ones(25))
    pairs = PairDistances.of(table_of(x, shares), 0.002, 1, interval)
    frequencies = 2 * np.pi * np.arange(12) / (7 * sheets)
    assert_allclose(pairs.frequencies[:12], frequencies)
    waves = np.exp(1j * np.outer(frequencies, x - 2)) @ shares
    power = np.abs(waves) ** 2 if interval.wraps else 2 * waves.real**2
    assert_allclose(pairs.power[:12], power / (shares @ shares), atol=1e-3)
    heights = pairs.estimate(0.3)
    places = x.min() + np.linspace(0, 7 * sheets, len(heights), endpoint=False)
    expected = sum(stats.norm.pdf(places[:, None], own, 0.3) @ shares for own in images(x))
    assert_allclose(heights, expected, atol=1e-5)
    assert np.diff(places).max() < 0.3 / 2


def test_a_far_row_costs_the_near_pairs_no_precision(rng):
    x = np.r_[rng.normal(size=20), 1e9]
    pairs = PairDistances.of(table_of(x), 0.01, 0.5)
    assert pairs.total(0.5, with_self=True) == pytest.approx(
        PlainPairs(x, np.ones(21)).total(0.5), rel=1e-4
    )


def test_the_bins_are_bounded_however_narrow_the_search(rng, monkeypatch):
    monkeypatch.setattr(univariate, "MOST_BINS", 1000)
    x = rng.uniform(0, 10, 200)
    assert PairDistances.of(table_of(x), 1e-4, 0.1).step == pytest.approx(np.ptp(x) / 1000)
