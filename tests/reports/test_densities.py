"""The tables that answer a request of a density, and what is said with them."""

import re
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import densify
from densify._data.results import stacked
from densify._feedback import Recorder, collected_warnings, listening
from densify._models.densities import scoring
from densify._reports.densities import DensityRequest, distinct_modes, draws, features, report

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


def model_of(columns, **options):
    with collected_warnings():
        return densify.fit_parzen(pd.DataFrame(columns), **options)._model


def answered(model, name, **options):
    """The table, and all that was said on the way."""
    with listening(recorder := Recorder()):
        table = stacked(list(report(model, DensityRequest(name, **options), None)))
    return table, [remark.message for remark in recorder.remarks]


@pytest.mark.parametrize(
    ("columns", "options", "name", "bounds", "or_log"),
    [
        ({"x": [0.5, 1.5]}, {}, "x", "0:", True),
        ({"x": [0, 1.5]}, {}, "x", "0:", False),
        ({"x": [0, 0.5, 1.5]}, {"point_mass": 0}, "x", "0:", False),
        ({"x": [0.5, 1.5]}, {"point_mass": -1}, "x", "0:", True),
        ({"x": [-1, 0.5, 1.5]}, {"point_mass": -1}, None, "", False),
        ({"x": [-0.1, 1.5]}, {}, None, "", False),
        ({"x": [50, 51.5]}, {}, None, "", False),
        ({"x": [0.5, 1.5]}, {"bounds": "0:"}, None, "", False),
        ({"x": [0.5, -1.5], "g": ["p", "q"]}, {"by": "g"}, None, "", False),
        ({"x": [-1, 1.5], "y": [0.5, 1.5]}, {}, "y", ":,0:", True),
        ({"x": [50, 51.5], "y": [0, 1.5]}, {}, "y", ":,0:", False),
        ({"x": [0.5, 1.5], "y": [0, 1.5]}, {}, "x", "0:,0:", True),
        ({"x": [0.001, 0.002], "y": [0.001, 0.003]}, {"geo": ("x", "y")}, None, "", False),
        ({"x": pd.to_datetime(["1970-01-01", "1970-01-02"])}, {}, None, "", False),
    ],
)
def test_an_answer_below_zero_is_warned_of_if_no_row_is(columns, options, name, bounds, or_log):
    model = model_of(columns, bandwidth=1, **options)
    remedy = f"fit with bounds={bounds!r}" + f" or log={name!r}" * or_log
    warning = f"below 0, though no value of {name!r} is; if none can be, {remedy}"
    openings = {"regions": "a region reaches", "quantiles": "a quantile is"}
    for asked in list(openings)[: 3 - len(model.schema.names)]:
        said = answered(model, asked, levels=[0.5, 0.95] if asked == "regions" else [0.01, 0.9])[1]
        assert said == ([f"{openings[asked]} {warning}"] if name else [])


def test_one_level_that_reaches_below_zero_is_enough_for_the_warning():
    model = model_of({"x": [1.5]}, bandwidth=1)
    assert answered(model, "regions", levels=[0.5])[1] == []
    assert len(answered(model, "regions", levels=[0.5, 0.95])[1]) == 1


def test_the_quantiles_of_a_period_say_where_they_start():
    opening = "the quantiles of 'x' are counted round its period from"
    options = {"bandwidth": 2, "period": {"x": 24}}
    (said,) = answered(model_of({"x": [0]}, **options), "quantiles")[1]
    start = re.fullmatch(rf"{opening} ([\d.]+), where its density is lowest", said)[1]
    assert float(start) == pytest.approx(12, abs=0.5)
    groups = model_of({"x": [0, 1], "g": ["p", "q"]}, by="g", **options)
    assert set(answered(groups, "quantiles")[1]) == {f"{opening} where its density is lowest"}


def test_each_group_has_its_own_quantiles_and_band(rng):
    x = rng.normal([[20], [40]], 1, (2, 30))
    options = {"levels": [0.25, 0.5], "band": 0.8}
    model = model_of({"x": x.ravel(), "g": np.repeat(["p", "q"], 30)}, by="g", bandwidth=1)
    table = answered(model, "quantiles", **options)[0]
    assert table.names == ("g", "level", "value", "value_low", "value_high")
    values = table["value"].reshape(2, 2, 1)
    np.testing.assert_allclose(stats.norm.cdf(values - x[:, None]).mean(2), [[0.25, 0.5]] * 2)
    assert np.all((table["value_low"] < table["value"]) & (table["value"] < table["value_high"]))
    assert np.all(table["value_high"] - table["value_low"] < 1)
    wider = answered(model, "quantiles", **options | {"band": 0.99})[0]
    assert np.all(wider["value_low"] < table["value_low"])


def test_a_level_is_written_as_it_was_given(cli):
    for name in ("quantiles", "regions"):
        got = cli(f"parzen t.csv -b 1 --report {name} --levels 0.12345 --precision 2", t="x\n9\n")
        assert got.column("level") == ["0.12345"]


def test_the_shapes_of_modes_and_regions_follow_their_rows():
    model = model_of({"x": [20, 40], "y": [30, 10], "g": ["p", "q"]}, by="g", bandwidth=1)
    table, shapes = features(model, DensityRequest("modes"))
    np.testing.assert_allclose([shapes, np.c_[table["x"], table["y"]]], [[[20, 30], [40, 10]]] * 2)
    table, shapes = features(model, DensityRequest("regions", levels=[0.2, 0.5]))
    assert (list(table["g"]), list(table["level"])) == ([*"ppqq"], [0.2, 0.5] * 2)
    assert [len(outline) > 0 for outline in shapes] == [True] * 4


def test_the_shape_of_a_mode_has_a_longitude_within_180_degrees():
    model = model_of({"x": [200.0], "y": [10.0]}, geo=("x", "y"), bandwidth=50)
    table, shapes = features(model, DensityRequest("modes"))
    np.testing.assert_allclose(shapes, [[-160, 10]])
    np.testing.assert_allclose(table["x"], answered(model, "modes")[0]["x"])


def test_distinct_modes_take_the_share_of_those_that_are_noise():
    model = model_of({"x": [*[10.0] * 99, 15]}, bandwidth=1)
    assert list(answered(model, "modes")[0]["distinct"]) == [1, 0]
    table = distinct_modes(model)
    assert table.names == ("x", "density", "share")
    np.testing.assert_allclose([table["x"], table["share"]], [[10], [1]], rtol=1e-5)


def test_draws_come_in_batches_for_each_group_with_one_warning(monkeypatch):
    monkeypatch.setattr(scoring, "ROWS_IN_A_BATCH", 4)
    x = np.r_[np.arange(20) / 7 + 50, np.arange(40) % 2 + 100]
    model = model_of({"x": x, "g": np.repeat([*"pqr"], 20)}, by="g", bandwidth=1)
    with collected_warnings() as warnings:
        batches = list(draws(model, 6, seed=1))
        table = answered(model, "rows", sample=6, seed=1)[0]
        other = answered(model, "rows", sample=6, seed=2)[0]
    assert [(group, len(own)) for group, own in batches] == [
        (group, size) for group in range(3) for size in (4, 2)
    ]
    assert ["'x' gets fractions" in warning for warning in warnings] == [True]
    assert list(table["g"]) == list(np.repeat([*"pqr"], 6))
    assert list(table["x"]) == list(np.vstack([own for _, own in batches])[:, 0])
    assert not np.isin(other["x"], table["x"]).any()


@pytest.mark.parametrize(
    ("options", "is_warned"),
    [
        ({"at": [[7.5], [2]], "cdf": True}, True),
        ({"at": [[7.5]], "cdf": True}, False),
        ({"at": [[2]]}, False),
        ({"grid": [(1, 2, 2)], "cdf": True}, True),
        ({"grid": [(0.5, 1.5, 2)], "cdf": True}, False),
    ],
)
def test_a_cdf_is_warned_of_only_where_it_is_asked_at_a_tie(options, is_warned):
    model = model_of({"x": np.arange(200) % 2 * 2.0}, bandwidth=1)
    said = answered(model, "rows", **options)[1]
    assert ["half of the tied values" in message for message in said] == [True] * is_warned


def test_the_least_likely_points_keep_their_cdf_and_band():
    model = model_of({"x": [9.5, 10.5]}, bandwidth=1)
    table = answered(model, "rows", at=[[10], [14], [8]], lowest=2, cdf=True, band=0.9)[0]
    assert list(table["x"]) == [14, 8]
    np.testing.assert_allclose(table["cdf"], stats.norm([[9.5], [10.5]]).cdf([14, 8]).mean(0))
    assert {"density_low", "density_high"} <= set(table.names)
    clusters = answered(model, "clusters", at=[[10]], cdf=True, band=0.9)[0]
    assert "cluster" in clusters.names
    assert not {"cdf", "density_low"} & set(clusters.names)


@pytest.mark.parametrize(("options", "opening"), [({"by": "g"}, "g 'p': "), ({}, "")])
def test_an_error_in_an_answer_names_its_group(options, opening, monkeypatch):
    def fail(*_):
        raise densify.DensifyError("too hard")

    monkeypatch.setattr("densify._reports.densities.regions", fail)
    model = model_of({"x": [1, 2.5], "g": ["p", "q"]}, bandwidth=1, **options)
    with pytest.raises(densify.DensifyError, match=f"^{opening}too hard$"):
        answered(model, "regions")


def test_the_least_likely_points_are_those_of_all_the_batches(monkeypatch):
    monkeypatch.setattr(scoring, "ROWS_IN_A_BATCH", 2)
    table = answered(model_of({"x": [3.5]}, bandwidth=1), "rows", grid=[(1, 5, 5)], lowest=2)[0]
    assert list(table["x"]) == [1, 2]


def test_a_single_batch_of_draws_is_checked():
    model = model_of({"x": np.arange(40) % 2 + 100}, bandwidth=1)
    assert ["gets fractions" in own for own in answered(model, "rows", sample=3)[1]] == [True]


def test_drawn_numbers_are_written_in_full_but_modes_and_drawn_dates_are_rounded(cli):
    def digits(options):
        (cell,) = cli(f"parzen t.csv -b 1 --precision 3 {options}", t=table).column("x")
        return len(cell.replace(".", ""))

    table = "x,day\n12.3456789,2024-03-01\n"
    assert digits("-c x --sample 1") > 10
    assert digits("-c x --report modes") == 3
    assert digits("-c x,day --sample 1") <= 3


def test_the_forecast_of_an_answer_names_it_and_is_a_lower_bound(monkeypatch):
    jobs = []
    monkeypatch.setattr(
        "densify._reports.densities.forecasting",
        lambda *words, has_more_steps=False: nullcontext(jobs.append((*words, has_more_steps))),
    )
    answered(model_of({"x": [9.5]}, bandwidth=1), "modes")
    assert jobs == [("finding the modes", "fit fewer rows or columns", True)]
