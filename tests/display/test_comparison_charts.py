"""The charts of a comparison, from rankings whose numbers are given."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from densify._data.results import Results
from densify._display.charts import comparison as drawing
from densify._evaluation.comparison import Comparison
from densify._models.densities.model import DENSITIES
from densify._options.settings import make_spec

NAN = np.nan
ERRORS = "Lines span ± one standard error."
PARZEN, KNN = make_spec(DENSITIES, "parzen"), make_spec(DENSITIES, "knn-density")


def ranking(scores, metric="accuracy", errors=None, **more):
    table = {"model": list(scores), metric: np.array(list(scores.values()), float)}
    table |= {
        "se": np.array(errors or [NAN] * len(scores)),
        "n": np.where(np.isnan(table[metric]), NAN, 10),
    }
    return replace(Comparison(Results.of(table), None, None, metric, metric), **more)


def chart_of(*arguments, **more):
    (chart,) = drawing.comparison_charts(ranking(*arguments, **more))
    return chart


def ends(axis):
    return pytest.approx((axis.low, axis.high))


def test_models_as_good_as_the_best_stand_out_and_the_axis_holds_every_error():
    scores, close = {"a": 9, "b": 8, "c": 7, "d": NAN}, np.array([True, False, True, False])
    chart = chart_of(scores, errors=[1, NAN, 2, 50], close=close)
    good, worse = chart.measures
    assert [(own.name, own.faint) for own in chart.measures] == [
        ("as good as the best", False),
        ("worse", True),
    ]
    assert_allclose([good.values, *good.interval], [[9, NAN, 7], [8, NAN, 5], [10, NAN, 9]])
    assert_allclose(worse.values, [NAN, 8, NAN])
    assert (chart.title, chart.names) == ("Models ranked by accuracy", ["a", "b", "c"])
    assert (chart.x.label, ends(chart.x)) == ("held-out accuracy", (4.8, 10.2))
    assert chart.notes == [ERRORS, "No score to draw: d."]


def test_the_errors_of_another_metric_are_not_drawn():
    chart = chart_of({"a": 9, "b": 4}, "auc", [1, 1], measured="accuracy")
    assert [own.name for own in chart.measures] == ["best", "others"]
    assert_allclose([own.values for own in chart.measures], [[9, NAN], [NAN, 4]])
    assert (chart.notes, ends(chart.x)) == ([], (3.8, 9.2))


@pytest.mark.parametrize(
    ("scores", "names", "notes"),
    [
        ({"a": 9, "b": 7, "baseline": 4.876}, ["a", "b"], ["The baseline scores 4.88."]),
        ({"a": 9, "b": 7, "baseline": 5}, ["a", "b", "baseline"], []),
        ({"a": 9, "baseline": 0}, ["a", "baseline"], []),
        ({"a": 9, "b": 8, "c": 0}, ["a", "b", "c"], []),
        ({"a": 9, "b": 8, "c": 0, "baseline": NAN}, [*"abc"], ["No score to draw: baseline."]),
        (
            {"a": 9, "b": 8, "c": -np.inf, "baseline": 0},
            ["a", "b"],
            ["No score to draw: c.", "The baseline scores 0."],
        ),
    ],
)
def test_only_a_baseline_that_would_squeeze_the_others_is_left_out(scores, names, notes):
    chart = chart_of(scores)
    assert (chart.names, chart.notes) == (names, notes)


@pytest.mark.parametrize(
    ("metric", "score", "names", "notes"),
    [
        (
            "log_likelihood",
            -3,
            ["p", "given"],
            ["knn-density is left out: its mass is not 1, so its likelihood is unfair."],
        ),
        ("log_likelihood", NAN, ["p", "given"], ["No score to draw: k."]),
        ("rmse", 3, ["p", "given", "k"], []),
    ],
)
def test_neighbours_are_left_out_only_of_likelihoods(metric, score, names, notes):
    chart = chart_of({"p": 1, "given": 2, "k": score}, metric, specs={"p": PARZEN, "k": KNN})
    assert (chart.names, chart.notes) == (names, notes)


def test_with_no_density_fitted_only_the_scores_are_drawn():
    found = ranking({"given": 1, "p": NAN})
    (chart,) = drawing.density_comparison_charts(found, pytest.fail, {"p": PARZEN})
    assert chart.names == ["given"]


@pytest.mark.parametrize(
    ("ranked", "drawn"),
    [("p1 p2 p3 p4 p5 k1", "p1 p2 p3 p4 p5 k1"), ("k1 k2 k3 p1 k4 p2 p3", "k1 k2 p1 k4")],
)
def test_of_over_six_estimates_the_best_of_each_kind_and_the_winners_worst_are_drawn(ranked, drawn):
    specs = {name: PARZEN if name[0] == "p" else KNN for name in ranked.split()}
    assert drawing._worth_drawing(ranked.split(), specs) == drawn.split()


def test_an_overlay_has_one_rug_and_notes_of_what_it_leaves_out(charts, csv):
    command = "compare t.csv --density --folds 2 -m parzen:bandwidth=1,2,3,4,5,6,7"
    chart, _, _ = charts(command, t=csv(x=[*range(39), 5000]))
    assert (chart.title, chart.y.label) == ("Estimates of the density of x", "density")
    assert chart.notes == [
        "Outside the picture: 1 row (2.5%), with x up to 5000.",
        "4 of the 7 estimates are drawn.",
    ]
    assert [own.rug.tolist() for own in chart.series] == [list(range(39)), [], [], []]
    assert ends(chart.y) == (0, 1.05 * max(own.y.max() for own in chart.series))


def test_spikes_are_cut_at_twice_the_typical_peak(charts, csv):
    command = "compare t.csv --density --folds 2 -m parzen:bandwidth=0.001,2,9"
    chart, _, _ = charts(command, t=csv(x=range(10)))
    peaks = {own.name.split("=")[1]: own.y.max() for own in chart.series}
    assert peaks["2"] == pytest.approx(norm.pdf(4.5, range(10), 2).mean(), rel=1e-4)
    assert peaks["0.001"] == chart.y.high == pytest.approx(1.05 * 2 * peaks["2"])
    assert chart.notes == ["The tallest spikes are cut off."]


def test_the_best_estimate_is_never_cut_and_neighbours_are_rough(charts, csv):
    command = "compare t.csv --density --folds 2 -m parzen:bandwidth=0.1,9 -m knn-density:k=9"
    chart, _, _ = charts(command, t=csv(x=np.repeat([0, 20, 40], 8)))
    assert [own.style for own in chart.series] == ["line", "line", "rough"]
    assert (chart.y.high, chart.notes) == (pytest.approx(1.05 * norm.pdf(0, scale=0.1) / 3), [])


def test_the_truth_is_a_guide_and_stays_in_the_frame(charts, csv):
    command = "compare t.csv --density --folds 2 --truth p -m parzen:bandwidth=1"
    chart, _, _ = charts(command, t=csv(x=[5000, *range(39)], p=[9, *[0.5] * 39]))
    truth = chart.series[-1]
    assert (truth.style, truth.x.tolist()) == ("guide", list(range(39)))
    assert chart.y.high == pytest.approx(1.05 * 0.5)


def test_compared_maps_of_the_globe_say_how_wide_they_are(charts, csv):
    command = "compare t.csv --density --folds 2 --geo lon,lat -m parzen:bandwidth=100"
    panels, scores, _ = charts(command, t=csv(lon=[0] * 4, lat=[0] * 4))
    assert panels.title == "Estimates of the density of lon and lat"
    assert panels.notes == ["The map is 600 km wide."]
    assert (panels.charts[0].heights.shape, scores.names) == ((120, 120), ["parzen:bandwidth=100"])
