"""Every class of column answers as a plain list of texts would."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

from densify._data import arrow_columns
from densify._data.arrow_columns import ArrowColumn
from densify._data.columns import NumberColumn, SkippedColumn, TextColumn, concatenated_column

TEXTS = ["1,5", "", "é", "NA", "1,5", "Total", "-2"]


def in_chunks(texts):
    whole = pa.array(["cut off", *texts], pa.string())
    return ArrowColumn.of_texts(pa.chunked_array([whole[1:3], whole[3:3], whole[3:]]))


def typed(texts):
    return ArrowColumn(pa.chunked_array([[f" {text}" if text else None for text in texts]]))


def plain(texts):
    return TextColumn(np.array(texts, object))


def coded(texts):
    return plain(texts).coded()


@pytest.fixture(params=[in_chunks, typed, plain, coded])
def column_of(request):
    return request.param


@pytest.mark.parametrize(
    "rows",
    [slice(1, 4), slice(None, None, 3), slice(5, 2), [6, 0, 2, 2], [-1, 1], np.arange(7) % 2 == 1],
)
def test_take(rows, column_of):
    rows = rows if isinstance(rows, slice) else np.array(rows)
    expected = np.array(TEXTS)[rows].tolist()
    assert column_of(TEXTS).take(rows).texts() == expected
    assert len(SkippedColumn(len(TEXTS)).take(rows)) == len(expected)


@pytest.mark.parametrize("wanted", [{"Total"}, {"Totals", "z"}, {""}, {"é", "-2"}, {"cut off"}])
def test_is_in(wanted, column_of):
    assert column_of(TEXTS).is_in(wanted).tolist() == [text in wanted for text in TEXTS]


def test_searching_coding_and_pickling(column_of):
    column = column_of(TEXTS)
    assert np.flatnonzero(column.contains(",")).tolist() == [0, 4]
    assert column.replaced(",", ".").texts() == [text.replace(",", ".") for text in TEXTS]
    assert (len(column.coded().levels), column.coded().texts()) == (6, TEXTS)
    assert pickle.loads(pickle.dumps(column)).texts() == TEXTS


def test_plain_numbers(column_of, monkeypatch):
    monkeypatch.setattr(arrow_columns, "ROWS_PARSED_AT_ONCE", 2)
    gaps = frozenset({"", "null"})
    values = column_of(["1.5", "-2e3", "null", "+.25000", ""]).plain_numbers(gaps)
    np.testing.assert_equal(values, [1.5, -2000, np.nan, 0.25, np.nan])
    for fault in ("1_0", "1,5", "oops"):
        assert column_of(["1", "2", "3", fault]).plain_numbers(gaps) is None


def test_parts_of_any_class_are_joined(column_of):
    numbers = NumberColumn(np.array([0.5, np.nan]), exact=True)
    assert (
        concatenated_column([column_of(TEXTS), column_of(TEXTS[::-1])]).texts()
        == TEXTS + TEXTS[::-1]
    )
    assert concatenated_column([numbers, column_of(TEXTS)]).texts() == ["0.5", "", *TEXTS]
    joined = concatenated_column([numbers, ArrowColumn(pa.chunked_array([[3]]))])
    assert (joined.is_text, joined.texts()) == (False, ["0.5", "", "3"])


def test_lists_of_numbers_keep_their_items_and_their_missing_cells():
    values = [[1.5, 2.0], None, [], [3.0, 4.5]]
    assert ArrowColumn.of_values(values).cells.to_pylist() == values
