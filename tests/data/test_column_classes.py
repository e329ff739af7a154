"""Every class of column answers as a plain list of texts would."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from densify._data import arrow_columns
from densify._data.arrow_columns import ArrowColumn, converted, wider_type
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


DAY, NOON = datetime.date(2024, 3, 9), datetime.datetime(2024, 3, 9, 12)


@pytest.mark.parametrize(
    ("values", "kind", "texts"),
    [
        ([None, np.nan], pa.null(), ["", ""]),
        ([1, np.nan], pa.int64(), ["1", ""]),
        ([1, 2.5, None], pa.float64(), ["1", "2.5", ""]),
        ([-(2**60) - 1, 2.5], pa.string(), ["-1152921504606846977", "2.5"]),
        ([1e20, 2], pa.float64(), ["1e+20", "2"]),
        ([2**70, 1], pa.string(), [str(2**70), "1"]),
        ([True, None], pa.bool_(), ["true", ""]),
        ([True, 2], pa.string(), ["true", "2"]),
        ([DAY, None], pa.date32(), ["2024-03-09", ""]),
        ([DAY, NOON], pa.timestamp("us"), ["2024-03-09 00:00:00", "2024-03-09 12:00:00"]),
        ([["é"], {"k": 1}], pa.string(), ['["é"]', '{"k": 1}']),
        ([["a"], None], pa.string(), ['["a"]', ""]),
        ([[1.5, np.inf], []], pa.list_(pa.float64()), ["[1.5, null]", "[]"]),
        ([b"a\xff", " b ", datetime.timedelta(minutes=1.5)], pa.string(), ["a\\xff", "b", "90 s"]),
    ],
)
def test_python_s_values_get_the_type_that_holds_them_all(values, kind, texts):
    column = ArrowColumn.of_values(values)
    assert (column.cells.type, column.texts()) == (kind, texts)


@pytest.mark.parametrize(
    ("kinds", "wider"),
    [
        ([pa.null()], pa.null()),
        ([pa.null(), pa.int8()], pa.int8()),
        ([pa.uint32(), pa.int8()], pa.int64()),
        ([pa.uint64(), pa.int8()], pa.float64()),
        ([pa.decimal128(5, 2), pa.int8(), pa.float32()], pa.float64()),
        ([pa.list_(pa.int8(), 2), pa.large_list(pa.float32())], pa.list_(pa.float64())),
        ([pa.list_(pa.int8()), pa.list_(pa.string())], pa.string()),
        ([pa.timestamp("s"), pa.timestamp("ms"), pa.timestamp("us")], pa.timestamp("us")),
        ([pa.timestamp("s", "CET"), pa.timestamp("ms", "CET")], pa.timestamp("ms", "CET")),
        ([pa.timestamp("s", "CET"), pa.timestamp("s", "EET")], pa.timestamp("s", "UTC")),
        ([pa.timestamp("s", "CET"), pa.timestamp("s")], pa.string()),
        ([pa.timestamp("s"), pa.int8()], pa.string()),
    ],
    ids=str,
)
def test_the_type_that_holds_several(kinds, wider):
    assert wider_type(set(kinds)) == wider


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        (pa.array([0.1, None], pa.float32()), pa.array([2]), [0.1, None, 2]),
        (pa.array([2**60 + 1]), pa.array([0.5]), [str(2**60 + 1), "0.5"]),
        (pa.array([None], pa.string()), pa.array([DAY]), [None, DAY]),
        (pa.array([None], pa.int8()), pa.array([None], pa.date32()), [None, None]),
        (pa.array([[1, 2], None]), pa.array(["a"]), ["[1, 2]", None, "a"]),
    ],
)
def test_typed_parts_are_joined_without_loss(first, second, values):
    joined = concatenated_column([ArrowColumn.of_cells(first), ArrowColumn.of_cells(second)])
    assert joined.cells.to_pylist() == values


def test_empty_cells_take_any_type():
    empty = pa.chunked_array([[None]], pa.date32())
    assert converted(empty, pa.list_(pa.int8())).type == pa.list_(pa.int8())


@pytest.mark.parametrize(
    ("cells", "is_text", "is_literal", "width"),
    [
        (pa.array([1.5]), False, True, 1),
        (pa.array([Decimal("1.5")]), False, True, 1),
        (pa.array([1]), True, True, 1),
        (pa.array([True]), True, True, 1),
        (pa.array([DAY]), True, False, 1),
        (pa.array([[1] * 8, None, [1] * 4]), True, False, 4),
        (pa.array([[], None], pa.list_(pa.int8())), True, False, 1),
        (pa.array([], pa.list_(pa.int8())), True, False, 1),
    ],
)
def test_how_a_typed_column_acts(cells, is_text, is_literal, width):
    column = ArrowColumn.of_cells(cells)
    assert (column.is_text, column.is_literal, column.width) == (is_text, is_literal, width)
    assert (column.array().dtype == object) == is_text


def test_views_of_strings_are_text():
    views = pa.array([" a", None], pa.string_view())
    coded_views = pa.DictionaryArray.from_arrays(pa.array([0, None]), views)
    for cells in (views, coded_views):
        assert ArrowColumn.of_cells(cells).take(np.array([1, 0])).texts() == ["", "a"]


def test_joined_numbers_stay_exact_and_an_empty_part_has_no_say():
    exact, computed = NumberColumn(np.array([0.5]), exact=True), NumberColumn(np.array([1.5]))
    joined = concatenated_column([computed, plain([]), exact])
    assert (joined.values.tolist(), joined.exact) == ([1.5, 0.5], True)
    assert not concatenated_column([computed, computed]).exact
    assert len(concatenated_column([plain([]), plain([])])) == 0
    skipped = concatenated_column([exact, SkippedColumn(2)])
    assert (skipped.is_read, skipped.texts()) == (False, [""] * 3)


def test_only_the_levels_that_occur_are_coded(column_of):
    assert column_of(TEXTS).take(np.array([5, 2, 5])).coded().texts() == ["Total", "é", "Total"]
    assert set(column_of(TEXTS).take(slice(2, 4)).coded().levels) == {"é", "NA"}
    assert column_of(TEXTS).take(slice(0)).coded().levels == ()


@pytest.mark.parametrize("levels", [127, 128, 129, 40_000])
def test_many_levels_survive_pickling(levels):
    texts = list(map(str, range(levels)))
    copy = pickle.loads(pickle.dumps(coded(texts)))
    assert (copy.texts(), copy.codes.dtype) == (texts, np.intp)
