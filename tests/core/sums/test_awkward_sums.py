"""Each path with every complication at once, and the error bounds where they are tightest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.reflection import Box
from densify._core.kernels import Window
from densify._core.sums import dispatch, exact
from densify._core.sums.adaptive_grid import AdaptiveGridSums
from densify._core.sums.dispatch import KernelSums, OneColumnSums
from densify._core.sums.grid import GridSums, TailSums
from densify._core.sums.sources import NO_ROW, Sources
from tests.core.sums.test_sums import near_and_far, parzen
from tests.reference import PROFILES, log_parzen, parzen_cdf


@pytest.fixture(autouse=True)
def _small_tables_take_the_quick_paths(monkeypatch):
    monkeypatch.setattr(dispatch, "ALWAYS_EXACT_ROWS", 0)
    monkeypatch.setattr(dispatch, "ROWS_WORTH_TAIL_SUMS", 0)
    monkeypatch.setattr(exact, "PAIRS_WORTH_A_TREE", 0)
    monkeypatch.setattr(exact, "ROWS_WORTH_A_TREE", 50)


def gaussian_sums(queries, sources):
    squares = np.sum((queries[:, None] - sources.rows) ** 2, axis=2)
    return np.exp(-squares / (2 * sources.widths**2)) @ sources.heights


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize(
    ("d", "kernel", "tolerance"),
    [
        (1, "gaussian", 1e-6),
        (1, "hypercube", 1e-6),
        (1, "cosine", 1e-6),
        (1, "exponential", 1e-6),
        (2, "gaussian", 1e-4),
        (2, "gaussian", 0),
        (2, "hypercube", 0),
        (3, "triangular", 0),
        (6, "gaussian", 0),
    ],
)
def test_a_tilt_with_ties_weights_counts_and_some_rows_left_out(
    d, kernel, tolerance, adaptive, rng
):
    n, h = 2500, np.geomspace(0.3, 40, d)
    tilt = linalg.sqrtm(0.6 + 0.4 * np.eye(d))
    twin = np.r_[rng.integers(200, 210, 200), np.arange(200, n)]
    units, each = 3 * rng.standard_t(4, (n, d))[twin], rng.lognormal(0, 2, n)
    counts = rng.integers(1, 4, n)
    stretch = rng.lognormal(0, 0.4, n)[twin] if adaptive else None
    window = Window(kernel, h, tilt if d > 1 else None)
    model = ParzenDensity(
        500 + units @ tilt * h,
        each * counts,
        window,
        tolerance,
        stretch=stretch,
        counts=1.0 * counts,
    )
    own = np.r_[:5, 200:205, np.argsort(np.abs(units).sum(axis=1))[-15:], n - 1]
    queries = np.vstack([units[own], units[own[:12]], near_and_far(rng, units, 20)])
    got = model.log_density(500 + queries @ tilt * h, np.r_[own, np.full(32, NO_ROW)])
    widths = stretch.repeat(counts) if adaptive else 1.0
    plain = {"weights": each.repeat(counts), "stretch": widths}
    rows, last = units.repeat(counts, axis=0), np.cumsum(counts)[own] - 1
    expected = np.r_[
        log_parzen(rows, queries[:-32], 1, kernel, left_out=last, **plain),
        log_parzen(rows, queries[-32:], 1, kernel, **plain),
    ]
    assert_allclose(got + np.log(linalg.det(tilt * h)), expected, 1e-11, max(tolerance, 1e-9))


@pytest.mark.parametrize(
    ("d", "kernel", "adaptive"),
    [
        *[(d, "gaussian", adaptive) for d in (1, 2) for adaptive in (False, True)],
        *[(1, kernel, True) for kernel in ("tophat", "cosine", "exponential")],
    ],
)
def test_ordinary_rows_need_no_exact_sums(d, kernel, adaptive, rng, monkeypatch):
    monkeypatch.delattr(exact.ExactSums, "log_sums")
    x, stretch = rng.uniform(3, 5, (4000, d)), rng.uniform(0.7, 1.6, 4000) if adaptive else None
    got = parzen(x, 0.4, kernel, 1e-4, stretch=stretch).log_density(x, np.arange(4000))
    widths = stretch if adaptive else 1.0
    expected = log_parzen(x, x[:10], 0.4, kernel, left_out=np.arange(10), stretch=widths)
    assert_allclose(got[:10], expected, 0, 1e-4)


def test_slack_lets_only_a_faint_sum_be_rough(rng):
    sources = Sources(Window("gaussian", np.ones(1)), rng.normal(size=(3000, 1)), rng.random(3000))
    queries, slack = np.linspace(-15, 15, 300)[:, None], rng.choice([0, 1e-9, 1e-3], 300)
    got = KernelSums(sources, 1e-4).log_sums(queries, np.full(300, NO_ROW), slack)
    truth = gaussian_sums(queries, sources)
    assert np.all(np.abs(np.exp(got) - truth) <= 1e-4 * (truth + slack))


def test_rows_that_reach_across_several_grids_are_vouched_for_at_the_seams(rng):
    points = np.c_[np.arange(0, 900, 0.5), rng.normal(size=1800)]
    distinct = Sources(Window("gaussian", np.ones(2)), points, rng.uniform(0.2, 1, 1800))
    queries = np.c_[np.arange(-30, 930, 0.9), rng.normal(size=1067)]
    queries[::10, 1] *= 12
    sums, bounds = GridSums(distinct.subset(np.arange(1800).repeat(20)), 1e-4).read(queries)
    truth = 20 * gaussian_sums(queries, distinct)
    assert np.all(np.abs(sums - truth) <= bounds)
    assert np.all((bounds < 1e-4 * truth)[truth > 10])


@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_tails_bound_what_the_core_would_add(d, rng):
    """Nearly all the weight is on one point, so the bound is all but reached."""
    x = np.vstack([np.zeros((4000, d)), rng.normal(0, 9, (40, d))])
    x[:1500] = 1.99 + 4 * (np.arange(d) == 0)
    sources = Sources(Window("gaussian", np.ones(d)), x, rng.uniform(0.5, 1, len(x)))
    queries = np.vstack([x[4000:], np.linspace(x[0], x[0] + 9, 30), np.linspace(x[-41], -9, 30)])
    leave_out = np.r_[4000:4040, np.full(60, NO_ROW)]
    log_sums, log_bounds = TailSums(sources, np.log(1e-12)).read(queries, leave_out)
    terms = np.exp(-np.sum((queries[:, None] - x) ** 2, axis=2) / 2) * sources.heights
    truth = np.sum(terms * (np.arange(len(x)) != leave_out[:, None]), axis=1)
    is_within = np.abs(np.exp(log_sums) - truth) <= np.exp(log_bounds) + 1e-11 * truth
    assert is_within[log_sums > -np.inf].all()
    assert np.mean(log_bounds[:40] < log_sums[:40] - 10) > 0.1


@pytest.mark.parametrize("offset", [0, 1e7, 1e13])
def test_the_patches_bound_holds_for_scattered_and_far_rows(offset, rng):
    x = np.r_[rng.normal(size=300), 40 * np.arange(100), offset + rng.normal(size=30)][:, None]
    sources = Sources(
        Window("gaussian", np.ones(1)), x, rng.random(430) ** 4, rng.lognormal(0, 0.5, 430)
    )
    queries = x + rng.normal(0, 2, x.shape)
    sums, bounds = AdaptiveGridSums(sources, 1e-8).read(queries)
    assert np.all(np.abs(sums - gaussian_sums(queries, sources)) <= bounds)


@pytest.mark.parametrize("kernel", ["tophat", "triangular", "biweight", "cosine", "exponential"])
@pytest.mark.parametrize("offset", [0, 1e4, 1e9])
def test_the_running_totals_bound_holds_far_off_and_beside_far_taller_rows(kernel, offset, rng):
    x = np.r_[rng.normal(0, 3, 300), offset + rng.normal(0, 3, 200)][:, None]
    heights, stretch = 10 ** rng.uniform(-14, 0, 500), rng.uniform(0.7, 1, 500)
    sources = Sources(Window(kernel, np.ones(1)), x, heights, stretch)
    queries = np.vstack([x + rng.normal(size=x.shape), x + 0.999999 * stretch[:, None]])
    sums, bounds = OneColumnSums(sources, 1e-8).read(queries)
    truth = PROFILES[kernel](np.abs(queries - x.T) / stretch) @ heights
    assert np.all(np.abs(sums - truth) <= bounds)
    sums, bounds = OneColumnSums(sources, 1e-8, cumulative=True).read(queries[::5])
    truth = parzen_cdf(x, queries[::5], 1, kernel, heights, stretch) * heights.sum()
    assert np.all(np.abs(sums - truth) <= bounds + 1e-14 * heights.sum())


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "exponential"])
@pytest.mark.parametrize("h", [0.2, 4])
@pytest.mark.parametrize("domain", ["low", "high", "both", "period"])
def test_a_folded_cdf_keeps_its_tolerance(kernel, h, domain, rng):
    x, weights = 2 + 3 * rng.beta(0.6, 1.2, (60, 1)), rng.random(60) ** 4
    queries, turns = np.linspace(2, 5, 9)[:, None], 6.0 * np.arange(-20, 21)
    images, low, high = {
        "low": ([x, 4 - x], 2, np.inf),
        "high": ([x, 10 - x], -np.inf, 5),
        "both": ([y + turn for y in (x, 4 - x) for turn in turns], 2, 5),
        "period": ([x + turn for turn in turns], 0, 6),
    }[domain]
    more = {"bounds": Box(np.array([low], float), np.array([high], float))}
    if domain == "period":
        more = {"periods": np.array([6.0])}
    rows, each = np.vstack(images), np.tile(weights, len(images))
    below = len(images) * parzen_cdf(rows, np.vstack([queries, [low]]), h, kernel, each)
    for tolerance, error in [(0, 1e-11), (1e-4, 1e-6)]:
        got = parzen(x, h, kernel, tolerance, weights, **more).cdf(queries)
        assert_allclose(got, below[:-1] - below[-1], 0, error)
