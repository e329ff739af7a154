"""Each setting changes the result, and alike by the command, by Python and in a saved model."""

import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import densify

FEATURES = {"columns": "a,b,kind"}
KNN, PARZEN = {"model": "knn", "k": 7}, {"model": "parzen", "bandwidth": 0.5}
LDA, LOGISTIC, BAYES = {"model": "lda"}, {"model": "logistic"}, {"model": "naive-bayes"}
ONE_COLUMN, TWO_COLUMNS = {"columns": "a"}, {"columns": "a,b"}

# Each row is the settings to start from, and the one that must make a difference.
DECISIONS = [
    (LDA, {"priors": "equal"}),
    (LDA, {"costs": "yes=9"}),
    (LDA, {"threshold": 0.1}),
    (LDA | {"threshold": 0.1}, {"positive": "no"}),
]
COLUMNS_AND_ROWS = [
    ({"columns": "a,b"}, {"columns": "a"}),
    ({}, {"exclude": "b"}),
    ({"columns": "a,n"}, {"categorical": "n"}),
    ({"columns": "a,patchy"}, {"missing": "drop"}),
    ({}, {"weights": "w"}),
    ({}, {"counts": "n"}),
]
CLASSIFIERS = [
    *DECISIONS,
    *((LDA | base, setting) for base, setting in COLUMNS_AND_ROWS),
    (KNN, {"k": 3}),
    ({"model": "knn"}, {"alpha": 0.2}),
    (KNN, {"distance": "manhattan"}),
    (KNN, {"vote": "distance"}),
    (KNN, {"scale": "none"}),
    (PARZEN, {"bandwidth": 1.5}),
    (PARZEN | {"bandwidth": 4}, {"kernel": "epanechnikov"}),
    ({"model": "parzen", "alpha": 5}, {"schedule": "volume"}),
    (LOGISTIC, {"l2": 30}),
    (LOGISTIC | {"l2": 1}, {"degree": 2}),
    (LOGISTIC | {"l2": 1}, {"rbf": 4}),
    (LDA, {"shrinkage": 0.8}),
    (LDA, {"ddof": 0}),
    (BAYES, {"marginal": "kernel"}),
    (BAYES, {"laplace": 20}),
]
LINEAR = {"model": "linear"}
REGRESSORS = [
    *((LINEAR | base, setting) for base, setting in COLUMNS_AND_ROWS),
    (LINEAR, {"interval": 0.5}),
    (LINEAR, {"group": "who"}),
    (LINEAR, {"time": "day"}),
    (LINEAR, {"l2": 30}),
    (LINEAR, {"degree": 2}),
    (LINEAR, {"rbf": 4}),
    (KNN, {"k": 3}),
    (KNN, {"vote": "distance"}),
    (KNN | {"columns": "a,b"}, {"distance": "cosine"}),
    (KNN, {"scale": "none"}),
    (PARZEN, {"bandwidth": 1.5}),
    (PARZEN | {"bandwidth": 4}, {"kernel": "epanechnikov"}),
    (LINEAR, {"model": "kernel-machine"}),
]
FOLDS = [(KNN, {"group": "who"}), (KNN, {"time": "day"})]
DENSITIES = [
    ("parzen", ONE_COLUMN, {"bandwidth": 0.1}),
    ("parzen", ONE_COLUMN, {"kernel": "biweight"}),
    ("parzen", ONE_COLUMN, {"alpha": 9}),
    ("parzen", TWO_COLUMNS | {"alpha": 9}, {"schedule": "volume"}),
    ("parzen", TWO_COLUMNS, {"covariance": "full"}),
    ("parzen", ONE_COLUMN, {"adaptive": True}),
    ("parzen", {"columns": "w"}, {"bounds": "0:"}),
    ("parzen", {"columns": "w"}, {"log": "w"}),
    ("parzen", {"columns": "day"}, {"period": "day=7"}),
    ("parzen", {"columns": "n", "bandwidth": 0.5}, {"point_mass": 1}),
    ("parzen", ONE_COLUMN, {"weights": "w"}),
    ("parzen", ONE_COLUMN, {"counts": "n"}),
    ("parzen", ONE_COLUMN, {"by": "kind"}),
    ("parzen", {"columns": "a,patchy"}, {"missing": "impute"}),
    ("knn-density", TWO_COLUMNS, {"k": 3}),
    ("knn-density", TWO_COLUMNS, {"alpha": 2}),
    ("knn-density", TWO_COLUMNS, {"distance": "chebyshev"}),
    ("knn-density", TWO_COLUMNS, {"scale": "standard"}),
    ("knn-density", TWO_COLUMNS, {"counts": "n"}),
]
MONITORS = [
    (FEATURES, {"rate": 0.2}),
    (FEATURES, {"exclude": "b"}),
    ({"columns": "a,n"}, {"categorical": "n"}),
    ({"columns": "a,patchy"}, {"missing": "drop"}),
    ({"columns": "a,w"}, {"log": "w"}),
    ({"columns": "a,day"}, {"period": "day=7"}),
    (FEATURES, {"counts": "n"}),
    (TWO_COLUMNS, {"by": "kind"}),
]


def drawn(rng, rows):
    a = rng.normal(size=rows)
    table = pd.DataFrame(
        {
            "a": a,
            "b": 5 * (a + rng.normal(size=rows)),
            "kind": rng.choice(["p", "q", "r"], rows),
            "patchy": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(a)),
            "w": rng.lognormal(size=rows),
            "n": rng.integers(1, 4, rows),
            "who": rng.integers(0, 20, rows),
            "day": rng.integers(0, 60, rows),
            "amount": 3 * a + rng.normal(size=rows),
            "label": np.where(rng.normal(a) > 0.7, "yes", "no"),
        }
    )
    return table.round(6)


@pytest.fixture
def tables(scratch, rng):
    """The training table and the query, which are also train.csv and query.csv."""
    train, query = drawn(rng, 150), drawn(rng, 40)
    train.to_csv("train.csv", index=False)
    query.to_csv("query.csv", index=False)
    return train, query


def flags(settings):
    words = []
    for name, value in settings.items():
        words.append("-k" if name == "k" else f"--{name.replace('_', '-')}")
        if value is not True:
            words.append(str(value))
    return shlex.join(words)


def numbers(result, *names):
    return np.column_stack([result.numbers(name) for name in names])


def differ(first, second):
    return not np.allclose(first, second, rtol=1e-6, equal_nan=True)


def name_of(settings):
    return flags(settings) if isinstance(settings, dict) else settings


def decisions(predicted, posteriors):
    return np.column_stack([np.asarray(predicted, object) == "yes", posteriors])


@pytest.mark.parametrize(("base", "setting"), CLASSIFIERS, ids=name_of)
def test_a_classifiers_setting(base, setting, tables, cli):
    def by_command(line):
        got = cli(f"classify {line} --query query.csv")
        return decisions(got.column("predicted"), got.numbers("p_yes"))

    (train, query), settings = tables, FEATURES | base | setting
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(FEATURES | base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    for model in (densify.fit_classifier(train, "label", **settings), densify.load("m.npz")):
        assert_allclose(decisions(model.predict(query), model.predict_proba(query)[:, 1]), got)


@pytest.mark.parametrize(("base", "setting"), REGRESSORS, ids=name_of)
def test_a_regressors_setting(base, setting, tables, cli):
    def by_command(line):
        return numbers(cli(f"regress {line} -t amount --query query.csv"), *results)

    (train, query), settings = tables, FEATURES | base | setting
    results = ["predicted", "low", "high"]
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(FEATURES | base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    for model in (densify.fit_regressor(train, "amount", **settings), densify.load("m.npz")):
        assert_allclose(model.report("rows", query)[results], got)


@pytest.mark.parametrize(("base", "setting"), DECISIONS + FOLDS, ids=name_of)
def test_a_setting_reaches_the_folds(base, setting, tables, cli):
    def by_command(settings):
        return cli(f"classify train.csv {flags(settings)} --report metrics")

    (train, _), settings, scores = tables, FEATURES | base | setting, ["errors", "log_loss"]
    got = numbers(by_command(settings), *scores)
    assert differ(got, numbers(by_command(FEATURES | base), *scores))
    model = densify.fit_classifier(train, "label", **settings)
    assert_allclose(model.report("metrics")[scores], got)

    spec = settings.pop("model") + (f":k={settings.pop('k')}" if "k" in settings else "")
    assert_allclose(numbers(cli(f"compare train.csv -m {spec} {flags(settings)}"), *scores), got)
    assert_allclose(densify.compare(train, "label", models=spec, **settings)[scores], got)


@pytest.mark.parametrize(
    ("base", "setting"), DECISIONS + [(LDA | a, b) for a, b in COLUMNS_AND_ROWS], ids=name_of
)
def test_compare_saves_what_classify_would(base, setting, tables, cli):
    options = flags(FEATURES | base | setting)
    assert cli(f"compare train.csv {options} --save m.npz").status == 0
    expected = cli(f"classify train.csv {options} --query query.csv").rows
    assert cli("classify --load m.npz query.csv").rows == expected


@pytest.mark.parametrize(("command", "base", "setting"), DENSITIES, ids=name_of)
def test_a_densitys_setting(command, base, setting, tables, cli):
    def by_command(line):
        return cli(f"{command} {line} --query query.csv").numbers("density")

    (train, query), settings = tables, base | setting
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    fit = densify.fit_parzen if command == "parzen" else densify.fit_knn_density
    for model in (fit(train, **settings), densify.load("m.npz")):
        assert_allclose(model.density(query), got)


@pytest.mark.parametrize(("base", "setting"), MONITORS, ids=name_of)
def test_a_monitors_setting(base, setting, tables, cli):
    def by_command(line):
        return numbers(cli(f"outliers {line} --query query.csv"), *verdicts)

    (train, query), settings, verdicts = tables, base | setting, ["score", "p_value", "flagged"]
    got = by_command(f"train.csv {flags(settings)} --save m.npz")
    assert differ(got, by_command(f"train.csv {flags(base)}"))
    assert_allclose(by_command("--load m.npz"), got)
    for model in (densify.fit_outliers(train, **settings), densify.load("m.npz")):
        assert_allclose(model.score(query)[verdicts], got)
