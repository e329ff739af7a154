"""Where a workbook's table is, and what its cells mean."""

import datetime

import pytest

from densify import DensifyError
from densify._data import cells
from densify._data.table import Origin
from densify._io import workbook
from densify._io.reading import read_table
from densify._io.request import Expected, ReadOptions, Request
from tests.data.tables import heard
from tests.io.files import new_sheet, rows_of

pytestmark = pytest.mark.usefixtures("scratch")
QUERY = Expected(("x", "y"), frozenset(), Origin())


def read(sheet, /, expected=None, **options):
    sheet.parent.save("t.xlsx")
    return read_table(["t.xlsx"], Request(ReadOptions(**options), expected))


def test_a_table_away_from_the_corner_with_spaces_in_its_margins():
    margin = [None] * 27
    rows = [
        [],
        [" "],
        [*margin, "x", "wait", " "],
        [*margin, 1, 0.25 / 24],
        [*margin, "=1+1", 0.5 / 24],
    ]
    sheet = new_sheet(rows)
    sheet["AC4"].number_format = sheet["AC5"].number_format = "mm:ss"
    for padding in (" ", None):
        sheet["A2"] = padding
        table, told = heard(read, sheet)
        assert (rows_of(table), table.lines.tolist()) == (["x,wait", "1,900 s", ",1800 s"], [4, 5])
        assert "1 formula with no computed value, from cell AB5" in told


def test_a_table_without_a_header():
    table = read(new_sheet([["sep=;"], [], [1, 2.5], [3, 1e17]]))
    assert (rows_of(table), table.origin.headed) == (["x1,x2", "1,2.5", "3,1e+17"], False)


@pytest.mark.parametrize(
    ("rows", "lines"), [([[7, 8], ["x", "y"], [1, 2]], [3]), ([[7, 8], [1, 2]], [1, 2])]
)
def test_the_training_file_s_options_lose_no_row_of_a_query(rows, lines):
    assert read(new_sheet(rows), QUERY, skip_rows=1, header=True).lines.tolist() == lines


def test_many_rows_can_be_skipped():
    sheet = new_sheet([*[[7, 8]] * 300, ["x", "y"], [1, 2]])
    assert rows_of(read(sheet, skip_rows=300)) == ["x,y", "1,2"]


def test_only_text_shows_the_decimal_mark():
    sheet = new_sheet([["x", "y", "z", "w"], [0.5, 1.5, "2,5", "1,234"]])
    assert cells.numbers(read(sheet), 3).tolist() == [1.234]
    assert cells.numbers(read(sheet, decimal="."), 3).tolist() == [1234]


def test_a_cell_beside_the_table_is_refused():
    with pytest.raises(DensifyError, match=r"row 302: .* last column, 'y'"):
        read(new_sheet([["x", "y"], *[[1, 2]] * 300, [1, 2, "note"]]))


def test_a_caption_and_a_merged_header_fill_no_other_cell():
    sheet = new_sheet(
        [[" ", "kind", "x", "y"], [None, "a", 1, 2], [None, "Autumn"], [None, "b", 3]]
    )
    for span in ("B3:D3", "C4:F4"):
        sheet.merge_cells(span)
    assert rows_of(read(sheet))[1:] == ["a,1,2", "Autumn,,", "b,3,3"]
    sheet = new_sheet([["x", "y"], [None, 2], [3, 4]])
    sheet.merge_cells("A1:A2")
    assert rows_of(read(sheet))[1:] == [",2", "3,4"]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([datetime.date(1900, 1, 5)], ["1900-01-05"]),
        (
            [datetime.time(8), datetime.date(2024, 3, 9), datetime.date(1900, 1, 5)],
            ["08:00:00", "2024-03-09", "1900-01-05"],
        ),
    ],
)
def test_dates_are_no_durations(values, texts):
    assert rows_of(read(new_sheet([["x"], *zip(values)])))[1:] == texts


def test_without_a_table_the_first_sheet_with_any_cell_is_read():
    sheet = new_sheet([["x"], ["a"]])
    assert heard(read, sheet)[1] == ""
    sheet.parent.create_sheet("Blank", 0)
    sheet.parent.create_sheet("Later").append(["y"])
    assert rows_of(read(sheet)) == ["x", "a"]
    numbers = sheet.parent.create_sheet("Numbers")
    numbers["A1"], numbers["A2"] = 1, 2
    sheet.parent.copy_worksheet(numbers)["A1"] = 9
    assert rows_of(read(sheet)) == ["x1", "1", "2"]


def test_a_sheet_is_named_exactly_or_else_loosely():
    sheet = new_sheet([["x"], [1]])
    sheet.title = "Data "
    with pytest.raises(DensifyError, match="no sheet 'Other'"):
        read(sheet, sheet="Other")
    second = sheet.parent.create_sheet("Data")
    second["A1"], second["A2"] = "x", 2
    assert [rows_of(read(sheet, sheet=name))[1] for name in ("Data", " data")] == ["2", "1"]
    with pytest.raises(DensifyError, match="no sheet 'Other'"):
        read(sheet, QUERY, sheet="Other")


def test_a_table_is_too_sparse_by_its_own_span(monkeypatch):
    monkeypatch.setattr(workbook, "MOST_SPANNED_CELLS", 0)
    monkeypatch.setattr(workbook, "MOST_SPANNED_PER_FILLED", 2)
    sheet = new_sheet([])
    sheet["K11"], sheet["L11"], sheet["K13"] = "x", "y", 1
    assert rows_of(read(sheet)) == ["x,y", "1,"]
    sheet["K13"], sheet["K14"] = None, 1
    with pytest.raises(DensifyError, match="cell K14 lies far"):
        read(sheet)
