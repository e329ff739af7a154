import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import densify
from densify._core.densities.parzen import ParzenDensity
from densify._core.kernels import Window
from densify._options.catalogue.general import KERNEL_NAMES
from tests.core.bandwidths.plain import kish
from tests.reference import log_parzen

every_kernel = pytest.mark.parametrize("kernel", KERNEL_NAMES)


def core(x, **options):
    return densify.fit_parzen(x, **options)._model.densities[0]


@every_kernel
@pytest.mark.parametrize(
    "options", [{}, {"covariance": "full", "adaptive": True, "bandwidth": "scott"}]
)
def test_row_order_column_order_and_shifts_change_nothing(kernel, options, rng):
    x = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 3))

    def scored(rows, queries):
        return densify.fit_parzen(rows, kernel=kernel, **options).log_density(queries)

    expected = scored(x, x)
    assert_allclose(scored(rng.permutation(x), x), expected, atol=1e-6)
    assert_allclose(scored(x[:, ::-1], x[:, ::-1]), expected, atol=1e-6)
    assert_allclose(scored(x + 1e6, x + 1e6), expected, atol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_full_covariance_with_scott_is_scipys(weighted, rng):
    x, weights = (
        rng.normal(size=(80, 3)) @ rng.normal(size=(3, 3)),
        rng.random(80) if weighted else None,
    )
    ours = densify.fit_parzen(x, bandwidth="scott", covariance="full", weights=weights)
    assert_allclose(
        ours.density(x + 0.1), stats.gaussian_kde(x.T, weights=weights)(x.T + 0.1), rtol=1e-10
    )


def test_only_the_collinear_columns_are_named(rng):
    a, b = rng.normal(size=(2, 30))
    with pytest.raises(densify.DensifyError, match="collinear: 'x1', 'x3',"):
        densify.fit_parzen(np.column_stack([a, b, 32 + 1.8 * a]), covariance="full")


def test_adaptive_is_abramsons_law(rng):
    x = rng.normal(size=(50, 2))
    pilot = np.exp(log_parzen(x, x, 0.5))
    expected = log_parzen(x, x + 0.2, 0.5, stretch=(pilot / stats.gmean(pilot)) ** -0.5)
    assert_allclose(
        densify.fit_parzen(x, bandwidth=0.5, adaptive=True).log_density(x + 0.2), expected
    )


@every_kernel
@pytest.mark.parametrize(
    ("bounds", "h", "adaptive"),
    list(itertools.product([None, "0:", ":1", "0:1"], [0.2, 1.7], [False, True])),
)
def test_density_cdf_and_draws_agree(kernel, bounds, h, adaptive, rng):
    model = core(
        rng.random(7),
        kernel=kernel,
        bandwidth=h,
        bounds=bounds,
        adaptive=adaptive,
        weights=rng.random(7),
    )
    low = 0 if bounds in ("0:", "0:1") else -15 * h
    high = 1 if bounds in (":1", "0:1") else 1 + 15 * h
    edges = np.linspace(low, high, 8001)
    masses = np.exp(model.log_density((edges[1:, None] + edges[:-1, None]) / 2)) * np.diff(edges)
    assert masses.sum() == pytest.approx(1, abs=5e-3)
    assert_allclose(model.cdf(edges[80::80, None]), np.cumsum(masses)[79::80], atol=5e-3)
    assert (
        stats.kstest(model.sample(1000, rng)[:, 0], lambda t: model.cdf(t[:, None])).pvalue > 1e-4
    )


@pytest.mark.parametrize("kernel", ["gaussian", "hypercube", "biweight"])
def test_a_tilted_window_keeps_its_mass_in_the_box(kernel, rng):
    x = np.sort(rng.random((20, 2)), axis=0)
    model = densify.fit_parzen(x, kernel=kernel, bandwidth=0.5, covariance="full", bounds=(0, 1))
    assert model.density(stats.qmc.Sobol(2, seed=0).random(4096)).mean() == pytest.approx(
        1, abs=0.01
    )
    assert model.density([[0.5, 1.01]]) == [0]


def test_the_cdf_of_many_rows(rng):
    x, queries = rng.standard_t(3, 9000), np.linspace(-20, 20, 81)[:, None]
    assert_allclose(
        core(x, bandwidth=0.1).cdf(queries), stats.norm.cdf(queries, x, 0.1).mean(axis=1), atol=1e-6
    )


def test_whole_weights_are_copies_and_zero_is_no_row(rng):
    x, weights = rng.normal(size=30), rng.integers(0, 4, 30)
    weighted = densify.fit_parzen(x, bandwidth=0.4, weights=weights).density(x)
    assert_allclose(weighted, densify.fit_parzen(x.repeat(weights), bandwidth=0.4).density(x))
    kept = weights > 0
    assert_allclose(
        densify.fit_parzen(x, weights=weights).density(x),
        densify.fit_parzen(x[kept], weights=weights[kept]).density(x),
    )


@pytest.mark.parametrize("offset", [0, 5_000_000, -1_700_000_000])
@pytest.mark.parametrize(("kernel", "h"), [("hypercube", 0.2), ("tophat", 0.1)])
def test_faces_are_inside_at_any_offset(offset, kernel, h):
    x = np.array([float(f"{offset}.{digit}") for digit in range(10)])
    assert_allclose(densify.fit_parzen(x, kernel=kernel, bandwidth=h).density(x[1:-1]), 3 / 2)


@pytest.mark.parametrize("other", [0, 1])
def test_leaving_out_a_dominant_weight(other, cli):
    got = cli("parzen t.csv -b 1 --weights w --loo", t=f"x,w\n0,1e20\n{other},1\n")
    assert_allclose(got.numbers("density"), np.exp(-other / 2) / np.sqrt(2 * np.pi))


def test_the_widening_is_weighted_and_its_geometric_mean_is_1(rng):
    x, weights = rng.standard_t(3, (40, 2)), rng.random(40)
    pilot = np.exp(log_parzen(x, x, 0.5, weights=weights))
    model = ParzenDensity(x, weights, Window("gaussian", np.full(2, 0.5)), 0.0).adapted()
    assert_allclose(model.stretch, np.sqrt(stats.gmean(pilot, weights=weights) / pilot))


@pytest.mark.parametrize(("n", "d"), [(5, 1), (300, 1), (2000, 1), (300, 2)])
def test_auto_is_widened_for_adaptive_windows_on_one_column(n, d, rng):
    """The best h then falls as n^(−1/9), and not as n^(−1/5). It is never narrowed."""
    x = rng.normal(size=(n, d))
    fixed, adaptive = (
        densify.fit_parzen(x, adaptive=adaptive).summary().bandwidth for adaptive in (False, True)
    )
    assert_allclose(adaptive / fixed, max(0.8 * n ** (4 / 45), 1) if d == 1 else 1)


@pytest.mark.parametrize("geo", [False, True])
@pytest.mark.parametrize(("schedule", "power"), [("edge", -1 / 2), ("volume", -1 / 4)])
def test_a_schedule_counts_the_effective_rows(schedule, power, geo, rng):
    x, weights, counts = rng.normal(size=(9, 2)), rng.uniform(1, 9, 9), rng.integers(1, 4, 9)
    model = core(x, alpha=3, schedule=schedule, geo=geo, weights=weights, counts=counts)
    assert_allclose(model.window.bandwidth, 3 * kish(weights.repeat(counts)) ** power)
    assert model.rule == "alpha"


def test_only_auto_is_widened_for_adaptive_windows_and_by_the_effective_rows(rng):
    x, weights = rng.normal(size=200), rng.uniform(1, 3, 200) ** 3
    for rule, factor in (("auto", 0.8 * kish(weights) ** (4 / 45)), ("scott", 1)):
        fixed, adaptive = (
            core(x, bandwidth=rule, weights=weights, adaptive=adaptive).window.bandwidth
            for adaptive in (False, True)
        )
        assert_allclose(adaptive / fixed, factor)


def test_a_rule_gives_every_kernel_the_same_deviation_on_several_columns(rng):
    x = rng.normal(size=(30, 3)) * [1, 5, 20]
    model = core(x, bandwidth="scott", kernel="epanechnikov")
    deviations = x.std(axis=0, ddof=1) * 30 ** (-1 / 7)
    assert_allclose(model.resolution(), deviations)
    assert_allclose(model.window.bandwidth, deviations * np.sqrt(3 + 4))


def test_the_tilt_is_the_weighted_correlation_with_the_circle_cut_open(rng):
    x = rng.normal(size=(40, 2)) @ [[1, 0.8], [0, 1.5]]
    weights, counts = rng.uniform(1, 9, 40), rng.integers(1, 4, 40)
    options = {"covariance": "full", "bandwidth": "scott", "weights": weights, "counts": counts}
    window = core(np.c_[x[:, 0], x[:, 1] % 24], period={"x2": 24}, **options).window
    root = window.offsets(np.eye(2))
    covariance = np.cov(x.T, fweights=counts, aweights=weights)
    assert_allclose(root.T @ root, covariance * kish(weights.repeat(counts)) ** (-1 / 3))


def test_each_column_gets_its_own_bandwidth_and_bounds():
    model = core([[1, 20], [2, 30]], bandwidth=[0.123456, 2], bounds=[(0.9, 7), (None, 31)])
    assert model.description() == "gaussian kernel, bandwidth 0.1235, 2 (given)"
    assert_allclose(model.extent(), [[0.9, 14], [2 + 3 * 0.123456, 31]])
    with pytest.raises(densify.DensifyError, match="2 values for 4 columns"):
        core(np.eye(4), bandwidth=[1, 2])


def test_a_bandwidth_is_refused_only_if_squared_distances_would_overflow():
    x = [[0, 0], [1, 1e60]]
    assert np.isfinite(core(x, bandwidth=[1e-95, 1]).log_density(np.zeros((1, 2))))
    with pytest.raises(densify.DensifyError, match="too small to compute with"):
        core(x, bandwidth=[1, 1e-95])
