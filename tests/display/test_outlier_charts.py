"""The charts of an outlier monitor, from batches whose verdicts are given."""

import numpy as np
import pytest

from densify._core.sample import Feature
from densify._data.results import Results
from densify._display.charts import outliers
from densify._display.charts.shapes import Mark

NAN = np.nan
THREE = [Feature(name) for name in "abc"]


def watch_of(*batches):
    """Each row of a batch is its features, its score, and its reason if it was flagged."""
    watch = outliers.Watch()
    for batch in batches:
        x, scores, reasons = zip(*batch, strict=True)
        flagged = [NAN if np.isnan(score) else why is not None for _, score, why in batch]
        verdicts = {"score": np.array(scores, float), "flagged": np.array(flagged, float)}
        verdicts["reason"] = ["unflagged" if why is None else why for why in reasons]
        watch.add(np.array(x, float), Results.of(verdicts))
    return watch


def scored(*scores, reason=None):
    return [([0, 0, 0], score, reason) for score in scores]


def ends(axis):
    return pytest.approx((axis.low, axis.high))


def points(series):
    return sorted(np.c_[series.x, series.y].tolist())


def test_rows_and_reasons_add_up_over_the_batches():
    first = [*scored(1, NAN), *scored(6, reason="b;a")]
    second = [*scored(11, reason="a"), *scored(2), *scored(5, reason="")]
    scatter, bars = watch_of(first, second).charts(THREE, 0.025)
    ordinary, alarms = scatter.series
    assert scatter.title == "3 of 5 rows flagged (60%)"
    assert scatter.notes == ["Of clean rows, about 2.5% are flagged by chance."]
    assert [(own.name, own.style) for own in scatter.series] == [
        ("ordinary", "dots"),
        ("flagged", "alarms"),
    ]
    assert (points(ordinary), points(alarms)) == ([[1, 1], [5, 2]], [[3, 6], [4, 11], [6, 5]])
    assert alarms.points == [Mark(4, 11, "row 4"), Mark(3, 6, "row 3"), Mark(6, 5, "row 6")]
    assert (scatter.x.label, scatter.x.scale, ends(scatter.x)) == ("row", "count", (0.8, 6.2))
    assert (scatter.y.label, ends(scatter.y)) == ("score (higher is more unusual)", (0.2, 11.8))
    assert (bars.names, bars.measures[0].values.tolist()) == (("a", "b"), [2, 1])
    assert (bars.bars, bars.notes, bars.x.scale, ends(bars.x)) == (True, [], "count", (0, 2.08))


def test_only_five_rows_are_labelled_and_twelve_reasons_drawn():
    names = "abcdefghijklmn"
    batch = [([0, 0, 0], n, ";".join(names[:n])) for n in range(1, 15)]
    scatter, bars = watch_of(batch).charts(THREE, 0.01)
    assert [mark.text for mark in scatter.series[1].points] == [
        f"row {n}" for n in range(14, 9, -1)
    ]
    assert bars.names == tuple(names[:12])
    assert bars.measures[0].values.tolist() == list(range(14, 2, -1))
    assert bars.notes == ["Not drawn: 2 rarer reasons."]


@pytest.mark.parametrize(
    ("score", "height", "scale"), [(0.2, 1, "linear"), (30, 30, "linear"), (31, 31, "asinh")]
)
def test_an_infinite_score_is_drawn_as_high_as_the_highest_other(score, height, scale):
    (chart,) = watch_of(scored(score) + scored(np.inf, reason="")).charts(THREE, 0.01)
    assert (chart.series[1].y.tolist(), chart.y.scale, len(chart.notes)) == ([height], scale, 1)


def test_one_column_is_drawn_against_the_row():
    (chart,) = watch_of([([7], 1, None), ([90], 9, "a")]).charts(THREE[:1], 0.01)
    assert (chart.x.label, chart.y.label) == ("row", "a")
    assert list(map(points, chart.series)) == [[[1, 7]], [[2, 90]]]


def test_flagged_rows_that_lack_either_value_are_counted():
    batch = [([NAN, 1], 9, "a"), ([1, NAN], 8, "b"), ([1, 2], 7, "a"), ([NAN, 1], 1, None)]
    (chart,) = watch_of(batch).charts(THREE[:2], 0.01)
    assert chart.notes[1:] == ["Not drawn, for want of a value: 2 flagged rows."]


def test_a_sample_of_the_rows_says_so(monkeypatch):
    monkeypatch.setattr(outliers, "MOST_KEPT", 2)
    (chart,) = watch_of(scored(1, 2, 3) + scored(9, reason="")).charts(THREE, 0.01)
    assert chart.notes[1:] == ["The points are 3 of the rows, with those that score highest."]


def test_a_logged_column_has_a_log_axis_with_no_place_for_zero(charts, csv, rng):
    x, y = rng.lognormal(size=(2, 150))
    command = "outliers t.csv --log b --query q.csv"
    chart, _ = charts(command, t=csv(a=x, b=y), q="a,b\n1,1\n1,0\n")
    assert (chart.x.scale, chart.y.scale) == ("linear", "log")
    assert chart.notes[1:] == ["Not drawn, for want of a value: 1 flagged row."]
