"""Delimited text is read a block at a time, and no more of it than is needed."""

from contextlib import closing
from pathlib import Path

import pytest

from densify import _limits
from densify._io import source
from densify._io.csv import reader
from densify._io.reading import read_table
from densify._io.request import LINES_TO_WAIT_FOR, Expected, ReadOptions, Request
from tests.data.tables import heard
from tests.io.files import refusal, rows_of

pytestmark = pytest.mark.usefixtures("scratch")
ADVICE = "fix the row, or if the layout was misread, set --delimiter or --skip-rows"


def read(text, **options):
    Path("t").write_text(text, "utf-8")
    return read_table(["t"], Request(ReadOptions(**options)))


@pytest.fixture
def short_blocks(monkeypatch):
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", 4)
    monkeypatch.setattr(source, "LARGEST_BLOCK_BYTES", 4)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("x\t\ty\n1.5\t\t2\n1234567.5\t3\n2345678.5\t4\n", "x,y 1.5,2 1234567.5,3 2345678.5,4"),
        ("x y\n1 2\n3 4\n", "x,y 1,2 3,4"),
        ("x,y\n1,\ta\n2,b\n", "x,y 1,a 2,b"),
        ("x,y\n1,a\xa0\n2,b\n", "x,y 1,a 2,b"),
        ("x,y\n1,a \n2,b\n", "x,y 1,a 2,b"),
        ('x,y\n1,"a"\n2,b\n', "x,y 1,a 2,b"),
        ("x,y\n1,a\n,\n2,b\n", "x,y 1,a 2,b"),
        ("x,y\n1,a,,\n2,b\n", "x,y 1,a 2,b"),
        ("# run\nx,y\n# units\nmm,kg\n1,2\n# 3,4\n5,6\n", "x,y 1,2 5,6"),
    ],
)
def test_each_untidiness_alone(text, rows, large, monkeypatch):
    if large:
        monkeypatch.setattr(source, "LARGE_FILE_BYTES", 0)
    assert rows_of(read(text)) == rows.split()


def test_comments_are_told_of_only_where_some_are_skipped():
    assert heard(read, "# x y\n1 2\n3 4\n")[1] == ""
    told = heard(read, "# x y\n1 2\n# 3 4\n5 6\n")[1]
    assert told == "notice: t: skipped the comment lines, which start with #"


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (
            "note",
            "1 cell where the table has 3 columns; "
            f"if it is a note or a comment, remove it; else {ADVICE}",
        ),
        ("a,b", f"2 cells where the table has 3 columns; {ADVICE}"),
        ("1,2,3,,4", f"5 cells where the table has 3 columns; {ADVICE}"),
        ('1,2,"3', "a quote is never closed; remove the quote, or close it on that line"),
    ],
)
def test_a_fault_in_a_later_block_has_its_own_line(last, message, short_blocks, monkeypatch):
    monkeypatch.setattr(reader, "SAMPLE_LINES", 3)
    assert refusal(read, "x,y,z\n" + "1,2,3\n" * 10 + last) == f"t, line 12: {message}"


def bytes_read_for_the_first_batch(request):
    Path("t").write_text("x,y\n" + "1,2\n" * 300)
    with closing(source.Source("t")) as opened:
        next(reader.read_csv(opened, request))
        return opened.bytes_read


@pytest.mark.parametrize(
    ("request_made", "lines"),
    [
        (Request(), reader.SAMPLE_LINES),
        (Request(ReadOptions(skip_rows=5)), reader.SAMPLE_LINES + 5),
        (Request(whole=True), reader.SAMPLE_LINES + reader.BLOCKS_AT_ONCE),
        (Request(expected=Expected(("x", "y"), frozenset(), None)), 2),
    ],
)
def test_how_many_lines_are_read_before_the_first_batch(request_made, lines, short_blocks):
    assert bytes_read_for_the_first_batch(request_made) == 4 * lines


@pytest.mark.parametrize(("most", "lines"), [(0, LINES_TO_WAIT_FOR + 1), (60, 21)])
def test_fewer_long_lines_are_enough_to_judge_the_layout(most, lines, short_blocks, monkeypatch):
    monkeypatch.setattr(reader, "SAMPLE_BYTES", most)
    assert bytes_read_for_the_first_batch(Request()) == 4 * lines


@pytest.mark.parametrize("long_line", [0, 1000])
@pytest.mark.parametrize("delimiter", ",;|\t ")
def test_separators_in_quotes_count_toward_no_limit(delimiter, long_line, monkeypatch):
    monkeypatch.setattr(reader, "LONG_LINE", long_line)
    monkeypatch.setattr(_limits, "COLUMNS", 2)
    assert read('x,y\n1,"a,b,c"\n'.replace(",", delimiter)).names == ("x", "y")
    message = refusal(read, "x,y,z\n1,2,3\n".replace(",", delimiter))
    assert message.startswith("3 columns in t are past the limit of 2")


@pytest.mark.parametrize(
    ("large_bytes", "most_columns", "by_arrow"), [(0, 2, True), (0, 1, False), (99, 2, False)]
)
def test_arrow_holds_the_cells_of_a_file_that_is_large_and_not_too_wide(
    large_bytes, most_columns, by_arrow, monkeypatch
):
    monkeypatch.setattr(source, "LARGE_FILE_BYTES", large_bytes)
    monkeypatch.setattr(reader, "MOST_COLUMNS_FOR_ARROW", most_columns)
    table = read('x,y\n1,"two\nlines"\n')
    assert [column.is_arrow for column in table.columns] == [by_arrow] * 2
