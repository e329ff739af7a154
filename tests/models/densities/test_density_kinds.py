"""Logs, periods, point masses, counts and dates: their mass, their files, and their refusals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import densify
from densify._options.catalogue.densities import RULES
from tests.reference import csv_text

AMOUNTS = np.r_[0, 0, 0, np.exp(np.linspace(-1, 2, 12))]
TABLE = csv_text(
    "x,y,n,day,clock",
    AMOUNTS,
    AMOUNTS + 1,
    np.arange(15) % 3 + 1,
    np.datetime64("2024-02-20") + np.arange(15) ** 2,
    [f"{7 * hour % 24}:{3 * hour:02}" for hour in range(15)],
)
# The flags, the mass of the smooth part, and how to turn the printed grid into numbers.
KINDS = {
    "log": ("-c y --log y", 1, float),
    "log with bounds": ("-c y --log y --bounds 0.5:9", 1, float),
    "period": ("-c y --period y=3 --kernel biweight", 1, float),
    "point mass": ("-c x --point-mass 0", 0.8, float),
    "point mass and log": ("-c x --point-mass 0 --log x --adaptive", 0.8, float),
    "counts": ("-c x --counts n", 1, float),
    "dates": ("-c day", 1, lambda text: pd.Timestamp(text).timestamp() / 86400),
    "clock": ("-c clock", 1, lambda text: pd.Timedelta(text).total_seconds() / 3600),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_mass_one_and_is_saved_whole(kind, cli):
    flags, mass, measured = KINDS[kind]
    got = cli(f"parzen t.csv {flags} --grid 1000 --cdf --save m", t=TABLE)
    x = [measured(text) for text in got.column(got.names[0])]
    assert np.trapezoid(got.numbers("density"), x) == pytest.approx(mass, abs=1e-3)
    assert got.numbers("cdf")[-1] == pytest.approx(1, abs=1e-3)
    assert cli("parzen --load m --grid 1000 --cdf").out == got.out
    for report in ("", "--report summary"):
        loaded = cli(f"parzen --load m {report or 't.csv'}")
        assert loaded.rows == cli(f"parzen t.csv {flags} {report}").rows


def test_a_log_and_a_period_have_mass_one_together(rng):
    frame = pd.DataFrame({"a": rng.lognormal(size=20), "b": rng.uniform(0, 5, 20)})
    grid = densify.fit_parzen(frame, log="a", period={"b": 5}).report("rows", grid=120)
    heights = grid.density.to_numpy().reshape(120, 120)
    mass = np.trapezoid(np.trapezoid(heights, grid.b[:120]), grid.a[::120])
    assert mass == pytest.approx(1, abs=3e-3)


@pytest.mark.parametrize(
    "options", [{"log": True, "point_mass": 0}, {"period": 3}, {"point_mass": 0, "bounds": (0, 9)}]
)
def test_draws_follow_the_cdf(options):
    model = densify.fit_parzen(AMOUNTS, bandwidth=0.4, **options)
    drawn, places = model.sample(20_000, seed=1), np.array([0, 0.5, 1, 2, 2.9])
    assert_allclose(np.mean(drawn[:, None] <= places, axis=0), model.cdf(places), atol=0.012)


def test_a_log_grid_is_geometric_and_three_bandwidths_wider_than_the_rows(cli):
    got = cli("parzen t.csv --log x -b 0.5 --grid 3", t="x\n1\n100\n")
    assert_allclose(got.numbers("x"), [np.exp(-1.5), 10, 100 * np.exp(1.5)])
    assert cli("parzen t.csv --log x -b 1 --grid 1:1000:4").column("x") == [
        "1",
        "10",
        "100",
        "1000",
    ]


def test_a_point_mass_is_infinite_at_a_row_but_not_on_a_grid(cli):
    command = "parzen t.csv --point-mass 0 -b 1"
    assert cli(f"{command} --at 0", t="x\n0\n0\n0\n1\n").column("density") == ["inf"]
    assert_allclose(cli(f"{command} --grid 0:0:1").numbers("density"), stats.norm.pdf(1) / 4)
    (summary,) = cli(f"{command} --report summary").rows
    assert list(summary.values())[1:] == ["4", "gaussian", "given", "1", "0", "0.75"]
    absent = cli("parzen t.csv --point-mass 7 -b 1 --at 7").numbers("density")
    assert_allclose(absent, stats.norm.pdf([7, 7, 7, 6]).mean())


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("d", [1, 2])
def test_counts_give_the_bandwidth_of_the_expanded_rows(rule, d, rng):
    x = rng.normal(size=(60, 1 if rule == "sj" else d)).round(1)
    counts, weights = rng.integers(1, 6, 60), rng.choice([1, 2], 60) if d == 2 else np.ones(60)
    options = {"bandwidth": rule, "covariance": "full", "adaptive": True}
    counted = densify.fit_parzen(x, counts=counts, weights=weights, **options)
    expanded = densify.fit_parzen(x.repeat(counts, 0), weights=weights.repeat(counts), **options)
    assert_array_equal(counted.summary().n, expanded.summary().n)
    assert_allclose(counted.density(x), expanded.density(x), rtol=1e-5)


def test_counts_are_not_expanded():
    x = np.arange(-40, 41) / 10
    counts = np.rint(1e12 * stats.norm.pdf(x))
    summary = densify.fit_parzen(np.c_[x, x**2], counts=counts).summary()
    assert list(summary.n) == [counts.sum()] * 2
    assert_allclose(densify.fit_parzen(x, counts=counts).density([0]), 0.3989, rtol=0.01)


def test_counts_decide_k_and_the_imputed_median(cli):
    table = "x,n\n1,1\n2,1\n9,13\nNA,1\n"
    command = "t.csv -c x --counts n --missing impute"
    assert cli(f"knn-density {command} --report summary", t=table).column("k") == ["4"]
    densities = cli(f"parzen {command} -b 1").column("density")
    assert densities[3] == densities[2]


@pytest.mark.parametrize("rule", RULES)
def test_rules_measure_spread_on_the_circle(rule, rng):
    x = rng.normal(size=200)
    straight = densify.fit_parzen(x, bandwidth=rule).summary().bandwidth
    for centre in (0, 7):
        wrapped = densify.fit_parzen((x + centre) % 24, bandwidth=rule, period=24).summary()
        assert_allclose(wrapped.bandwidth, straight, rtol=1e-3)


def test_neighbours_of_a_clock_time_lie_across_midnight(cli):
    command = "knn-density t.csv -k 2 --at 00:00 --at 23:30"
    assert_allclose(cli(command, t="t\n23:00\n00:30\n12:00\n").numbers("radius"), [1, 1])
    assert cli("knn-density t.csv --grid 3").column("t") == ["00:00", "12:00", "24:00"]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("-c x --log x", 1, "line 2, column 'x': 0 has no logarithm; keep the zeros apart"),
        ("-c x,y --log x", 1, "0 has no logarithm; drop the row"),
        ("-c y --log x", 2, "--log names 'x', which is not among"),
        ("-c y --log why", 1, "no column 'why' for --log"),
        ("-c y --log y --period y=3", 2, "--log cannot take 'y'"),
        ("-c day --log day", 2, "--log cannot take 'day'"),
        ("-c y --log y --grid 0:5:9", 2, "must start above 0"),
        ("-c y --period y=0", 2, "--period must be"),
        ("-c y --period y=3 --bounds 0:", 2, "wraps around"),
        ("-c x,y --point-mass 0", 2, "--point-mass takes one column"),
        ("-c x --counts y", 1, "whole"),
        ("-c y --at 2024-03-01", 2, "--at must be a finite number"),
        ("-c day --at 5", 2, "--at must be a date"),
        ("-c day --grid 2024-05-01:2024-03-01:9", 2, "LO below HI"),
        ("-c day --bounds 2024-05-01:2024-03-01", 2, "LO below HI"),
        ("-c day --bounds 2024-02-21:", 1, "line 2, column 'day': 2024-02-20 is outside"),
        ("-c y --report modes --at 1", 2, "--report modes cannot be used with --at"),
        ("-c y --sample 5 --band 0.9", 2, "--sample cannot be used with --band"),
        ("--load m --log y", 2, "already fitted"),
    ],
)
def test_refusals(flags, status, words, cli):
    got = cli(f"parzen t.csv {flags}", t=TABLE)
    assert (got.status, got.out) == (status, "")
    assert words in got.err


@pytest.mark.parametrize(
    "flags",
    [
        "--grid 9999",
        "--sample 1e14",
        "--at 1",
        "--cdf",
        "--report regions",
        "--kernel biweight --bounds -9:9",
    ],
)
def test_limits_are_checked_before_a_bandwidth_is_chosen(flags, cli):
    """The columns are constant, so choosing one would fail in other words."""
    names = ",".join(f"c{number}" for number in range(20))
    got = cli(f"parzen t.csv {flags}", t=csv_text(names, *np.ones((20, 3))))
    assert got.status != 0
    assert "constant" not in got.err
    assert "constant" in cli("parzen t.csv").err


def test_a_missing_time_is_imputed_by_the_median_round_the_clock(cli):
    table = "id,t\na,23:00\nb,23:30\nc,00:30\nd,01:00\ne,\n"
    fit = "parzen t.csv -c t -b 1 --missing impute"
    filled = cli(fit, t=table).numbers("density")[-1]
    assert filled == pytest.approx(cli(f"{fit} --at 00:00").numbers("density")[0])
