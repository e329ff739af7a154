from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from densify._display.charts import classification, framing, shapes
from densify._errors import OptionError

# One class fills the bottom and one the top. A transposed picture has them side by side.
STRIPES = "x,y,label\n" + "".join(
    f"{x},{y},{'low' if y < 50 else 'top'}\n" for x in (0, 10) for y in (0, 10, 90, 100)
)


def test_roc_has_false_positives_across_and_true_positives_up(cli, draw):
    command = "classify penguins.csv -t sex -c body_mass_g -m lda --query penguins.csv"
    rows = [row for row in cli(command).rows if row["sex"] in ("male", "female") and row["p_male"]]
    false, true, _ = roc_curve(
        [row["sex"] == "male" for row in rows],
        [float(row["p_male"]) for row in rows],
        drop_intermediate=False,
    )
    axes = draw(f"{command} --report thresholds").axes
    curve = max(axes.lines, key=lambda line: len(line.get_xdata()))
    np.testing.assert_allclose(sorted(curve.get_xydata().tolist()), np.c_[false, true], atol=1e-12)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("false positive rate", "true positive rate")


def test_the_roc_curve_of_folds_is_their_mean_and_has_the_area_in_its_title(charts, csv):
    """Two subjects' folds rank their own rows perfectly, or by halves, at different scores."""
    table = csv(x=[0, 1, 2, 3, 10, 11, 12, 13], y=list("aabbabab"), g=list("ppppqqqq"))
    chart, _ = charts("classify t.csv -t y --group g -m lda --folds 2 --report thresholds", t=table)
    curve = chart.series[0]
    # One fold is at 1 throughout. The other is at 1/2 until a false positive rate of 1/2.
    np.testing.assert_allclose(np.interp([0.25, 0.75], curve.x, curve.y), [0.75, 1])
    assert "AUC 0.875" in chart.title


@pytest.mark.parametrize("model", ["baseline", "knn:k=3", "naive-bayes"])
@pytest.mark.parametrize("rows", ["penguins.csv -t sex", "iris.csv -c sepal_width"])
def test_the_area_under_the_roc_curves_is_the_reported_auc(model, rows, cli, charts):
    command = f"classify {rows} -m {model}"
    auc = float(cli(f"{command} --report metrics").rows[0]["auc"])
    chart, _ = charts(f"{command} --report metrics")
    areas = [np.trapezoid(own.y, own.x) for own in chart.series if own.name != "chance"]
    assert np.mean(areas) == pytest.approx(auc, abs=1e-6)
    assert f"AUC {auc:.3f}" in chart.title


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-k 1", "knn (k = 1)"),
        ("-k 3 --vote distance", "knn (k = 3; vote = distance)"),
        ("-m lda", "lda predicts"),
        ("-m lda --threshold 0.2", "lda (threshold = 0.2)"),
        ("-m lda --costs low=3", "lda (costs = 3, 1)"),
        ("-m lda --priors low=0.9,top=0.1", "lda (priors = 0.9, 0.1)"),
    ],
)
def test_a_title_gives_the_settings_that_were_chosen(flags, words, charts):
    chart, _ = charts(f"classify t.csv --query t.csv {flags}", t=STRIPES)
    assert f"Where {words}" in chart.title


def test_regions_lie_where_their_class_is_predicted(draw):
    drawn = draw("classify t.csv -k 1 --folds 2", t=STRIPES)
    for x in (2, 8):
        (red, _, blue), (top_red, _, top_blue) = drawn.colour_at(x, 25), drawn.colour_at(x, 75)
        assert blue > red  # The first class is blue, and the second orange.
        assert top_red > top_blue


def test_regions_in_a_terminal_lie_where_their_class_is_predicted(cli):
    lines = cli("classify t.csv -k 1 --folds 2 --plot -q", t=STRIPES).err.splitlines()
    cells = [set(line[5:]) for line in lines if line[4:5] in ("│", "┤")]
    half = len(cells) // 2
    assert set().union(*cells[: half - 1]) == {"░", "B"}
    assert set().union(*cells[half + 1 :]) == {"·", "A"}


@pytest.mark.parametrize("options", ["", "--threshold 0.2", "--costs virginica=5"])
def test_a_linear_boundary_is_straight_and_in_its_place(options, cli, draw):
    rows = Path("iris.csv").read_text().splitlines()
    two_species = "\n".join(row for row in rows if "setosa" not in row)
    command = f"classify t.csv -c sepal_length,petal_width -m logistic {options}"
    intercept, *slopes = cli(f"{command} --report coefficients", t=two_species).numbers("estimate")
    outline = next(c for c in draw(command).axes.collections if getattr(c, "filled", 1) is False)
    log_odds = intercept + outline.get_paths()[0].vertices @ slopes
    expected = {"": 1, "--threshold 0.2": 0.2 / 0.8, "--costs virginica=5": 1 / 5}[options]
    assert len(log_odds) > 100
    np.testing.assert_allclose(log_odds, np.log(expected), atol=1e-6)


def test_rows_are_drawn_in_their_class_and_far_ones_are_counted(draw, csv):
    table = csv(x=[*range(40), 5000], y=[0, 1] * 20 + [0], label=["a", "b"] * 20 + ["a"])
    drawn = draw("classify t.csv -m lda", t=table)
    dots = [c.get_offsets().tolist() for c in drawn.axes.collections if len(c.get_offsets()) > 1]
    assert dots == [[[x, 0] for x in range(0, 40, 2)], [[x, 1] for x in range(1, 40, 2)]]
    assert "1 row (2.4%), with x up to 5000" in drawn.words


def test_long_names_of_regions_stay_inside_and_apart(draw, csv):
    names = [f"the long name of class {number}" for number in range(8)]
    table = csv(x=[*range(8)] * 2, y=[0] * 8 + [1] * 8, label=names * 2)
    axes = draw("classify t.csv -k 1 --query t.csv", t=table).axes
    boxes = [text.get_window_extent() for text in axes.texts]
    assert len(boxes) >= 3  # The legend names those that find no room.
    assert all(axes.bbox.x0 <= box.x0 and box.x1 <= axes.bbox.x1 for box in boxes)
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_the_regions_of_many_classes_are_named(charts, csv):
    table = csv(x=[*range(8)] * 2, y=[0] * 8 + [1] * 8, label="stuvwxyz" * 2)
    chart, got = charts("classify t.csv -k 1 --query t.csv", t=table)
    assert [(mark.text, round(mark.x)) for mark in chart.names] == list(
        zip("stuvwxyz", range(8), strict=True)
    )
    assert "[v]" in got.err


def test_posteriors_are_drawn_along_one_column(charts):
    chart, _ = charts("classify t.csv -m lda --query t.csv", t="x,y\n-2,a\n0,a\n0,b\n2,b\n")
    a, b = chart.series
    np.testing.assert_allclose(b.y, 1 / (1 + np.exp(-b.x)))  # The means are ±1, the variance 2.
    assert (a.rug.tolist(), b.rug.tolist()) == ([-2, 0], [0, 2])


def test_importance_bars_are_those_of_the_table(draw):
    drawn = draw("classify iris.csv -m lda --report importance")
    values, errors = drawn.result.numbers("importance"), drawn.result.numbers("se")
    assert [bar.get_width() for bar in drawn.axes.patches] == pytest.approx(values)
    assert [name.get_text() for name in drawn.axes.get_yticklabels()] == drawn.result.column(
        "column"
    )
    assert drawn.axes.yaxis_inverted()
    whiskers = [segment[:, 0] for segment in drawn.axes.collections[0].get_segments()]
    np.testing.assert_allclose(whiskers, np.c_[values - errors, values + errors])
    assert f"{values[0]:.3f}" in drawn.words


def test_calibration_has_the_probability_across_and_what_happened_up(charts):
    chart, got = charts("classify penguins.csv -t sex -c body_mass_g -m lda --report calibration")
    curve, diagonal = chart.series
    np.testing.assert_allclose(
        [curve.x, curve.y], [got.numbers("probability"), got.numbers("observed")]
    )
    assert diagonal.x.tolist() == diagonal.y.tolist()
    assert chart.x.holds(curve.x).all() and chart.y.holds(curve.y).all()


def test_each_class_has_its_scores(draw):
    drawn = draw("classify iris.csv -c sepal_width -m lda --report classes")
    names = [text.get_text() for text in drawn.axes.get_legend().texts]
    assert names == ["precision", "recall", "f1"]
    for name, dots in zip(names, drawn.axes.collections, strict=True):
        values, rows = dots.get_offsets().T
        np.testing.assert_allclose(values, drawn.result.numbers(name))
        assert rows.round().tolist() == [0, 1, 2]


def test_the_confusion_matrix_has_actual_classes_down(draw):
    drawn = draw("classify iris.csv -m lda --query iris.csv --report confusion")
    counts = np.array([[50, 0, 0], [0, 48, 2], [0, 1, 49]])  # Fisher's, as MASS gives them
    np.testing.assert_allclose(drawn.axes.images[0].get_array(), counts / 50)
    written = {text.get_position(): text.get_text() for text in drawn.axes.texts}
    assert (written[2, 1], written[1, 2]) == ("2", "1")
    assert (drawn.axes.get_xlabel(), drawn.axes.get_ylabel()) == ("predicted", "actual")
    assert "accuracy 0.980" in drawn.words


def test_coefficients_have_their_intervals_and_no_intercept(charts):
    command = (
        "classify penguins.csv -t sex -c bill_depth_mm,island -m logistic --report coefficients"
    )
    chart, got = charts(command)
    (measure,) = chart.measures
    for drawn, name in zip(
        [measure.values, *measure.interval], ["estimate", "ci_low", "ci_high"], strict=True
    ):
        np.testing.assert_allclose(drawn, got.numbers(name)[1:])
    assert "island=Dream (vs Biscoe)" in chart.names
    assert chart.x.label.endswith("log odds of male")


def test_tuning_marks_the_chosen_candidate(charts):
    chart, got = charts("classify wine.csv --scale auto --report tuning")
    drawn = {(s.name, x): y for s in chart.series for x, y in zip(s.x, s.y, strict=True)}
    assert drawn == pytest.approx(
        {(r["scale"], float(r["k"])): float(r["score"]) for r in got.rows}
    )
    (chosen,) = [row for row in got.rows if row["chosen"] == "yes"]
    marked = [(series.name, mark.x) for series in chart.series for mark in series.points]
    assert marked == [(chosen["scale"], float(chosen["k"]))]


def test_many_classes_get_a_roc_panel_each(charts, csv):
    table = csv(x=np.arange(32) / 4, label=np.repeat(list("stuvwxyz"), 4))
    chart, _ = charts("classify t.csv -m lda --query t.csv --report metrics", t=table)
    assert [panel.title for panel in chart.charts] == list("stuvwxyz")
    assert all([0, 1] in np.c_[p.series[1].x, p.series[1].y].tolist() for p in chart.charts)


def test_rows_that_lack_either_value_are_not_drawn(charts):
    chart, _ = charts("classify t.csv -m lda --query t.csv", t=STRIPES + "5,,low\n,50,top\n")
    assert sorted(chart.rows.tolist()) == [[x, y] for x in (0, 10) for y in (0, 10, 90, 100)]
    assert chart.labels.tolist() == (chart.rows[:, 1] > 50).tolist()
    assert (chart.x.low, chart.x.high, chart.y.low, chart.y.high) == pytest.approx(
        (-0.4, 10.4, -4, 104)
    )
    assert (chart.x.label, chart.y.label, chart.notes, chart.names) == ("x", "y", [], [])
    assert (chart.title, list(chart.classes)) == ("Where lda predicts each label", ["low", "top"])


def test_with_no_complete_row_there_is_nothing_to_draw():
    with pytest.raises(OptionError, match="there are no complete rows to draw"):
        classification.decision_charts(None, np.array([[1, np.nan], [np.nan, 2]]), np.zeros(2, int))


def test_a_saved_model_draws_the_query_with_unknown_classes_apart(cli, charts):
    cli("classify t.csv -m lda --save m.npz", t=STRIPES)
    query = "x,y,label\n1,2,top\n3,4,new\n5,6,\n7,8,low\n"
    chart, _ = charts("classify --load m.npz --query q.csv", q=query)
    assert (chart.rows[:, 0].tolist(), chart.labels.tolist()) == ([1, 3, 5, 7], [1, -1, -1, 0])


def test_a_summary_draws_the_posteriors_and_counts_far_rows(charts, csv):
    table = csv(x=[*range(39), 5000], y="ab" * 20)
    chart, _ = charts("classify t.csv -m lda --report summary", t=table)
    assert chart.title == "Probability of each y under lda"
    assert (chart.y.label, chart.y.low, chart.y.high) == ("posterior probability", 0, 1.02)
    assert [own.name for own in chart.series] == ["a", "b"]
    assert chart.notes == ["Outside the picture: 1 row (2.5%), with x up to 5000."]


def test_a_small_class_far_away_stays_in_view(charts, csv):
    table = csv(x=[*range(99), 5000], y="a" * 99 + "b")
    chart, _ = charts("classify t.csv -k 1 --query t.csv", t=table)
    assert (chart.series[1].rug.tolist(), chart.notes) == ([5000], [])


def test_of_many_classes_the_commonest_have_a_panel(charts, csv, monkeypatch):
    monkeypatch.setattr(shapes, "MOST_PANELS", 2)
    table = csv(x=range(11), y="abcccdefffg")
    for report in ("summary", "metrics"):
        chart, _ = charts(f"classify t.csv -k 1 --query t.csv --report {report}", t=table)
        assert [panel.title for panel in chart.charts] == ["c", "f"]
        assert chart.notes[-1] == "Only the 2 largest of the 7 classes are drawn."


@pytest.mark.parametrize(("classes", "costs"), [("abcd", "2, 1, 1, 1"), ("abcde", "2, 1, 1, 1, …")])
def test_a_title_gives_at_most_four_costs(classes, costs, charts, csv):
    table = csv(x=range(2 * len(classes)), y=classes * 2)
    chart, _ = charts("classify t.csv -m lda --costs a=2 --query t.csv", t=table)
    assert chart.title.endswith(f"lda (costs = {costs})")


@pytest.mark.parametrize(
    ("options", "stakes"),
    [("--threshold 0.2 --positive a", [0.8, 0.2]), ("--costs b=3", [1, 3, 1])],
)
def test_the_lead_is_the_log_ratio_of_the_two_best_stakes(options, stakes, charts, csv):
    counts = [4, 3, 2][: len(stakes)]
    labels = np.repeat(list("abc"[: len(stakes)]), counts)
    table = csv(x=range(len(labels)), y=range(len(labels)), label=labels)
    chart, _ = charts(f"classify t.csv -m baseline --query t.csv {options}", t=table)
    second, first = np.sort(np.multiply(counts, stakes))[-2:]
    np.testing.assert_allclose(chart.leads, np.log(first / second))


def test_a_sample_of_the_rows_gains_one_of_each_class_that_it_missed(charts, csv, monkeypatch):
    monkeypatch.setattr(framing, "some_of", lambda numbers: numbers[[1, 2]])
    table = csv(x=range(6), y=[0, 1] * 3, label="aaabbc")
    chart, _ = charts("classify t.csv -k 1 --query t.csv", t=table)
    assert (chart.rows[:, 0].tolist(), chart.labels.tolist()) == ([1, 2, 3, 5], [0, 0, 1, 2])
    assert chart.notes == ["The points are a sample of 4 rows."]


@pytest.mark.parametrize("count", [6, 7])
def test_over_six_regions_are_named_at_their_middles(count, charts, csv):
    table = csv(x=[0] * count + [1] * count, y=[*range(count)] * 2, label="abcdefg"[:count] * 2)
    chart, _ = charts("classify t.csv -k 1 --query t.csv", t=table)
    assert [round(mark.y) for mark in chart.names] == (list(range(7)) if count == 7 else [])
    assert all(0 < mark.x < 1 for mark in chart.names)


def test_a_class_that_the_query_lacks_has_no_roc_curve(charts, csv):
    command = "classify t.csv -m lda --query q.csv --report metrics"
    chart, _ = charts(command, t=csv(x=range(6), y="aabbcc"), q=csv(x=[0, 5], y="ac"))
    assert [(own.name, own.style) for own in chart.series] == [
        ("a", "line"),
        ("c", "line"),
        ("chance", "guide"),
    ]
    assert (chart.notes, chart.square) == (
        ["Each class against the rest. The AUC is their mean."],
        True,
    )
    chart, _ = charts(command, q=csv(x=[0, 5], y="aa"))
    assert chart.title == "No ROC curve: only one class occurs, for lda"
