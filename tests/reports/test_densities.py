"""The answers as commands give them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import densify

Z95 = stats.norm.ppf(0.975)


def test_the_default_levels(cli):
    result = cli("parzen t.csv -b 2 --report quantiles", t="x\n10\n")
    levels = [0.05, 0.25, 0.5, 0.75, 0.95]
    assert result.names == ["level", "value"] and result.numbers("level").tolist() == levels
    np.testing.assert_allclose(result.numbers("value"), stats.norm(10, 2).ppf(levels))
    result = cli("parzen t.csv -b 2 --report regions")
    assert result.names == ["level", "density", "size", "low", "high"]
    half_widths = 2 * stats.norm.ppf([0.75, 0.975])
    expected = [[0.5, 0.95], stats.norm(0, 2).pdf(half_widths), 2 * half_widths]
    expected += [10 - half_widths, 10 + half_widths]
    np.testing.assert_allclose([result.numbers(name) for name in result.names], expected, 1e-6)


def test_groups_come_first_and_a_loaded_model_answers_alike(cli):
    table = "g,x,y,w\na,0,5,1\na,30,6,3\nb,7,7,1\n"
    result = cli("parzen t.csv --by g --weights w -b 1 --report modes --save m.npz", t=table)
    assert result.names == ["g", "x", "y", "density", "share", "distinct"]
    assert result.column("g") == ["a", "a", "b"]
    np.testing.assert_allclose(result.numbers("x"), [30, 0, 7], atol=1e-6)
    np.testing.assert_allclose(result.numbers("share"), [0.75, 0.25, 1])
    np.testing.assert_allclose(result.numbers("density"), result.numbers("share") / (2 * np.pi))
    assert cli("parzen --load m.npz --report modes").out == result.out
    areas = cli("parzen --load m.npz --report regions --levels 0.5")
    assert areas.names == ["g", "level", "density", "size"]
    assert areas.numbers("size")[1] == pytest.approx(2 * np.pi * np.log(2), rel=1e-4)


def test_logs_a_point_mass_and_counts_together(cli):
    fit = "parzen t.csv --log x --point-mass 0 --counts n -b 0.5"
    table, law = "x,n\n0,30\n10,70\n", stats.lognorm(0.5, scale=10)
    found = cli(f"{fit} --report quantiles --levels 0.2,0.93", t=table).numbers("value")
    np.testing.assert_allclose(found, [0, law.ppf(0.9)])
    found = cli(f"{fit} --report modes")
    np.testing.assert_allclose(found.numbers("x"), [0, 10 * np.exp(-0.25)], rtol=1e-6)
    np.testing.assert_allclose(found.numbers("share"), [0.3, 0.7])
    band = cli(f"{fit} --band 0.95 --at 10 --at 0")
    width = band.numbers("density_high")[0] - band.numbers("density_low")[0]
    assert width == pytest.approx(2 * Z95 * law.pdf(10) * np.sqrt(0.3 * 0.7 / 100), rel=0.03)
    assert band.numbers("density_low")[1] == np.inf


def test_dates_and_clock_times_are_written_as_such(cli):
    dates = cli(
        "parzen t.csv -b 1 --report quantiles --levels 0.5", t="d\n2024-02-28\n2024-03-01\n"
    )
    assert dates.column("value")[0].startswith("2024-02-29")
    clock = "t\n23:30\n00:10\n"
    assert cli("parzen t.csv -b 1 --report modes", t=clock).column("t")[0].startswith("23:50")
    night = cli("parzen t.csv -b 1 --report regions --levels 0.5")
    assert [low[:2] for low in night.column("low")] == ["00", "23"]
    assert [high[:2] for high in night.column("high")] == ["00", "24"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("parzen iris.csv --report quantiles", "one column, not 4"),
        ("parzen iris.csv --report regions", "one or two columns, not 4"),
        ("parzen iris.csv --report modes --levels 0.5", "--levels goes with"),
        ("parzen iris.csv --report modes --kernel tophat", "no slope"),
        ("parzen iris.csv --report regions --levels 95", "5% is 0.05"),
        ("parzen iris.csv --band 1", "below 1"),
        ("knn-density iris.csv --report modes", "integrate to 1"),
    ],
)
def test_refusals_give_their_reason(cli, arguments, words):
    result = cli(arguments)
    assert result.status == 2 and words in result.err


SHIFTS = "site,shift,x\ns,day,1\nn,night,2\nn,day,3\nn,day,5\n,day,9\n"


def test_groups_by_two_columns(cli):
    got = cli(
        "parzen t.csv --by site,shift -b 1 --report quantiles --levels 0.5 --save m", t=SHIFTS
    )
    assert [list(row.values()) for row in got.rows] == [
        ["n", "day", "0.5", "4"],
        ["n", "night", "0.5", "2"],
        ["s", "day", "0.5", "1"],
    ]
    scored = cli("parzen --load m q.csv", q="x,shift,site\n1,day,s\n1,night,n\n1,night,s\n1,,s\n")
    np.testing.assert_allclose(scored.numbers("density"), stats.norm.pdf([0, 1, np.nan, np.nan]))
    assert "in 1 row" in scored.err and "'s, night'" in scored.err
    assert cli("parzen --load m q.csv", q="x\n1\n").names[:3] == ["site", "shift", "x"]

    model = densify.fit_parzen(pd.read_csv("t.csv"), by=["site", "shift"], bandwidth=1)
    np.testing.assert_allclose(model.density([1, 2], by=("s", "day")), stats.norm.pdf([0, 1]))
    labels = pd.DataFrame({"site": ["s", "n"], "shift": ["day", "night"]})
    np.testing.assert_allclose(model.density([1, 2], by=labels), stats.norm.pdf([0, 0]))
    assert model.report("rows")["shift"].tolist() == ["day", "night", "day", "day", ""]


@pytest.mark.parametrize(("groups", "lines"), [(5, 6), (6, 2)])
def test_many_groups_get_one_line_of_notice(groups, lines, cli):
    table = "g,x\n" + "".join(f"g{group},{group}.5\n" for group in [0, *range(groups)])
    said = cli("parzen t.csv --by g -b 1", t=table).err.splitlines()
    assert len(said) == lines and ("6 groups by 'g', of 1 to 2 rows" in said[-1]) == (groups == 6)
