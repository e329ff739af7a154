"""Quantiles on a period, and confidence intervals for quantiles and the cdf."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import densify
from densify._core.answers.quantiles import period_start, quantiles
from tests.core.answers.estimates import made

Z90 = stats.norm.ppf(0.95)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("centre", [0, 0.7, 12, 22.5])
def test_quantiles_on_a_period_are_those_of_the_line(centre, kernel, rng):
    x, options = np.r_[rng.normal(centre, 1, 80), centre + 5], {"kernel": kernel, "bandwidth": 0.4}
    asked = {"levels": [0.1, 0.5, 0.9], "band": 0.9}
    weights = rng.uniform(1, 3, 81)
    line = densify.fit_parzen(x, weights=weights, **options).report("quantiles", **asked)
    circle = densify.fit_parzen(x % 24, period=24, weights=weights, **options)
    assert_allclose(circle.report("quantiles", **asked), line % 24, 1e-6)


def test_a_point_mass_takes_its_place_round_a_period():
    model = densify.fit_parzen([23, 0, 1], period=24, point_mass=0, bandwidth=0.1)
    assert_allclose(model.quantile([1 / 6, 0.5, 5 / 6]), [23, 0, 1], atol=1e-9)


def test_an_even_period_is_counted_from_0():
    x = np.r_[np.arange(0, 360, 5), 20]
    assert densify.fit_parzen(x, period=360, bandwidth=30).quantile(0.5) == pytest.approx(
        178, abs=3
    )


def test_the_command_says_where_a_period_is_cut(cli):
    got = cli("parzen t.csv -b 1 --report quantiles --levels 0.5", t="t\n23:30\n00:10\n")
    assert got.column("value")[0].startswith("23:50") and "from 11:5" in got.err
    assert "counted from 00:00" in cli("parzen t.csv -b 1 --cdf -q").err
    assert cli("parzen t.csv -b 1 --cdf -q", t="t\n11:30\n12:10\n").err == ""


def test_the_interval_of_a_quantile_is_woodruffs():
    model = densify.fit_parzen([10], counts=[50], bandwidth=2)
    got = model.report("quantiles", levels=[0.01, 0.3, 0.99], band=0.9)
    margins = Z90 * np.sqrt(got["level"] * (1 - got["level"]) / 50)
    for name, levels in (("low", got["level"] - margins), ("high", got["level"] + margins)):
        assert_allclose(got[f"value_{name}"], stats.norm(10, 2).ppf(np.clip(levels, 0, 1)))


def test_a_quantile_that_the_rows_cannot_bound_reaches_the_edge(cli):
    def low(flags, table="x\n3\n4\n"):
        asked = "--report quantiles --levels 0.05 --band 0.9"
        return cli(f"parzen t.csv -b 1 {asked} {flags}", t=table).column("value_low")

    assert low("--bounds 1:") == ["1"] and low("--log x") == ["0"]
    assert low("--bounds 1: --point-mass 0", "x\n0\n4\n") == ["0"]
    assert low("", "x\n2024-01-01\n2024-01-05\n") == [""]


@pytest.mark.parametrize("point_mass", [None, 0])
def test_the_interval_of_a_cdf_is_wilsons(point_mass):
    model = densify.fit_parzen([0, 100], counts=[12, 28], bandwidth=1, point_mass=point_mass)
    got = model.report("rows", [-50, 50, 100, 150], cdf=True, band=0.9)
    assert list(got)[-5:] == ["cdf", "density_low", "density_high", "cdf_low", "cdf_high"]
    expected = [stats.binomtest(k, 40).proportion_ci(0.9, "wilson") for k in (0, 12, 26, 40)]
    assert_allclose(got[["cdf_low", "cdf_high"]], expected, atol=1e-9)


def test_weights_that_follow_the_values_change_the_variance_of_a_cdf():
    x, weights, counts = np.array([0, 100]), np.array([1, 9]), np.array([90_000, 2_000])
    got = densify.fit_parzen(x, weights=weights, counts=counts, bandwidth=1)
    row = got.report("rows", [50], cdf=True, band=0.9).iloc[0]
    variance = counts @ (weights * ((x < 50) - row["cdf"])) ** 2 / (counts @ weights) ** 2
    assert row["cdf_high"] - row["cdf_low"] == pytest.approx(2 * Z90 * np.sqrt(variance), rel=1e-3)


def test_intervals_cover_the_true_median(rng):
    covered = 0
    for _ in range(30):
        model = densify.fit_parzen(rng.exponential(size=150), bandwidth=0.05)
        _, _, low, high = model.report("quantiles", levels=0.5, band=0.8).iloc[0]
        covered += low < np.log(2) < high
    assert 20 <= covered <= 28


@pytest.mark.parametrize(
    ("rows", "h", "kernel", "start"),
    [
        ([3], 2, "gaussian", 15),
        ([20], 2, "gaussian", 8),
        ([12.1], 4, "gaussian", 0),  # The density at 0 is hardly above the lowest.
        ([10], 3, "gaussian", 22),
        ([3], 20, "gaussian", 0),
        ([2, 7, 17, 21], 1, "epanechnikov", 12),
        ([2, 15, 17, 21], 1, "epanechnikov", 8.5),
        ([0, 4, 9], 1, "epanechnikov", 16.5),
        ([5, 9, 14], 1, "epanechnikov", 0),
    ],
    ids=str,
)
def test_a_period_is_cut_in_the_middle_of_its_longest_low_stretch(rows, h, kernel, start):
    assert period_start(made(rows, h, kernel, periods=24)) == pytest.approx(start, abs=0.04)


def test_0_is_kept_if_the_density_there_is_as_low_as_in_a_longer_stretch():
    hours = np.arange(0.25, 24, 0.5)
    weights = np.where((np.abs(hours - 12) > 11) | (np.abs(hours - 9) < 4), 1, 5)
    assert period_start(made(hours, 0.3, weights=weights, periods=24)) == 0
    weights[[0, -1]] = 2
    assert period_start(made(hours, 0.3, weights=weights, periods=24)) == pytest.approx(9, abs=0.04)


def test_far_quantiles_follow_the_widest_kernel_on_either_side():
    estimate, levels = made([0, 5], 0.01, stretch=np.array([1, 3e3])), np.array([1e-9, 1 - 1e-6])
    expected = stats.norm(5, 30).ppf([2e-9, 1 - 2e-6])
    assert_allclose(quantiles(estimate, levels), expected)


def test_a_point_mass_holds_the_levels_of_its_step_wherever_it_stands():
    estimate = made([0], kernel="tophat", point=0.5, share=0.2)  # It steps from 0.6 to 0.8.
    levels = np.array([0.1, 0.59, 0.61, 0.79, 0.81, 0.9])
    assert_allclose(quantiles(estimate, levels), [-0.75, 0.475, 0.5, 0.5, 0.525, 0.75])
