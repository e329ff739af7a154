import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from densify._data.arrow_columns import ArrowColumn
from densify._data.columns import column_of
from densify._data.formatting import ColumnFormat
from densify._data.schema import ColumnChoice
from densify._data.table import Table
from densify._models.rows.columns import ModelledColumns

DAY = 86_400


def format_of(cells):
    table = Table(("a",), (column_of(cells),))
    return ModelledColumns.of(table, [0], ColumnChoice()).formats[0]


@pytest.mark.parametrize(
    ("cells", "value", "text"),
    [
        (["1", "25", "7"], 12, "12"),
        (["1.50", "2.25", "3.00"], 2.5, "2.50"),
        (["1.5", "2.25", "3"], 2, "2"),
        (["1.0", "2.0", "5.0"], 3, "3.0"),
        (["0,5", "1,25", "3"], 2.75, "2,75"),
        (["$1,200.50", "$80.00", "0"], 1100, "$1,100.00"),
        (["1.200.000", "250.000", "900"], 1500000, "1.500.000"),
        (["12%", "30%", "-4%"], -2, "-2%"),
        (["$5", "$9", "($4)"], -2, "($2)"),
        (["5 kg", "9 kg", "12 kg"], -1, "-1 kg"),
        (["007", "012", "130"], 9, "009"),
        (["1.5e-08", "3e-08"], 2.5e-8, "2.5e-08"),
        (["1", "NA", "3"], np.nan, "NA"),
        (["1", "+3.0", "5"], 3, "+3.0"),
    ],
)
def test_a_number_is_spelled_as_its_column_is(cells, value, text):
    assert format_of(cells).cells(np.array([value], float)).texts() == [text]


@pytest.mark.parametrize(
    ("cells", "later", "text"),
    [
        (["2024-01-30", "2024-03-15"], 2 * DAY, "2024-02-01"),
        (["30/01/2024", "15/03/2024"], 2 * DAY, "01/02/2024"),
        (["1/30/24", "3/5/24"], 2 * DAY, "2/1/24"),
        (["30 Jan 2024", "5 Mar 2024"], 2 * DAY, "1 Feb 2024"),
        (["30-JAN-2024", "05-MAR-2024"], 2 * DAY, "01-FEB-2024"),
        (["20240130", "20240315"], 2 * DAY, "20240201"),
        (["2024-01-30T23:10:05Z", "2024-03-15T08:00:00Z"], 3600, "2024-01-31T00:10:05Z"),
        (["2024-01-30 23:10+01:00", "2024-07-15 08:00+02:00"], 3600, "2024-01-31 00:10+01:00"),
        (["2024-01-30 10:00:00.250", "2024-03-15 08:01:02.500"], 1.5, "2024-01-30 10:00:01.750"),
        (["9:30 AM", "11:15 PM"], 4 * 3600, "1:30 PM"),
        (["08:30", "17:15"], 600, "08:40"),
        (["Jan 1st, 2024", "Mar 2nd, 2024"], 2 * DAY, "Jan 1st, 2024"),
    ],
)
def test_a_date_is_spelled_as_its_column_is_or_else_is_the_nearest_real_one(cells, later, text):
    style = format_of(cells)
    assert style.cells(style.values[:1] + later).texts() == [text]


@pytest.mark.parametrize(
    ("cells", "kind", "later", "expected"),
    [
        ([1, 9], pa.int8(), 3, 4),
        ([1.5, 9], pa.float32(), 1, 2.5),
        ([Decimal("1.50"), Decimal("9.25")], pa.decimal128(5, 2), 1.1, Decimal("2.60")),
        ([19_000, 19_100], pa.date32(), DAY, 19_001),
        ([10**12, 2 * 10**12], pa.timestamp("ms", "Asia/Tokyo"), 2, 10**12 + 2000),
        ([3600, 9000], pa.time32("s"), 60, 3660),
        ([datetime.timedelta(seconds=s) for s in (5, 90)], pa.duration("ms"), 2, 7000),
        ([20240130, 20240315], pa.int32(), 2 * DAY, 20240201),
    ],
)
def test_a_typed_column_keeps_its_type(cells, kind, later, expected):
    style = format_of(ArrowColumn.of_cells(pa.array(cells, kind)))
    written = style.cells(style.values[[0, 1]] + [later, 0])
    assert written.cells.equals(pa.chunked_array([pa.array([expected, cells[1]], kind)]))


def test_a_query_keeps_its_own_type_unless_that_cannot_hold_the_value():
    style, query = format_of(["1", "2.5", "9"]), ArrowColumn.of_cells(pa.array([None, 3], "int16"))
    whole, fraction = (style.written_into(query, np.array([0]), np.array([v])) for v in (4.0, 4.5))
    assert whole.cells.equals(pa.chunked_array([[4, 3]], pa.int16()))
    assert fraction.cells.to_pylist() == [4.5, 3]


@pytest.mark.parametrize(
    ("cells", "values", "texts"),
    [
        (["+1.5", "+2.5"], [3.5, -0.5], ["+3.5", "-0.5"]),
        (["($4)", "($9)"], [5, -5], ["5", "($5)"]),
        (["5 kg", "9 kg", "0"], [0.5, 9, 1234], ["0.5 kg", "9 kg", "1234 kg"]),
        (["0", "-5%", "-9%"], [-1], ["-1%"]),
        (["1'200", "35'000"], [1_234_567.5], ["1'234'567.5"]),
        (["1,5E-08", "3,5"], [-2.5e-8], ["-2,5e-08"]),
        (["0.5", "12.5", "130.5"], [7.5], ["7.5"]),
        (["25:00:00", "26:00:00", "30:00:00"], [91_700, 91_900], ["25:00:00", "26:00:00"]),
        (["", "9", "1", "3"], [np.nan, 3, 20, 9], ["", "3", "20", "9"]),
    ],
)
def test_new_and_real_values_side_by_side(cells, values, texts):
    assert format_of(cells).cells(np.array(values, float)).texts() == texts


@pytest.mark.parametrize(
    ("cells", "later", "text"),
    [
        (["2023-Q4", "2024-Q1", "2024-Q3"], 183 * DAY, "2024-Q2"),
        (["Tue 30 jan 2024", "Fri 15 mar 2024"], 2 * DAY, "Thu 01 feb 2024"),
        (["9:30 AM", "11:15 PM"], 3 * 3600, "12:30 PM"),
        (["2024-01-30", "2024-03-15", "2024-04-16 10:30"], 2 * DAY, "2024-02-01"),
        (["2024-01-30 20:10-05:30", "2024-07-15 08:00-04:00"], 3600, "2024-01-30 21:10-05:30"),
    ],
)
def test_quarters_weekdays_noon_and_western_zones(cells, later, text):
    style = format_of(cells)
    assert style.cells(style.values[:1] + later).texts() == [text]


def test_values_go_into_their_own_rows_of_a_query():
    rows, values = np.array([2, 0]), np.array([4.0, 9])
    style, query = format_of(ArrowColumn.of_values([1, 9])), column_of(["", "07", ""])
    assert style.written_into(query, rows, values).texts() == ["9", "07", "4"]
    blank = style.written_into(column_of(["", ""]), np.array([1, 0]), values)
    assert blank.cells.to_pylist() == [9, 4]
    assert style.written_into(query, rows[:0], values[:0]) is query


def test_a_query_s_own_texts_stay_as_they_are_beside_typed_values():
    style, query = format_of(ArrowColumn.of_values([1.5, 9.5])), column_of(["", "2.50"])
    assert style.written_into(query, np.array([0]), np.array([4.5])).texts() == ["4.5", "2.50"]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["10", "20"], pa.int8(), 20),
        (["2024-03-09", "2024-03-10"], pa.date32(), datetime.date(2024, 3, 10)),
    ],
)
def test_a_category_is_written_as_its_level_and_not_as_the_level_s_number(cells, kind, expected):
    style = ColumnFormat.of(column_of(cells), np.array([0.0, 1]), None, is_category=True)
    assert style.typed(np.array([1.0]), kind).to_pylist() == [expected]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["$1.50", "$9.25"], pa.float32(), 4.5),
        (pa.array([1, 9], pa.int8()), pa.int8(), 1),  # Its own type keeps the nearest real value.
        (pa.array([4.5, 9]), pa.float32(), 4.5),
    ],
)
def test_a_number_gets_the_type_that_is_asked_for(cells, kind, expected):
    style = format_of(cells if isinstance(cells, list) else ArrowColumn.of_cells(cells))
    typed = style.typed(np.array([4.5]), kind)
    assert (typed.type, typed.to_pylist()) == (kind, [expected])


def test_a_time_is_cut_to_the_unit_of_its_type():
    style = format_of(ArrowColumn.of_cells(pa.array([3600, 9000], pa.time32("s"))))
    assert style.typed(np.array([3660.5]), pa.time32("s")).to_pylist() == [datetime.time(1, 1)]


@pytest.mark.parametrize(
    ("cells", "value", "text"),
    [
        (["-5 kg", "9 kg"], 0, "0 kg"),
        (["-5 kg", "0"], 3, "3"),
        (["120", "350"], 7, "7"),
        *(([f"1{gap}200", f"9{gap}100"], 5000, f"5{gap}000") for gap in "’\u00a0\u2009\u202f"),
    ],
)
def test_zero_short_numbers_and_typeset_thousands(cells, value, text):
    assert format_of(cells).texts(np.array([value], float)) == [text]


@pytest.mark.parametrize(
    "form",
    [
        "%A, %B %d, %Y %I:%M:%S %p",
        "%d.%m.%y %H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y%m%d%H%M",
        "%Y%m%d%H%M%S",
    ],
)
def test_a_new_moment_is_written_in_the_form_of_the_others(form):
    first = datetime.datetime(2021, 1, 29, 7, 5, 9, 125_250 if "%f" in form else 0)
    moments = [first + datetime.timedelta(days=400 * n, seconds=30_011 * n) for n in range(4)]
    style = format_of([moment.strftime(form) for moment in moments])
    later = datetime.timedelta(days=40, hours=9, minutes=7)
    assert style.texts(style.values[:1] + later.total_seconds()) == [(first + later).strftime(form)]
