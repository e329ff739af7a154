"""What the commands that have no target write, say and draw."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from densify._cli.handlers import outliers
from densify._cli.output import Outputs
from densify._data.groups import NO_GROUP
from densify._data.results import Results
from densify._display.messages import Messenger
from densify._feedback import listening
from densify._models.outliers.scoring import Scored

TABLE = "a,b,c\n1,2,5\n2,1,3\n3,5,4\n2,3,1\n6,4,2\n7,8,6\n9,6,1\n8,9,4\n"
PARZEN = "parzen t.csv -c a -b 1"


@pytest.fixture(autouse=True)
def table(scratch):
    Path("t.csv").write_text(TABLE)


@pytest.fixture
def layouts(monkeypatch):
    """Those that the tables of later commands are written with."""
    given, emit = [], Outputs.emit

    def keep(outputs, tables, layout=None):
        given.append(layout)
        return emit(outputs, tables, layout)

    monkeypatch.setattr(Outputs, "emit", keep)
    return given


# Densities


@pytest.mark.parametrize(
    ("flags", "is_advised"),
    [
        ("--lowest 2", True),
        ("--lowest 2 --loo", False),
        ("--lowest 2 --query t.csv", False),
        ("", False),
    ],
)
def test_leaving_out_is_advised_for_the_least_likely_fitted_rows(flags, is_advised, cli):
    said = cli(f"{PARZEN} {flags}").err
    assert said.startswith("parzen on 'a'\n")
    assert ("each row adds to its own density; --loo tests outliers better\n" in said) == is_advised


def test_people_see_the_distinct_modes_and_a_count_of_the_others(cli, layouts):
    bulk = "x\n" + "0\n" * 50
    assert len(cli("parzen t.csv -b 1 --report modes", t=f"{bulk}20\n40\n").rows) == 3
    cli("parzen t.csv -b 1 --report modes", t=bulk + "20\n" * 50)
    cli("parzen t.csv -b 1 --report quantiles")
    with_noise, without, quantiles = layouts
    assert with_noise.table["x"] == pytest.approx([0], abs=1e-6)
    assert with_noise.footnotes == (
        "Not shown: 2 other modes that sampling noise explains. "
        "Their rows count toward the shares above; --format csv lists every mode.",
    )
    assert (len(without.table), without.footnotes, without.patterns) == (2, (), {})
    assert quantiles is None


@pytest.mark.parametrize("stray", ["", "60,10\n"])
def test_people_see_modes_on_the_globe_to_four_decimals(stray, cli, layouts):
    rows = "lon,lat\n" + "10,50\n" * 50 + stray
    cli("parzen t.csv --geo lon,lat -b 100 --report modes", t=rows)
    assert layouts[0].patterns == {"lon": ".4f", "lat": ".4f"}
    assert len(layouts[0].footnotes) == bool(stray)


@pytest.mark.parametrize("source", ["t.csv -b 1", "--load m"])
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--report summary --plot", "a picture shows one or two numeric columns"),
        ("--report modes --format geojson", "GeoJSON takes two columns, not 3"),
        ("--report quantiles", "quantiles are given for one column, not 3"),
    ],
)
def test_too_many_columns_fail_before_a_density_is_described(source, flags, words, cli):
    cli("parzen t.csv -b 1 --save m")
    got = cli(f"parzen {source} {flags}")
    assert (got.status, got.out) == (2, "")
    assert words in got.err and "parzen on" not in got.err


def test_a_picture_of_a_density_gets_what_was_asked(cli, chart_maker):
    charts = chart_maker("density.density_charts")
    cli(PARZEN)
    charts.assert_not_called()
    got = cli(f"{PARZEN} --report quantiles --grid 0:9:4 --cdf --band 0.8 --plot")
    _, *asked, drawn = charts.call_args.args
    assert charts.was_drawn() and asked == [((0, 9, 4),), True, 0.8, "quantiles"]
    assert drawn["value"] == pytest.approx(got.numbers("value"))
    cli(f"{PARZEN} --plot")
    assert charts.call_args.args[1:] == (None, False, None, "rows", None)


def test_modes_that_are_written_as_geojson_are_drawn_too(cli, chart_maker):
    charts = chart_maker("density.density_charts")
    got = cli("parzen t.csv -c a,b -b 1 --report modes --format geojson --plot")
    shares = [own["properties"]["share"] for own in json.loads(got.out)["features"]]
    assert charts.call_args.args[-1]["share"] == pytest.approx(shares)


# Outliers


def batch(*rows):
    groups, scores, flagged = map(np.array, zip(*rows, strict=True))
    return Scored(
        Results.of({"score": scores, "flagged": flagged}), np.zeros((len(rows), 2)), groups
    )


def test_the_closing_notice_adds_up_batches_and_groups(spy, capsys):
    bound = spy("densify._cli.handlers.outliers.false_alarm_bound")
    bound.return_value = 1234
    groups = [SimpleNamespace(monitor=SimpleNamespace(n=n)) for n in (30, 40, 50)]
    batches = [
        batch((0, 9.0, 1), (1, 8.0, 1), (1, np.nan, 0)),
        batch((1, 7.0, 1), (NO_GROUP, np.nan, 0), (1, 0.0, 0), (0, 1.0, 0)),
    ]
    with listening(Messenger(quiet=False)):
        tables = list(outliers._tallied(batches, SimpleNamespace(groups=groups, rate=0.2), False))
    assert tables == [own.results for own in batches]
    bound.assert_called_once_with([30, 40, 50], [2, 3, 0], 0.2)
    assert capsys.readouterr().err == (
        "flagged 3 of 5 rows (2 more got no score); "
        "chance alone would flag up to 1,234, with 99% confidence\n"
    )


def test_fitted_rows_get_no_bound_on_false_alarms(cli):
    got = cli("outliers t.csv --rate 0.25 --flagged --save m")
    assert got.err.endswith(
        f"flagged {len(got.rows)} of 8 rows; "
        "some fitted rows are flagged even in clean data, so judge them by their scores\n"
    )
    for source in ("--load m t.csv", "t.csv --query t.csv"):
        assert " of 8 rows; chance alone would flag up to" in cli(f"outliers {source}").err


def test_a_monitor_is_described_whether_fitted_or_loaded(cli):
    for source in ("t.csv --rate 0.25 --save m", "--load m"):
        got = cli(f"outliers {source} --report summary")
        assert got.err == "outliers on 'a', 'b', 'c', fitted on 8 rows\n"
        assert got.column("column") == ["a", "b", "c"]


def test_a_loaded_monitor_keeps_its_rate_unless_another_is_given(cli):
    cli("outliers t.csv --rate 0.25 --save m", q="a,b,c\n99,99,99\n")
    assert cli("outliers --load m q.csv").column("flagged") == ["1"]  # Its p-value is 1/9.
    assert cli("outliers --load m q.csv --rate 0.1").column("flagged") == ["0"]


def test_the_lowest_are_chosen_among_the_flagged_but_all_rows_are_drawn(cli, chart_maker):
    watch = chart_maker("outliers.Watch").return_value
    query = "a\n5\n1000\n4\n1000000\n"
    command = "outliers t.csv -c a --log a --rate 0.15 --query q.csv --flagged --lowest 3 --plot"
    assert cli(command, q=query).column("a") == ["1000000", "1000"]
    x, results = watch.add.call_args.args
    assert (len(x), list(results["flagged"])) == (4, [0, 1, 0, 1])
    (feature,), rate, transform = watch.charts.call_args.args
    assert (feature.name, rate, transform.axes[0].log) == ("a", 0.15, True)


# Drift


def test_drift_marks_its_rows_and_counts_those_of_all_later_levels(cli, layouts):
    levels = np.repeat([1, 2, 3], [40, 30, 50])
    x = np.arange(120) % 10 + 100 * (levels == 3)
    pd.DataFrame({"x": x, "level": levels}).to_csv("t.csv", index=False)
    got = cli("drift t.csv --across level")
    assert (got.status, got.column("drifted")) == (0, ["0", "1"])
    verdict = got.err.splitlines()[-1]
    assert verdict.startswith("1 of 1 column drifted: 2 later levels (80 rows) against ")
    assert verdict.endswith("(40)")
    assert layouts[0].bold_rows == (1,)
    assert layouts[0].patterns == {"distance": ".3f", "p_value": ".2g"}


# Rows


def test_a_query_may_lack_values_in_columns_that_were_complete(cli):
    got = cli("impute t.csv --query q.csv --mark", q="a,b,c\n,2,5\n")
    assert got.column("imputed") == ["a"] and 1 <= got.numbers("a")[0] <= 9


def test_only_a_query_can_have_all_the_rows_as_neighbours(cli):
    assert cli("neighbours t.csv -k 8").numbers("rank").max() == 7
    assert cli("neighbours t.csv -k 8 --query t.csv").numbers("rank").max() == 8


@pytest.mark.parametrize(
    ("command", "function", "arguments"),
    [
        ("simulate Double-Claw", "simulate", ("double_claw", 1000, None, False, 0)),
        ("simulate xor -n 7 --dim 3 --truth --seed 5", "simulate", ("xor", 7, 3, True, 5)),
        ("curse", "curse", ((1, 2, 10, 100), 1000, 0.1, 0)),
        ("curse --dims 3,1 -n 4 --fraction 0 --seed 5", "curse", ((3, 1), 4, 0, 5)),
    ],
)
def test_an_experiment_gets_its_flags_or_the_defaults(command, function, arguments, cli, spy):
    experiment = spy(f"densify._cli.handlers.experiments.{function}")
    experiment.return_value = Results.of({"x": ["done"]})
    assert cli(command).out == "x\ndone\n"
    experiment.assert_called_once_with(*arguments)


def test_the_curse_is_drawn_from_its_table(cli, chart_maker):
    charts = chart_maker("comparison.curse_charts")
    cli("curse --dims 1,2 -n 8")
    charts.assert_not_called()
    cli("curse --dims 1,2 -n 8 --plot")
    assert charts.was_drawn()
    assert charts.call_args.args[0]["edge"] == pytest.approx([0.1, 0.1**0.5])
