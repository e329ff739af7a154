"""A regressor's picture holds the numbers of its table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densify
from densify._display.charts import framing, regression

LINEAR = "regress t.csv -t y -m linear --interval 0.6"


@pytest.fixture
def table(scratch, rng):
    a, b = rng.normal(size=(2, 40))
    made = pd.DataFrame({"a": a, "b": b, "y": 3 * a - b + rng.exponential(size=40)}).round(4)
    made.loc[4, "y"] = None
    made.to_csv("t.csv", index=False)
    return made


def points(series):
    return sorted(np.c_[series.x, series.y].round(8).tolist())


@pytest.mark.parametrize("options", ["--folds 2", "--query t.csv", "--folds 2 --report metrics"])
def test_rows_are_drawn_by_their_predictions_and_parted_by_their_intervals(
    options, table, cli, charts
):
    chart, _ = charts(f"{LINEAR} {options}")
    got = cli(f"{LINEAR} {options.removesuffix(' --report metrics')}")
    y, predicted, low, high = map(got.numbers, ["y", "predicted", "low", "high"])
    within, below, above = (low <= y) & (y <= high), y < low, y > high
    assert below.any() and above.any()
    inside, outside, perfect = chart.series
    for series, rows in ((inside, within), (outside, below | above)):
        assert_allclose(points(series), sorted(np.c_[predicted, y][rows].tolist()), atol=1e-7)
    assert chart.notes == [f"{within.sum() / 39:.1%} of 39 rows lie within their intervals."]
    assert list(perfect.x) == list(perfect.y) == [chart.x.low, chart.y.high]
    assert chart.x.holds(np.r_[y, predicted][np.r_[y, y] == np.r_[y, y]]).all()
    assert (chart.x.label, chart.y.label) == ("predicted y", "observed y")
    assert chart.title == "Predicted and observed y, for linear"


def test_one_feature_has_its_rows_the_least_squares_line_and_the_interval(table, charts):
    table.loc[7, "a"] = None
    table.to_csv("t.csv", index=False)
    chart, _ = charts(f"{LINEAR} -c a --missing drop --save m.npz")
    (dots, curve), known = chart.series, table.dropna()
    assert points(dots) == sorted(known[["a", "y"]].to_numpy().tolist())
    assert curve.x[[0, -1]] == pytest.approx([known.a.min(), known.a.max()])
    assert_allclose(curve.y, np.polyval(np.polyfit(known.a, known.y, 1), curve.x))
    assert_allclose(curve.band, densify.load("m.npz").quantile(curve.x, [0.2, 0.8]).T)
    assert chart.y.holds(np.r_[known.y, *curve.band]).all() and chart.x.holds(known.a).all()
    assert (chart.x.label, chart.x.scale, chart.y.label) == ("a", "linear", "y")
    assert chart.notes == ["The band is the 60% prediction interval."]


@pytest.mark.parametrize(
    ("cell", "scale"),
    [("2024-03-1{}", "date"), ("2024-03-01 1{}:30", "date"), ("1{}:30", "clock")],
)
def test_a_feature_of_dates_or_times_has_their_axis(cell, scale, charts, csv):
    table = csv(when=[cell.format(n) for n in range(8)], y=[3, 1, 4, 1, 5, 9, 2, 6])
    chart, _ = charts("regress t.csv -c when -m baseline --save m.npz", t=table)
    assert chart.x.scale == scale


def test_one_categorical_feature_has_no_curve(charts, csv):
    table = csv(kind="pq" * 4, y=[3, 1, 4, 1, 5, 9, 2, 6])
    chart, _ = charts("regress t.csv -m baseline --query t.csv", t=table)
    assert chart.x.label == "predicted y"


def test_a_query_with_no_targets_is_drawn_in_the_order_of_its_predictions(table, charts):
    chart, got = charts(f"{LINEAR} --query q.csv", q=table[["a", "b"]][:7].to_csv(index=False))
    (curve,), order = chart.series, np.argsort(got.numbers("predicted"))
    expected = [got.numbers(name)[order] for name in ("predicted", "low", "high")]
    assert_allclose([curve.y, *curve.band], expected)
    assert curve.x.tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert chart.y.holds(np.ravel(expected)).all()


def test_a_few_rows_have_their_densities_cut_at_their_means(table, charts):
    query = "a,b\n2,0\n,1\n-1,1\n"
    chart, got = charts(f"{LINEAR} --missing drop --query q.csv --levels 0.01,0.99", q=query)
    assert [own.name for own in chart.series] == ["row 1", "row 2"]
    for curve, row in zip(chart.series, [0, 2], strict=True):
        mean, low, high = (got.numbers(name)[row] for name in ("predicted", "low", "high"))
        (cut,) = curve.cuts
        assert cut[:2] == pytest.approx((mean, np.interp(mean, curve.x, curve.y)))
        inside = np.linspace(low, high, 200)
        area = np.trapezoid(np.interp(inside, curve.x, curve.y), inside)
        assert area == pytest.approx(0.6, abs=0.1)
        assert chart.x.holds([got.numbers("q_0.01")[row], got.numbers("q_0.99")[row]]).all()
    assert chart.y.low == 0 and 1 < chart.y.high / max(own.y.max() for own in chart.series) < 1.5


def test_calibration_has_the_level_across_and_the_observed_share_up(table, charts):
    chart, got = charts(f"{LINEAR} --query t.csv --report calibration")
    curve = chart.series[0]
    assert_allclose([curve.x, curve.y], [got.numbers("level"), got.numbers("observed")])
    assert (chart.x.label, chart.square) == ("level of the quantile", True)
    assert [(own.name, own.style) for own in chart.series] == [
        ("observed", "marked"),
        ("perfect", "guide"),
    ]


def test_the_losses_of_a_regressor_are_named_as_squared_errors(table, charts):
    importance, _ = charts(f"{LINEAR} --query t.csv --report importance")
    tuning, _ = charts(f"{LINEAR} --l2 auto --report tuning")
    assert "squared error" in importance.x.label and "squared error" in tuning.y.label
    assert tuning.title == "Tuning l2, for linear (l2 = auto)"


@pytest.mark.parametrize(
    ("rows", "options", "title"),
    [
        (6, "", "Predictive density of y"),
        (6, "-c a", "Predictive density of y"),
        (7, "", "Predicted y"),
        (7, "-c a", "y by a"),
        (7, "-c a --report summary", "y by a"),
        (0, "-c a", "y by a"),
        (7, "--report coefficients", "Coefficients, with 95% intervals"),
    ],
)
def test_the_form_suits_the_query_and_the_features(rows, options, title, table, charts):
    query = table[["a", "b"]][:rows].to_csv(index=False)
    chart, _ = charts(f"{LINEAR} --query q.csv {options}", q=query)
    assert chart.title == f"{title}, for linear"


def test_a_summary_draws_the_held_out_predictions(table, charts):
    summary, _ = charts(f"{LINEAR} --folds 2 --report summary")
    rows, _ = charts(f"{LINEAR} --folds 2")
    assert list(map(points, summary.series)) == list(map(points, rows.series))
    assert [own.style for own in summary.series] == ["dots", "alarms", "guide"]
    assert summary.square


def test_a_saved_model_draws_only_complete_query_rows_but_its_whole_curve(table, cli, charts):
    cli(f"{LINEAR} -c a --save m.npz")
    query = "a,y\n" + "0,1\n" * 6 + "9,50\n-20,\n,-90\n"
    chart, _ = charts("regress --load m.npz --query q.csv", q=query)
    dots, curve = chart.series
    assert (points(dots), dots.style) == ([[0, 1]] * 6 + [[9, 50]], "dots")
    for axis, low, high in [(chart.x, curve.x[0], 9), (chart.y, curve.band[0].min(), 50)]:
        margin = 0.04 * (high - low)
        assert (axis.low, axis.high) == pytest.approx((low - margin, high + margin))


def test_the_share_within_the_intervals_counts_rows_that_are_not_drawn(monkeypatch):
    monkeypatch.setattr(framing, "some_of", lambda numbers: numbers[:3])
    y, predicted = np.array([[1, 3, 4, 0, 2, np.nan, 2], [2, 2, -6, 2, 2, 2, np.nan]])
    chart = regression._against_observed("y", y, predicted, np.full(7, 1), np.full(7, 3))
    inside, outside, _ = chart.series
    assert (points(inside), points(outside)) == ([[2, 1], [2, 3]], [[-6, 4]])
    assert (chart.x.low, chart.x.high) == pytest.approx((-6.4, 4.4))
    assert chart.notes == ["60.0% of 5 rows lie within their intervals."]


def test_a_query_with_no_targets_has_whole_ticks_and_names_its_band(table, charts):
    chart, _ = charts(f"{LINEAR} --query q.csv", q=table[["a", "b"]][:7].to_csv(index=False))
    assert (chart.x.scale, chart.y.label) == ("count", "y")
    assert chart.notes == ["The band is the 60% prediction interval."]


def test_a_density_is_drawn_over_99_percent_of_its_mass_with_its_mean_written(table, charts):
    chart, got = charts(f"{LINEAR} --query q.csv --levels 0.005,0.995", q="a,b\n2,0\n")
    low, mean, high = (got.numbers(name)[0] for name in ("q_0.005", "predicted", "q_0.995"))
    margin = 0.04 * (high - low)
    assert (chart.x.low, chart.x.high) == pytest.approx((low - margin, high + margin))
    assert float(chart.series[0].cuts[0].text) == pytest.approx(mean, abs=0.005)
    assert (chart.x.label, chart.y.label, chart.filled) == ("y", "density", True)
