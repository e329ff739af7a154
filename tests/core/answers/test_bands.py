"""Confidence intervals, against the variance of a weighted mean over every observation."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from densify._core.answers.bands import DensityBand
from densify._core.answers.quantiles import period_start, quantile_intervals, quantiles
from densify._core.sums.sources import NO_ROW
from tests.core.answers.estimates import made
from tests.reference import PROFILES, mass

Z90 = stats.norm.ppf(0.95)


def roots(a, b, c):
    return (-b + np.array([[-1], [1]]) * np.sqrt(b**2 - 4 * a * c)) / (2 * a)


@pytest.mark.parametrize(
    ("kernel", "d", "adaptive", "log", "share"),
    [
        ("gaussian", 1, False, False, 0),
        ("gaussian", 1, True, True, 0.3),
        ("gaussian", 3, True, True, 0),
        ("exponential", 2, True, False, 0),
        ("tophat", 2, False, False, 0),
    ],
)
def test_a_band_is_wilsons_interval_with_one_imagined_row(kernel, d, adaptive, log, share, rng):
    """The squares of these kernels are kernels of the same shape, so nothing is approximate."""
    rows, each, counts = rng.normal(size=(15, d)), rng.uniform(1, 5, 15), rng.integers(1, 4, 15)
    stretch = rng.uniform(0.5, 2, 15) if adaptive else None
    more = {"counts": counts * 1.0, "stretch": stretch}
    band = DensityBand(made(rows, 0.7, kernel, each * counts, log, -1.0, share, **more))
    z = np.vstack([rows[:6], rng.normal(0, 1.5, (4, d))])
    leave_out = np.r_[np.arange(6), np.full(4, NO_ROW)]
    widths = 0.7 * (stretch if adaptive else 1)
    radii = np.linalg.norm(z[:, None] - rows, axis=2) / widths
    kernels = PROFILES[kernel](radii) / mass(kernel, d) / widths**d
    narrowing = {"gaussian": np.sqrt(2), "exponential": 2, "tophat": 1}[kernel]
    roughness = 1 / (mass(kernel, d) * (0.7 * narrowing) ** d)  # ∫K²
    for own in (leave_out, None):
        kept = counts - (np.arange(15) == leave_out[:, None]) * (own is not None)
        shares = kept * each / (kept @ each)[:, None]
        squares = shares * each / (kept @ each)[:, None]
        q, unit = np.sum(shares * kernels, axis=1), roughness * squares.sum(axis=1)
        centred = np.sum(squares * (kernels - q[:, None]) ** 2, axis=1)
        variance = (1 - share) * centred + share * np.sum(squares * kernels**2, axis=1)
        # The ends m solve (q − m)² = z² × spread × m.
        spread = (variance + unit**2) / (q + unit)
        ends = roots(1, -2 * q - Z90**2 * spread, q**2) * (1 - share)
        x = np.exp(z) if log else z
        assert_allclose(band.at(x, 0.9, own), ends / (x.prod(axis=1) if log else 1), 1e-5, 1e-12)


def test_a_squared_epanechnikov_kernel_is_as_wide_as_a_biweight():
    band = DensityBand(made([0], kernel="epanechnikov"))
    height = integrate.quad(PROFILES["biweight"], 0, 1)[0] / (2 / 3)
    assert_allclose([np.exp(band.log_mean_height), band.narrowing], [height, (5 / 7) ** 0.5], 1e-6)


def test_the_relative_variance_is_one_over_the_effective_rows_in_reach(rng):
    rows, each, counts = rng.normal(size=12), rng.uniform(1, 5, 12), rng.integers(1, 4, 12)
    z = np.array([[-1], [0.2], [3], [1e3]])
    terms = each * stats.norm.pdf(z[:3], rows, 0.4)
    band = DensityBand(made(rows, 0.4, weights=each * counts, counts=counts * 1.0))
    assert_allclose(band.relative_variance(z), [*(terms**2 @ counts / (terms @ counts) ** 2), 1])


@pytest.mark.parametrize("adaptive", [False, True])
def test_near_a_bound_a_kernel_overlaps_its_mirror_image(adaptive):
    """On each axis, the squares gain the factor 1 + exp(−(x/h)²), with the h of the rows nearby."""
    h = np.array([0.4, 0.9])
    near = 2 + h * (np.indices((10, 10)).reshape(2, -1).T + 0.5) * 0.7
    stretch = np.r_[np.full(100, 1.5), 0.5, 4] if adaptive else None
    rows = np.vstack([near, [[90, 90], [99, 99]]])
    estimate = made(rows, h / (1.5 if adaptive else 1), bounds=(2, np.inf), stretch=stretch)
    z = np.array([[2, 2], [2.2, 3], [2.7, 2.4]])
    own, mirrored = (stats.norm.pdf(places[:, None], near, h) for places in (z, 4 - z))
    overlap = np.prod(1 + np.exp(-(((z - 2) / h) ** 2)), axis=1)
    squares = np.prod(own**2 + mirrored**2, axis=2).sum(axis=1) * overlap
    expected = squares / np.prod(own + mirrored, axis=2).sum(axis=1) ** 2
    assert_allclose(DensityBand(estimate).relative_variance(z), expected, 1e-5)


def test_a_band_on_a_period_is_that_of_the_line_and_skips_what_is_outside(rng):
    rows, x, own = rng.normal(size=12), np.array([[-0.5], [0.3], [-1.2]]), np.array([3, 5, 8])
    expected = np.array(DensityBand(made(rows)).at(x, 0.9, own))
    assert_allclose(DensityBand(made(rows, periods=24)).at(x + 48, 0.9, own), expected)
    x[0], expected[:, 0] = -99, 0
    assert_allclose(DensityBand(made(rows, bounds=(-50, 50))).at(x, 0.9, own), expected)


HEAPS, COUNTS = np.array([2.0, 6, 10, 14]), np.array([30, 8, 50, 12])


def heaps(each, point_rows=0, **more):
    """With a point mass at 8, each of whose rows weighs 2. Also the observations and weights."""
    share = 2 * point_rows / (2 * point_rows + each @ COUNTS)
    point = 8.0 if point_rows else None
    estimate = made(HEAPS, 0.1, "gaussian", each * COUNTS, False, point, share, **more)
    estimate = replace(estimate, smooth=replace(estimate.smooth, counts=COUNTS * 1.0))
    counts = np.r_[COUNTS, point_rows]
    weights = np.r_[each, 2].repeat(counts)
    return replace(estimate, point_rows=point_rows), np.r_[HEAPS, 8].repeat(counts), weights


@pytest.mark.parametrize("point_rows", [0, 25])
@pytest.mark.parametrize("each", [np.full(4, 3.0), np.array([1, 9, 2, 4.0])], ids=str)
@pytest.mark.parametrize("start", [None, 11.0])
def test_the_size_behind_a_cdf_gives_the_variance_of_a_weighted_share(each, point_rows, start):
    estimate, values, weights = heaps(each, point_rows, **({"periods": 16} if start else {}))
    x = np.array([[4.0], [7], [9], [12 if start is None else 15]])
    is_below = (values - (start or 0)) % 16 <= (x - (start or 0)) % 16
    shares = weights / weights.sum()
    below = is_below @ shares
    size = below * (1 - below) / ((is_below - below[:, None]) ** 2 @ shares**2)
    band = DensityBand(estimate)
    assert_allclose(band.cdf_size(x, start), size)
    if start is None:
        # The ends m solve (F − m)² = z² m (1 − m) / n.
        ends = roots(1 + Z90**2 / size, -2 * below - Z90**2 / size, below**2)
        assert_allclose(band.cdf_at(x, 0.9), ends)
        assert_allclose(band.cdf_size(np.array([[1.7], [14.3]])), 1 / (shares @ shares))


@pytest.mark.parametrize("periodic", [False, True])
def test_woodruffs_interval_uses_that_size_at_the_quantile(periodic):
    estimate, _, _ = heaps(np.array([1, 9, 2, 4.0]), **({"periods": 15} if periodic else {}))
    levels, start = np.array([0.3, 0.6]), period_start(estimate)
    size = DensityBand(estimate).cdf_size(quantiles(estimate, levels)[:, None], start)
    shifted = levels + np.outer([-Z90, Z90], np.sqrt(levels * (1 - levels) / size))
    expected = [quantiles(estimate, own) for own in shifted]
    assert_allclose(quantile_intervals(estimate, levels, 0.9), expected)


@pytest.mark.parametrize(
    ("options", "edges"),
    [
        ({"bounds": (-2, 5)}, [-2, 5]),
        ({"bounds": (-2, 5), "log": True}, np.exp([-2, 5])),
        ({"bounds": (-2, 5), "point": 7.0, "share": 0.1}, [-2, 7]),
        ({"bounds": (-2, 5), "point": -4.0, "share": 0.1}, [-4, 5]),
        ({"periods": 24}, [13, 13]),
        ({"periods": 24, "point": 3.0, "share": 0.1}, [13, 13]),
    ],
)
def test_an_end_that_the_rows_cannot_bound_is_the_edge(options, edges):
    estimate = replace(made([0.5, 1.5], **options), point_rows=1)
    low, high = quantile_intervals(estimate, np.array([0.2, 0.8]), 0.9)
    assert_allclose([low[0], high[1]], edges, atol=0.04)
    assert high[0] != pytest.approx(edges[1], abs=0.1)
