"""Quantiles, modes, regions and bands against closed forms and plain formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from densify._core.answers.bands import DensityBand
from densify._core.answers.modes import modes
from densify._core.answers.quantiles import period_start, quantiles
from densify._core.answers.regions import regions
from densify._core.kernels import KERNELS
from tests.core.answers.estimates import made

Z95 = stats.norm.ppf(0.975)


def two_lumps(rng, n, d=1):
    return rng.normal(size=(n, d)) * 0.6 + np.where(rng.random((n, 1)) < 0.3, 2, 5)


OPTIONS = [
    {},
    {"log": True},
    {"bounds": (0, 7)},
    {"periods": 5.5},
    {"adaptive": True},
    {"weights": np.arange(1.0, 61)},
    *({"kernel": name} for name in KERNELS if name != "gaussian"),
]


def named(options):
    return options.get("kernel") or "".join(options) or "plain"


def sample_for(rng, options, d=1):
    return made(np.clip(two_lumps(rng, 60, d), 0, 7), 0.45, **options)


@pytest.mark.parametrize("options", OPTIONS, ids=named)
def test_quantiles_invert_the_cdf(rng, options):
    estimate, levels = sample_for(rng, options), np.array([1e-6, 0.2, 0.5, 0.99])
    z = estimate.forward(quantiles(estimate, levels)[:, None])
    before = estimate.cdf(np.array([[period_start(estimate)]])) if "periods" in options else 0
    np.testing.assert_allclose((estimate.smooth.cdf(z) - before) % 1, levels, rtol=1e-7)


def test_quantiles_of_one_window():
    levels = np.array([0.001, 0.3, 0.9])
    np.testing.assert_allclose(quantiles(made([4], 2), levels), stats.norm(4, 2).ppf(levels))
    np.testing.assert_allclose(
        quantiles(made([0], 0.5, log=True), levels), stats.lognorm(0.5).ppf(levels)
    )


def test_the_median_of_an_empty_stretch_is_its_middle():
    assert quantiles(made([0, 100]), np.array([0.5])) == pytest.approx(50, abs=0.01)


def test_quantiles_step_over_a_point_mass():
    found = quantiles(made([0], point=0.0, share=0.4), np.array([0.15, 0.31, 0.69, 0.85]))
    np.testing.assert_allclose(found, [stats.norm.ppf(0.25), 0, 0, stats.norm.ppf(0.75)])
    below_the_logs = made([0], log=True, point=0.0, share=0.4)
    np.testing.assert_allclose(quantiles(below_the_logs, np.array([0.01, 0.4, 0.7])), [0, 0, 1])


def test_modes_of_two_windows_solve_the_fixed_point():
    peak = optimize.brentq(lambda x: x - 1.5 * np.tanh(1.5 * x), 0.1, 2)
    found = modes(made([-1.5, 1.5]))
    np.testing.assert_allclose(found.places[:, 0], [-peak, peak], atol=1e-6)
    np.testing.assert_allclose(found.densities, stats.norm.pdf([peak - 1.5, peak + 1.5]).mean())
    assert modes(made([-0.99, 0.99])).places.tolist() == [[pytest.approx(0, abs=1e-5)]]


@pytest.mark.parametrize("d", [1, 2, 4])
def test_a_mode_is_in_the_units_of_the_data(d):
    found = modes(made(np.ones((1, d)), 2.5, log=True))
    mode = np.exp(1 - 2.5**2)
    np.testing.assert_allclose(found.places, np.full((1, d), mode), rtol=1e-4)
    np.testing.assert_allclose(found.densities, stats.lognorm(2.5, scale=np.e).pdf(mode) ** d)


@pytest.mark.parametrize("d", [1, 2])
def test_modes_at_walls_and_across_a_period(d):
    at_wall = modes(made(np.full((1, d), 0.5), bounds=(0, np.inf)))
    assert at_wall.places.tolist() == [[0] * d]
    np.testing.assert_allclose(at_wall.densities, (2 * stats.norm.pdf(0.5)) ** d)
    around = modes(made(np.repeat([[23.7], [0.1], [12.0]], d, axis=1), periods=24))
    np.testing.assert_allclose(around.places, np.repeat([[23.9], [12]], d, axis=1), atol=1e-4)
    np.testing.assert_allclose(around.shares, [2 / 3, 1 / 3])
    pulled = modes(made(np.full((1, d), 0.5), log=True, bounds=(0, np.inf)))
    assert pulled.places.tolist() == [[1] * d]


def test_a_point_mass_is_the_first_mode():
    found = modes(made([5, 30], weights=[1, 3], point=0.0, share=0.2))
    np.testing.assert_allclose(found.places[:, 0], [0, 30, 5], atol=1e-6)
    np.testing.assert_allclose(found.shares, [0.2, 0.6, 0.2])
    np.testing.assert_allclose(found.densities, [np.inf, *(stats.norm.pdf(0) * np.r_[0.6, 0.2])])


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_lone_window_peaks_at_its_row(kernel):
    found = modes(made([0.3, 40.1], kernel=kernel, weights=[1, 2]))
    np.testing.assert_allclose(found.places[:, 0], [40.1, 0.3], atol=1e-3)
    if kernel not in ("hypercube", "tophat"):
        found = modes(made([[0.3, 1], [40.1, 2]], kernel=kernel, weights=[1, 2]))
        np.testing.assert_allclose(found.places, [[40.1, 2], [0.3, 1]], atol=1e-3)


@pytest.mark.parametrize(("d", "h"), [(1, 0.15), (2, 0.35), (4, 0.6)])
def test_modes_and_shares_match_plain_mean_shift(rng, d, h):
    rows, weights = two_lumps(rng, 120, d), rng.uniform(1, 3, 120)
    ends = rows
    for _ in range(600):
        terms = weights * np.exp(-np.sum((ends[:, None] - rows) ** 2, axis=2) / (2 * h * h))
        ends = terms @ rows / terms.sum(axis=1, keepdims=True)
    found = modes(made(rows, h, weights=weights))
    apart = np.linalg.norm(ends[:, None] - found.places, axis=2)
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 1e-3
    shares = np.bincount(apart.argmin(axis=1), weights) / weights.sum()
    np.testing.assert_allclose(found.shares, shares, atol=0.03)
    assert len(shares) > 1 and np.all(np.diff(found.densities) < 1e-12)


def test_a_row_on_a_saddle_is_no_mode():
    found = modes(made([[-2, 0], [0, 0], [2, 0]], weights=[10, 0.1, 10]))
    assert len(found.places) == 2 and np.all(np.abs(found.places[:, 0]) > 1.9)


@pytest.mark.parametrize("d", [1, 2])
def test_the_quick_path_adds_no_modes(rng, d):
    found = modes(made(two_lumps(rng, 6000, d), 0.5))
    np.testing.assert_allclose(found.places, [[5] * d, [2] * d], atol=0.08)
    np.testing.assert_allclose(found.shares, [0.7, 0.3], atol=0.02)


def test_regions_of_far_windows():
    half, most = regions(made([0, 1e6], 2), np.array([0.5, 0.95]))
    np.testing.assert_allclose(most.ends, np.add.outer([0, 1e6], [-2 * Z95, 2 * Z95]), atol=1e-5)
    assert most.edge == pytest.approx(stats.norm.pdf(Z95) / 4)
    np.testing.assert_allclose(half.sizes, 4 * stats.norm.ppf(0.75), rtol=1e-6)


def test_a_log_region_is_the_shortest_in_the_units_of_the_data():
    (found,) = regions(made([0], log=True), np.array([0.9]))
    law = stats.lognorm(1)
    np.testing.assert_allclose(law.pdf(found.ends[0]), found.edge, rtol=1e-6)
    assert np.diff(law.cdf(found.ends[0])) == pytest.approx(0.9)


def test_a_region_across_a_period_is_two_intervals():
    (found,) = regions(made([0.5], periods=24), np.array([0.95]))
    np.testing.assert_allclose(found.ends, [[0, 0.5 + Z95], [24.5 - Z95, 24]], atol=1e-6)


def test_a_plateau_gives_only_the_share_that_is_asked():
    (found,) = regions(made([3], kernel="tophat"), np.array([0.5]))
    np.testing.assert_allclose(found.ends, [[2.5, 3.5]], atol=1e-6)


def test_a_region_holds_the_point_mass_first():
    small, large = regions(made([10], point=0.0, share=0.4), np.array([0.3, 0.97]))
    assert (small.edge, small.ends.tolist(), small.sizes.tolist()) == (np.inf, [[0, 0]], [0])
    np.testing.assert_allclose(large.ends, [[0, 0], [10 - Z95, 10 + Z95]], atol=1e-6)
    assert large.edge == pytest.approx(0.6 * stats.norm.pdf(Z95))
    (around,) = regions(made([0], point=0.5, share=0.4), np.array([0.97]))
    assert len(around.ends) == 1


@pytest.mark.parametrize(
    ("kernel", "area", "edge"),
    [
        ("gaussian", -2 * np.pi * np.log(0.1), 0.1 / (2 * np.pi)),
        ("hypercube", 0.9, 1),
        ("epanechnikov", np.pi * (1 - 0.1**0.5), 2 / np.pi * 0.1**0.5),
    ],
)
def test_the_area_of_one_window(kernel, area, edge):
    (found,) = regions(made([[5, 5]], [1, 3], kernel), np.array([0.9]))
    np.testing.assert_allclose([found.sizes[0], found.edge], [3 * area, edge / 3], rtol=1e-4)


def test_an_area_matches_a_count_of_cells(rng):
    estimate = made(rng.normal(size=(30, 2)) * 0.4, 0.2, log=True, weights=rng.uniform(1, 9, 30))
    ticks = np.arange(0.01, 6, 0.02)
    cells = np.log(np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2))
    heights = np.sort(np.exp(estimate.log_height(cells)))[::-1]
    count = np.searchsorted(np.cumsum(heights) * 0.02**2, 0.8)
    (found,) = regions(estimate, np.array([0.8]))
    np.testing.assert_allclose([*found.sizes, found.edge], [count * 0.02**2, heights[count]], 0.005)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("options", OPTIONS, ids=named)
def test_regions_hold_their_share_of_fresh_draws(rng, options, d):
    estimate = sample_for(rng, options, d)
    (found,) = regions(estimate, np.array([0.95]))
    z = estimate.smooth.sample(10_000, rng)
    if d == 1:
        x = estimate.inverse(z)
        assert (
            0.94 < np.mean(((x >= found.ends[:, 0]) & (x <= found.ends[:, 1])).any(axis=1)) < 0.96
        )
    else:
        above = estimate.log_height(z) - np.log(found.edge)
        assert np.mean(above > 1e-9) < 0.96 and np.mean(above > -1e-9) > 0.94


def standard_errors(estimate, x):
    low, high = DensityBand(estimate).at(x, 0.95)
    return (high - low) / (2 * Z95)


@pytest.mark.parametrize("options", OPTIONS, ids=named)
def test_a_band_is_as_wide_as_the_spread_of_the_windows(rng, options):
    n = 400
    if "weights" in options:
        options = {"weights": rng.exponential(size=n) + 0.1}
    estimate = made(rng.uniform(0, 5.5, n), 0.5, **options)
    smooth, z = estimate.smooth, np.array([[0.05], [0.4], [3.0]])
    each = [
        replace(smooth, rows=row[None], weights=np.ones(1), stretch=np.array([stretch]))
        for row, stretch in zip(smooth.rows, estimate.stretch, strict=True)
    ]
    windows = np.exp([one.log_density(z) + estimate.log_factor(z) for one in each])
    shares = smooth.weights / smooth.weights.sum()
    plain = np.sqrt(shares**2 @ (windows - shares @ windows) ** 2)
    np.testing.assert_allclose(standard_errors(estimate, estimate.inverse(z)), plain, rtol=0.08)


def test_a_band_counts_counts_and_leaves_one_out(rng):
    rows, counts = rng.normal(size=20), rng.integers(1, 6, 20).astype(float)
    weights, x = rng.uniform(1, 2, 20), np.array([[0.2], [1.0]])
    counted = DensityBand(made(rows, weights=weights * counts, counts=counts))
    expanded = np.repeat([rows, weights], counts.astype(int), axis=1)
    whole, short = (DensityBand(made(r, weights=w)) for r, w in (expanded, expanded[:, 1:]))
    np.testing.assert_allclose(counted.at(x, 0.9), whole.at(x, 0.9))
    np.testing.assert_allclose(counted.at(x, 0.9, np.array([0, 0])), short.at(x, 0.9))


def test_a_band_is_empty_where_the_density_cannot_be():
    x = np.array([[-1.0], [50.0]])
    for estimate in (made([1, 2], bounds=(0, np.inf)), made([0, 1], 0.1, log=True)):
        low, high = DensityBand(estimate).at(x, 0.95)
        assert low.tolist() == [0, 0] and high[0] == 0 < high[1]


def test_a_band_includes_the_doubt_about_a_point_mass(rng):
    rows = rng.normal(size=500) * 0.1
    windows = np.r_[stats.norm.pdf(rows), np.zeros(1500)]
    found = standard_errors(made(rows, point=9.0, share=0.75), np.zeros((1, 1)))
    assert found == pytest.approx(windows.std() / np.sqrt(2000), rel=0.01)


@pytest.mark.parametrize(
    ("options", "d"),
    [({}, 1), ({}, 2), ({"bounds": (0, np.inf)}, 1), ({"kernel": "epanechnikov", "log": True}, 1)],
)
def test_bands_cover_the_smoothed_density(rng, options, d):
    z = np.repeat([[0.0], [0.3], [0.8], [1.5]], d, axis=1)
    population = made(rng.exponential(size=(100_000, d)), 0.4, **options)
    exact = replace(population, smooth=replace(population.smooth, tolerance=0))
    truth, x = np.exp(exact.log_height(z)), population.inverse(z)
    covered = []
    for _ in range(200):
        low, high = DensityBand(made(rng.exponential(size=(150, d)), 0.4, **options)).at(x, 0.95)
        covered.append((low <= truth) & (truth <= high))
    assert 0.92 < np.mean(covered) < 0.98


def test_modes_are_found_all_round_a_period(rng):
    for shift in rng.uniform(0, 24, 8):
        places = (np.array([0.0, 6, 15]) + shift) % 24
        found = modes(made(np.repeat(places, [3, 2, 1]), periods=24))
        np.testing.assert_allclose(found.places[:, 0], places, atol=1e-3)
        np.testing.assert_allclose(found.shares, [3 / 6, 2 / 6, 1 / 6])
