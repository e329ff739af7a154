"""Where a workbook's table is, and what its cells mean."""

import datetime
import re
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import python_calamine

from densify import DensifyError, _limits
from densify._data import cells
from densify._data.table import Origin
from densify._io import workbook
from densify._io.reading import read_table
from densify._io.request import Expected, Needed, ReadOptions, Request
from tests.data.tables import heard, said
from tests.io.files import new_sheet, refusal, rows_of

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


def save_open_document(**sheets):
    """An .ods file, with just the members that its specification requires."""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    space = "urn:oasis:names:tc:opendocument"

    def cell(value):
        typed = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        shown = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={typed}>{shown}</table:table-cell>"

    def table(name, rows):
        lines = (f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{"".join(lines)}</table:table>'

    spaces = " ".join(f'xmlns:{n}="{space}:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", kind)
        archive.writestr(
            "META-INF/manifest.xml",
            f'<manifest:manifest xmlns:manifest="{space}:xmlns:manifest:1.0">'
            f'<manifest:file-entry manifest:full-path="/" manifest:media-type="{kind}"/>'
            "</manifest:manifest>",
        )
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f"{''.join(map(table, sheets, sheets.values()))}"
            "</office:spreadsheet></office:body></office:document-content>",
        )


def test_an_open_document_is_read_as_a_workbook():
    save_open_document(
        Cover=[["Survey"]], Spring=[["x", "kind"], [1.5, "a"], [2, "b"]], Autumn=[["y"], [7]]
    )
    table, told = heard(read_table, ["t.ods"], Request())
    assert (rows_of(table), table.place(1)) == (["x,kind", "1.5,a", "2,b"], "t.ods, row 3")
    assert told == (
        "notice: t.ods: reading the sheet 'Spring'; "
        "--sheet chooses among 'Cover', 'Spring', 'Autumn'"
    )
    assert rows_of(read_table(["t.ods"], Request(ReadOptions(sheet="Autumn")))) == ["y", "7"]


def test_a_hidden_sheet_is_read_only_by_its_name():
    sheet = new_sheet([["x"], [1], [2]])
    sheet.parent.create_sheet("Shown").append(["y"])
    sheet.parent["Shown"].append([3])
    sheet.parent.active, sheet.sheet_state = 1, "hidden"
    table, told = heard(read, sheet)
    assert (rows_of(table), told) == (["y", "3"], "")
    assert rows_of(read(sheet, sheet="Sheet")) == ["x", "1", "2"]
    assert refusal(read, sheet, sheet="A") == "t.xlsx has no sheet 'A'; it has 'Sheet', 'Shown'"


def test_two_rows_of_words_are_a_table_and_a_column_of_words_is_a_cover():
    cover = new_sheet([["Survey"], [None, "by us"], ["for you"]])
    words = cover.parent.create_sheet("Words")
    for row in (["size", "kind"], ["big", "a"]):
        words.append(row)
    assert rows_of(read(cover)) == ["size,kind", "big,a"]


def test_a_workbook_of_empty_sheets_names_none_of_them():
    sheet = new_sheet([[" "]])
    sheet.parent.create_sheet("Other")
    assert heard(refusal, read, sheet) == ("t.xlsx is empty: it has no rows", "")


def test_a_saved_model_s_query_must_have_the_sheet_that_is_asked_for():
    sheet, of_a_model = new_sheet([["x", "y"], [1, 2]]), Expected(("x", "y"), frozenset(), None)
    assert rows_of(read(sheet, QUERY, sheet="Other")) == ["x,y", "1,2"]
    assert "has no sheet 'Other'" in refusal(read, sheet, of_a_model, sheet="Other")


def test_the_options_for_a_saved_model_s_query_are_its_own():
    sheet, of_a_model = new_sheet([[7, 8], [1, 2]]), Expected(("x", "y"), frozenset(), None)
    assert rows_of(read(sheet, of_a_model, skip_rows=1)) == ["x1,x2", "1,2"]
    assert rows_of(read(sheet, of_a_model, header=True)) == ["7,8", "1,2"]


def test_a_query_s_header_is_found_by_the_training_names():
    sheet = new_sheet([["By", "us"], ["x", "y"], [1, 2]])
    assert rows_of(read(sheet, QUERY)) == ["x,y", "1,2"]


def test_a_missing_value_in_the_first_row_is_no_name():
    sheet = new_sheet([["gap", 2], [1, 3], [4, 5]])
    assert rows_of(read(sheet, na=("gap",))) == ["x1,x2", "gap,2", "1,3", "4,5"]


@pytest.mark.parametrize(
    ("headed", "was_read"), [(True, [True, True, False, True]), (False, [True] * 4)]
)
def test_a_query_s_columns_are_read_as_needed_unless_they_go_by_position(headed, was_read):
    rows = [["w", "kind", "x", "y"]] * headed + [[1, "a", 2, 3], [4, "b", 5, 6]]
    new_sheet(rows).parent.save("t.xlsx")
    table = read_table(["t.xlsx"], Request(expected=QUERY, needed=Needed(("y",))))
    assert [column.is_read for column in table.columns] == was_read


def test_a_sheet_may_have_too_many_columns(monkeypatch):
    monkeypatch.setattr(_limits, "COLUMNS", 2)
    assert refusal(read, new_sheet([list("abc"), [1, 2, 3]])) == (
        "3 columns in t.xlsx are past the limit of 2; cut the file down to those you need"
    )


def test_one_cell_beside_the_table_is_refused_among_blanks():
    sheet = new_sheet([["x", "y"], *[[1, 2]] * 200, [1, 2, None, 0]])
    assert refusal(read, sheet) == (
        "t.xlsx, row 202: there is a cell to the right of the table's last column, 'y'; "
        "give its column a name, or remove it"
    )


@pytest.mark.parametrize(
    ("span", "rows"),
    [
        ("B2:C3", ["a,1,1", "b,1,1", "c,5,6"]),
        ("B2:B3", ["a,1,2", "b,1,4", "c,5,6"]),
        ("C3:C9", ["a,1,2", "b,3,4", "c,5,4"]),
        ("B6:C7", ["a,1,2", "b,3,4", "c,5,6"]),
        ("D2:E3", ["a,1,2", "b,3,4", "c,5,6"]),
    ],
)
def test_a_merged_cell_fills_the_part_of_the_table_that_it_spans(span, rows):
    sheet = new_sheet([["kind", "x", "y"], ["a", 1, 2], ["b", 3, 4], ["c", 5, 6]])
    sheet.merge_cells(span)
    assert rows_of(read(sheet))[1:] == rows


def test_a_merged_cell_in_the_margin_fills_nothing():
    sheet = new_sheet([[None, "x", "y"], [None, 1, 2], [None, 3, 4]])
    sheet.merge_cells("A2:A3")
    assert rows_of(read(sheet)) == ["x,y", "1,2", "3,4"]


def test_padding_goes_and_whole_numbers_keep_their_digits():
    sheet = new_sheet([[" kind ", "id"], [" a ", -(2**53)], ["  ", " "], ["b", 2**53], ["c", 7]])
    table = read(sheet)
    assert rows_of(table) == ["kind,id", f"a,{-(2**53)}", f"b,{2**53}", "c,7"]
    assert table.lines.tolist() == [2, 4, 5]


@pytest.mark.parametrize("style", ["mm:ss", "mmss.0", "m:s", r"mm\:ss", "MM:SS.000"])
def test_only_the_cells_that_show_no_hour_are_durations(style):
    sheet = new_sheet([["at", "wait"], [0.25 / 24, 0.5 / 24]])
    sheet["A2"].number_format, sheet["B2"].number_format = "hh:mm:ss", style
    sheet.parent.create_sheet("Cover", 0)["A1"] = "Survey"
    assert rows_of(read(sheet)) == ["at,wait", "00:15:00,1800 s"]


def test_a_gap_among_long_times_stays_one():
    times = [datetime.time(8), None, datetime.datetime(1900, 1, 2, 1)]
    sheet = new_sheet([["n", "time"], *enumerate(times)])
    assert read(sheet).columns[1].texts() == [f"{8 * 3600} s", "", f"{49 * 3600} s"]


def read_edited(cell, recompute):
    """A sheet whose cell B3 is this XML, and that may ask for its formulas to be computed."""
    new_sheet([["x", "y"], [1, 5], [2, 6]]).parent.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("t.xlsx", "w") as archive:
        for name in plain.namelist():
            xml = re.sub('<c r="B3".*?</c>', cell, plain.read(name).decode())
            archive.writestr(name, xml.replace('OnLoad="1"', f'OnLoad="{recompute}"'))
    return read_table(["t.xlsx"], Request())


@pytest.mark.parametrize(
    ("cell", "recompute", "text", "is_uncomputed"),
    [
        ('<c r="B3"><f>A3-2</f><v>0</v></c>', "0", "0", False),
        ('<c r="B3"><f>A3-2</f><v>0</v></c>', "true", "", True),
        ('<c r="B3"><f>A3-2</f></c>', "0", "", True),
        ('<c r="B3"><f t="shared" si="0"/></c>', "0", "", True),
        ('<c r="B3" t="str"><f>TRIM(C3)</f><v></v></c>', "0", "", False),
    ],
)
def test_a_formula_is_uncomputed_if_it_has_no_value_or_a_placeholder(
    cell, recompute, text, is_uncomputed
):
    table, told = heard(read_edited, cell, recompute)
    warning = (
        "warning: t.xlsx has 1 formula with no computed value, from cell B3 on, read as missing; "
        "open the workbook in a spreadsheet program and save it"
    )
    assert (table.columns[1].texts(), told) == (["5", text], warning * is_uncomputed)


def test_uncomputed_formulas_beyond_the_values_are_counted():
    sheet = new_sheet([["=1"], [None, "x"], [None, 1, "=2"], [None, 2], [None, "=3"]])
    assert rows_of(read(sheet)) == ["x", "1", "2"]
    assert "has 3 formulas with no computed value, from cell A1 on" in said(read, sheet)


def test_the_farthest_cell_is_named_though_it_is_not_the_last(monkeypatch):
    monkeypatch.setattr(workbook, "MOST_SPANNED_CELLS", 0)
    monkeypatch.setattr(workbook, "MOST_SPANNED_PER_FILLED", 2)
    sheet = new_sheet([["x"], [1], [2]])
    sheet["Z2"] = " "
    assert refusal(read, sheet) == (
        "t.xlsx: cell Z2 lies far from the table, and may hold only a space; delete it"
    )


def test_an_old_office_file_is_tried_as_a_workbook():
    Path("t.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100))
    assert "it is not a whole Excel file" in refusal(read_table, ["t.xls"], Request())


def test_a_password_is_no_damage(monkeypatch):
    def locked(file):
        raise python_calamine.PasswordError

    monkeypatch.setattr(python_calamine, "CalamineWorkbook", SimpleNamespace(from_filelike=locked))
    assert refusal(read, new_sheet([])) == "cannot read t.xlsx: it has a password; save it without"
