"""Fitted classifiers and regressors: their decisions, settings, parts and warnings."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.classifiers.decision import Decision
from densify._data.cells import NO_LABEL
from densify._data.preparation import RoleChoice
from densify._data.schema import ColumnChoice
from densify._data.supervised import labelled_rows, numeric_rows
from densify._errors import OptionError
from densify._models import classifiers, regressors
from densify._models.classifiers import DecisionChoice, Predictions, fit_classifier
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._models.supervised import describe, resolved_settings
from densify._options.settings import Spec, make_spec
from tests.data.tables import heard, said, table_with

TWO, THREE = ("a", "b"), ("a", "b", "c")
LINE = {"x": "0 1 2 10 11 12", "y": "a a a b b b"}
BEFORE = Decision(np.array([0.5, 0.5]), np.array([0.4, 0.6]), np.array([2.0, 3.0]), 1, 0.7)


def labelled(columns, missing=None, **roles):
    choice = ColumnChoice(missing=missing)
    return labelled_rows(table_with(columns), "y", choice, RoleChoice(**roles))


def classifier(data, spec="knn:k=1"):
    return fit_classifier(data, make_spec(CLASSIFIERS, spec), DecisionChoice())


def numeric(columns, **roles):
    names = tuple(name for name in columns if name not in ("y", *roles.values()))
    return numeric_rows(table_with(columns), "y", ColumnChoice(names), RoleChoice(**roles))


def regressor(data, spec="linear"):
    return regressors.fit_regressor(data, make_spec(REGRESSORS, spec), 0.8)


def parts_of(decision):
    return {name: np.asarray(value).tolist() for name, value in vars(decision).items()}


@pytest.mark.parametrize(
    ("choice", "changes"),
    [
        ({}, {}),
        ({"priors": "equal"}, {"priors": [0.5, 0.5]}),
        ({"priors": {"b": 0.25, "a": 0.75}}, {"priors": [0.75, 0.25]}),
        ({"costs": {" b ": 5}}, {"costs": [1, 5], "threshold": None}),
        ({"positive": "a"}, {"positive": 0}),
        ({"threshold": 0.0}, {"threshold": 0}),
    ],
)
def test_a_decision_changes_only_in_what_is_given(choice, changes):
    decision, words = heard(DecisionChoice(**choice).applied_to, BEFORE, TWO)
    assert (parts_of(decision), words) == (parts_of(BEFORE) | changes, "")


def test_a_threshold_given_with_costs_decides():
    decision, words = heard(DecisionChoice(costs={"a": 4}, threshold=0.2).applied_to, BEFORE, TWO)
    assert (decision.costs.tolist(), decision.threshold) == ([4, 1], 0.2)
    assert words == "notice: --threshold decides; --costs only prices the thresholds report"


def test_a_new_decision_has_the_weighted_shares_and_equal_costs():
    sample = labelled(LINE | {"w": "1 1 1 2 3 4"}, weights="w").sample
    decision = DecisionChoice().for_sample(sample)
    assert_allclose([decision.shares, decision.priors], [[0.25, 0.75]] * 2)
    assert (decision.costs.tolist(), decision.positive, decision.threshold) == ([1, 1], 1, None)


@pytest.mark.parametrize("priors", ["equal", dict.fromkeys(THREE, 0.33)])
def test_priors_add_up_to_one(priors):
    assert_allclose(DecisionChoice(priors).applied_to(BEFORE, THREE).priors, [1 / 3] * 3)


NOT_TWO = "--positive and --threshold need two classes, not 3; see --costs"
NOT_PRIORS = "--priors must name each of 'a', 'b', 'c', and add up to 1"


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"positive": "a"}, NOT_TWO),
        ({"threshold": 0.5}, NOT_TWO),
        ({"priors": {"a": 0.5, "b": 0.5}}, NOT_PRIORS),
        ({"priors": dict.fromkeys(THREE, 0.325)}, NOT_PRIORS),
        ({"priors": dict.fromkeys(THREE, 0.34)}, NOT_PRIORS),
        ({"priors": {"z": 1}}, "--priors names 'z', but the classes are 'a', 'b', 'c'"),
        ({"costs": {"z": 1}}, "--costs names 'z', but the classes are 'a', 'b', 'c'"),
    ],
)
def test_a_decision_that_does_not_suit_the_classes_is_refused(choice, message):
    with pytest.raises(OptionError) as error:
        heard(DecisionChoice(**choice).applied_to, BEFORE, THREE)
    assert str(error.value) == message


def test_an_unknown_positive_class_is_refused():
    with pytest.raises(OptionError, match="--positive names 'z'"):
        heard(DecisionChoice(positive="z").applied_to, BEFORE, TWO)


def test_a_row_that_is_not_scored_has_empty_results():
    predictions = Predictions.blank(3, 2)
    predictions.fill(np.array([2, 0]), np.array([1, 0]), np.array([[0.1, 0.9], [0.7, 0.3]]))
    table = predictions.table(TWO)
    assert table.names == ("predicted", "p_a", "p_b")
    assert list(table.columns[0].texts()) == ["a", "", "b"]
    assert_array_equal([table["p_a"], table["p_b"]], [[0.7, np.nan, 0.1], [0.3, np.nan, 0.9]])


@pytest.mark.parametrize(
    ("name", "cells", "has_more_steps"), [("lda", 8, False), ("lda", 6, True), ("parzen", 8, True)]
)
def test_usable_rows_are_predicted_in_parts(name, cells, has_more_steps, monkeypatch):
    model, jobs = classifier(labelled(LINE, missing="drop"), name), []
    monkeypatch.setattr(classifiers, "SCORED_CELLS", cells)
    monkeypatch.setattr(classifiers, "forecasting", lambda *job: nullcontext(jobs.append(job)))
    found, _ = heard(model.predict, np.c_[[11, np.nan, 1, 0, 12]])
    assert found.predicted.tolist() == [1, NO_LABEL, 0, 0, 1]
    quicker = "quicker: fewer columns with --columns, or a linear model"
    assert jobs == [(f"predicting 4 rows with {name}", quicker, has_more_steps)]


def test_a_classifier_records_its_counted_rows_and_their_typical_values():
    model = classifier(labelled(LINE | {"n": "3 1 1 1 1 8"}, counts="n"))
    assert (model.target, model.classes, model.name, model.rows) == ("y", TWO, "knn", 15)
    assert model.typical.tolist() == [[0], [12], [12]]
    assert (model.settings["k"], "k" in model.chosen) == (1, False)


def test_a_fold_with_one_class_predicts_it():
    data = labelled(LINE)
    model = classifier(replace(data, sample=data.sample.subset(np.arange(3, 6))), "logistic")
    assert model.predict(np.c_[[0.0, 11]]).posteriors.tolist() == [[0, 1], [0, 1]]


def test_a_fold_with_constant_features_predicts_the_shares():
    data = labelled({"x": "1 1 1 1 5 6", "y": "a b b b a b"})
    model = classifier(replace(data, sample=data.sample.subset(np.arange(4))))
    assert_allclose(model.predict(np.c_[[1.0, 9]]).posteriors, [[0.25, 0.75]] * 2)


@pytest.mark.parametrize(
    ("x", "y", "mean"), [("1 2 3 4 5 6", "7 7 7 7 1 2", 7), ("1 1 1 1 5 6", "1 2 3 10 8 9", 4)]
)
def test_a_fold_with_a_constant_target_or_constant_features_predicts_the_mean(x, y, mean):
    data = numeric({"x": x, "y": y})
    model = regressor(replace(data, sample=data.sample.subset(np.arange(4))), "knn")
    assert_allclose(model.fitted_means(np.c_[[1.0, 9]]), mean)
    assert (model.name, model.chosen, model.trials) == ("knn", {}, ())


def test_a_regressor_records_its_counted_rows_and_their_extents(monkeypatch):
    x = np.array([0.0, 1, 2, 3, 4, 9])
    columns = {"x": x, "z": "_ 5 3 8 6 7", "y": 2 * x + 1, "n": [1, 9, 30, 20, 19, 1]}
    model = regressor(numeric(columns, counts="n"), "knn:k=1")
    assert (model.target, model.rows, model.target_range) == ("y", 80, 18)
    assert model.extents.T.tolist() == [[0, 1, 4, 9], [3, 3, 8, 8]]
    assert_allclose(model.interval_levels, [0.1, 0.9])
    monkeypatch.setattr(regressors, "SCORED_CELLS", 4)
    assert_allclose(model.fitted_means(np.c_[x[1:], [5, 3, 8, 6, 7]]), 2 * x[1:] + 1)


@pytest.fixture(scope="module")
def four_columns():
    x = np.array([3.0, 1, 4, 1.5, 5, 9, 2, 6])
    return regressor(numeric({"u": x, "v": x**2, "flat": x % 2, "kind": "p q " * 4, "y": x % 4}))


def extrapolation(rows, name, first):
    return (
        f"{rows} rows, such as {first}: {name!r} is far outside the fitted range of 100 to 200, "
        "so the prediction and its interval are an extrapolation"
    )


@pytest.mark.parametrize(
    ("u", "v", "warnings"),
    [
        ([75, 150, 225], [60, 150, 260], []),
        ([150, 74, 226], [150, 150, 150], [extrapolation(2, "u", 74)]),
        ([150, 150, 150], [261, 150, 59], [extrapolation(2, "v", 261)]),
        ([np.nan, 0, 150], [9, 150, 150], [extrapolation(1, "u", 0), extrapolation(1, "v", 9)]),
    ],
)
def test_far_is_a_quarter_of_the_range_and_two_tails_beyond_it(u, v, warnings, four_columns):
    """Neither a constant column nor a category is ever far."""
    extents = np.array([[100, 101, 199, 200], [100, 120, 170, 200], [1, 1, 1, 1], [0, 0, 1, 1]]).T
    x = np.column_stack([u, v, [50] * 3, [-1] * 3])
    model = replace(four_columns, extents=extents)
    assert said(model.warn_of_extrapolation, x).splitlines() == warnings


def test_only_settings_that_differ_from_the_spec_count_as_chosen():
    spec = Spec("knn", {"k": "auto", "scale": "none", "alpha": None}, "knn")
    settings, chosen = resolved_settings(spec, {"k": 3, "scale": "none", "ridge": 0.5})
    assert (settings, chosen) == ({"k": 3, "scale": "none", "ridge": 0.5}, {"k": 3, "ridge": 0.5})


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ([{}, {}], "knn"),
        ([{"k": 11, "h": 0.1 + 0.2}, {"k": 3}, {"k": 11}], "knn: k = 3, 11; h = 0.3"),
        ([{}, {"scale": "none", "h": 2.0}], "knn: scale = none; h = 2"),
        ([{"k": k} for k in range(8)], "knn: k = 0, 1, 2, 3, 4, 5, 6, 7"),
        ([{"k": k} for k in range(9)], "knn: k = 0, 1, 2, 3, 4, 5, 6, 7, …"),
    ],
)
def test_the_choices_of_folds_are_listed_once_and_in_order(choices, words):
    assert describe("knn", choices) == words


@pytest.mark.parametrize("registry", [CLASSIFIERS, REGRESSORS])
def test_each_name_is_that_of_its_module(registry):
    modules = [registry._module(name).__name__.rpartition(".")[2] for name in registry]
    assert modules == [name.replace("-", "_") for name in registry]
    assert len(registry) == len(modules)


def test_one_constant_feature_does_not_stop_a_fit():
    flat = {"flat": "1 1 1 1 1 2"}
    data = labelled(LINE | flat)
    model = classifier(replace(data, sample=data.sample.subset(np.arange(5))))
    assert model.predict(np.array([[0.0, 1], [11, 1]])).predicted.tolist() == [0, 1]
    data = numeric(LINE | flat | {"y": "3 1 4 9 5 2"})
    model = regressor(replace(data, sample=data.sample.subset(np.arange(5))), "knn:k=1")
    assert_allclose(model.fitted_means(np.array([[0.0, 1], [10, 1]])), [3, 9])


def test_a_model_whose_parts_do_not_fit_together_fails_when_it_is_tried_out(four_columns):
    model = classifier(labelled(LINE), "lda")
    with pytest.raises(IndexError):
        replace(model, decision=replace(BEFORE, shares=np.ones(3))).try_out()
    with pytest.raises((ValueError, IndexError)):
        replace(four_columns, schema=model.schema).try_out()


def test_counted_rows_are_tuned_as_their_copies_would_be(rng):
    (x, z), n = rng.normal(size=(2, 40)), rng.integers(2, 5, 40)
    noisy = x + rng.normal(size=40)
    for read, fit, y in (
        (labelled, classifier, np.where(noisy > 0, "a", "b")),
        (numeric, regressor, noisy),
    ):
        counted = fit(read({"x": x, "z": z, "y": y, "n": n}, counts="n"), "parzen")
        copied = fit(read({"x": x.repeat(n), "z": z.repeat(n), "y": y.repeat(n)}), "parzen")
        assert counted.chosen == pytest.approx(copied.chosen)
