"""The tables that are asked of a classifier, and what is said of its positive class."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from densify._core.classifiers.decision import Decision
from densify._core.tuning import Trial
from densify._core.weights import RowWeights
from densify._errors import OptionError
from densify._evaluation.classification import ClassificationOutcome
from densify._evaluation.outcomes import ScoredRows
from densify._feedback import Recorder, Remark, listening
from densify._models.classifiers import DecisionChoice
from densify._reports import classifiers, fitted
from tests.reference import blobs, csv_text

TWO = "x,y\n0,a\n1.5,a\n2,b\n3.5,a\n9,b\n"


def mentioned(report="thresholds", classes=("p", "q"), share=0.5, positive=1, **choice):
    """`share` is that of the second class. The priors are the other way round."""
    shares = np.array([1 - share, share])
    decision = Decision(shares, shares[::-1], np.ones(2), positive, None)
    named = DecisionChoice(positive=choice.get("named"), threshold=choice.get("threshold"))
    with listening(recorder := Recorder()):
        classifiers.mention_positive_class(report, classes, decision, named)
    return recorder.remarks


@pytest.mark.parametrize(
    ("options", "is_mentioned"),
    [
        ({"report": "thresholds"}, True),
        ({"report": "calibration"}, True),
        ({"report": "coefficients"}, True),
        ({"report": "rows", "threshold": 0.3}, True),
        ({"share": 0.66}, True),
        ({"share": 0.1}, True),
        ({"report": "rows"}, False),
        ({"report": "metrics"}, False),
        ({"named": "q"}, False),
        ({"positive": 0}, False),
        ({"classes": ("p", "q", "r")}, False),
    ],
)
def test_the_positive_class_is_mentioned_if_it_matters_and_was_not_named(options, is_mentioned):
    notice = Remark("notice", "the positive class is 'q'; for 'p', use positive='p'")
    assert mentioned(**options) == [notice] * is_mentioned


def test_a_common_positive_class_gets_a_warning_unless_its_name_means_yes():
    warning = "the positive class is 'q', the more common one; for 'p', use positive='p'"
    assert mentioned(share=0.67) == [Remark("warning", warning)]
    for name in ("1", "1.0", "True", "T", "YES", "y", "Positive", "pos"):
        assert [own.kind for own in mentioned(classes=("0", name), share=0.9)] == ["notice"]


def outcome_of(actual, p, counts=None, weights=None, labels="ab"):
    posteriors = np.c_[1 - np.array(p), p]
    rows = ScoredRows.of(RowWeights(len(actual), weights, counts))
    predicted = posteriors.argmax(axis=1)
    return ClassificationOutcome(np.array(actual), predicted, posteriors, tuple(labels), rows=rows)


def rows_of(table):
    return list(zip(*(table[name].tolist() for name in table.names), strict=True))


def test_the_confusion_table_goes_by_actual_class_and_counts_in_whole_numbers():
    outcome = outcome_of([0, 0, 1, 2], [0.1, 0.9, 0.9, 0.1], np.array([1, 2, 4, 8]), labels="abz")
    table = classifiers.confusion(outcome)
    assert table.names == ("actual", "predicted", "count")
    assert [row for row in rows_of(table) if row[2]] == [
        ("a", "a", 1),
        ("a", "b", 2),
        ("b", "b", 4),
        ("z", "a", 8),
    ]
    assert (len(table), table["count"].dtype.kind) == (9, "i")


def test_the_whole_table_of_thresholds_for_the_first_class():
    outcome = outcome_of([1, 0, 0, 1], [0.75, 0.5, 0.25, 0.25], np.array([1, 2, 4, 8]))
    table = classifiers.thresholds(outcome, 0, np.array([10, 3]))
    expected = {
        "threshold": [0.25, 0.5, 0.75],
        "tp": [6, 6, 4],
        "fp": [9, 8, 8],
        "fn": [0, 0, 2],
        "tn": [0, 1, 1],
        "precision": [6 / 15, 6 / 14, 4 / 12],
        "recall": [1, 1, 4 / 6],
        "specificity": [0, 1 / 9, 1 / 9],
        "cost": [27, 24, 44],
    }
    assert table.names == tuple(expected)
    assert_allclose([table[name] for name in expected], list(expected.values()))


def test_a_posterior_of_zero_is_a_threshold_and_one_short_by_rounding_reaches_it():
    table = classifiers.thresholds(outcome_of([0, 1, 1], [0, 0.3, 0.3 + 1e-15]), 1, np.ones(2))
    assert [row[:5] for row in rows_of(table)] == [(0, 2, 1, 0, 0), (0.3, 2, 0, 0, 1)]


def test_fewer_rows_than_bins_get_one_each_and_ties_by_rounding_share_them():
    outcome = outcome_of([1, 0, 1], [0.9, 0.3, 0.1 + 0.2], np.array([1, 2, 1]))
    table = classifiers.calibration(outcome, 1)
    assert (list(table["class"]), list(table["n"])) == (["b"] * 4, [1] * 4)
    assert_allclose(table["probability"], [0.3, 0.3, 0.3, 0.9])
    assert_allclose(table["observed"], [1 / 3, 1 / 3, 1 / 3, 1])


def test_the_metrics_take_only_the_auc_from_the_ranking_folds():
    outcome, ranking = outcome_of([0, 1], [0.75, 0.25]), outcome_of([0, 1, 1], [0.1, 0.8, 0.9])
    table = classifiers.metrics(outcome, ranking)
    expected = {"n": 2, "errors": 2, "accuracy": 0, "balanced_accuracy": 0, "macro_f1": 0}
    expected |= {"log_loss": np.log(4), "brier": 0.75**2, "auc": 1}
    assert table.names == tuple(expected)
    assert_allclose(rows_of(table), [list(expected.values())])


@pytest.mark.parametrize(("positive", "costs"), [("a", (5, 2)), ("b", (2, 5))])
def test_a_saved_model_prices_its_thresholds_by_its_own_costs(positive, costs, cli):
    cli(f"classify t.csv -m lda --costs a=5,b=2 --positive {positive} --save m", t=TWO)
    got = cli("classify t.csv --load m --report thresholds")
    assert_allclose(got.numbers("cost"), np.c_[got.numbers("fn"), got.numbers("fp")] @ costs)
    assert got.numbers("tp")[0] == {"a": 3, "b": 2}[positive]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (
            "iris.csv -m lda --report thresholds",
            2,
            "the thresholds report needs two classes, not 3; see the classes report",
        ),
        (
            "flat.csv -m lda --report coefficients",
            1,
            "coefficients need --model logistic or --model lda; there are none for other models",
        ),
        (
            "t.csv -m lda --priors a=0,b=1 --report coefficients",
            2,
            "a class with a prior of 0 has no coefficients; raise it in --priors",
        ),
        ("t.csv -m lda --report tuning", 2, "lda tuned nothing; set one of its options to auto"),
    ],
)
def test_a_report_that_the_model_cannot_give_is_refused(command, status, message, cli):
    got = cli(f"classify {command}", t=TWO, flat="x,y\n1,a\n1,b\n1,a\n")
    assert (got.status, message in got.err) == (status, True), got.err


def summary_of(got):
    return dict(zip(got.column("setting"), got.column("value"), strict=True))


def test_the_summary_of_two_classes_has_the_whole_decision(cli):
    options = "--priors a=0.25,b=0.75 --costs b=4 --positive a --threshold 0.3 --missing drop"
    assert summary_of(cli(f"classify t.csv -m baseline {options} --report summary", t=TWO)) == {
        "model": "baseline",
        "target": "y",
        "n": "5",
        "classes": "a,b",
        "features": "x",
        "missing": "drop",
        "priors": "a=0.25,b=0.75",
        "costs": "a=1,b=4",
        "positive": "a",
        "threshold": "0.3",
    }


def test_the_summary_leaves_out_what_does_not_apply(cli):
    three = summary_of(cli("classify iris.csv -k 3 --report summary"))
    assert three["k"] == "3"
    assert not {"positive", "threshold"} & set(three)
    got = cli(
        "regress iris.csv -t petal_width -c species,sepal_width -m baseline --interval 0.8",
        "--report",
        "summary",
    )
    assert summary_of(got) == {
        "model": "baseline",
        "target": "petal_width",
        "n": "150",
        "features": "species,sepal_width",
        "missing": "impute",
        "interval": "0.8",
    }


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        (
            np.array([1, 4, 2]) / 7,
            [("share:b", "0.5714"), ("share:c", "0.2857"), ("share:a", "0.1429")],
        ),
        (None, []),
    ],
)
def test_the_summary_ends_with_each_columns_share_of_a_learned_metric(shares, expected):
    model = SimpleNamespace(
        **{"name": "knn", "target": "y", "rows": 9, "classes": (), "settings": {"k": 3}},
        schema=SimpleNamespace(columns=["abc"], names=[*"abc"], missing="drop"),
        estimator=SimpleNamespace(column_shares=shares),
    )
    found = rows_of(fitted.summary(model, {"own": "row"}))
    assert found[3:] == [
        ("features", "abc"),
        ("missing", "drop"),
        ("k", "3"),
        ("own", "row"),
        *expected,
    ]


def test_tuning_marks_the_best_trial_of_each_sum():
    scores = {("p", 1): 0.5, ("p", 2): 0.25, ("q", 1): 0.75, ("q", 2): 1.0, ("r", 1): 2.0}
    trials = tuple(Trial({"sum": name, "k": k}, score) for (name, k), score in scores.items())
    table = fitted.tuning(SimpleNamespace(trials=trials))
    assert table.names == ("sum", "k", "score", "chosen")
    assert rows_of(table) == [
        ("p", 1, 0.5, "no"),
        ("p", 2, 0.25, "yes"),
        ("q", 1, 0.75, "yes"),
        ("q", 2, 1, "no"),
        ("r", 1, 2, "yes"),
    ]
    with pytest.raises(OptionError, match=r"^lda tuned nothing"):
        fitted.tuning(SimpleNamespace(trials=(), name="lda"))


def test_coefficients_of_three_classes_are_against_the_first_and_name_reference_levels(rng, cli):
    x, y = blobs(rng, 90, d=1)
    table = csv_text("a,kind,y", x[:, 0] + rng.normal(0, 3, 90), rng.choice(["p", "p", "q"], 90), y)
    got = cli("classify t.csv -m logistic --report coefficients", t=table)
    found = pd.DataFrame(got.rows)
    assert found["class"].tolist() == ["1"] * 3 + ["2"] * 3
    assert found.reference.tolist() == ["", "", "p"] * 2
    assert found.term[:3].tolist() == found.term[3:].tolist()
    for odds, own in (("odds_low", "ci_low"), ("odds_ratio", "estimate"), ("odds_high", "ci_high")):
        assert_allclose(got.numbers(odds), np.exp(got.numbers(own)))


def test_a_row_that_is_not_predicted_has_no_reason_toward_any_class(cli):
    options = "-m lda --missing drop --query q.csv --explain --toward b"
    got = cli(f"classify t.csv {options}", t=TWO, q="x,note\n,gap\n20,\n0,\n")
    assert (got.column("predicted"), got.column("reason")) == (["", "b", "a"], ["", "x", ""])
