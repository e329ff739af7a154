import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densify


def test_the_public_names():
    functions = {"compare", "fit_classifier", "fit_knn_density", "fit_parzen", "load"}
    released = {"DensifyError", "DensifyWarning", "__version__", *functions}
    assert set(densify.__all__) - released <= {
        "Classifier",
        "Density",
        "OutlierMonitor",
        "Regressor",
        "drift",
        "fit_outliers",
        "fit_regressor",
        "impute",
        "neighbours",
        "synthesize",
    }
    assert released <= set(densify.__all__)
    assert all(getattr(densify, name) for name in densify.__all__)


def test_frames_give_what_the_commands_give(cli):
    penguins = pd.read_csv("penguins.csv")
    x, y = penguins.drop(columns="species"), penguins.species
    model = densify.fit_classifier(x, y, model="parzen")
    expected = cli("classify penguins.csv -m parzen --query penguins.csv")
    assert list(model.predict(x.iloc[:, ::-1])) == expected.column("predicted")
    assert_allclose(model.predict_proba(x)[:, 2], expected.numbers("p_Gentoo"))
    assert_allclose(
        densify.fit_parzen(penguins).density(penguins),
        cli("parzen penguins.csv").numbers("density"),
    )
    table, expected = (
        densify.compare(x, y, models=["lda", "knn:k=5"]),
        cli("compare penguins.csv -m lda -m knn:k=5"),
    )
    assert list(table.columns) == expected.names
    assert_allclose(table.log_loss, expected.numbers("log_loss"))


@pytest.mark.parametrize("labels", [[10, 9], [0.5, 2.0], [True, False], ["b", "a"]])
@pytest.mark.parametrize("container", [list, lambda labels: np.array(labels, object)])
def test_labels_keep_their_type_through_a_file(labels, container, scratch):
    densify.fit_classifier([0, 1], container(labels), k=1).save(scratch / "model")
    model = densify.load("model")
    assert model.classes.tolist() == sorted(labels)
    assert [(p, type(p)) for p in model.predict([0, 1]).tolist()] == [(y, type(y)) for y in labels]


def test_a_model_does_not_share_the_callers_array():
    x = np.array([0.0, 1.0])
    model = densify.fit_parzen(x, bandwidth=1, kernel="hypercube")
    x += 50
    assert_allclose(model.density([0, np.nan]), [0.5, np.nan])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: densify.fit_parzen([1, 2], bandwidth=-1), "bandwidth= must be"),
        (lambda: densify.fit_parzen([1, np.inf]), "row 2"),
        (lambda: densify.fit_parzen([]), "no rows"),
        (lambda: densify.fit_parzen([[1, 2], [3]]), "same length"),
        (lambda: densify.fit_parzen([1, 2], weights=[1, -1]), "weights"),
        (lambda: densify.fit_parzen([1, 2]).density(np.zeros((4, 3))), "needs 1"),
        (lambda: densify.fit_knn_density([1, 2], k=1.5), "whole number"),
        (lambda: densify.fit_classifier([1, 2, 3], [0, 1]), "3 rows"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(densify.DensifyError, match=message):
        call()


def test_the_largest_unsigned_labels():
    labels = np.array([2**64 - 1, 1], np.uint64)
    assert densify.fit_classifier([0, 1], labels, k=1).predict([0, 1]).tolist() == labels.tolist()


def test_options_name_classes_by_their_values():
    options = {"priors": {0.0: 0.1, 1.0: 0.9}, "positive": np.float32(0), "seed": 1}
    model = densify.fit_classifier([1, 2], [0.0, 1.0], model="baseline", **options)
    assert_allclose(model.predict_proba([1]), [[0.1, 0.9]])


def test_masked_cells_are_gaps():
    x = np.ma.masked_equal([0, 1, -9], -9)
    model = densify.fit_parzen(x, bandwidth=1, kernel="hypercube")
    assert_allclose(model.density(x), [0.5, 0.5, np.nan])
