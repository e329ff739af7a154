"""On both sides of every size at which the sums change method, they match the plain formula."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import densify
from densify._core.kernels import Window
from densify._core.sums import dispatch, exact, grid, pairwise
from densify._core.sums.sources import NO_ROW, Sources
from tests.core.sums.test_sums import near_and_far, parzen
from tests.reference import log_parzen, parzen_cdf

both_sides = pytest.mark.parametrize("more", [0, 1])
TOLERANCE = 1e-4


def weighted_rows(rng, n, d):
    return rng.standard_t(5, (n, d)), rng.uniform(0.1, 1, n), rng.integers(1, 3, n)


def assert_matches(rng, n, d, h, kernel="gaussian", tolerance=TOLERANCE, queries=40):
    """With weights and counts, at queries near and far, and with one observation left out."""
    x, weights, counts = weighted_rows(rng, n, d)
    model = densify.fit_parzen(
        x, bandwidth=h, kernel=kernel, weights=weights, counts=counts, tolerance=tolerance
    )
    points, error = near_and_far(rng, x, queries), max(tolerance, 1e-10)
    checked = slice(None, None, max(queries // 20, 1))
    expected = log_parzen(x, points[checked], h, kernel, weights * counts)
    assert_allclose(model.log_density(points)[checked], expected, 1e-11, error)
    return model, x, weights, counts


def assert_left_out_matches(model, x, weights, counts, h, kernel="gaussian"):
    got = model.report("rows", loo=True)["log_density"].to_numpy()
    own = np.argsort(got)[np.geomspace(1, len(x), 12).astype(int) - 1]
    first_observations = (np.cumsum(counts) - counts)[own]
    repeated, each = x.repeat(counts, axis=0), weights.repeat(counts)
    expected = log_parzen(repeated, x[own], h, kernel, each, first_observations)
    assert_allclose(got[own], expected, 1e-11, TOLERANCE)


@both_sides
@pytest.mark.parametrize(
    ("d", "h", "kernel"),
    [
        (1, 0.1, "gaussian"),
        (2, 0.3, "gaussian"),
        (3, 0.8, "gaussian"),
        (1, 0.3, "epanechnikov"),
        (1, 0.1, "exponential"),
    ],
)
def test_the_rows_at_which_sums_become_approximate(d, h, kernel, more, rng):
    fitted = assert_matches(rng, dispatch.ALWAYS_EXACT_ROWS + more, d, h, kernel)
    assert_left_out_matches(*fitted, h, kernel)


@both_sides
@pytest.mark.parametrize("kernel", ["gaussian", "biweight", "exponential"])
@pytest.mark.parametrize("adaptive", [False, True])
def test_the_same_size_for_the_cdf_and_for_adaptive_kernels(kernel, adaptive, more, rng):
    x, weights, _ = weighted_rows(rng, dispatch.ALWAYS_EXACT_ROWS + more, 1)
    stretch = rng.lognormal(0, 0.5, len(x)) if adaptive else None
    model, points = parzen(x, 0.3, kernel, TOLERANCE, weights, stretch=stretch), x[:30] + 0.01
    widths = stretch if adaptive else 1.0
    expected = log_parzen(x, points, 0.3, kernel, weights, stretch=widths)
    assert_allclose(model.log_density(points), expected, 0, TOLERANCE)
    expected = parzen_cdf(x, points, 0.3, kernel, weights, widths)
    assert_allclose(model.cdf(points), expected, 0, TOLERANCE / 100)


def test_groups_on_either_side_of_that_size(rng):
    sizes = {
        "exact": dispatch.ALWAYS_EXACT_ROWS,
        "binned": dispatch.ALWAYS_EXACT_ROWS + 1,
        "rare": 3,
    }
    table = pd.DataFrame({"g": np.repeat(list(sizes), list(sizes.values()))})
    table["x"] = rng.normal(size=len(table))
    got = densify.fit_parzen(table, by="g", bandwidth=0.2).log_density(table)
    for _, own in table.groupby("g"):
        x = own[["x"]].to_numpy()
        assert_allclose(got[own.index[:20]], log_parzen(x, x[:20], 0.2), 0, TOLERANCE)


@both_sides
@pytest.mark.parametrize(("d", "h"), [(1, 0.02), (2, 0.2)])
def test_the_rows_at_which_the_tails_get_sums_of_their_own(d, h, more, rng):
    fitted = assert_matches(rng, dispatch.ROWS_WORTH_TAIL_SUMS - 1 + more, d, h)
    assert_left_out_matches(*fitted, h)


@both_sides
def test_the_rows_at_which_binning_is_shared_out(more, rng):
    assert_matches(rng, grid.CHUNK + more, 1, 0.2)


@pytest.mark.parametrize("most_nodes", [0, np.inf])
@pytest.mark.parametrize(("d", "h"), [(1, 0.1), (2, 0.3), (3, 0.8)])
def test_both_ways_of_adding_to_a_lattice(d, h, most_nodes, rng, monkeypatch):
    monkeypatch.setattr(grid, "MOST_NODES_A_TERM", most_nodes)
    monkeypatch.setattr(grid, "BINNED_AT_ONCE", 1000)
    assert_matches(rng, 6000, d, h)


@both_sides
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "exponential"])
@pytest.mark.parametrize("rows", [exact.ROWS_WORTH_A_TREE, 6000])
def test_the_sizes_at_which_exact_sums_use_a_tree(rows, kernel, more, rng):
    queries = int(exact.PAIRS_WORTH_A_TREE / rows) + more
    assert_matches(rng, rows + more, 2, 0.3, kernel, tolerance=0, queries=queries)


@both_sides
@pytest.mark.parametrize(
    ("d", "kernel"),
    [
        (dispatch.LATTICE_DIMENSIONS, "gaussian"),
        (exact.TREE_DIMENSIONS, "gaussian"),
        (exact.COMPACT_TREE_DIMENSIONS, "biweight"),
        (1, "biweight"),
    ],
)
def test_the_columns_at_which_the_method_changes(d, kernel, more, rng):
    assert_matches(rng, 5600, d + more, 0.4 * d, kernel, queries=5600)


@pytest.mark.parametrize("factor", [0.99, 1])
@pytest.mark.parametrize(
    "tolerance", [dispatch.FINEST_TOLERANCE, grid.FINEST_CUBIC_TOLERANCE * 1.01]
)
def test_the_tolerances_at_which_the_method_changes(tolerance, factor, rng):
    assert_matches(rng, 6000, 2, 0.8, tolerance=tolerance * factor)


@both_sides
@pytest.mark.parametrize("queries", [pairwise.QUERIES_WORTH_A_PRODUCT, pairwise.TILE_QUERIES])
@pytest.mark.parametrize("h", [0.01, 1])
def test_the_queries_at_which_tiles_change(h, queries, more, rng):
    rows = 2 * pairwise.BLOCK_PAIRS // pairwise.TILE_QUERIES + more  # where exp changes too
    assert_matches(rng, rows, 2, h, tolerance=0, queries=queries + more)


@pytest.mark.parametrize("spacing", [0.05, 0.5, 3])
@pytest.mark.parametrize("tolerance", [0, TOLERANCE])
def test_a_grid_that_reaches_far_into_the_tails(spacing, tolerance, rng, monkeypatch):
    """Close queries are filtered a tile at a time. Sparse ones each search for their neighbours."""
    monkeypatch.setattr(dispatch, "ROWS_WORTH_TAIL_SUMS", 0)
    monkeypatch.setattr(exact, "PAIRS_WORTH_A_TREE", 0)
    monkeypatch.setattr(exact, "ROWS_WORTH_A_TREE", 10)
    x, weights = 4 * rng.normal(size=(6000, 2)), rng.random(6000) ** 8
    steps = 15 + spacing * np.arange(-18, 18)
    points = np.stack(np.meshgrid(steps, steps + 4), axis=-1).reshape(-1, 2)
    got = parzen(x, 0.4, "gaussian", tolerance, weights).log_density(points)
    expected = log_parzen(x, points[::7], 0.4, "gaussian", weights)
    assert_allclose(got[::7], expected, 1e-12, max(tolerance, 1e-11))


@pytest.mark.parametrize("log_share", [-2, -6, -9, -12])
@pytest.mark.parametrize("queries", [pairwise.TILE_QUERIES, exact.MOST_FILTERED_QUERIES + 1])
def test_faint_rows_are_skipped_only_while_their_sum_is_negligible(
    queries, log_share, rng, monkeypatch
):
    """One row is 5 bandwidths away, and 2,000 more each add about this share of its term."""
    monkeypatch.setattr(exact, "PAIRS_WORTH_A_TREE", 0)
    heights = np.r_[1, np.full(2000, np.exp(-1))]
    far = np.sqrt(25 - 2 * (log_share + 1))
    x = np.vstack([[5, 0], [-far, 0] + 0.001 * rng.normal(size=(2000, 2))])
    points = 0.001 * rng.normal(size=(queries, 2))
    sums = exact.ExactSums(Sources(Window("gaussian", np.ones(2)), x, heights), np.log(1e-3))
    got = np.exp(sums.log_sums(points, np.full(queries, NO_ROW)))
    assert_allclose(got, np.exp(-cdist(points, x, "sqeuclidean") / 2) @ heights, 1e-3)


@pytest.mark.parametrize("log_floor", [exact.LOG_USEFUL_FLOOR - 0.1, exact.LOG_USEFUL_FLOOR, 3])
def test_a_floor_lets_only_negligible_rows_be_skipped(log_floor, rng, monkeypatch):
    monkeypatch.setattr(exact, "PAIRS_WORTH_A_TREE", 0)
    x, stretch = 15 * rng.normal(size=(1200, 2)), rng.uniform(1, 1.1, 1200)
    sources = Sources(Window("gaussian", np.ones(2)), x, np.ones(1200), stretch)
    queries = 0.1 * rng.normal(size=(50, 2))
    sums = exact.ExactSums(sources, np.log(1e-6))
    got = np.exp(sums.log_sums(queries, np.full(50, NO_ROW), np.full(50, log_floor)))
    expected = np.exp(-np.sum((queries[:, None] - x) ** 2, axis=2) / (2 * stretch**2)).sum(axis=1)
    assert_allclose(got, expected, 1e-6, 1e-6 * np.exp(log_floor))
