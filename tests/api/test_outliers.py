"""An OutlierMonitor in Python."""

import numpy as np
import pandas as pd
import pytest

import densify


@pytest.fixture
def table(rng):
    return pd.DataFrame({"a": rng.normal(size=40)}, index=np.arange(140, 100, -1))


def test_verdicts_have_the_index_of_the_rows_that_were_scored(table):
    monitor = densify.fit_outliers(table, rate=0.1)
    assert list(monitor.score()) == ["score", "p_value", "flagged", "reason"]
    assert list(monitor.score().index) == list(table.index)
    assert list(monitor.score(table[2:4]).index) == [138, 137]
    assert list(monitor.score([0.5, 1]).index) == [0, 1]


def test_the_index_of_one_row_names_its_columns_and_not_its_verdict(table, rng):
    table["b"] = rng.normal(size=40)
    assert list(densify.fit_outliers(table, rate=0.1).score(table.iloc[0]).index) == [0]


def test_a_rate_applies_to_one_call(table):
    monitor = densify.fit_outliers(table, rate=0.11)
    assert [monitor.score(rate=rate).flagged.sum() for rate in (0.26, None)] == [10, 4]
    with pytest.raises(densify.DensifyError, match="rate="):
        monitor.score(rate=2)


def test_a_fitted_row_cannot_reach_the_least_p_value_of_a_new_one(table):
    monitor = densify.fit_outliers(table, rate=1 / 40.5)
    with pytest.warns(densify.DensifyWarning, match="no row can be flagged"):
        assert not monitor.score().flagged.any()


@pytest.mark.parametrize(
    ("name", "expected"), [("site", "site"), (None, "by"), (7, "by"), ("a", "by")]
)
def test_a_series_of_groups_keeps_its_name_if_that_is_free(name, expected, table):
    monitor = densify.fit_outliers(table, by=pd.Series(["p", "q"] * 20, name=name), rate=0.25)
    assert repr(monitor) == f"<OutlierMonitor on 'a', by {expected!r}: 40 rows, rate 0.25>"


def test_a_column_typed_as_a_category_is_read_as_one(table):
    table["ward"] = np.arange(40) % 9
    named = densify.fit_outliers(table, categorical="ward").summary()
    assert densify.fit_outliers(table.astype({"ward": "category"})).summary().equals(named)
    assert not densify.fit_outliers(table).summary().equals(named)


def test_an_unknown_report_is_refused(table):
    with pytest.raises(densify.DensifyError, match=r"rows.*summary"):
        densify.fit_outliers(table).report("modes")
