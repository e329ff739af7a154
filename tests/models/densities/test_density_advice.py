"""Warnings where a default would mislead, and the faults that stop no other group."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import densify
from tests.reference import csv_text

LEVELS = (np.arange(400) + 0.5) / 400
NORMAL = stats.norm.ppf(LEVELS)
ZEROS = np.zeros(150)


@pytest.mark.parametrize(
    ("column", "remedy"),
    [
        (np.r_[ZEROS, NORMAL + 5], "--point-mass 0"),
        (np.minimum(NORMAL, 0.5), "--point-mass 0.5"),
        (np.exp(1.6 * NORMAL), "--log x"),
        (np.r_[0, np.exp(1.6 * NORMAL)], "--log x --point-mass 0"),
        (np.r_[ZEROS, np.exp(1.6 * NORMAL)], "--point-mass 0 --log x"),
    ],
)
def test_one_line_names_a_remedy_that_works(column, remedy, cli):
    (line,) = cli("parzen t.csv -q --at 1", t=csv_text("x", column)).err.splitlines()
    assert " ".join(re.findall(r"--[\w-]+ [\w.]+", line)) == remedy
    followed = cli(f"parzen t.csv -q --grid 200 {remedy}")
    assert (followed.status, followed.err) == (0, "")


@pytest.mark.parametrize(
    "column",
    [
        NORMAL,
        NORMAL.round(),
        np.exp(NORMAL),
        np.r_[ZEROS[:60], NORMAL + 5],
        stats.geom.ppf(LEVELS, 0.4),
        stats.bernoulli.ppf(LEVELS, 0.1),
        np.exp(1.6 * NORMAL) - 1,
    ],
)
def test_ordinary_columns_get_no_warning(column, cli):
    assert cli("parzen t.csv -q --grid 200", t=csv_text("x", column)).err == ""


def test_skewed_columns_among_several_are_named(cli):
    skewed = np.exp(1.6 * NORMAL)
    table = csv_text("a,b,c", skewed, NORMAL[np.arange(400) * 7 % 400], skewed[::-1])
    assert cli("parzen t.csv -q -b scott --at 1,1,1", t=table).err.endswith("use --log a,c\n")
    assert cli("parzen t.csv -q -b 1 --at 1,1,1").err == ""
    assert cli("parzen t.csv -q -b scott --adaptive --at 1,1,1").err == ""


def test_weights_that_look_like_counts(cli):
    heights = np.arange(150, 190)
    counts = np.rint(4000 * stats.norm.pdf(heights, 170, 6)).astype(int)
    scattered = heights + np.sin(heights) / 3

    def warned(name, x, weights):
        return cli(f"parzen t.csv -q --weights {name}", t=csv_text(f"x,{name}", x, weights)).err

    assert "use --counts people" in warned("people", heights, counts)
    assert "use --counts freq" in warned("freq", scattered, counts)
    assert warned("people", scattered, counts) == ""
    assert warned("people", heights, counts + 0.5) == ""
    assert warned("people", heights // 2, counts) == ""


def test_the_default_grid_leaves_out_a_far_row_and_says_so(cli):
    got = cli("parzen t.csv -q -b 0.3 --grid 200", t=csv_text("x", np.r_[NORMAL, 30_000]))
    x = got.numbers("x")
    assert_allclose(x[[0, -1]], [NORMAL[0] - 0.9, NORMAL[-1] + 0.9])
    assert np.trapezoid(got.numbers("density"), x) == pytest.approx(400 / 401, abs=1e-4)
    assert "leaves out 1 far row" in got.err
    given = cli("parzen t.csv -q -b 0.3 --grid -5:30005:200")
    assert (given.column("x")[-1], given.err) == ("30005", "")


def test_a_grid_too_coarse_for_far_clusters_names_one_that_will_do(cli):
    got = cli("parzen t.csv -q -b 0.3 --grid 50", t=csv_text("x", np.r_[NORMAL, NORMAL + 900]))
    finer = cli(f"parzen t.csv -q -b 0.3 {re.search(r'--grid [0-9]+', got.err)[0]}")
    assert finer.err == ""
    assert np.trapezoid(finer.numbers("density"), finer.numbers("x")) == pytest.approx(1, abs=0.01)


GROUPS = "g,x\na,1\nb,5\na,2\nc,7\na,4\nc,7\n"


@pytest.mark.parametrize("command", ["parzen -b scott", "knn-density -k 3"])
def test_groups_that_are_too_small_stop_no_other(command, cli):
    got = cli(f"{command} t.csv --by g -q", t=GROUPS)
    alone = cli(f"{command} a.csv", a="x\n1\n2\n4\n").column("density")
    assert got.column("density") == [alone[0], "", alone[1], "", alone[2], ""]
    assert got.err.startswith("warning: left out 2 groups ('b', 'c'); g 'b': ")
    assert len(got.err.splitlines()) == 1


def test_a_group_of_one_row_has_none_to_leave_out(cli):
    got = cli("parzen t.csv --by g -b 1 --loo -q", t=GROUPS)
    assert_allclose(got.numbers("density")[[1, 3]], [np.nan, stats.norm.pdf(0)])
    assert "g 'b': too few rows" in got.err
    assert "at least two rows" in cli("parzen t.csv -b 1 --loo", t="x\n1\n").err


def test_a_row_of_weight_zero_leaves_nothing_out(cli):
    got = cli("parzen t.csv --weights w -b 1 --loo", t="x,w\n0.0,1\n0.5,0\n1.0,9\n")
    assert_allclose(got.numbers("density"), stats.norm.pdf([1, 0.5, 1]))


@pytest.mark.parametrize(
    "flags", ["parzen -c x", "parzen -b 1 --covariance full", "knn-density --scale standard"]
)
@pytest.mark.parametrize("values", [(0.3, 0.1 + 0.2), (-1e9, -1e9 - 2e-7)])
def test_a_column_that_varies_by_round_off_is_constant(flags, values, cli):
    got = cli(f"{flags} t.csv", t=csv_text("x,y", values * 5, range(10)))
    assert got.status == 1
    assert re.search("constant:? 'x'", got.err)


def test_small_differences_between_large_numbers_are_no_round_off(cli):
    x = 1.7e9 + np.arange(10) / 1000
    got = cli("parzen t.csv -b scott --report summary", t=csv_text("x", x))
    assert_allclose(got.numbers("bandwidth"), x.std(ddof=1) * 10**-0.2, rtol=1e-4)


def test_neighbours_are_not_told_of_a_point_mass_that_they_do_not_take(cli):
    assert "0 has no logarithm; drop the row" in cli("knn-density t.csv --log x", t="x\n0\n1\n").err


TALLY = [900, 210, 95, 40, 22, 9, 4, 1]


@pytest.mark.parametrize(
    ("header", "values", "flags", "is_hinted"),
    [
        ("value,frequency", range(1, 9), "-c value", True),
        ("value,frequency", range(1, 9), "", True),
        ("value,n", [1, 2, 3, 5, 8, 13, 40, 99], "", True),
        ("value,Count", [7, 2, 30, 5, 8, 13, 4, 9.5], "-c value", True),
        ("value,households", range(1, 9), "-c value", True),
        ("value,households", range(1, 9), "", False),
        ("value,households", [1, 2, 3, 5, 8, 13, 40, 99], "-c value", False),
        ("value,frequency", [1, 1, 2, 3, 4, 5, 6, 7], "-c value", False),
        ("value,frequency", range(1, 9), "--counts frequency", False),
    ],
)
@pytest.mark.parametrize("report", ["rows", "summary"])
def test_a_table_of_counts_gets_a_hint(header, values, flags, is_hinted, report, cli):
    got = cli(f"parzen t.csv -q --report {report} {flags}", t=csv_text(header, values, TALLY))
    assert got.status == 0
    assert ("1,281 rows" in got.err and f"--counts {header[6:]}" in got.err) == is_hinted


def test_a_count_that_is_measured_beside_other_columns_gets_no_hint(cli, rng):
    table = csv_text("temp,count", rng.normal(20, 5, 50), rng.poisson(300, 50))
    assert cli("parzen t.csv -q", t=table).err == ""


def test_the_cdf_at_tied_values_is_warned_of_and_the_remedy_works(cli):
    table = csv_text("x,n", range(-3, 4), [500, 1000, 1500, 2300, 2000, 1500, 1200])
    fit = "parzen t.csv --counts n -b 0.15 -q --cdf"
    got = cli(f"{fit} --at 0", t=table)
    assert "53% of the rows have 'x' at most 0, but the cdf there is 0.415" in got.err
    remedy = cli(f"{fit} {re.search('--at .*', got.err)[0]}")
    assert remedy.err == "" and remedy.numbers("cdf") == pytest.approx(0.53, abs=1e-3)
    assert "at most 0" in cli(fit).err and "at most 2" in cli(f"{fit} --at 2").err
    with pytest.warns(densify.DensifyWarning, match="at 0.5"):
        densify.fit_parzen(np.arange(-3, 4), counts=[500] * 7).cdf([0])
    days = "d,n\n2024-01-01,600\n2024-01-02,400\n"
    got = cli("parzen t.csv --counts n -b 0.1 -q --cdf --at 2024-01-01", t=days)
    remedy = cli(
        "parzen t.csv --counts n -b 0.1 --cdf --at", got.err.split("--at ")[1].strip("'\n")
    )
    assert remedy.numbers("cdf") == pytest.approx(0.6, abs=1e-3)
    assert cli("parzen penguins.csv -c body_mass_g --cdf -q").err == ""


@pytest.mark.parametrize(
    ("column", "flags", "words"),
    [
        (np.abs(NORMAL), "", "'x' falls below 0"),
        (np.rint(NORMAL), "", "'x' gets fractions"),
        (1 - np.abs(NORMAL) / 10, "", "'x' rises above 1"),
        (np.abs(NORMAL), "--bounds 0:", None),
        (np.rint(NORMAL * 50 + 4000), "", None),
        (NORMAL, "", None),
    ],
)
def test_impossible_draws_are_warned_of(column, flags, words, cli):
    got = cli(f"parzen t.csv -q -b scott --sample 500 {flags}", t=csv_text("x", column))
    assert words in got.err and "densify synthesize" in got.err if words else got.err == ""


@pytest.mark.parametrize("report", ["quantiles", "regions", "regions -c y,x"])
def test_an_answer_below_0_is_warned_of_and_the_remedy_works(report, cli):
    table = csv_text("x,y", np.abs(NORMAL), np.roll(NORMAL, 100))
    fit = f"parzen t.csv -q -b 0.3 -c x --report {report}"
    got = cli(fit, t=table)
    assert "below 0, though no value of 'x' is" in got.err
    assert cli(f"{fit} {re.search('--bounds [0:,]+', got.err)[0]}").err == ""
