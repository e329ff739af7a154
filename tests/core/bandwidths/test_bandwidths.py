import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, signal, stats

import densify
from densify._core.bandwidths.automatic import Heaps
from densify._core.bandwidths.preparation import FrequencyTable, Interval
from densify._core.bandwidths.rules import interpolated_quantiles
from densify._core.bandwidths.univariate import PairDistances
from densify._core.weights import RowWeights
from densify._options.catalogue.densities import RULES
from tests.reference import log_parzen

SEARCHES = ("sj", "lscv", "mlcv", "auto")


def bandwidth(x, rule, **options):
    return densify.fit_parzen(x, bandwidth=rule, **options).summary().bandwidth.to_numpy()


def test_rules_of_thumb(rng):
    x = rng.standard_t(3, (100, 3))
    sigma = x.std(axis=0, ddof=1)
    assert_allclose(bandwidth(x, "scott"), sigma * 100 ** (-1 / 7))
    assert_allclose(bandwidth(x, "silverman"), sigma * (4 / 500) ** (1 / 7))
    assert_allclose(bandwidth(x[:, 0], "silverman"), 0.9 * stats.iqr(x[:, 0]) / 1.34 * 100**-0.2)
    assert_allclose(
        bandwidth(x[:, 0], "scott", kernel="epanechnikov"), sigma[0] * 100**-0.2 * 5**0.5
    )


def test_silverman_with_no_iqr_uses_sigma():
    x = np.r_[np.zeros(33), 1, 2, 5, 13]
    assert_allclose(bandwidth(x, "silverman"), 0.9 * x.std(ddof=1) * 37**-0.2)


def test_sheather_jones_is_rs(cli):
    """R 4.2: bw.SJ(iris$Sepal.Length, nb = 1e6, tol = 1e-9), and the same for Petal.Length."""
    for column, expected in (("sepal_length", 0.29759), ("petal_length", 0.19181)):
        got = cli(f"parzen iris.csv -c {column} -b sj --report summary").numbers("bandwidth")
        assert got == pytest.approx([expected], rel=1e-3)


def test_sheather_jones_is_rs_on_tied_values(cli):
    """R 4.6: bw.SJ(x, nb = 1e5, tol = 1e-8)."""
    for column, expected in (("flipper_length_mm", 2.66249), ("body_mass_g", 191.781)):
        got = cli(f"parzen penguins.csv -c {column} -b sj --report summary").numbers("bandwidth")
        assert got == pytest.approx([expected], rel=1e-3)
    numbers = np.arange(1, 81)
    x = stats.norm.ppf((numbers - 0.5) / 80).round(2).repeat(numbers * 7 % 5 + 3)
    assert bandwidth(x, "sj") == pytest.approx([0.345582], rel=1e-3)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("rule", ["lscv", "mlcv"])
def test_cross_validation_finds_the_plain_optimum(rule, d, rng):
    x, weights = rng.normal(size=(120, d)) * [1, 30][:d], rng.uniform(0.5, 1, 120)
    x[:40, 0] += 4

    def loss(log_h):
        h = np.exp(log_h)
        left_out = log_parzen(x, x, h, weights=weights, left_out=np.arange(120))
        if rule == "mlcv":
            return -np.average(left_out, weights=weights)
        square = np.exp(log_parzen(x, x, 2**0.5 * h, weights=weights))
        return 100 * np.average(square - 2 * np.exp(left_out), weights=weights)

    ours = np.log(bandwidth(x, rule, weights=weights))
    best = optimize.minimize(
        loss, ours + 0.1, method="Nelder-Mead", options={"xatol": 0.005, "fatol": 1}
    )
    assert_allclose(ours, best.x, atol=0.03)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("unit", [1e-30, 1e12])
def test_every_rule_follows_the_units(rule, unit, rng):
    x = rng.normal(size=(150, 1 if rule == "sj" else 2)).round(1)
    units = np.array([unit, 1])[: x.shape[1]]
    assert_allclose(bandwidth(x * units, rule), bandwidth(x, rule) * units, rtol=1e-3)


TROUBLES = {
    "rounding": lambda x: (2 * x).round() / 2,
    "duplicates": lambda x: x.repeat(3, axis=0),
    "a bootstrap": lambda x: x[np.random.default_rng(1).integers(len(x), size=len(x))],
    "a point mass": lambda x: np.vstack([x, np.zeros((3 * len(x), x.shape[1]))]),
    "heavy tails": lambda x: x / np.random.default_rng(1).normal(size=x.shape),
    "an outlier": lambda x: np.vstack([x, np.full(x.shape[1], -999999)]),
    "two bursts": lambda x: x + 1.7e9 + 1e6 * (np.arange(len(x)) % 2)[:, None],
}


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize(
    ("rule", "d"), [*((rule, 1) for rule in SEARCHES), ("lscv", 2), ("mlcv", 2)]
)
def test_searches_survive(trouble, rule, d, rng):
    """For 400 normal rows the best h is near 0.33."""
    h = bandwidth(TROUBLES[trouble](rng.normal(size=(400, d))), rule)
    assert np.all((h > 0.12) & (h < (2.5 if trouble == "heavy tails" else 1.3)))


@pytest.mark.parametrize(("rule", "d"), [*((rule, 1) for rule in SEARCHES), ("auto", 2)])
def test_many_rows_get_about_the_normal_optimum(rule, d, rng):
    optimum = (4 / (d + 2) / 50_000) ** (1 / (d + 4))
    assert bandwidth(rng.normal(size=(50_000, d)), rule) == pytest.approx([optimum] * d, rel=0.4)


def test_a_search_that_ends_at_its_edge_says_so(rng):
    with pytest.warns(densify.DensifyWarning, match="'x1', mlcv stopped at the edge"):
        bandwidth(rng.normal(size=3000).round(), "mlcv")


def test_a_constant_column_is_named(rng):
    with pytest.raises(densify.DensifyError, match="constant 'x2'"):
        bandwidth(np.column_stack([rng.normal(size=30), np.full(30, 0.1)]), "scott")


def peaks(x, h):
    """Those that stand out by a twentieth of the highest."""
    values, counts = np.unique(x, return_counts=True)
    grid = np.linspace(*np.quantile(x, [0.005, 0.995]), 500)
    heights = np.exp(-np.minimum(((grid[:, None] - values) / h) ** 2 / 2, 50)) @ counts
    return len(signal.find_peaks(np.r_[0, heights, 0], prominence=heights.max() / 20)[0])


def heaped(x, step, rng):
    return np.where(rng.random(x.shape) < 0.5, (x / step).round() * step, x.round(2))


def normal_optimum(n, d=1):
    return (4 / (d + 2) / n) ** (1 / (d + 4))


PILES = {
    "heaps": lambda x, rng: heaped(x, 0.25, rng),
    "heaps in other units": lambda x, rng: (heaped(x, 0.25, rng) * 2.54).round(1) / 2.54,
    "uneven steps": lambda x, rng: np.sinh((np.arcsinh(x / 3) * 20).round() / 20) * 3,
    "round-off": lambda x, rng: (
        (x + 40 * (base := rng.random(len(x)).round(2))).round(1) - 40 * base
    ),
    "zeros": lambda x, rng: np.r_[x, np.zeros(3 * len(x))],
    "a floor and a cap": lambda x, rng: x.clip(-1.5, 1.5),
}


@pytest.mark.parametrize("heaps", PILES)
def test_auto_is_not_drawn_to_heaps(heaps, rng):
    x = PILES[heaps](rng.normal(size=3000), rng)
    least = 0.4 if heaps == "a floor and a cap" else 0.55  # Cutting the tails off leaves two jumps.
    assert least < bandwidth(x, "auto")[0] / normal_optimum(3000) < 1.5


@pytest.mark.parametrize("heaps", ["heaps", "zeros", "a floor and a cap"])
def test_auto_is_not_drawn_to_heaps_among_several_columns(heaps, rng):
    x = PILES[heaps](rng.normal(size=400), rng)
    h = bandwidth(np.c_[x, rng.normal(size=len(x))], "auto")
    assert_allclose(h, normal_optimum(len(x), 2), rtol=0.5)


def test_a_figure_repeated_for_each_member_of_a_group_draws_no_comb(rng):
    x = rng.normal(size=80).repeat(rng.integers(10, 100, 80))
    assert peaks(x, bandwidth(x, "auto")[0]) <= 4 < peaks(x, bandwidth(x, "sj")[0] / 8)


def test_coarse_heaps_are_hidden_however_many_the_rows(rng):
    x = heaped(rng.normal(size=200_000), 0.5, rng)
    (h,) = bandwidth(x, "auto")
    ripple = np.exp(-2 * (np.pi * h / 0.5) ** 2)
    assert ripple < 0.02
    assert h < 0.4


def test_the_ripple_of_rounding_is_ignored_however_many_the_rows(rng):
    values = np.arange(-500, 501) / 100
    counts = rng.poisson(1e5 * stats.norm.pdf(values))
    assert bandwidth(values, "auto", counts=counts) == pytest.approx(normal_optimum(1e7), rel=0.3)


@pytest.mark.parametrize(("modes", "spoilt"), [(12, np.copy), (5, lambda x: x.round(2))])
def test_auto_keeps_real_peaks(modes, spoilt, rng):
    x = spoilt(rng.integers(modes, size=3000) + rng.normal(0, 0.15, 3000))
    h = bandwidth(x, "auto")[0]
    assert h == pytest.approx(0.15 * normal_optimum(3000 / modes), rel=0.3)
    assert peaks(x, h) == modes


def test_heaps_do_not_flatten_real_peaks(rng):
    x = heaped(3 * rng.integers(3, size=3000) + rng.normal(0, 0.4, 3000), 0.1, rng)
    assert bandwidth(x, "auto")[0] == pytest.approx(0.4 * normal_optimum(1000), rel=0.5)


def test_one_sharp_peak_does_not_leave_the_rest_a_comb(rng):
    x = np.r_[rng.normal(size=2850), rng.normal(0, 0.02, 150)]
    assert peaks(x, bandwidth(x, "auto")[0]) <= 7 < peaks(x, bandwidth(x, "lscv")[0])


@pytest.mark.parametrize("bounds", [(0, None), (0, 50)])
def test_under_a_bound_auto_is_that_of_the_reflected_rows(bounds, rng):
    """Twice the rows, with the noise of as many, make the half-normal a normal of 2n."""
    found = [bandwidth(np.abs(rng.normal(size=2000)), "auto", bounds=bounds) for _ in range(5)]
    assert np.median(found) == pytest.approx(normal_optimum(4000), rel=0.2)
    x = np.abs(rng.normal(size=300))
    assert_allclose(
        bandwidth(-x, "auto", bounds=(None, 0)), bandwidth(x, "auto", bounds=(0, None)), rtol=0.01
    )
    assert bandwidth(x, "sj", bounds=bounds) == bandwidth(x, "sj")


def test_bounds_on_several_columns_do_not_drive_auto_down(rng):
    x = rng.random((600, 2))
    assert stats.gmean(bandwidth(x, "auto", bounds=(0, 1))) > 2 * stats.gmean(bandwidth(x, "auto"))


@pytest.mark.parametrize("d", [1, 2])
def test_a_pole_at_a_bound_does_not_choose_for_the_rest(d, rng):
    x = rng.beta(0.4, 0.4, (500, d))
    least = 0.9 * x.std(axis=0) * 500**-0.2 / 3
    assert np.all(bandwidth(x, "auto", bounds=(0, 1)) > 0.99 * least)


@pytest.mark.parametrize(
    ("interval", "images"),
    [
        (Interval(), lambda x: [x]),
        (Interval(0, np.inf), lambda x: [x, -x]),
        (
            Interval(0, 1),
            lambda x: [sign * x + 2 * turn for sign in (1, -1) for turn in range(-3, 4)],
        ),
        (Interval(0, 1, wraps=True), lambda x: [x + turn for turn in range(-5, 6)]),
    ],
)
def test_binned_pairs_add_up_to_the_plain_sum(interval, images, rng):
    x, weights, h = rng.random(30), rng.random(30), 0.3
    shares = weights / weights.sum()
    total = sum(shares @ stats.norm.pdf(x[:, None] - own, scale=h) @ shares for own in images(x))
    pairs = PairDistances.of(FrequencyTable.of(x, RowWeights(len(x), weights)), 0.002, h, interval)
    assert pairs.total(h, with_self=True) == pytest.approx(total, rel=1e-4)
    assert pairs.total(h) == pytest.approx(
        total - shares @ shares * stats.norm.pdf(0, scale=h), rel=1e-4
    )


def test_dispersion_is_the_mean_squared_second_difference(rng):
    counts = rng.integers(0, 9, 50)
    counts[[0, -1]] = 20
    table = FrequencyTable.of(np.arange(50.0).repeat(counts), RowWeights(counts.sum()))
    expected = np.sum(np.diff(counts, 2) ** 2) / 6 / counts.sum()
    assert Heaps(table, 1.0).dispersion == pytest.approx(expected)


def test_quantiles_of_counted_rows_are_those_of_the_expanded_rows(rng):
    x, counts, levels = rng.normal(size=9), rng.integers(1, 4, 9), [0, 0.25, 0.6, 1]
    assert_allclose(
        interpolated_quantiles(x, RowWeights(9, np.full(9, 2.0), counts), levels),
        np.quantile(x.repeat(counts), levels),
    )
