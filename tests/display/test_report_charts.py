"""The charts of reports, from tables whose numbers are given."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from densify._data.results import Results
from densify._display import layouts
from densify._display.charts import scores, shapes
from densify._display.charts.axis import Axis
from densify._display.charts.comparison import curse_charts
from densify._display.charts.framing import MARGIN
from densify._display.charts.shapes import Curves, Mark, Series

NAN = np.nan


def ends(axis):
    return pytest.approx((axis.low, axis.high))


def widened(low, high, margin=MARGIN):
    return low - margin * (high - low), high + margin * (high - low)


def test_the_calibration_of_a_rare_class_fills_the_picture():
    table = {"class": ["p", "p"], "probability": [0.01, 0.1], "observed": [0.2, NAN], "n": [9, 0]}
    (chart,) = scores.calibration_charts(Results.of(table))
    diagonal = chart.series[-1]
    assert 0.2 < diagonal.x[1] == diagonal.y[1] < chart.x.high == chart.y.high < 0.25
    (whole,) = scores.calibration_charts(Results.of(table | {"probability": [0.01, 0.99]}))
    assert whole.series[-1].x.tolist() == [0, 1]


def test_of_very_many_classes_the_commonest_have_their_calibration_drawn():
    count = shapes.MOST_PANELS + 2
    n, observed = np.full(count, 10), np.full(count, 0.5)
    n[[0, 1, 2]], observed[[0, 1, 2]] = [100, 2, 6], [0.01, 1, 1]
    names = list(map(str, range(count)))
    table = {"class": names, "probability": observed / 2, "observed": observed, "n": n}
    (chart,) = scores.calibration_charts(Results.of(table))
    assert [own.title for own in chart.charts] == names[2:]
    assert chart.notes[-1] == f"Only the {count - 2} largest of the {count} classes are drawn."


def test_a_large_confusion_matrix_keeps_the_commonest_actual_classes_and_the_whole_accuracy(rng):
    count = shapes.MOST_ROWS + 1
    counts = rng.integers(1, 4, (count, count))
    counts[5], counts[:, 7], counts[0, 0] = 0, 0, 5000
    counts[5, 5] = 50
    names = list(map(str, range(count)))
    table = Results.of({"predicted": names * count, "count": counts.ravel()})
    (chart,) = scores.confusion_charts(table)
    assert chart.classes == names[:5] + names[6:]
    assert_allclose(chart.counts, np.delete(np.delete(counts, 5, 0), 5, 1))
    assert chart.title.endswith(f"accuracy {counts.diagonal().sum() / counts.sum():.3f}")


@pytest.mark.parametrize(("recall", "lowest"), [(0.4, 0.4), (0.99, scores.NEARLY_PERFECT)])
def test_classes_are_named_with_their_sizes_on_an_axis_up_to_one(recall, lowest):
    table = {"class": ["p", "q"], "n": [1200, 7], "precision": [0.95, 0.96]}
    table |= {"recall": [0.97, recall], "f1": [0.98, NAN]}
    (chart,) = scores.class_charts(Results.of(table))
    assert (chart.names, ends(chart.x)) == (["p (1,200)", "q (7)"], widened(lowest, 1))


@pytest.mark.parametrize(("sign", "reach"), [(1, (0, 24)), (-1, (-22, 0))])
def test_the_greatest_importances_are_drawn_from_zero_to_the_ends_of_their_errors(sign, reach):
    values = sign * np.arange(scores.MOST_BARS + 2.0) + sign * 2
    table = {"column": list(map(str, values)), "importance": values, "se": np.ones(len(values))}
    (chart,) = scores.importance_charts(Results.of(table), "loss")
    kept = values[2:] if sign > 0 else values[:-2]
    assert chart.names == list(map(str, kept))
    assert_allclose(chart.measures[0].interval, [kept - 1, kept + 1])
    assert ends(chart.x) == widened(*reach, MARGIN / 2)
    assert (chart.bars, chart.guide, len(chart.notes)) == (True, 0, 2)
    assert "rise in the loss" in chart.x.label


def coefficient_table(terms, estimates, errors, classes=None):
    estimates, errors = np.array(estimates, float), np.array(errors, float)
    table = {} if classes is None else {"class": classes}
    table |= {"term": terms, "reference": [""] * len(terms), "estimate": estimates}
    table["t" if classes is None else "z"] = estimates / errors
    return Results.of(table | {"ci_low": estimates - errors, "ci_high": estimates + errors})


def test_each_class_loses_its_intercept_and_a_separating_term_sets_no_scale():
    table = coefficient_table(
        ["one", "a", "b"] * 2, [50, 2, 900, -50, 5, 3], [1, 1, NAN, 1, 2, 1], list("pppqqq")
    )
    (chart,) = scores.coefficient_charts(table)
    assert chart.names == ["p: a", "p: b", "q: a", "q: b"]
    assert chart.measures[0].values.tolist() == [2, 900, 5, 3]
    assert (chart.x.label, ends(chart.x), chart.guide) == ("estimate", widened(0, 7), 0)
    assert (chart.title, len(chart.notes)) == ("Coefficients, with 95% intervals", 1)
    layout = layouts.coefficients(table)
    assert (layout.table.names[:3], layout.footnotes) == (("class", "term", "estimate"), ())


def test_coefficients_with_no_intervals_set_the_scale_themselves():
    table = coefficient_table(["one", "a", "b"], [50, -2, -6], [NAN] * 3)
    (chart,) = scores.coefficient_charts(table)
    assert (chart.title, ends(chart.x)) == ("Coefficients", widened(-6, 0))
    assert layouts.coefficients(table).table.names == ("term", "estimate")


def test_of_many_terms_those_with_the_most_evidence_are_drawn():
    most = shapes.MOST_ROWS // 2
    terms = ["one", "unsure", "unmeasured", *map(str, range(most))]
    estimates, errors = [9, 99, 99, *[-2] * most], [1, 99, NAN, *[1] * most]
    (chart,) = scores.coefficient_charts(coefficient_table(terms, estimates, errors))
    assert chart.names == terms[3:]
    assert chart.notes[1] == f"Only {most} of the {most + 2} terms are drawn, by largest |t|."


@pytest.mark.parametrize(("least", "scale"), [(0.0, "linear"), (0.5, "log")])
def test_tuning_has_a_curve_in_order_for_each_of_the_other_settings(least, scale):
    table = {"scale": list("ppqq"), "degree": [1, 1, 2, 2], "l2": [8, least, least, 2]}
    table |= {"score": [0.4, 0.3, 0.2, 0.1], "chosen": ["", "", "", "yes"]}
    (chart,) = scores.tuning_charts(Results.of(table), "loss")
    assert [(own.name, list(own.x), list(own.y), list(own.points)) for own in chart.series] == [
        ("p, 1", [least, 8], [0.3, 0.4], []),
        ("q, 2", [least, 2], [0.2, 0.1], [Mark(2, 0.1, "chosen")]),
    ]
    assert (chart.x.label, chart.x.scale, chart.y.label) == ("l2", scale, "held-out loss")
    assert chart.x.holds([least, 8]).all() and ends(chart.y) == widened(0.1, 0.4, 2 * MARGIN)


def test_named_candidates_are_rows():
    table = {"k": [3, 3], "scale": ["p", "q"], "score": [0.4, 0.3], "chosen": ["", "yes"]}
    (chart,) = scores.tuning_charts(Results.of(table))
    chosen, others = chart.measures
    assert chart.names == ["3, p", "3, q"]
    assert_allclose([chosen.values, others.values], [[NAN, 0.3], [0.4, NAN]])
    assert (chosen.faint, others.faint, ends(chart.x)) == (False, True, widened(0.3, 0.4))


def test_of_very_many_candidates_the_best_are_drawn():
    names = list(map(str, range(shapes.MOST_PANELS + 1)))
    table = {"scale": names, "k": np.ones(len(names)), "score": np.linspace(1, 0, len(names))}
    (chart,) = scores.tuning_charts(Results.of(table | {"chosen": [""] * len(names)}))
    assert [own.title for own in chart.charts] == names[1:]


@pytest.mark.parametrize("positive", ["a", "b"])
def test_the_roc_curve_is_that_of_the_positive_class_with_its_weights(positive, charts, csv, rng):
    x, weights = rng.integers(0, 6, 40), rng.random(40)
    labels = np.where(rng.normal(x) > 3, "b", "a")
    command = f"classify t.csv -m lda --weights w --query t.csv --positive {positive}"
    chart, _ = charts(f"{command} --report metrics", t=csv(x=x, w=weights, y=labels))
    curve, chance = chart.series
    ranks, member = (x if positive == "b" else -x), labels == positive
    for rates, rows in ((curve.x, ~member), (curve.y, member)):
        cuts = [np.inf, *np.unique(ranks)[::-1]]
        assert_allclose(rates, [np.average(ranks[rows] >= c, weights=weights[rows]) for c in cuts])
    area = roc_auc_score(member, ranks, sample_weight=weights)
    assert (curve.name, chart.title) == (positive, f"ROC curve: AUC {area:.3f}, for lda")
    assert (list(chance.x), list(chance.y), list(chart.notes)) == ([0, 1], [0, 1], [])


def test_the_notes_of_a_roc_curve_say_what_is_averaged(charts):
    chart, _ = charts("classify iris.csv -m lda --folds 3 --report metrics")
    assert [own.name for own in chart.series] == ["setosa", "versicolor", "virginica", "chance"]
    assert "3 folds" in chart.notes[0] and "against the rest" in chart.notes[1]


def test_each_error_of_the_curse_is_drawn_under_its_own_name():
    table = {"dim": [10, 1], "knn_error": [0.4, 0.2], "bayes_error": [0.1, 0.15]}
    (chart,) = curse_charts(Results.of(table | {"learned_error": [0.3, 0.25], "edge": [9, 9]}))
    assert [(own.name, own.style, list(own.y)) for own in chart.series] == [
        ("knn", "marked", [0.2, 0.4]),
        ("knn, learned metric", "marked", [0.25, 0.3]),
        ("bayes: the best possible", "guide", [0.15, 0.1]),
    ]
    assert (chart.x.scale, chart.y.low) == ("log", 0) and 0.4 < chart.y.high < 0.5


def test_many_curves_become_panels_that_each_have_the_guide():
    def curves(count):
        series = [Series(str(n), np.r_[n], np.r_[n], aside="few" * (n == 1)) for n in range(count)]
        guide = Series("chance", np.r_[-1], np.r_[-1], "guide")
        return Curves("All", Axis("x"), Axis("y"), [*series, guide], square=True, notes=["Note."])

    most = shapes.MOST_OVERLAID
    assert isinstance(shapes.spread_out(curves(most), [1] * most, "things"), Curves)
    panels = shapes.spread_out(curves(most + 1), [1] * (most + 1), "things")
    assert (panels.title, panels.notes, len(panels.charts)) == ("All", ["Note."], most + 1)
    second = panels.charts[1]
    assert (second.title, second.notes, second.square) == ("1 (few)", (), False)
    assert [(own.name, own.x[0]) for own in second.series] == [("", -1), ("", 1)]


def test_the_largest_things_keep_their_order_and_the_earlier_wins_a_tie():
    assert shapes.largest([2, 1, 5, 2], 4, "things") == ([0, 1, 2, 3], [])
    assert shapes.largest([2, 1, 5, 2], 2, "things")[0] == [0, 2]


def test_each_class_has_its_own_calibration_curve():
    table = {"class": list("qpq"), "probability": [0.1, 0.2, 0.5], "observed": [0, 0.3, 0.4]}
    (chart,) = scores.calibration_charts(Results.of(table | {"n": [1, 1, 1]}))
    assert [(own.name, own.style, list(own.x), list(own.y)) for own in chart.series[:2]] == [
        ("q", "marked", [0.1, 0.5], [0, 0.4]),
        ("p", "marked", [0.2], [0.3]),
    ]
    assert (chart.x.label, chart.y.label) == ("predicted probability", "observed share")
    assert (ends(chart.y), chart.square) == (widened(0, 0.55, 0.02), True)


def test_a_class_that_is_never_predicted_or_seen_has_the_whole_square():
    table = {"class": ["p"], "probability": [0.0], "observed": [0.0], "n": [5]}
    assert ends(scores.calibration_charts(Results.of(table))[0].x) == (-0.02, 1.02)


def test_only_the_commonest_classes_have_scores_and_the_note_says_so(monkeypatch):
    monkeypatch.setattr(shapes, "MOST_ROWS", 2)
    table = {"class": list("pqr"), "n": [5, 1, 9], "precision": [0.1, 0.9, 0.2]}
    (chart,) = scores.class_charts(Results.of(table | {"recall": [0.3, 1, 0.4], "f1": [0, 1, 0.5]}))
    assert chart.names == ["p (5)", "r (9)"]
    assert [list(own.values) for own in chart.measures] == [[0.1, 0.2], [0.3, 0.4], [0, 0.5]]
    left_out = "Only the 2 largest of the 3 classes are drawn."
    assert chart.notes == ["Each class's number of rows is in brackets.", left_out]
    table = Results.of({"predicted": list("pqr") * 3, "count": range(9)})
    assert scores.confusion_charts(table)[0].notes[1:] == [left_out]


def test_importances_with_no_errors_set_the_scale_themselves():
    table = {"column": ["a", "b"], "importance": [4.0, -1], "se": [NAN, NAN]}
    (chart,) = scores.importance_charts(Results.of(table))
    assert ends(chart.x) == widened(-1, 4, MARGIN / 2)
    assert chart.x.label == "rise in the Brier score when the column is shuffled"


def test_the_coefficients_of_one_class_are_log_odds_ranked_by_z(monkeypatch):
    monkeypatch.setattr(shapes, "MOST_ROWS", 2)
    table = coefficient_table(["one", "a", "b"], [9, 2, -3], [1, 1, 1], ["p"] * 3)
    (chart,) = scores.coefficient_charts(table)
    assert (chart.names, chart.x.label) == (["b"], "change in the log odds of p")
    assert chart.notes[1] == "Only 1 of the 2 terms are drawn, by largest |z|."


def test_the_mean_of_roc_curves_keeps_their_steps_and_slopes():
    step, slope = np.array([[0, 0.5, 0.5, 1], [0, 0, 1, 1]]), np.array([[0.0, 1], [0, 1]])
    x, y = scores._mean_curve([step, slope, slope])
    assert_allclose([x, y], [[0, 0, 0.5, 0.5, 1, 1], [0, 0, 1 / 3, 2 / 3, 1, 1]])


def test_only_the_first_title_names_the_model():
    first, second = (Curves(title, Axis("x"), Axis("y"), []) for title in "AB")
    assert [own.title for own in scores.titled_for([first, second], "lda")] == ["A, for lda", "B"]
