"""Bounds, periods and copies, against sums over every image written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

from densify import DensifyError
from densify._core.densities import folded
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.reflection import Box, Domain, require_few_images
from densify._core.kernels import Window
from densify._core.sums.sources import NO_ROW, Sources
from tests.core.sums.test_sums import parzen
from tests.reference import PROFILES, folded_log_parzen, log_parzen, mass

every_kernel = pytest.mark.parametrize("kernel", PROFILES)
INF = np.inf


def unit_box(d):
    return Box(np.zeros(d), np.ones(d))


@every_kernel
@pytest.mark.parametrize("h", [2.0, 40.0])
def test_a_period_with_weights_stretch_and_rows_left_out(kernel, h, rng):
    x, queries = rng.uniform(-48, 72, (30, 1)), rng.uniform(-48, 72, (20, 1))
    options = {"weights": rng.random(30), "stretch": rng.uniform(0.5, 2, 30)}
    model, own = parzen(x, h, kernel, periods=np.array([24.0]), **options), np.arange(30)
    circle = (h, kernel, [0], [24], [True])
    expected = folded_log_parzen(x % 24, queries, *circle, copies=150, **options)
    assert_allclose(model.log_density(queries), expected, atol=1e-10)
    expected = folded_log_parzen(x % 24, x, *circle, copies=150, left_out=own, **options)
    assert_allclose(model.log_density(x, own), expected, atol=1e-10)


@every_kernel
@pytest.mark.parametrize("h", [3.0, 30.0])
def test_a_period_has_mass_1_and_its_cdf_and_draws_agree(kernel, h, rng):
    x = np.array([[23.5], [0.2], [1.0], [-2.0], [13.0]])
    model = parzen(x, h, kernel, weights=rng.random(5), periods=np.array([24.0])).adapted()
    edges = np.linspace(0, 24, 4801)[:, None]
    masses = np.exp(model.log_density(edges[1:] - 0.0025)) * 0.005
    assert masses.sum() == pytest.approx(1, abs=2e-3)
    assert_allclose(model.cdf(edges[48::48]), np.cumsum(masses)[47::48], atol=2e-3)
    assert_allclose(model.cdf(np.array([[0.0], [24.0]])), [0, 1], atol=1e-12)
    assert_allclose(model.cdf(np.array([[-19.0], [29.0]])), model.cdf(np.array([[5.0], [5.0]])))
    draws = model.sample(600, rng)[:, 0]
    assert np.all((draws >= 0) & (draws < 24))
    assert stats.kstest(draws, lambda t: model.cdf(t[:, None])).pvalue > 1e-4


def test_a_tiny_negative_value_wraps_to_0_and_not_to_the_period():
    domain = parzen(np.zeros((1, 1)), 1.0, periods=np.array([24.0])).domain
    assert domain.wrap(np.array([[-1e-20], [24.0], [-1.0]])).ravel().tolist() == [0, 0, 23]


@pytest.mark.parametrize(
    ("kernel", "h", "images_an_axis"),
    [
        *[(kernel, 0.6, 3) for kernel in ["tophat", "triangular", "epanechnikov", "cosine"]],
        ("exponential", 0.1, 3),
        *[("gaussian", h, cost) for h in (0.004, 0.08, 0.4) for cost in (0, INF)],
        *[("hypercube", h, cost) for h in (0.7, 2.2) for cost in (0, INF)],
    ],
)
def test_every_kind_of_column_at_once(kernel, h, images_an_axis, rng, monkeypatch):
    monkeypatch.setattr(folded, "IMAGES_THAT_COST_AN_AXIS", images_an_axis)
    monkeypatch.setattr(folded, "IMAGES_AT_ONCE", 300)
    low, high = np.array([-INF, 2, 2, -INF, -INF]), np.array([INF, 3, INF, 3, INF])
    x, own = 2 + rng.random((40, 5)), np.arange(0, 40, 4)
    options = {"weights": rng.random(40), "stretch": rng.uniform(0.7, 1.3, 40)}
    periods = np.array([1, INF, INF, INF, INF])
    model = parzen(x, h, kernel, bounds=Box(low, high), periods=periods, **options)
    wrapped = np.column_stack([x[:, 0] % 1, x[:, 1:]])
    domain = (low, np.r_[1, high[1:]], np.isfinite(periods))
    expected = folded_log_parzen(
        wrapped, x[own], h, kernel, *domain, left_out=own, copies=5, **options
    )
    assert_allclose(model.log_density(x[own], own), expected, rtol=1e-11, atol=1e-10)
    assert model.log_density(np.array([[7, 1.9, 2, 2, 2]])) == [-INF]


@pytest.mark.parametrize("tolerance", [0, 1e-4])
@pytest.mark.parametrize(("d", "h"), [(6, 0.15), (10, 0.03), (10, 0.25), (20, 0.2)])
def test_many_bounded_columns_are_a_product_of_single_ones(d, h, tolerance, rng):
    x, own = rng.beta(0.7, 1.5, (600, d)), np.arange(0, 600, 8)
    images = np.stack([x[own], -x[own]])[..., None] + 2 * np.arange(-2, 3)
    terms = np.ones((len(own), 600))
    for column in range(d):
        terms *= stats.norm.pdf(images[:, :, column, :, None], x[:, column], h).sum(axis=(0, 2))
    model = parzen(x, h, tolerance=tolerance, bounds=unit_box(d))
    assert_allclose(model.log_density(x[own]), np.log(terms.mean(axis=1)), atol=1e-10)
    terms[np.arange(len(own)), own] = 0
    assert_allclose(model.log_density(x[own], own), np.log(terms.sum(axis=1) / 599), atol=1e-10)


@pytest.mark.parametrize(("d", "kernel"), [(1, "gaussian"), (1, "biweight"), (2, "gaussian")])
def test_the_tolerance_holds_across_the_seam(d, kernel, rng):
    x, own = rng.normal(0, 2, (6000, d)) % 24, np.arange(0, 6000, 150)
    queries = np.vstack([rng.uniform(0, 24, (20, d)), np.zeros(d)])
    model = parzen(x, 0.5, kernel, 1e-4, periods=np.full(d, 24.0))
    circle = (0.5, kernel, [0] * d, [24] * d, [True] * d)
    expected = folded_log_parzen(x, queries, *circle, copies=1)
    assert_allclose(model.log_density(queries), expected, atol=1e-4)
    expected = folded_log_parzen(x, x[own], *circle, left_out=own, copies=1)
    assert_allclose(model.log_density(x[own], own), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("n", "d", "kernel", "h", "bounded"),
    [
        (40, 1, "gaussian", 0.1, False),
        (40, 2, "epanechnikov", 0.5, True),
        (40, 5, "gaussian", 0.3, True),
        (40, 5, "hypercube", 1.5, True),
        (6000, 1, "triangular", 0.001, False),
        (6000, 2, "gaussian", 0.01, True),
    ],
)
def test_one_copy_is_left_out(n, d, kernel, h, bounded, rng):
    x, copies, each = rng.random((n, d)), rng.integers(1, 4, n), rng.random(n)
    x[1] = x[0]
    bounds, own = unit_box(d) if bounded else None, np.arange(40)
    counted = parzen(x, h, kernel, 1e-6, each * copies, bounds=bounds, counts=copies * 1.0)
    expanded = parzen(x.repeat(copies, 0), h, kernel, 0, each.repeat(copies), bounds=bounds)
    assert_allclose(
        counted.log_density(x[own], own),
        expanded.log_density(x[own], np.cumsum(copies)[own] - 1),
        atol=1e-6,
    )


def test_a_query_that_leaves_nothing_out_keeps_the_whole_weight(rng):
    x, weights = rng.normal(size=(5, 1)), rng.random(5)
    got = parzen(x, 1.0, weights=weights).log_density(x[:2], np.array([0, NO_ROW]))
    assert_allclose(got[0], log_parzen(x, x[:1], 1.0, weights=weights, left_out=[0]))
    assert_allclose(got[1], log_parzen(x, x[1:2], 1.0, weights=weights))


def test_too_many_images_are_refused_before_there_is_a_bandwidth():
    for kernel in ("gaussian", "hypercube"):
        require_few_images(kernel, False, unit_box(40), None)
    require_few_images("biweight", True, unit_box(16), None)
    require_few_images("biweight", True, None, None)
    with pytest.raises(DensifyError, match=r"131,072 mirror images.*kernel='gaussian'"):
        require_few_images("biweight", False, unit_box(17), None)
    with pytest.raises(DensifyError, match="131,072 mirror images"):
        require_few_images("gaussian", True, None, np.ones(17))


@pytest.mark.parametrize(("d", "kernel", "h"), [(1, "gaussian", 1e9), (8, "exponential", 0.3)])
def test_a_window_too_wide_for_its_bounds_is_refused(d, kernel, h, rng):
    x = rng.random((5, d))
    with pytest.raises(DensifyError, match=r"mirror images.*narrower bandwidth="):
        parzen(x, h, kernel, bounds=unit_box(d)).log_density(x)


def test_the_extent_is_three_windows_or_the_walls_or_the_period():
    x, stretch = np.array([[1.0, 1, 1], [5, 5, 5]]), np.array([1.0, 2.0])
    bounds, periods = Box(np.array([-INF, 0, -INF]), np.full(3, INF)), np.array([INF, INF, 24])
    model = parzen(x, 0.5, bounds=bounds, periods=periods, stretch=stretch)
    assert_allclose(model.extent(), [[-0.5, 0, 0], [8, 8, 24]])
    assert_allclose(parzen(x[:, :1], 0.5, "epanechnikov").resolution(), 0.5 / np.sqrt(5))


@pytest.mark.parametrize("h", [0.1, 0.5])
def test_the_fourier_series_bound_is_a_bound_and_is_useful(h, rng, monkeypatch):
    for name in ("TILE_QUERIES", "CHUNK_ROWS"):
        monkeypatch.setattr(folded, name, 16)
    for name in ("BLOCK_QUERIES", "BLOCK_ROWS"):
        monkeypatch.setattr(folded, name, 6)
    domain = Domain(np.array([0.0, -1, 2]), np.array([1.5, 0.2, 3]), np.array([True, False, False]))
    x, own = rng.uniform(domain.low, domain.high, (40, 3)), np.arange(40)
    heights, stretch = rng.random(40), rng.uniform(0.7, 1.5, 40)
    sources = Sources(Window("gaussian", np.full(3, h)), x, heights, stretch)
    sums, bounds = folded.FourierSums(sources, domain).read(x, own)
    weights = heights * stretch**3
    log_density = folded_log_parzen(
        x, x, h, "gaussian", domain.low, domain.high, domain.wraps, weights, own, stretch, copies=4
    )
    truth = np.exp(log_density) * (weights.sum() - weights) * (h * np.sqrt(2 * np.pi)) ** 3
    assert np.all(np.abs(sums - truth) <= bounds)
    assert np.all(bounds < 1e-11 * heights.sum())


@pytest.mark.parametrize(
    ("kernel", "scale", "tolerance", "images_an_axis"),
    [
        ("gaussian", 0.3, 1e-4, 3),
        ("gaussian", 0.3, 0, 0),
        ("gaussian", 0.02, 0, 0),
        ("gaussian", 0.1, 0, INF),
        ("hypercube", 1.3, 0, 0),
        ("biweight", 0.8, 0, 3),
    ],
)
def test_unequal_columns_with_counts_over_several_blocks(
    kernel, scale, tolerance, images_an_axis, rng, monkeypatch
):
    monkeypatch.setattr(folded, "IMAGES_THAT_COST_AN_AXIS", images_an_axis)
    for name in ("PRODUCT_TILE_QUERIES", "PRODUCT_BLOCK_ROWS", "CHUNK_ROWS"):
        monkeypatch.setattr(folded, name, 7)
    monkeypatch.setattr(folded, "AXES_BEFORE_OVERFLOW", 1)
    low, high, wraps = np.array([-40, 0, 2.0]), np.array([-10, 5, 3.0]), np.array([0, 1, 0], bool)
    x, h = low + (high - low) * rng.beta(0.5, 0.5, (20, 3)), scale * np.array([20, 6, 1])
    each, counts, own = rng.uniform(1, 9, 20), rng.integers(1, 3, 20), rng.permutation(20)
    more = {"periods": np.where(wraps, high, INF), "counts": counts * 1.0}
    more["bounds"] = Box(np.where(wraps, -INF, low), np.where(wraps, INF, high))
    model = parzen(x, h, kernel, tolerance, each * counts, **more)
    last = np.cumsum(counts)[own] - 1
    expected = folded_log_parzen(
        x.repeat(counts, 0), x[own], h, kernel, low, high, wraps, each.repeat(counts), last
    )
    queries = np.vstack([high + 1, x[own] + [0, 15, 0]])
    got = model.log_density(queries, np.r_[NO_ROW, own])
    assert_allclose(got, np.r_[-INF, expected], 1e-11, 1e-7 if tolerance else 1e-10)


def test_a_sum_too_faint_for_the_fourier_series_is_exact(rng):
    x, queries = 0.05 * rng.random((10, 3)), np.linspace([0, 0, 0], [1, 1, 1], 12)
    expected = folded_log_parzen(x, queries, 0.09, "gaussian", [0] * 3, [1] * 3, [0] * 3, copies=1)
    got = parzen(x, 0.09, tolerance=1e-4, bounds=unit_box(3)).log_density(queries)
    assert_allclose(got, expected, 0, 1e-7)


@pytest.mark.parametrize("kernel", ["gaussian", "hypercube", "epanechnikov"])
def test_a_tilted_kernel_is_summed_at_every_image_of_the_query(kernel, rng):
    x, queries = rng.beta(0.5, 0.5, (2, 20, 2))
    h, tilt = np.array([0.3, 0.6]), linalg.sqrtm([[1, 0.9], [0.9, 1]])
    shifts = 2 * (np.indices((7, 7)).reshape(2, -1).T - 3)
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    images = (queries[:, None, None] * signs[:, None] + shifts).reshape(20, -1, 1, 2)
    units = (images - x) / h @ linalg.inv(tilt)
    radii = np.linalg.norm(units, INF if kernel == "hypercube" else 2, axis=-1)
    expected = (
        PROFILES[kernel](radii).sum(axis=(1, 2)) / 20 / linalg.det(tilt * h) / mass(kernel, 2)
    )
    model = ParzenDensity(x, np.ones(20), Window(kernel, h, tilt), 0, bounds=unit_box(2))
    assert_allclose(np.exp(model.log_density(queries)), expected, 1e-10)
