"""On both sides of every size at which a selector changes method, it gives like bandwidths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify._core.bandwidths import automatic, multivariate, univariate
from densify._core.bandwidths.selection import select_bandwidth
from densify._core.weights import RowWeights


def chosen(rule, x, relative=None, counts=None):
    return select_bandwidth(rule, x, RowWeights(len(x), relative, counts), ["a", "b"][: x.shape[1]])


@pytest.mark.parametrize("d", [1, 2])
def test_where_the_rule_of_thumb_gives_way_to_a_search(d, rng):
    """One sample of so few rows is all noise, so the typical ratio is tested."""
    samples = rng.normal(size=(15, automatic.FEWEST_ROWS_TO_SEARCH, d))
    ratios = [chosen("auto", x) / chosen("auto", x[1:]) for x in samples]
    assert 2 / 3 < np.median(ratios) < 3 / 2
    assert_allclose(chosen("auto", samples[0, 1:]), chosen("silverman", samples[0, 1:]), rtol=0.01)


@pytest.mark.parametrize("rule", ["auto", "lscv"])
@pytest.mark.parametrize("weighted", [False, True])
def test_where_cross_validation_takes_a_subsample(rule, weighted, rng):
    x = rng.normal(size=(multivariate.MOST_ROWS + 1, 2)) * [1, 30]
    weights = rng.uniform(0.5, 1, len(x)) if weighted else np.ones(len(x))
    assert_allclose(chosen(rule, x, weights), chosen(rule, x[1:], weights[1:]), rtol=0.05)


def test_far_beyond_that_size_the_bandwidth_still_shrinks_at_the_optimal_rate(rng):
    """For normal rows of two columns, the least squared error is near h = σ n^(−1/6)."""
    n = 16 * multivariate.MOST_ROWS
    assert np.mean(chosen("auto", rng.normal(size=(n, 2)))) == pytest.approx(
        n ** (-1 / 6), rel=0.25
    )


def test_where_counts_are_too_many_to_write_out(rng):
    steps = np.arange(-3, 3.01, 0.1)
    x = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    shares = np.exp(-np.sum(x**2, axis=1) / 2)
    fewer, more = (
        1 + rng.poisson(factor * multivariate.MOST_OBSERVATIONS * shares / shares.sum())
        for factor in (0.98, 1.02)
    )
    assert_allclose(chosen("auto", x, counts=fewer), chosen("auto", x, counts=more), rtol=0.25)


@pytest.mark.parametrize("rule", ["auto", "sj", "lscv"])
def test_where_the_bins_of_pairwise_distances_are_capped(rule, rng, monkeypatch):
    x, weights = rng.normal(size=(2000, 1)), rng.uniform(0.5, 1, 2000)
    uncapped = chosen(rule, x, weights)
    monkeypatch.setattr(univariate, "MOST_BINS", 1000)
    assert_allclose(chosen(rule, x, weights), uncapped, rtol=0.02)


def test_where_ties_become_many_enough_to_examine(rng):
    """Each tied pair adds 2/n to the mean number of rows at a row's value."""
    x, pairs = rng.normal(size=(1000, 1)), round((automatic.FEW_TIES - 1) * 1000 / 2)
    fewer, more = (np.vstack([x[:-tied], x[:tied]]) for tied in (pairs - 1, pairs + 1))
    assert_allclose(chosen("auto", fewer), chosen("auto", more), rtol=0.15)
