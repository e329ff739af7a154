"""A Regressor in Python."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import densify


@pytest.fixture
def table(rng):
    a = rng.normal(size=60)
    return pd.DataFrame({"a": a, "y": 3 * a + rng.normal(size=60)}, index=np.arange(60)[::-1])


@pytest.fixture
def model(table):
    return densify.fit_regressor(table, "y", model="linear", missing="drop", interval=0.5)


def test_the_repr_names_the_settings_that_are_not_defaults(table):
    assert repr(densify.fit_regressor(table, "y", model="knn", k=3, vote="uniform")) == (
        "<densify.Regressor knn: k = 3, predicting 'y' from 1 feature, fitted on 60 rows>"
    )


def test_each_answer_stays_beside_its_row_when_another_is_dropped(model, table):
    x = np.array([[1], [np.nan], [-1], [0]])
    assert_allclose(model.predict(x), np.polyval(np.polyfit(table.a, table.y, 1), x[:, 0]))
    quantiles = model.quantile(x, [0.2, 0.7])
    assert np.isnan(quantiles).tolist() == [[gone] * 2 for gone in (False, True, False, False)]
    targets = [quantiles[0, 0], 0, quantiles[2, 1], np.nan]
    assert_allclose(model.cdf(x, targets), [0.2, np.nan, 0.7, np.nan], atol=0.02)
    assert_allclose(model.cdf(x, 99), [1, np.nan, 1, 1], atol=1e-3)


@pytest.mark.parametrize("targets", [[1, 2, 3], "many", {}])
def test_the_cdf_needs_one_number_or_one_for_each_row(targets, model):
    with pytest.raises(densify.DensifyError, match="y must be one number, or one for each row"):
        model.cdf([[0], [1]], targets)


def test_draws_follow_the_seed(model, table):
    assert_array_equal(model.sample(table), model.sample(table, seed=0))
    assert np.mean(model.sample(table, seed=1) != model.sample(table, seed=2)) > 0.9


def test_a_prediction_far_from_the_fitted_rows_gets_a_warning(model):
    with pytest.warns(densify.DensifyWarning, match="in 1 row, 'a' is far outside"):
        model.predict([[0], [1000]])


def test_rows_and_explanations_have_the_index_of_the_query_and_the_fitted_interval(model, table):
    some = table[["a"]][:3]
    rows, explained = model.report("rows", some), model.explain(some)
    assert list(rows.index) == list(explained.index) == [59, 58, 57]
    assert list(explained) == [*rows, "reason"] and "a" not in rows
    assert_allclose(explained[["low", "high"]], model.quantile(some, [0.25, 0.75]))


def test_the_summary_is_the_report_of_that_name(model):
    assert model.summary().equals(model.report("summary"))


def test_the_seed_of_a_report_overrides_that_of_the_fit_even_if_it_is_zero(table):
    def error(fitted, **asked):
        model = densify.fit_regressor(table, "y", model="baseline", seed=fitted)
        return model.report("metrics", folds=2, **asked).rmse[0]

    assert error(3, seed=0) == error(0) != error(3) == error(0, seed=3)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"levels": 0.5}, "levels= and above= add columns to the rows"),
        ({"above": 0}, "levels= and above= add columns to the rows"),
        ({"weights": "a"}, "give x too"),
        ({"counts": "a"}, "give x too"),
        ({"group": "a"}, "give x too"),
        ({"x": pd.DataFrame({"a": [0, 1]}), "y": [0, 1], "weights": "w"}, "no column 'w'"),
    ],
)
def test_bad_reports(asked, words, model):
    with pytest.raises(densify.DensifyError, match=words):
        model.report("metrics", **asked)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"regress": True, "priors": "equal"}, "are for classifiers"),
        ({"regress": True, "threshold": 0.3}, "are for classifiers"),
        ({"interval": 0.5}, "interval= needs regress=True"),
    ],
)
def test_compare_refuses_the_settings_of_the_other_kind_of_model(options, words, table):
    with pytest.raises(densify.DensifyError, match=words):
        densify.compare(table, "y", **options)


@pytest.mark.parametrize("setting", [{"seed": 3}, {"folds": 3}, {"metric": "mae"}], ids=str)
def test_compare_ranks_regressors_as_the_command_does(setting, table, cli):
    table = table.assign(g=np.arange(60) // 4)
    ((name, value),) = setting.items()
    command = f"compare t.csv --regress -t y -m baseline --group g --{name} {value}"
    expected = cli(command, t=table.to_csv(index=False))
    got = densify.compare(table, "y", models="baseline", regress=True, group="g", **setting)
    assert_allclose(got[["rmse", "se"]].T, [expected.numbers("rmse"), expected.numbers("se")])
