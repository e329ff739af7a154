"""The quick paths for kernels of different widths and for distribution functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify._core.kernels import Window
from densify._core.sums import adaptive_grid, cumulative, dispatch, exact
from densify._core.sums.adaptive_grid import AdaptiveGridSums
from densify._core.sums.dispatch import OneColumnSums
from densify._core.sums.sources import Sources
from tests.core.sums.test_sums import SHAPES, every_kernel, near_and_far, parzen
from tests.reference import PROFILES, log_parzen, parzen_cdf

N = 1500


@pytest.fixture(autouse=True)
def _small_tables_take_the_quick_paths(monkeypatch):
    monkeypatch.setattr(dispatch, "ALWAYS_EXACT_ROWS", 0)
    monkeypatch.setattr(adaptive_grid, "CELLS_ALWAYS_PATCHED", 4)


def assert_close_to_plain(model, rng, tolerance):
    x, kernel, h = model.rows, model.window.kernel_name, model.window.bandwidth
    queries, own = near_and_far(rng, x, 30), np.argsort(model.stretch)[::-75]
    expected = log_parzen(x, queries, h, kernel, model.weights, stretch=model.stretch)
    assert_allclose(model.log_density(queries), expected, 1e-12, tolerance)
    expected = log_parzen(x, x[own], h, kernel, model.weights, own, model.stretch)
    assert_allclose(model.log_density(x[own], own), expected, 1e-12, tolerance)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("d", "h", "kernel"),
    [(1, 0.03, "gaussian"), (2, 0.2, "gaussian"), (1, 0.23, "biweight"), (1, 0.05, "exponential")],
)
def test_the_tolerance_holds_with_adaptive_kernels(shape, d, h, kernel, rng):
    model = parzen(SHAPES[shape](rng, (N, d)), h, kernel, 1e-4, rng.random(N) ** 3).adapted()
    assert_close_to_plain(model, rng, 1e-4)


@pytest.mark.parametrize(("d", "tolerance"), [(1, 1e-8), (2, 1e-2), (2, 1e-6), (3, 1e-4)])
def test_the_patches_error_bound_is_a_bound_and_is_useful(d, tolerance, rng):
    """A few points are the worst case: their errors cannot average out."""
    points, stretch = 3 * rng.normal(size=(6, d)), np.array([0.3, 0.59, 1, 1.4, 1.9, 2.0])
    heights, queries = rng.uniform(0.5, 1, 6), 5 * rng.normal(size=(600, d))
    sources = Sources(Window("gaussian", np.ones(d)), points, heights, stretch)
    sums, bounds = AdaptiveGridSums(sources, tolerance).read(queries)
    truth = np.exp(-((queries[:, None] - points) ** 2).sum(axis=2) / (2 * stretch**2)) @ heights
    assert np.all(np.abs(sums - truth) <= bounds)
    assert np.all((bounds < tolerance * truth)[truth > 1e-3])


@every_kernel
@pytest.mark.parametrize("widest", [1, 9])
def test_the_running_totals_error_bound_is_a_bound_and_is_useful(kernel, widest, rng):
    if kernel == "gaussian":
        kernel, widest = "exponential", 1.0001 * widest
    x, heights, stretch = (
        9 * rng.normal(size=(300, 1)),
        rng.random(300),
        rng.uniform(1, widest, 300),
    )
    queries = 20 * rng.normal(size=(1000, 1))
    sources = Sources(Window(kernel, np.ones(1)), x, heights, stretch)
    sums, bounds = OneColumnSums(sources, 1e-6).read(queries)
    truth = PROFILES[kernel](np.abs(queries - x.T) / stretch) @ heights
    assert np.all(np.abs(sums - truth) <= bounds)
    assert np.all((bounds <= 1e-6 * truth)[(truth > 0.01) | (truth == 0)])


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "exponential"])
def test_exact_sums_band_by_band(kernel, rng, monkeypatch):
    monkeypatch.setattr(exact, "PAIRS_WORTH_A_TREE", 0)
    monkeypatch.setattr(exact, "ROWS_WORTH_A_TREE", 50)
    assert_close_to_plain(parzen(rng.standard_t(2, (N, 2)), 0.1, kernel).adapted(), rng, 1e-10)


@every_kernel
@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("shape", ["heavy tails", "rounded", "two bursts"])
def test_the_cdf_is_within_a_hundredth_of_the_tolerance(kernel, adaptive, shape, rng, monkeypatch):
    x, weights = SHAPES[shape](rng, (N, 1)), rng.random(N)
    x[0] = -1e30
    stretch = rng.lognormal(0, 0.7, N) if adaptive else None
    queries = np.vstack([near_and_far(rng, x, 30), [[-1e30], [-1e31], [1e31]]])
    expected = parzen_cdf(x, queries, 0.2, kernel, weights, stretch if adaptive else 1.0)
    for tolerance, error in [(0, 1e-12), (1e-4, 1e-6)]:
        model = parzen(x, 0.2, kernel, tolerance, weights, stretch=stretch)
        assert_allclose(model.cdf(queries), expected, 0, error)


@every_kernel
def test_the_cdf_of_ordinary_rows_needs_no_exact_sums(kernel, rng, monkeypatch):
    monkeypatch.delattr(cumulative.CumulativeSums, "_exactly")
    x, queries = rng.normal(size=(N, 1)), np.linspace(-6, 6, 40)[:, None]
    model = parzen(x, 0.2, kernel, 1e-6).adapted()
    expected = parzen_cdf(x, queries, 0.2, kernel, np.ones(N), model.stretch)
    assert_allclose(model.cdf(queries), expected, 0, 1e-8)


@pytest.mark.parametrize("kernel", ["gaussian", "triangular", "exponential"])
@pytest.mark.parametrize("stretch", [None, np.linspace(0.5, 2, 9)])
def test_the_cdf_keeps_its_digits_where_most_rows_are_a_sentinel(kernel, stretch):
    x, queries = np.r_[0.1, 0.3, 0.4, 0.45, np.full(5, 1e17)][:, None], np.array([[0.2], [0.5]])
    expected = parzen_cdf(x, queries, 0.2, kernel, np.ones(9), 1.0 if stretch is None else stretch)
    assert_allclose(parzen(x, 0.2, kernel, 1e-4, stretch=stretch).cdf(queries), expected, 0, 1e-6)


@every_kernel
def test_the_cdf_of_rows_that_crowd_within_a_window(kernel, rng):
    """Nearly all the weight is on one row, so errors cannot average out."""
    x, weights = 7 + rng.random((N, 1)), np.r_[1e5, rng.random(N - 1)]
    queries = np.linspace(4, 11, 200)[:, None]
    expected = parzen_cdf(x, queries, 1.3, kernel, weights)
    assert_allclose(parzen(x, 1.3, kernel, 1e-4, weights).cdf(queries), expected, 0, 1e-6)
