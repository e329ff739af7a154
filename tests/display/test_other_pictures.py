"""Comparisons, the outlier monitor and the curse of dimensionality."""

import numpy as np
import pytest
from scipy.stats import norm

from densify._core.sample import Feature
from densify._data.results import Results
from densify._display.charts import outliers


def test_a_comparison_shows_the_ranking_metric_with_its_error(charts):
    command = "compare wine.csv -m lda -m knn:k=50:scale=none -m baseline --metric brier"
    chart, got = charts(command)
    scores, errors = got.numbers("brier"), got.numbers("se")
    assert chart.names == got.column("model")
    close, worse = chart.measures
    np.testing.assert_allclose(close.values, [scores[0], np.nan, np.nan])
    np.testing.assert_allclose(worse.values, [np.nan, *scores[1:]])
    np.testing.assert_allclose(np.array(worse.interval)[:, 1], scores[1] + errors[1] * np.r_[-1, 1])


def test_a_far_baseline_becomes_a_note(charts):
    chart, _ = charts("compare iris.csv -m lda -m qda -m baseline")
    assert sorted(chart.names) == ["lda", "qda"]
    assert "The baseline scores 0.333." in chart.notes


def test_a_comparison_with_no_scores_says_so(draw):
    drawn = draw("compare iris.csv -m knn:k=500 --plot")
    assert all("No score to draw: knn:k=500." in text for text in (drawn.words, drawn.result.err))


def test_compared_densities_are_overlaid(charts, csv):
    rows = np.array([0, 1, 2, 4, 7, 11, 16, 22])
    command = "compare t.csv --density -m parzen:bandwidth=3,9 -m knn-density:k=3"
    overlay, scores, _ = charts(command, t=csv(x=rows))
    curves = {series.name: series for series in overlay.series}
    for h in (3, 9):
        curve = curves[f"parzen:bandwidth={h}"]
        np.testing.assert_allclose(curve.y, norm.pdf(curve.x[:, None], rows, h).mean(axis=1))
    curve = curves["knn-density:k=3"]
    radius = np.sort(np.abs(curve.x[:, None] - rows))[:, 2]
    np.testing.assert_allclose(curve.y, np.minimum(3 / (8 * 2 * radius), overlay.y.high))
    assert sorted(scores.names) == ["parzen:bandwidth=3", "parzen:bandwidth=9"]


def test_a_known_truth_is_drawn_behind_the_estimates(charts, csv):
    x = np.array([3, -1, 0.5, 2, -2, 0])
    command = "compare t.csv --density --truth p -m parzen:bandwidth=1"
    overlay, _, _ = charts(command, t=csv(x=x, p=norm.pdf(x)))
    truth = overlay.series[-1]
    assert (truth.name, truth.x.tolist()) == ("truth", sorted(x))
    np.testing.assert_allclose(truth.y, norm.pdf(truth.x))
    assert overlay.y.high > norm.pdf(0)


def test_on_a_log_axis_the_truth_is_a_density_of_the_logarithm_as_the_estimates_are(charts, csv):
    logs = np.linspace(-2, 2, 9)
    x = np.exp(logs)
    command = "compare t.csv --density --log x --truth p -m parzen:bandwidth=1"
    overlay, _, _ = charts(command, t=csv(x=x, p=norm.pdf(logs) / x))
    estimate, truth = overlay.series
    np.testing.assert_allclose(truth.y, norm.pdf(logs))
    np.testing.assert_allclose(estimate.y, norm.pdf(np.log(estimate.x)[:, None], logs).mean(axis=1))


def test_regressors_are_ranked_with_their_standard_errors(charts):
    chart, got = charts("compare iris.csv --regress -t petal_width -m linear -m knn")
    low, high = np.nansum([measure.interval for measure in chart.measures], axis=0)
    np.testing.assert_allclose((high - low) / 2, np.array(got.column("se"), float), rtol=1e-6)


def test_of_many_densities_the_best_and_the_most_unlike_are_drawn(charts):
    command = "compare iris.csv -c sepal_length --density -m knn-density"
    overlay, _, got = charts(f"{command} -m parzen:bandwidth=0.2,0.3,0.4,0.5,0.6,0.7,5")
    best, second, *_ = got.column("model")
    expected = [best, second, "parzen:bandwidth=5", "knn-density"]
    assert [series.name for series in overlay.series] == expected


def test_compared_densities_of_two_columns_are_maps(charts):
    command = "compare iris.csv -c sepal_length,petal_length --density -m parzen:bandwidth=0.2,2"
    panels, _, _ = charts(command)
    narrow, wide = panels.charts
    assert (narrow.title, wide.title) == ("parzen:bandwidth=0.2", "parzen:bandwidth=2")
    assert wide.heights.max() < 1 / (2 * np.pi * 2**2) < narrow.heights.max()


def test_the_curse_has_a_curve_for_every_error(charts):
    chart, got = charts("curse --dims 10,1 -n 50")
    errors = [got.numbers(name)[::-1] for name in got.names if name.endswith("_error")]
    assert sorted(series.y.round(9).tolist() for series in chart.series) == sorted(
        own.round(9).tolist() for own in errors
    )
    assert all(series.x.tolist() == [1, 10] for series in chart.series)


def test_the_monitor_draws_each_score_and_counts_the_reasons(charts):
    scatter, bars, got = charts("outliers wine.csv --rate 0.05")
    flagged, scores = got.numbers("flagged") == 1, got.numbers("score")
    for series, rows in zip(scatter.series, [~flagged, flagged], strict=True):
        order = np.argsort(series.x)
        assert series.x[order].tolist() == (np.flatnonzero(rows) + 1).tolist()
        np.testing.assert_allclose(series.y[order], scores[rows])
    assert scatter.series[1].points[0].text == f"row {scores.argmax() + 1}"
    assert scatter.title.startswith(f"{flagged.sum()} of 178 rows flagged")
    reasons = ";".join(filter(None, got.column("reason"))).split(";")
    assert bars.measures[0].values.tolist() == [reasons.count(name) for name in bars.names]
    assert bars.names[0] == max(bars.names, key=reasons.count)


def test_two_columns_are_drawn_as_they_are(draw, csv, rng):
    x, y = rng.normal(size=(2, 150)).round(2)
    axes = draw("outliers t.csv", t=csv(a=[*x, 9], b=[*y, -20])).axes
    assert axes.collections[1].get_offsets().tolist() == [[9, -20]]
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.texts[0].get_text()) == ("a", "b", "row 151")


def test_a_long_stream_keeps_the_oddest_rows_and_a_fair_sample(monkeypatch):
    monkeypatch.setattr(outliers, "MOST_KEPT", 200)
    watch = outliers.Watch()
    for start in range(0, 10_000, 1000):
        rows = np.arange(start, start + 1000) + 1.0
        flagged = (rows % 10 == 0).astype(int)
        verdicts = {"score": rows * flagged, "flagged": flagged, "reason": [""] * 1000}
        watch.add(np.zeros((1000, 3)), Results.of(verdicts))
    (chart,) = watch.charts([Feature(name) for name in "abc"], 0.01)
    ordinary, alarms = chart.series
    assert chart.title == "1,000 of 10,000 rows flagged (10%)"
    assert alarms.x.tolist() == list(range(10_000, 8000, -10))
    assert len(ordinary.x) == 200
    assert ordinary.x.mean() == pytest.approx(5000, abs=600)
    assert chart.y.scale == "asinh"


def test_an_empty_batch_still_gets_its_picture(charts):
    chart, _ = charts("outliers iris.csv -c sepal_width --query q.csv", q="sepal_width\n")
    assert chart.title == "0 of 0 rows flagged (0%)"
