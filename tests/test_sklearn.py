import inspect
import pickle
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import densify
from densify.sklearn import DensifyClassifier, DensifyDensity, DensifyImputer, DensifyRegressor

# docs/guides/python.md lists these.
CANNOT_APPLY = {
    "check_sample_weight_equivalence_on_dense_data": "weights are relative; counts= repeats rows",
}


@pytest.mark.parametrize(
    "estimator",
    [
        DensifyClassifier(),
        DensifyClassifier("lda"),
        DensifyRegressor(),
        DensifyRegressor("linear"),
        DensifyImputer(),
        DensifyDensity(),
        DensifyDensity("knn-density"),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(
        estimator, expected_failed_checks=CANNOT_APPLY, on_fail=None, on_skip=None
    )
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    assert failed == {}
    assert len(results) > 35


def test_a_pipeline_scores_as_its_peer_does(scratch):
    wine = pd.read_csv("wine.csv")
    x, y = wine.drop(columns="cultivar"), wine.cultivar == wine.cultivar[0]
    ours = make_pipeline(StandardScaler(), DensifyClassifier(k=5, scale="none"))
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(5))
    for scoring in ("accuracy", "neg_brier_score"):
        assert_allclose(*(cross_val_score(each, x, y, scoring=scoring) for each in (ours, peer)))


def test_a_search_for_the_bandwidth_agrees_with_its_peer(rng):
    x, weights = rng.normal(size=(120, 2)), rng.random(120)
    ours, peer = (
        GridSearchCV(estimator, {"bandwidth": [0.1, 0.5, 2.0]}).fit(x)
        for estimator in (DensifyDensity(tolerance=0), KernelDensity())
    )
    assert_allclose(ours.cv_results_["mean_test_score"], peer.cv_results_["mean_test_score"], 1e-4)
    ours, peer = (clone(s.best_estimator_).fit(x, sample_weight=weights) for s in (ours, peer))
    assert_allclose(ours.score_samples(x), peer.score_samples(x))


def test_draws_follow_the_estimate():
    model = DensifyDensity(bandwidth=2).fit([[10.0], [10.0]])
    drawn = model.sample(4000, random_state=1)
    assert_allclose([drawn.mean(), drawn.std()], [10, 2], rtol=0.04)
    assert_allclose(model.sample(4000, random_state=1), drawn)


def test_frames_keep_their_text_and_classes_are_in_scikit_learns_order():
    x = pd.DataFrame({"colour": ["red", "blue"] * 3})
    model = DensifyClassifier(k=1).fit(x, ["9", "10"] * 3)
    assert model.classes_.tolist() == ["10", "9"]
    assert model.predict_proba(x.head(2)).tolist() == [[0, 1], [1, 0]]


def test_weights_reach_the_model():
    model = DensifyClassifier("baseline").fit([[0], [1], [2]], [5, 6, 7], sample_weight=[1, 0, 3])
    assert_allclose(model.predict_proba([[0]]), [[0.25, 0, 0.75]])


def keywords(*functions):
    return {name for function in functions for name in inspect.signature(function).parameters}


def test_every_setting_of_the_functions_is_a_parameter():
    per_row = {"x", "y", "weights", "counts", "group", "time", "by", "seed"}
    classifier = keywords(densify.fit_classifier) - per_row - {"missing", "date_format"}
    assert set(DensifyClassifier().get_params()) == classifier
    others = {"missing", "date_format", "interval", "alpha", "schedule"}
    regressor = keywords(densify.fit_regressor) - per_row - others
    assert set(DensifyRegressor().get_params()) == regressor
    density = keywords(densify.fit_parzen, densify.fit_knn_density) - per_row
    assert set(DensifyDensity().get_params()) == density | {"model"}


def test_a_setting_of_the_other_density_is_refused():
    with pytest.raises(ValueError, match="knn-density does not take bandwidth="):
        DensifyDensity("knn-density", bandwidth=1).fit(np.eye(3))


@pytest.mark.parametrize("labels", [(" <=50K", " >50K"), ("a ", "b"), ("1.0", "2.0")])
def test_labels_come_back_as_they_were_given(labels, rng, scratch):
    x = rng.normal(size=(60, 2))
    y = np.where(x[:, 0] > 0, *labels)
    fitted = DensifyClassifier(k=1).fit(x, y)
    assert fitted.predict(x).tolist() == y.tolist()
    assert fitted.classes_[fitted.predict_proba(x).argmax(axis=1)].tolist() == y.tolist()
    fitted.model_.save("m.npz")
    assert densify.load("m.npz").predict(x).tolist() == y.tolist()


def test_the_imputer_works_in_a_pipeline_and_learns_nothing_at_transform(rng):
    a = rng.normal(size=120)
    x = np.column_stack([a, 2 * a + 0.05 * rng.normal(size=120)])
    x[::10, 1] = np.nan
    pipeline = make_pipeline(DensifyImputer(), LinearRegression()).fit(x, 3 * a)
    query = np.vstack([[np.nan, 2], np.column_stack([a, -2 * a])])
    assert pipeline.predict(query)[0] == pytest.approx(3, abs=0.2)
    assert pipeline[0].transform(query)[0] == pytest.approx(pipeline[0].transform(query[:1])[0])


def test_the_imputer_fills_categories_and_survives_pickling(rng):
    a = rng.normal(size=80)
    imputer = DensifyImputer().fit(pd.DataFrame({"a": a, "side": np.where(a > 0, "up", "down")}))
    query = pd.DataFrame({"a": [-2.0, 2], "side": [None, "down"]}, index=[7, 3])
    filled = pickle.loads(pickle.dumps(imputer)).transform(query)
    assert filled.side.to_dict() == {7: "down", 3: "down"}
    assert imputer.get_feature_names_out().tolist() == ["a", "side"]


@pytest.mark.parametrize(
    ("estimator", "function"),
    [(DensifyClassifier(k=1), "fit_classifier"), (DensifyRegressor(k=1), "fit_regressor")],
)
def test_weights_groups_and_given_parameters_are_passed_on(estimator, function, monkeypatch):
    fit = Mock()
    monkeypatch.setattr(f"densify.sklearn.{function}", fit)
    estimator.fit([[0], [1]], [5, 6], sample_weight=[0, 2], groups=["p", "q"])
    keywords = fit.call_args.kwargs
    assert keywords.pop("weights").tolist() == [0, 2]
    assert keywords == {"group": ["p", "q"], "k": 1, "model": estimator.model}


def test_a_parameter_of_zero_is_not_a_default():
    x, y = [[0], [2], [4], [6]], [0, 0, 1, 1]
    # The pooled variance is 4/4, not 4/2, and the log odds at x are (5 − 1)(x − 3) over it.
    posteriors = DensifyClassifier("lda", ddof=0, shrinkage=0).fit(x, y).predict_proba([[3.25]])
    assert np.log(posteriors[0, 1] / posteriors[0, 0]) == pytest.approx(1)


def test_the_weights_of_a_knn_density_repeat_rows():
    weighted = DensifyDensity("knn-density", k=3).fit([[0], [1], [5]], sample_weight=[1, 2, 1])
    assert_allclose(np.exp(weighted.score_samples([[2]])), 3 / (4 * 2 * 2))


def test_the_score_is_the_log_likelihood_of_the_whole_rows():
    model = DensifyDensity(bandwidth=1).fit([[0, 0], [0, 0]])
    assert model.score([[0, 0], [np.nan, 0], [0, 2]]) == pytest.approx(-2 * np.log(2 * np.pi) - 2)


def test_draws_have_a_row_each_and_follow_the_random_state():
    one, two = (DensifyDensity(bandwidth=1).fit(np.eye(2)[:, :d]) for d in (1, 2))
    assert (one.sample().shape, one.sample(3).shape, two.sample(3).shape) == (
        (1, 1),
        (3, 1),
        (3, 2),
    )
    assert not np.any(one.sample(3, random_state=1) == one.sample(3, random_state=2))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: DensifyDensity("lda").fit(np.eye(2)), "one of parzen, knn-density, not 'lda'"),
        (lambda: DensifyDensity(scale="none", k=1).fit(np.eye(2)), "parzen does not take k="),
        (lambda: DensifyDensity().fit(np.eye(2), sample_weight=[0, 0]), "every weight is zero"),
        (lambda: DensifyDensity().fit([[1.0]]), "minimum of 2"),
        (lambda: DensifyDensity().sample(), "not fitted"),
        (lambda: DensifyRegressor().fit(np.eye(2), None), "DensifyRegressor requires y"),
        (lambda: DensifyRegressor().fit(np.eye(2), [1, np.nan]), "y contains NaN"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_imputer_takes_its_parameters_and_gives_an_array_for_an_array():
    x = np.array([[1, 5], [np.nan, np.nan], [2, 6], [9, 8]])
    filled = DensifyImputer(exclude="x2").fit_transform(x)
    assert isinstance(filled, np.ndarray) and filled.flags.writeable
    assert_allclose(filled[1], [4, np.nan])
