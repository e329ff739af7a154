"""`impute`, `synthesize` and `neighbours` give cells back as the caller holds them."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import densify
from densify._api.rows import FittedImputer, _with_cells

# With nothing else to go by, a missing cell gets the mean, which is 4.
PATCHY, FILLED = [1, np.nan, 2, 9], [1.0, 4, 2, 9]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (pd.Series(PATCHY, [*"pqrs"], name="a"), pd.DataFrame({"a": FILLED}, [*"pqrs"])),
        (pa.table({"a": PATCHY}), pd.DataFrame({"a": FILLED})),
        (np.array(PATCHY), pd.DataFrame({"x1": FILLED})),
        (np.ma.masked_equal([1, -9, 2, 9], -9), pd.DataFrame({"x1": FILLED})),
    ],
)
def test_each_container_comes_back_as_a_frame(rows, expected):
    assert_frame_equal(densify.impute(rows), expected)


def test_an_arrow_table_gives_the_index_that_pandas_stored_as_a_column():
    table = pa.Table.from_pandas(pd.DataFrame({"a": PATCHY}, pd.Index([*"pqrs"], name="id")))
    assert densify.impute(table, columns="a").to_dict("list") == {"a": FILLED, "id": [*"pqrs"]}


def test_a_series_may_be_one_row_of_a_query():
    table = pd.DataFrame({"a": PATCHY, "b": 3.0})
    assert densify.impute(table, table.iloc[1]).to_dict("list") == {"a": [4], "b": [3]}


def test_a_query_may_have_its_columns_in_another_order():
    table = pd.DataFrame({"note": ["p", "q", "r", "s"], "a": PATCHY})
    query = pd.DataFrame({"a": [7, np.nan], "note": ["t", "u"]})
    filled = densify.impute(table, query, exclude="note")
    assert filled.to_dict("list") == {"a": [7, 4], "note": ["t", "u"]}


def test_the_mark_takes_a_name_that_is_free():
    table = pd.DataFrame({"a": PATCHY, "imputed": 0, "imputed_2": 0})
    filled = densify.impute(table, columns="a", mark=True)
    assert filled.drop(columns=table.columns).to_dict("list") == {"imputed_2_2": ["", "a", "", ""]}


def test_an_imputer_shares_no_cells_with_its_caller():
    table = pd.DataFrame({"a": PATCHY})
    imputer = FittedImputer(table, {}, for_queries=True)
    table["a"] = 100.0
    assert imputer.fill(mark=True).a.tolist() == FILLED
    assert imputer.fill().to_dict("list") == {"a": FILLED}


def test_a_column_of_several_types_gets_a_number():
    table = pd.DataFrame({"a": pd.Series([1, None, "2", 9.0], dtype=object)})
    assert densify.impute(table).a.tolist() == [1, 4, "2", 9]


def test_a_period_is_filled_with_one_of_the_columns_own():
    days = pd.Series(["2024-01-01", None, "2024-01-02", "2024-01-09"], dtype="period[D]")
    filled = densify.impute(pd.DataFrame({"day": days})).day
    assert filled.dtype == days.dtype and filled[1] in set(days.dropna())


@pytest.mark.parametrize(
    ("cells", "dtype", "rows", "new", "expected", "expected_dtype"),
    [
        ([None, 5, None], "Int8", [2, 0], [7.0, 8.0], [8, 5, 7], "Int8"),
        ([None, 5, 6], "Int8", [0], [0.5], [0.5, 5, 6], "Float64"),
        ([np.nan] * 3, float, [0, 1, 2], [True, False, True], [True, False, True], bool),
        ([None, 5, 5], "category", [0], [7], [7, 5, 5], pd.CategoricalDtype([5, 7])),
        ([None] * 3, pd.CategoricalDtype([5]), [0, 1, 2], [5] * 3, [5] * 3, "category"),
    ],
)
def test_a_column_keeps_its_dtype_if_that_holds_the_new_cells(
    cells, dtype, rows, new, expected, expected_dtype
):
    got = _with_cells(pd.Series(cells, [*"pqr"], dtype), np.array(rows), pd.Series(new))
    assert_series_equal(got, pd.Series(expected, [*"pqr"], expected_dtype))


def test_synthetic_rows_keep_a_blank_column_in_its_place_and_get_a_new_index():
    table = pd.DataFrame({5: 1.5, "blank": np.nan, "b": "p"}, index=np.arange(100, 112))
    expected = pd.DataFrame({5: 1.5, "blank": np.nan, "b": "p"}, index=range(3))
    assert_frame_equal(densify.synthesize(table, 3), expected)


@pytest.mark.parametrize("call", [densify.neighbours, densify.synthesize, densify.impute])
def test_a_column_typed_as_a_category_is_read_as_one(call):
    table = pd.DataFrame({"a": [10, 20, 20, 90, 90, 90, 35, 35, 47, 47, 61, 61, np.nan]})
    named = call(table, categorical="a").to_numpy(float)
    assert_allclose(call(table.astype("category")).to_numpy(float), named)


def test_cosine_distance_needs_no_scale():
    found = densify.neighbours([[3.0, 0], [3, 4], [0, 9]], 1, distance="cosine")
    assert_allclose(found[["neighbour", "distance"]], [[2, 0.4], [3, 0.2], [2, 0.2]])


def test_dates_of_several_types_get_a_date_as_text():
    days = pd.Series(["2024-01-01", None, date(2024, 1, 2), "2024-01-09"], dtype=object)
    assert densify.impute(pd.DataFrame({"day": days})).day[1] == "2024-01-04"


def test_an_array_of_words_is_filled():
    assert densify.impute(np.array(["p", "", "p", "q"])).x1.tolist() == [*"pppq"]
