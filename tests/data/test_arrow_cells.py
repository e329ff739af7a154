"""Arrow's cells of each type, as the texts and numbers that a CSV file would give."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from densify._data import arrow
from densify._data.arrow_columns import ArrowColumn, common_type, list_cells
from densify._data.columns import column_of, concatenated_column

NOON = datetime.datetime(2024, 3, 9, 12)


@pytest.mark.parametrize(
    ("values", "kind", "texts"),
    [
        ([1e-5, 0.0, 0.5, 2e10, 1e16], pa.float64(), ["1e-05", "0", "0.5", "20000000000", "1e+16"]),
        ([0.1], pa.float32(), ["0.1"]),
        ([" a "], pa.large_string(), ["a"]),
        ([" b", "a", " b"], pa.dictionary(pa.int8(), pa.string()), ["b", "a", "b"]),
        ([Decimal(0), Decimal("1.5")], pa.decimal128(12, 8), ["0.00000000", "1.50000000"]),
        ([datetime.time(8, 15)], pa.time64("us"), ["08:15:00"]),
        ([NOON], pa.timestamp("ms", "UTC"), ["2024-03-09 12:00:00Z"]),
        ([NOON], pa.timestamp("ms", "+01:00"), ["2024-03-09 13:00:00+0100"]),
        ([NOON], pa.timestamp("ms", "-01:00"), ["2024-03-09 11:00:00-0100"]),
        ([NOON.replace(microsecond=50_000)], pa.timestamp("ms"), ["2024-03-09 12:00:00.050"]),
        ([[1, None], []], pa.large_list(pa.int8()), ["[1, null]", "[]"]),
        ([[np.float16(1.5)]], pa.list_(pa.float16()), ["[1.5]"]),
        ([{"d": NOON.date()}], pa.struct({"d": pa.date32()}), ['{"d": "2024-03-09"}']),
    ],
    ids=str,
)
def test_the_text_of_each_type_in_a_slice_with_a_null(values, kind, texts):
    cells = pa.array([values[0], None, *values], kind)[1:]
    assert ArrowColumn.of_cells(cells).texts() == ["", *texts]


def test_the_text_of_a_whole_float_and_of_half_a_character():
    assert [arrow.value_text(own) for own in (2.0, "a\ud83d")] == ["2", "a?"]


def test_a_decimal_is_a_label_without_its_trailing_zeros():
    decimals = pa.array(map(Decimal, ["10", "1.5", "0.105"]), pa.decimal128(6, 3))
    assert ArrowColumn.of_cells(decimals).coded().levels == ("10", "1.5", "0.105")


def test_numbers_are_read_from_slices_and_chunks_and_long_ones_are_rounded():
    whole = pa.array([9, 1, None, 2**60 + 1])
    cells = pa.chunked_array([whole[1:3], whole[:0], whole[3:]])
    assert_array_equal(arrow.as_doubles(cells), [1, np.nan, 2.0**60])
    assert arrow.list_values(pa.array([[2**60 + 1], None, [3]])).tolist() == [2.0**60, 3]
    assert arrow.list_values(pa.array([[0.5]], pa.list_(pa.float32()))).dtype == np.float32


def test_lists_are_read_from_their_text():
    column = column_of(["[ 1, -2.5 ]", "NA", "[3,4e1]"])
    assert list_cells(column, frozenset({"NA"})).to_pylist() == [[1, -2.5], None, [3, 40]]
    assert list_cells(column, frozenset()) is None


def test_a_time_that_nanoseconds_cannot_hold_makes_text_of_the_column():
    last = pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("s"))
    assert common_type([last, pa.array([NOON], pa.timestamp("ns"))]) == pa.string()
    assert common_type([last, pa.array([NOON], pa.timestamp("us"))]) == pa.timestamp("us")


def test_parts_are_tidy_together_only_if_each_is():
    tidy = ArrowColumn.of_texts(pa.array(["a", ""]))
    joined = concatenated_column([tidy, ArrowColumn.of_cells(pa.array([" b", None]))])
    assert joined.cells.to_pylist() == ["a", None, " b", None]
    assert joined.texts() == ["a", "", "b", ""]
    assert concatenated_column([tidy, tidy]).is_tidy
