"""What must hold for every classifier."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densify
from densify._models.registry import CLASSIFIERS
from tests.core.samples import notices
from tests.reference import blobs

TUNED = [
    "knn:scale=auto",
    "parzen:scale=auto",
    "lda:shrinkage=auto",
    "qda:shrinkage=auto",
    "logistic:l2=auto:rbf=5",
    "naive-bayes:marginal=kernel",
]
every_model = pytest.mark.parametrize("model", [*CLASSIFIERS, *TUNED])


def rounding(model):
    """The kernel machine learns its metric in single precision."""
    return 1e-4 if model == "kernel-machine" else 1e-7


def posteriors(model, x, y, queries=None, **options):
    return densify.fit_classifier(x, y, model=model, **options).predict_proba(
        x if queries is None else queries
    )


@every_model
def test_order_and_spelling_change_nothing(model, rng):
    x, y = blobs(rng)
    x = x.round(1)
    expected, rows = posteriors(model, x, y), rng.permutation(len(x))
    assert_allclose(posteriors(model, x[rows], y[rows], x), expected, atol=rounding(model))
    assert_allclose(posteriors(model, x[:, ::-1], y), expected, atol=rounding(model))
    assert_allclose(
        posteriors(model, x, np.array(["z", "m", "a"])[y])[:, ::-1], expected, atol=rounding(model)
    )


@pytest.mark.parametrize("model", [*CLASSIFIERS, *TUNED[2:]])
def test_units_offsets_and_constant_columns_change_nothing(model, rng):
    x, y = blobs(rng)
    moved = np.column_stack([x * [1e-30, 1e4, 1e12] + [0, 1.76e9, 0], np.full(len(x), 0.1)])
    assert_allclose(posteriors(model, moved, y), posteriors(model, x, y), atol=rounding(model))


@pytest.mark.parametrize("model", ["lda", "qda", "logistic", "knn:scale=whiten"])
@pytest.mark.filterwarnings("error::densify.DensifyWarning")
def test_a_redundant_column_changes_nothing(model, rng):
    x, y = blobs(rng)
    assert_allclose(
        posteriors(model, np.column_stack([x, x @ [1, -2, 0]]), y),
        posteriors(model, x, y),
        atol=1e-9,
    )


@pytest.mark.parametrize("model", ["lda", "qda", "logistic", "naive-bayes", "knn:scale=whiten"])
def test_a_column_that_is_constant_in_each_class_is_used(model, rng):
    y = np.arange(60) % 2
    x = np.column_stack([rng.normal(size=(60, 3)), 0.1 * y])
    assert list(densify.fit_classifier(x, y, model=model).predict(x + 0.9 * np.eye(4)[0])) == list(
        y
    )


def test_a_singular_class_is_named_with_its_column(rng):
    x, y = blobs(rng)
    x[y == 1, 2] = 0.1
    with notices("class '1' is singular .no spread in 'x3'"):
        densify.fit_classifier(x, y, model="qda")
    with notices("class '1' has no spread in 'x3', so"):
        densify.fit_classifier(x, y, model="naive-bayes")


@pytest.mark.parametrize("model", [name for name in [*CLASSIFIERS, *TUNED] if name != "baseline"])
def test_more_columns_than_rows_and_a_class_of_one(model, rng):
    y = np.r_[np.arange(20) % 2, 2]
    x, queries = (rng.normal(size=(21, 50)) + 3 * y[:, None] for _ in range(2))
    fitted = densify.fit_classifier(x, y, model=model)
    assert list(fitted.predict(queries[:20])) == list(y[:20])
    assert_allclose(fitted.predict_proba(queries).sum(axis=1), 1)


@every_model
def test_priors_reweigh_the_posteriors(model, rng):
    x, y = blobs(rng, 80, classes=2)
    expected = posteriors(model, x, y) * [0.2, 0.8]
    got = posteriors(model, x, y, priors={0: 0.2, 1: 0.8})
    assert_allclose(got, expected / expected.sum(axis=1, keepdims=True), atol=1e-12)


def test_costs_and_thresholds(rng):
    x, y = blobs(rng, 200, classes=2)
    p = posteriors("lda", x, y)

    def predicted(**options):
        return list(densify.fit_classifier(x, y, model="lda", **options).predict(x))

    assert predicted(costs="1=4") == predicted(threshold=0.2) == list(p[:, 1] >= 0.2)
    assert predicted(threshold=0.2, positive=0) == list(p[:, 0] < 0.2)


def test_ties_go_to_the_nearer_class_then_the_larger_then_the_first():
    def predicted(x, y, query):
        return list(densify.fit_classifier(x, list(y), k=2).predict(query))

    assert predicted([1, 3, 10, 12], "baba", [1.2, 2.8]) == ["b", "a"]
    assert predicted([1, 3, 10], "abb", [2]) == ["b"]
    assert predicted([1, 3], "ba", [2]) == ["a"]


def test_a_row_outside_every_window_gets_the_priors():
    model = densify.fit_classifier(
        [0, 1, 2, 3], list("aaab"), model="parzen:kernel=tophat:bandwidth=0.5"
    )
    with pytest.warns(densify.DensifyWarning, match="in 1 row.*priors"):
        assert_allclose(model.predict_proba([99]), [[0.75, 0.25]])


def test_gaps_take_the_training_median_or_a_category_of_their_own(rng):
    x, y = blobs(rng, d=1)
    table = pd.DataFrame({"a": x[:, 0], "kind": rng.choice(["p", "q", None], 90)})
    table.loc[:5, "a"] = np.nan
    filled = table.fillna({"a": table.a.median(), "kind": "z"})
    assert_allclose(posteriors("lda", table, y), posteriors("lda", filled, y))


def test_constant_and_repeated_columns_leave_the_folds_alone(rng):
    x, y = blobs(rng)
    padded = np.column_stack([x, np.ones(len(x)), 2.54 * x[:, 0]])
    plain, more = (densify.compare(rows, y, models="lda").log_loss for rows in (x, padded))
    assert_allclose(more, plain)
