"""A regressor's picture holds the numbers of its table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densify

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


def test_the_losses_of_a_regressor_are_named_as_squared_errors(table, charts):
    importance, _ = charts(f"{LINEAR} --query t.csv --report importance")
    tuning, _ = charts(f"{LINEAR} --l2 auto --report tuning")
    assert "squared error" in importance.x.label and "squared error" in tuning.y.label
    assert tuning.title == "Tuning l2, for linear (l2 = auto)"
