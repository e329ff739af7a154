"""Every path through the kernel sums, against the plain formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import densify
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.reflection import Box
from densify._core.kernels import Window
from densify._core.sums import dispatch, exact
from densify._core.sums.grid import GridSums
from densify._core.sums.pairwise import PlainExponentials, TableExponentials
from densify._core.sums.sources import Sources
from densify._options.catalogue.general import KERNEL_NAMES
from tests.reference import log_parzen

every_kernel = pytest.mark.parametrize("kernel", KERNEL_NAMES)

SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "rounded": lambda rng, shape: rng.normal(size=shape).round(1),
    "sharp edges": lambda rng, shape: rng.uniform(-2, 2, shape),
    "two bursts": lambda rng, shape: (
        rng.normal(size=shape) + 1.76e9 + 3e6 * (rng.random((shape[0], 1)) < 0.5)
    ),
    "a sentinel": lambda rng, shape: np.vstack(
        [np.full(shape[1], -999999), rng.normal(size=shape)[1:]]
    ),
}


def parzen(x, h, kernel="gaussian", tolerance=0.0, weights=None, **more):
    weights = np.ones(len(x)) if weights is None else weights
    return ParzenDensity(x, weights, Window(kernel, np.full(x.shape[1], h)), tolerance, **more)


def near_and_far(rng, x, count=120):
    offsets = rng.normal(size=(count, x.shape[1])) * np.geomspace(0.01, 30, count)[:, None]
    return x[rng.integers(len(x), size=count)] + offsets


@pytest.fixture(params=["all pairs", "tree"])
def _either_exact_path(request, monkeypatch):
    monkeypatch.setattr(exact, "PAIRS_WORTH_A_TREE", 0 if request.param == "tree" else np.inf)


@every_kernel
@pytest.mark.parametrize("d", [1, 3, 9])
@pytest.mark.usefixtures("_either_exact_path")
def test_exact_sums_with_weights_stretch_and_rows_left_out(kernel, d, rng):
    x, weights, stretch = rng.normal(size=(1200, d)), rng.random(1200), rng.uniform(0.5, 2, 1200)
    h, queries, own = 0.3 * d, near_and_far(rng, x, 60), np.arange(0, 1200, 20)
    model = parzen(x, h, kernel, weights=weights, stretch=stretch)
    expected = log_parzen(x, queries, h, kernel, weights, stretch=stretch)
    assert_allclose(model.log_density(queries), expected, rtol=1e-11, atol=1e-10)
    expected = log_parzen(x, x[own], h, kernel, weights, own, stretch)
    assert_allclose(model.log_density(x[own], own), expected, rtol=1e-11, atol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", ["gaussian", "hypercube", "exponential"])
@pytest.mark.usefixtures("_either_exact_path")
def test_exact_sums_on_awkward_data(shape, kernel, rng):
    x = SHAPES[shape](rng, (3000, 2))
    own = np.arange(0, 3000, 30)
    got = parzen(x, 0.23, kernel).log_density(x, np.arange(3000))[own]
    assert_allclose(got, log_parzen(x, x[own], 0.23, kernel, left_out=own), rtol=1e-10, atol=1e-9)


@pytest.mark.parametrize(("d", "h"), [(8, 0.4), (32, 0.7), (32, 0.1), (100, 0.05)])
def test_many_dimensions_where_densities_underflow(d, h, rng):
    x, queries = rng.normal(size=(2000, d)), rng.normal(size=(300, d))
    assert_allclose(
        parzen(x, h).log_density(queries)[:40], log_parzen(x, queries[:40], h), rtol=1e-11
    )


@pytest.mark.parametrize("exp", [PlainExponentials(), TableExponentials()])
def test_exponentials(exp, rng):
    exponents = rng.uniform(-690, 15, (50_000, 1))
    assert_allclose(exp.row_sums(exponents * exp.scale, True), np.exp(exponents[:, 0]), rtol=3e-13)
    assert exp.row_sums(np.array([[-np.inf, -1e9]]), True) < 1e-300


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("d", "h"), [(1, 0.05), (2, 0.2), (3, 0.6)])
def test_the_tolerance_holds_at_every_query(shape, d, h, rng, monkeypatch):
    monkeypatch.setattr(dispatch, "ROWS_WORTH_TAIL_SUMS", 0)
    x, weights = SHAPES[shape](rng, (12_000, d)), rng.random(12_000) ** 3
    model, queries = parzen(x, h, tolerance=1e-4, weights=weights), near_and_far(rng, x)
    assert_allclose(
        model.log_density(queries), log_parzen(x, queries, h, weights=weights), 1e-12, 1e-4
    )
    left_out = model.log_density(x, np.arange(len(x)))
    own = np.argsort(left_out)[np.r_[:40, 40 : len(x) : 300]]
    assert_allclose(left_out[own], log_parzen(x, x[own], h, "gaussian", weights, own), 1e-12, 1e-4)


@pytest.mark.parametrize(
    ("d", "tolerance"), [(1, 1e-8), (1, 1e-4), (2, 1e-2), (2, 1e-4), (2, 1e-7), (3, 1e-4)]
)
def test_the_grids_error_bound_is_a_bound_and_is_useful(d, tolerance, rng):
    """Copies of a few points are the worst case: their errors cannot average out."""
    points = rng.normal(size=(4, d))
    sources = Sources(Window("gaussian", np.ones(d)), points.repeat(2000, axis=0), np.ones(8000))
    queries = rng.normal(size=(3000, d)) * 3
    sums, bounds = GridSums(sources, tolerance).read(queries)
    truth = 2000 * np.exp(-((queries[:, None] - points) ** 2).sum(axis=2) / 2).sum(axis=1)
    assert np.all(np.abs(sums - truth) <= bounds)
    assert np.all((bounds < tolerance * truth)[truth > 2000])


@every_kernel
@pytest.mark.parametrize("shape", ["normal", "rounded", "a sentinel"])
def test_one_column_by_running_totals(kernel, shape, rng):
    x, weights = SHAPES[shape](rng, (6000, 1)), rng.random(6000)
    model, own = parzen(x, 0.2, kernel, 1e-6, weights), np.arange(0, 6000, 100)
    queries = near_and_far(rng, x)
    assert_allclose(
        model.log_density(queries), log_parzen(x, queries, 0.2, kernel, weights), 1e-12, 1e-6
    )
    assert_allclose(
        model.log_density(x[own], own),
        log_parzen(x, x[own], 0.2, kernel, weights, own),
        1e-12,
        1e-6,
    )


@pytest.mark.parametrize(("n", "tolerance"), [(200, 1e-10), (8000, 1e-4)])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_bounds_add_the_mirrored_rows(n, tolerance, kernel, rng):
    x, own = np.abs(rng.normal(size=(n, 2))), np.arange(0, n, n // 50)
    model = parzen(x, 0.2, kernel, tolerance, bounds=Box(np.zeros(2), np.full(2, np.inf)))
    mirrored = np.vstack([x * [a, b] for a in (1, -1) for b in (1, -1)])
    queries = np.abs(near_and_far(rng, x))
    assert_allclose(
        model.log_density(queries),
        log_parzen(mirrored, queries, 0.2, kernel) + np.log(4),
        1e-12,
        tolerance,
    )
    expected = log_parzen(mirrored, x[own], 0.2, kernel, left_out=own[:, None] + n * np.arange(4))
    assert_allclose(model.log_density(x[own], own), expected + np.log(4), 1e-12, tolerance)


@pytest.mark.parametrize(("n", "d"), [(3000, 8), (40_000, 2)])
def test_jobs_do_not_change_a_bit(n, d, rng):
    x = rng.normal(size=(n, d))
    one, three = (densify.fit_parzen(x, bandwidth=0.3, jobs=jobs).log_density(x) for jobs in (1, 3))
    assert np.array_equal(one, three)


def test_the_bound_holds_where_a_splines_weight_rounds_below_zero(rng):
    """That needs a lone row that all but falls on a node, so many lone rows are tried."""
    points = 24 * np.arange(-800, 800) + rng.random(1600)
    sources = Sources(Window("gaussian", np.ones(1)), points.repeat(4)[:, None], np.ones(6400))
    offsets = np.arange(-11, 11, 0.05)
    sums, bounds = GridSums(sources, 1e-4).read((points[:, None] + offsets).reshape(-1, 1))
    assert np.all(
        np.abs(sums - np.tile(4 * np.exp(-(offsets**2) / 2), 1600)) <= bounds + 1e-10 * sums
    )
