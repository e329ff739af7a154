"""`fit_classifier`, `Classifier` and `compare` give what the commands give."""

import inspect
import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import densify
from densify._feedback import collected_warnings
from densify._options.catalogue.classifiers import DECISION_SETTINGS, MODEL_SETTINGS
from densify._options.catalogue.evaluation import REPORT, ROLE_SETTINGS, SCORE_REPORTS
from densify._options.catalogue.general import COLUMN_SETTINGS
from tests.reference import blobs


@pytest.fixture
def table(rng, scratch):
    x, y = blobs(rng, 60, d=2, classes=2)
    made = pd.DataFrame(x.round(3), columns=["a", "b"])
    made = made.assign(w=rng.integers(1, 5, 60), g=np.arange(60) // 3, y=y)
    made.to_csv("t.csv", index=False)
    return made


def assert_same(frame, result):
    assert result.status == 0, result.err
    expected = pd.read_csv(io.StringIO(result.out))
    got = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    assert_frame_equal(got, expected[frame.columns], check_dtype=False, atol=1e-9)


def test_every_fitting_flag_has_its_keyword():
    shared = {s.name for s in (*DECISION_SETTINGS, *ROLE_SETTINGS, *COLUMN_SETTINGS)}
    fitting = shared | {setting.name for setting in MODEL_SETTINGS}
    assert fitting <= set(inspect.signature(densify.fit_classifier).parameters)
    assert shared <= set(inspect.signature(densify.compare).parameters)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("knn", {"k": 4, "vote": "distance", "distance": "manhattan", "scale": "none"}),
        ("parzen", {"alpha": 9, "schedule": "volume", "kernel": "biweight", "tolerance": 0.01}),
        ("parzen", {"bandwidth": 0.7}),
        ("logistic", {"l2": 2, "degree": 2, "rbf": 3}),
        ("lda", {"shrinkage": 0.5, "ddof": 0, "threshold": 0.3, "positive": 0, "priors": "equal"}),
        ("naive-bayes", {"marginal": "kernel", "laplace": 2, "costs": "0=3", "missing": "drop"}),
        ("baseline", {"columns": "a,b,w", "exclude": "b", "categorical": "w"}),
    ],
)
def test_each_keyword_reaches_the_fit(model, settings, table, cli):
    flags = " ".join(f"{'-' if key == 'k' else '--'}{key} {own}" for key, own in settings.items())
    fitted = densify.fit_classifier(table, "y", model=model, **settings)
    assert_same(fitted.summary(), cli(f"classify t.csv -m {model} {flags} --report summary"))


@pytest.mark.parametrize("name", REPORT.words)
def test_reports_of_the_training_rows(name, table, cli):
    x, spec = table[["a", "b"]], "lda:shrinkage=auto"
    model = densify.fit_classifier(x, table.y, model=spec, weights=table.w, group=table.g, seed=2)
    command = f"classify t.csv -m {spec} --weights w --group g --folds 3 --seed 2"
    assert_same(model.report(name, folds=3), cli(f"{command} --report {name}"))


@pytest.mark.parametrize("name", ["rows", *SCORE_REPORTS])
def test_reports_of_other_rows(name, table, cli):
    model = densify.fit_classifier(table[["a", "b"]], table.y, model="qda")
    model.save("m")
    expected = cli(f"classify t.csv --load m --counts w --group g --report {name}")
    roles = {"counts": table.w.to_numpy(), "group": table.g.to_numpy()}
    assert_same(model.report(name, table[["a", "b"]].to_numpy(), list(table.y), **roles), expected)
    assert_same(densify.load("m").report(name, table, counts="w", group="g"), expected)


def test_a_named_column_of_weights_also_weighs_other_rows(table, cli):
    model = densify.fit_classifier(table, "y", model="lda", weights="w")
    expected = cli("classify t.csv -m lda --weights w --query t.csv --report metrics")
    assert_same(model.report("metrics", table), expected)


@pytest.mark.parametrize("role", ["group", "time", "weights", "counts"])
def test_compare_takes_roles_as_arrays_columns_or_names(role, table, cli):
    expected = cli(
        f"compare t.csv -x g -m lda -m knn:k=3 --{role} w --metric brier --seed 1 --folds 3"
    )
    x, options = table[["a", "b", "w"]], {"metric": "brier", "seed": 1, "folds": 3}
    for rows, given in ((x, "w"), (x, x.w), (x[["a", "b"]].to_numpy(), x.w.to_numpy())):
        got = densify.compare(rows, table.y, models=["lda", "knn:k=3"], **{role: given}, **options)
        assert_same(got, expected)


def test_compare_gives_each_fold(table, cli):
    got = densify.compare(
        table, "y", models="lda", repeats=2, per_fold=True, timings=True, costs={0: 3}
    )
    assert_same(
        got.drop(columns="seconds"), cli("compare t.csv -m lda --repeats 2 --per-fold --costs 0=3")
    )


def test_explanations_line_up_with_the_rows(table, cli):
    model, some = densify.fit_classifier(table, "y", k=3), table.iloc[::-1]
    got = model.explain(some)
    assert list(got.index) == list(some.index)
    assert got.predicted.tolist() == model.predict(some).tolist()
    assert list(got.columns) == ["predicted", "p_0", "p_1", "reason", "neighbours"]
    assert_same(got.sort_index(), cli("classify t.csv -k 3 --query t.csv --explain"))


def test_the_repr_says_what_was_fitted(table):
    model = densify.fit_classifier(table, "y", k=3, vote="distance")
    assert repr(model) == (
        "<densify.Classifier knn: k = 3; vote = distance, predicting 'y' ('0', '1') "
        "from 4 features, fitted on 60 rows>"
    )


def test_a_target_named_zero_does_not_leak(rng):
    x, y = blobs(rng)
    table = pd.DataFrame(np.column_stack([y, x]))
    with pytest.raises(densify.DensifyError, match="still holds the target '0'"):
        densify.fit_classifier(table, table[0])
    assert densify.fit_classifier(table.drop(columns=0), table[0], k=1).features == [*"123"]
    assert densify.fit_classifier(pd.DataFrame(x), pd.Series(y, name=0), k=1).features == [*"012"]


def test_nullable_whole_labels_stay_whole():
    big = 2**60 + 1
    model = densify.fit_classifier([0, 1, 2], pd.Series([big, None, 7], dtype="Int64"), k=1)
    assert (model.predict([0, 2]).tolist(), model.classes.dtype) == ([big, 7], np.int64)


def test_an_array_may_keep_the_columns_that_were_left_out(rng):
    x, y = blobs(rng)
    model = densify.fit_classifier(x, y, model="lda", exclude="x2", weights=np.arange(1, 91))
    assert_allclose(model.predict_proba(x), model.predict_proba(x[:, [0, 2]]))


def test_a_pickle_predicts_but_holds_no_training_rows(table):
    model = densify.fit_classifier(table, "y", model="lda")
    again = pickle.loads(pickle.dumps(model))
    assert_frame_equal(again.report("classes", table), model.report("classes", table))
    for name in ("classes", "coefficients"):
        with pytest.raises(densify.DensifyError, match="training rows"):
            again.report(name)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "roc"}, "must be"),
        ({"name": "metrics", "y": [0]}, "give x too"),
        ({"name": "metrics", "x": [[0, 0]], "y": [0], "folds": 3}, "folds= cannot be used with x"),
        ({"name": "metrics", "x": [[0, 0]]}, "no column 'y'"),
        ({"name": "metrics", "x": [[0, 0, 0, 0, 0]], "y": [0]}, "needs 2"),
        ({"name": "metrics", "x": [[0, 0]], "y": [None]}, "nothing to score"),
        ({"name": "rows"}, "several folds"),
        ({"name": "coefficients"}, "model='logistic'"),
    ],
)
def test_bad_reports(arguments, message, table):
    model = densify.fit_classifier(table[["a", "b"]], table.y, model="qda", counts=table.w)
    with pytest.raises(densify.DensifyError, match=message):
        model.report(**arguments)


def test_a_warning_from_a_report_points_at_the_caller():
    x, y = np.arange(20.0), ["a"] * 10 + ["b"] * 10
    model = densify.fit_classifier(x, y, model="logistic")
    with pytest.warns(densify.DensifyWarning, match="separa") as heard:
        model.report("coefficients")
    assert {warning.filename for warning in heard} == {__file__}


def test_an_odds_ratio_too_large_for_a_float_is_infinite():
    x, y = np.array([0, 1, 2, 3, 4, 5]) * 1e-6, list("aababb")
    assert (
        densify.fit_classifier(x, y, model="lda").report("coefficients").odds_ratio.max() == np.inf
    )


def test_labels_keep_their_spelling_when_an_earlier_row_is_dropped():
    x = np.array([[np.nan], [0], [10], [1], [11]])
    y = np.array([" high", " low", " high", " low", " high"])
    model = densify.fit_classifier(x, y, k=1, missing="drop")
    assert model.predict(x[1:]).tolist() == y[1:].tolist()


def test_the_repr_names_only_the_first_classes():
    model = densify.fit_classifier(np.arange(7), [*"abcdefg"], k=1)
    assert "('a', 'b', 'c', 'd', 'e' and 2 more) from 1 feature, fitted on 7 rows" in repr(model)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [([-1, 2**63 - 1], np.int64), ([1, 2**63], np.uint64), ([0.5, 2], float), (["1", "2"], object)],
)
def test_classes_and_predictions_have_the_narrowest_dtype_of_the_labels(labels, dtype):
    model = densify.fit_classifier([0, 1], np.array(labels, dtype), k=1)
    assert model.classes.dtype == model.predict([0, 1]).dtype == dtype
    assert model.classes.tolist() == labels


@pytest.mark.parametrize("labels", [[3, 7], [False, True], [" p", " q"]])
def test_reports_give_labels_as_y_held_them_and_none_for_a_dropped_row(labels):
    x, y = pd.DataFrame({"a": [0, 1]}), labels
    model = densify.fit_classifier(x, y, k=1, missing="drop")
    query = pd.DataFrame({"a": [1, np.nan, 0]}, index=[9, 8, 7])
    assert model.predict(query).tolist() == [labels[1], None, labels[0]]
    rows = model.report("rows", query).predicted
    assert rows.dropna().to_dict() == {9: labels[1], 7: labels[0]}
    assert model.report("classes", x, y)["class"].tolist()[:2] == labels
    confusion = model.report("confusion", x, y)
    assert (confusion.actual.tolist()[::2], confusion.predicted.tolist()[:2]) == (labels, labels)


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table])
def test_a_named_target_keeps_the_type_of_its_column(container):
    model = densify.fit_classifier(container({"a": [0, 1], "y": [7, 3]}), "y", k=1)
    assert model.predict([0, 1]).tolist() == [7, 3]


def test_a_named_target_of_an_array_is_text():
    rows = np.array([[0, 7], [1, 3], [2, 3]])
    assert densify.fit_classifier(rows, "x2", k=1).predict([[0], [2]]).tolist() == ["7", "3"]


def test_labels_of_several_types_come_back_as_text():
    labels = np.array([" p", 2.0], object)
    assert densify.fit_classifier([0, 1], labels, k=1).predict([0, 1]).tolist() == [" p", "2"]


def test_an_explanation_may_be_toward_one_class(table, cli):
    model = densify.fit_classifier(table, "y", model="lda")
    got = model.explain(table, toward=0)
    assert_same(got, cli("classify t.csv -m lda --query t.csv --explain --toward 0"))
    assert list(got.reason) != list(model.explain(table).reason)


def test_a_doubtful_positive_class_gets_a_warning_where_it_matters():
    x, y = np.arange(20) % 7, ["ill"] * 5 + ["well"] * 15
    with collected_warnings() as heard:
        model = densify.fit_classifier(x, y, model="lda")
        densify.fit_classifier(x, y, model="lda", positive="well").report("thresholds")
        assert heard == []
        model.report("thresholds")
        densify.fit_classifier(x, y, model="lda", threshold=0.4)
    warning = "the positive class is 'well', the more common one; for 'ill', use positive='ill'"
    assert heard == [warning] * 2


def test_other_rows_need_not_have_the_fitted_weights_and_may_bring_their_own(table):
    model = densify.fit_classifier(table, "y", model="lda", weights="w", exclude="g")
    wrong = model.predict(table) != table.y
    assert model.report("metrics", table.drop(columns="w")).accuracy[0] == pytest.approx(
        1 - wrong.mean()
    )
    assert model.report("metrics", table, weights="g").accuracy[0] == pytest.approx(
        1 - np.average(wrong, weights=table.g)
    )


def test_the_given_targets_are_scored_in_place_of_those_in_x(table):
    model = densify.fit_classifier(table, "y", k=1)
    assert model.report("metrics", table, 1 - table.y.to_numpy()).accuracy[0] == 0
