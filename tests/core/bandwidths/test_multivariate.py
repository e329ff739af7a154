"""Cross-validation of a bandwidth for each column, against the optimum of the plain criterion."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, special, stats

from densify._core.bandwidths import multivariate
from densify._core.bandwidths.multivariate import CrossValidation
from densify._core.bandwidths.preparation import Interval, PreparedRows
from densify._core.ordering import subsample
from densify._core.weights import RowWeights
from tests.core.bandwidths.plain import kish

SPREAD = np.array([0.4, 30])
OPEN = [Interval()] * 2
INTERVALS = {
    "open": OPEN,
    "bounded": [Interval(2, 3.5), Interval(-np.inf, 90)],
    "one bound": [Interval(), Interval(-np.inf, 90)],
}
both_rules = pytest.mark.parametrize("rule", ["likelihood", "least_squares"])


def two_clusters(rng, n):
    x = rng.beta(2, 4, (n, 2)) * [0.6, 40]
    x[:, 1] += 15 * x[:, 0]
    x[: n // 3] += [0.8, 50]
    return [2, 90] + x * [1, -1]


def validated(rule, x, weights, counts=None, correlation=0, intervals=OPEN, ends=(0.02, 5)):
    data = PreparedRows(x, RowWeights(len(x), weights, counts), np.zeros(2), SPREAD, SPREAD)
    tilt = linalg.sqrtm([[1, correlation], [correlation, 1]]) if correlation else None
    return getattr(CrossValidation(data, tilt, intervals), rule)(*np.outer(ends, SPREAD))


def plain_optimum(rule, start, x, weights, correlation=0, intervals=OPEN):
    shares = weights / weights.sum()
    low, high = np.array([(interval.low, interval.high) for interval in intervals]).T
    cauchy = stats.cauchy.pdf(x, np.median(x, axis=0), SPREAD).prod(axis=1)

    def others_and_peak(h):
        u, v = np.moveaxis((x[:, None] - x) / h, 2, 0)
        squares = (u**2 - 2 * correlation * u * v + v**2) / (1 - correlation**2)
        peak = 1 / (2 * np.pi * h.prod() * np.sqrt(1 - correlation**2))
        inside = np.prod(special.ndtr((high - x) / h) - special.ndtr((low - x) / h), axis=1)
        return peak * (np.exp(-squares / 2) - np.eye(len(x))) @ shares / inside, peak

    def loss(log_h):
        left_out = others_and_peak(np.exp(log_h))[0] / (1 - shares)
        if rule == "likelihood":
            return -shares @ np.log(left_out + cauchy / 1000 / kish(weights))
        others, peak = others_and_peak(np.exp(log_h) * np.sqrt(2))
        return 100 * shares @ (others + shares * peak - 2 * left_out)

    return np.exp(optimize.minimize(loss, np.log(start) + 0.1).x)


@both_rules
@pytest.mark.parametrize("correlation", [0, -0.6])
@pytest.mark.parametrize("intervals", INTERVALS.values(), ids=INTERVALS)
def test_the_optimum_with_weights_a_tilt_and_bounds(rule, correlation, intervals, rng, monkeypatch):
    monkeypatch.setattr(multivariate, "PAIRS_AT_ONCE", 1000)
    x, weights = two_clusters(rng, 45), rng.uniform(1, 3, 45) ** 2
    h = validated(rule, x, weights, None, correlation, intervals)
    assert_allclose(h, plain_optimum(rule, h, x, weights, correlation, intervals), rtol=1e-3)


@both_rules
@pytest.mark.parametrize("far", [1.6, 1.8, 2, 1e13])
def test_the_optimum_with_an_outlier(rule, far, rng):
    """A row this near is shared between the kernels and the background; one this far is not."""
    x, weights = two_clusters(rng, 45), rng.uniform(1, 3, 45)
    x[0] = 2 + far, 40
    h = validated(rule, x, weights)
    assert_allclose(h, plain_optimum(rule, h, x, weights), rtol=1e-3)


@both_rules
def test_the_search_keeps_to_its_range(rule, rng):
    x, weights = two_clusters(rng, 45), np.ones(45)
    assert_allclose(validated(rule, x, weights, ends=(2, 5)), 2 * SPREAD)
    assert_allclose(validated(rule, x, weights, ends=(0.01, 0.04)), 0.04 * SPREAD)


@both_rules
def test_a_subsamples_optimum_shrinks_with_the_effective_size(rule, rng, monkeypatch):
    monkeypatch.setattr(multivariate, "MOST_ROWS", 40)
    x, weights = two_clusters(rng, 900), rng.uniform(1, 3, 900) ** 2
    some = subsample(x, 40)
    shrink = (kish(weights[some]) / kish(weights)) ** (1 / 6)
    h = validated(rule, x, weights)
    assert_allclose(h, shrink * plain_optimum(rule, h / shrink, x[some], weights[some]), rtol=1e-3)
    assert_allclose(validated(rule, x, weights, ends=(2, 5)), 2 * SPREAD)


@pytest.mark.parametrize("factor", [1, 1000])
def test_counts_are_observations_and_too_many_are_scaled_down(factor, rng, monkeypatch):
    x, weights, counts = two_clusters(rng, 60), rng.uniform(1, 3, 60), 1 + (np.arange(60) % 9 == 0)
    monkeypatch.setattr(multivariate, "MOST_OBSERVATIONS", counts.sum() - 60)
    shrink = factor ** (-1 / 6)
    h = validated("likelihood", x, weights, factor * counts)
    expected = plain_optimum("likelihood", h / shrink, x.repeat(counts, 0), weights.repeat(counts))
    assert_allclose(h, shrink * expected, rtol=1e-3)
