"""Each metric, standard error and running total, on outcomes that are given."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn import metrics

from densify._core.classifiers.decision import Decision
from densify._core.splitting import Split
from densify._core.weights import RowWeights
from densify._data.supervised import Targets
from densify._evaluation.classification import ClassificationOutcome, Tally
from densify._evaluation.outcomes import ScoredRows
from densify._evaluation.plan import Folding
from densify._evaluation.regression import LEVELS, ErrorTotals, Regression, RegressionOutcome
from densify._evaluation.uncertainty import Spread, spread_of_mean, spread_of_metric
from densify._feedback import Recorder, listening

NAN = np.nan


def labelled(actual, posteriors, weights=None, folds=None, groups=None, predicted=None):
    actual, posteriors = np.array(actual), np.array(posteriors, float)
    folds = np.zeros(len(actual), int) if folds is None else np.array(folds)
    rows = ScoredRows(weights or RowWeights(len(actual)), folds, groups)
    predicted = posteriors.argmax(axis=1) if predicted is None else np.array(predicted)
    return ClassificationOutcome(actual, predicted, posteriors, tuple("abcdef"), rows=rows)


def uneven(rng, rows):
    return RowWeights(rows, rng.uniform(0.2, 3, rows), rng.integers(1, 4, rows))


def said(speak, *arguments):
    recorder = Recorder()
    with listening(recorder):
        speak(*arguments)
    return [remark.message for remark in recorder.remarks]


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_metrics_with_a_class_that_is_absent_one_never_predicted_and_two_unseen(rng):
    actual, weights = rng.choice([0, 0, 0, 2, 3, 4, 5], 80), uneven(rng, 80)
    p = rng.dirichlet([2, 1, 1, 1], 80) * [1, 1, 1, 0.01]
    p /= p.sum(axis=1, keepdims=True)
    outcome, mass = labelled(actual, p, weights), weights.mass
    predicted, padded = outcome.predicted, np.c_[p, np.zeros((80, 2))]
    own = {"sample_weight": mass}
    expected = {
        "n": weights.counts.sum(),
        "errors": mass[actual != predicted].sum(),
        "accuracy": metrics.accuracy_score(actual, predicted, **own),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted, **own),
        "macro_f1": metrics.f1_score(actual, predicted, average="macro", **own),
        "log_loss": -np.average(np.log(padded[np.arange(80), actual].clip(1e-15)), weights=mass),
        "brier": np.average(np.sum((padded - np.eye(6)[actual]) ** 2, axis=1), weights=mass),
        "auc": np.mean([metrics.roc_auc_score(actual == c, p[:, c], **own) for c in (0, 2, 3)]),
    }
    assert {name: outcome.metric(name) for name in expected} == pytest.approx(expected)


def test_a_class_that_neither_occurs_nor_is_predicted_has_no_f1():
    outcome = labelled([0, 0, 2], np.eye(3)[[0, 2, 2]])
    assert outcome.metric("macro_f1") == pytest.approx(2 / 3)


def test_the_auc_of_a_class_is_over_the_folds_that_have_both_sides(rng):
    actual = np.r_[np.arange(12) % 3, np.arange(8) % 2, 2, 2]
    folds, p, order = (
        np.repeat([4, 0, 1], [12, 8, 2]),
        rng.dirichlet([1] * 3, 22),
        rng.permutation(22),
    )

    def area(label, fold):
        return metrics.roc_auc_score(actual[folds == fold] == label, p[folds == fold, label])

    first, second = [area(c, 4) for c in range(3)], [area(c, 0) for c in range(2)]
    outcome = labelled(actual, p, folds=folds).take(order)
    assert_allclose(outcome.metric("auc"), (np.sum(first[:2] + second) / 2 + first[2]) / 3)
    spread = spread_of_metric(outcome, "auc", Folding((), 0.5, by_row=False))
    assert_allclose([*spread.values, spread.overlap], [np.mean(second), np.mean(first), 0.5])


def test_the_auc_parts_posteriors_that_round_to_one_but_not_those_that_differ_by_rounding():
    sure = special.softmax([[0, 50], [0, 60], [0, 70]], axis=1)
    assert labelled([0, 1, 1], sure).metric("auc") == 1
    assert labelled([0, 1], [[0.7, 0.3], [0.7, 0.3 + 1e-15]]).metric("auc") == 0.5
    assert np.isnan(labelled([1, 1, 1], sure).metric("auc"))
    assert np.isnan(labelled([0, 1], [[0.7, 0.3], [NAN, NAN]]).metric("auc"))


def test_scored_rows_keep_their_folds_groups_and_the_counts_that_were_tested():
    rows = ScoredRows.of(RowWeights(3, np.array([1.0, 2, 4]), np.array([5, 6, 7])), np.r_[9, 8, 7])
    first = rows.held_out(Split(np.arange(3), np.array([2, 0]), None, np.array([1, 3])), 4)
    both = ScoredRows.joined([first, rows.held_out(Split(np.r_[0], np.r_[1]), 2)])
    assert_array_equal(
        [both.weights.per_row, both.folds, both.groups], [[4, 3, 12], [4, 4, 2], [7, 9, 8]]
    )
    assert [list(own) for own in both.by_fold()] == [[2], [0, 1]]


@pytest.mark.parametrize("unit", ["fold", "observation", "group"])
def test_the_standard_error_of_a_weighted_mean(unit, rng):
    values, weights, ties = rng.normal(size=30), uneven(rng, 30), 3 * rng.integers(5, size=30)
    rows = ScoredRows(weights, ties, ties if unit == "group" else None)
    found = spread_of_mean(values, rows, Folding((), 0.3, by_row=unit != "fold"))
    v, w, tie = (own.repeat(weights.counts) for own in (values, weights.relative, ties))
    pulls = w * (v - np.average(v, weights=w)) / w.sum()
    terms = {
        "fold": [np.average(v, weights=w * (tie == own)) for own in set(ties)],
        "observation": pulls * len(v),
        "group": [5 * pulls[tie == own].sum() for own in set(ties)],
    }[unit]
    assert_allclose(found.standard_error(), np.std(terms, ddof=1) * np.sqrt(1 / len(terms) + 0.3))
    assert_allclose(found.student_95(), stats.t.ppf(0.975, len(terms) - 1))


def test_there_is_no_standard_error_without_two_finite_paired_values():
    spread = Spread.of([1, 4], 0.5)
    assert spread.minus(Spread.of([0, 1])).standard_error() == pytest.approx(np.sqrt(2))
    for own in (Spread.of([1]), Spread.of([1, 2, -np.inf]), spread.minus(Spread.of([]))):
        assert np.isnan(own.standard_error())


@pytest.mark.parametrize("groups", [None, 2, 7, 30])
def test_the_jackknife_deals_observations_by_class_or_else_whole_groups(groups, rng):
    actual, weights, p = rng.integers(3, size=60), uneven(rng, 60), rng.dirichlet([1] * 3, 60)
    ties = groups and np.arange(60) % groups
    outcome = labelled(actual, p, weights, groups=groups and 5 * ties)
    each = np.repeat(np.arange(60), weights.counts)
    each = each[np.argsort(actual[each], kind="stable")]
    part = (ties[each] if groups else np.arange(len(each))) % 20
    without = [
        metrics.f1_score(
            actual[rest],
            outcome.predicted[rest],
            average="macro",
            sample_weight=weights.relative[rest],
        )
        for rest in (each[part != own] for own in set(part))
    ]
    parts = len(without)
    found = spread_of_metric(outcome, "macro_f1", Folding((), 0.3, by_row=True)).standard_error()
    assert_allclose(found, np.sqrt((parts - 1) * np.var(without) * (1 + 0.3 * parts)))


def test_a_tally_counts_rows_that_lack_a_label_and_leaves_out_those_with_no_prediction():
    weights = RowWeights(6, np.array([1.0, 2, 4, 8, 16, 32]), np.array([2, 3, 1, 5, 1, 4]))
    p = [[0.9, 0.1], [0.6, 0.4], [0.25, 0.75], [NAN, NAN], [0.2, 0.8], [0.3, 0.7]]
    outcome = labelled([0, 1, -1, 0, 2, 1], p, weights, predicted=[0, 0, 1, -1, 1, 1])
    tally = Tally.of(outcome.take(slice(3))).plus(Tally.of(outcome.take(slice(3, 6))))
    assert_allclose([tally.predicted, tally.expected], [[5, 6], [2.25, 7.75]])
    assert said(tally.notice_accuracy) == [f"weighted accuracy {130 / 152:.4f}: 4 of 10 wrong"]
    assert said(Tally.of(outcome.take(slice(2, 4))).notice_accuracy) == []


@pytest.mark.parametrize(
    ("priors", "costs", "remedy"),
    [
        ([0.7, 0.1, 0.2], [2, 1.5, 1], "as much, use priors='equal' or costs='b=13.5'"),
        ([0.2, 0.4, 0.4], [1, 3, 1], "to favour it, use costs='b=6'"),
    ],
)
def test_the_cost_that_would_give_a_missed_class_the_largest_stake(priors, costs, remedy):
    decision = Decision(np.full(3, 1 / 3), np.array(priors), np.array(costs), 1, None)
    tally = Tally(np.array([20, 0, 0]), np.array([10, 5, 4.9]), 0, 0, 0, 0)
    (message,) = said(tally.warn_of_classes_never_predicted, "lda", tuple("abc"), decision)
    assert message.startswith("lda never predicts 'b'; ")
    assert message.endswith(remedy)


@pytest.fixture
def numbers():
    """The targets lie on the low end, on the high end, below and above their intervals."""
    return RegressionOutcome(
        actual=np.array([1.0, 4, 0, 9]),
        predicted=np.array([2.0, 2, 3, 5]),
        low=np.array([1.0, 0, 1, 2]),
        high=np.array([3.0, 4, 6, 8]),
        pinball=np.array([0.5, 1, 2, 4]),
        below=np.array([0.25, 0.65, 0, 1]),
        at_most=np.array([0.25, 0.85, 0.4, 1]),
        rows=ScoredRows.of(RowWeights(4, np.array([1.0, 1, 3, 2]), np.array([1, 2, 1, 2]))),
    )


def test_the_metrics_of_numbers(numbers):
    own = numbers.actual, numbers.predicted
    expected = {
        "rmse": metrics.root_mean_squared_error(*own, sample_weight=[1, 2, 3, 4]),
        "mae": metrics.mean_absolute_error(*own, sample_weight=[1, 2, 3, 4]),
        "r2": metrics.r2_score(*own, sample_weight=[1, 2, 3, 4]),
        "pinball": 2.45,
        "coverage": 0.3,
        "width": 4.9,
    }
    assert {name: numbers.metric(name) for name in expected} == pytest.approx(expected)
    on_masses = stats.uniform([0.65, 0], [0.2, 0.4]).cdf(LEVELS[:, None]) @ [0.2, 0.3]
    assert_allclose(numbers.observed_shares(), 0.1 * (LEVELS > 0.25) + on_masses)


def test_metrics_that_are_undefined_are_nan(numbers):
    exact = RegressionOutcome.of_means(numbers.actual, numbers.actual, numbers.rows)
    found = [exact.metric(name) for name in ("rmse", "r2", "pinball", "coverage", "width")]
    assert_array_equal(found, [0, 1, NAN, NAN, NAN])
    assert np.isnan(replace(numbers, actual=np.zeros(4)).metric("r2"))


def test_error_totals_add_up_the_rows_that_have_a_target_and_a_prediction(numbers):
    totals = ErrorTotals.of(
        numbers.actual, numbers.predicted, numbers.low, numbers.high, numbers.weights
    )
    gappy = np.array([[NAN, 1, 7], [1, NAN, 4], [0, NAN, 0], [2, NAN, 9]])
    more = ErrorTotals.of(*gappy, RowWeights(3, np.array([9, 9, 5.0]), np.array([7, 7, 2])))
    assert said(totals.plus(more).notice_error, 0.8) == [
        f"rmse {np.sqrt(190 / 20):.6g}; the 80% intervals hold 65.0% of 8 targets"
    ]
    assert said(ErrorTotals.of(*gappy[:, :2], RowWeights(2)).notice_error, 0.8) == []


def test_a_last_class_that_is_only_predicted_has_an_f1_of_zero():
    assert labelled([0, 0, 0], np.eye(3)[[0, 0, 2]]).metric("macro_f1") == pytest.approx(0.8 / 2)


def test_posteriors_of_exactly_zero_and_one_are_ranked():
    assert labelled([0, 1, 0, 1], [[1, 0], [0.5, 0.5], [0.5, 0.5], [0, 1]]).metric("auc") == 7 / 8


def test_an_unseen_label_is_a_third_class_for_the_brier_score_and_a_sure_mistake():
    outcome = labelled([0, 2], [[1, 0], [0.5, 0.5]])
    assert_allclose(outcome.by_row("brier"), [0, 1.5])
    assert_allclose(outcome.by_row("log_loss"), [0, 15 * np.log(10)])


def test_the_pseudo_values_of_four_rows_and_none_of_one_group():
    outcome = labelled([0, 0, 1, 1], [[0.9, 0.1], [0.4, 0.6], [0.5, 0.5], [0.2, 0.8]])
    by_row = Folding((), 0, by_row=True)
    # Without each row in turn the AUC is 1/2, 1, 1 and 1/2, and with all it is 3/4.
    assert_allclose(spread_of_metric(outcome, "auc", by_row).values, [1.5, 0, 0, 1.5], atol=1e-12)
    lone = replace(outcome, rows=replace(outcome.rows, groups=np.full(4, 7)))
    assert len(spread_of_metric(lone, "auc", by_row).values) == 0


@pytest.mark.parametrize(("mass", "target_range"), [(0, 5), (1e9, 1e-3)])
def test_a_regressors_outcome_has_each_rows_pinball_loss_and_both_sides_of_a_point_mass(
    mass, target_range
):
    """The predicted distribution is all at one value."""
    predictive = SimpleNamespace(
        mean=np.full(3, mass),
        quantiles=lambda levels: np.full((3, len(levels)), mass),
        cdf=lambda y: 1.0 * (y >= mass),
    )
    model = SimpleNamespace(
        predictive=lambda x: predictive, interval_levels=[0.1, 0.9], target_range=target_range
    )
    targets = Targets(mass + np.array([-400.0, 0, 600]), np.ones(3, bool))
    found = Regression(0.8).outcome(model, None, targets, ScoredRows.of(RowWeights(3)))
    assert_allclose(found.pinball, [200, 0, 300])
    assert_array_equal([found.below, found.at_most], [[0, 0, 1], [0, 1, 1]])
