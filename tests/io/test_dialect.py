"""The judgements that find a delimiter, a decimal mark, titles, a header and units."""

import pytest

from densify import DensifyError
from densify._data.table import Origin
from densify._io.csv.dialect import (
    NO_DELIMITER,
    SPACES,
    WIDE_SPACES,
    find_decimal_mark,
    find_delimiter,
    sample_rows,
    swallows_rows,
    table_start,
    usual_width,
)
from densify._io.csv.extra_headers import second_headers, without_repeats, without_units
from densify._io.csv.layout import column_names, is_header, skip_that_fits, sniff
from densify._io.request import Expected, ReadOptions
from tests.data.tables import heard

NUMBERS = "\n1.5,2,3\n4.5,5,6\n7.5,8,9\n2.5,3,4\n5.5,6,7"


def rows_of(text, delimiter=",", na=()):
    return sample_rows(text.split("\n"), delimiter, na)


def test_a_row_knows_its_numbers_and_its_words():
    row, *below = rows_of('\n a ,1.5,,NA,-,2024-03-09,08:15,"b\nc"\n,,\n7,,,,,,09:30\nd\n8', na="-")
    assert (row.line, row.filled, row.numbers) == (1, 7, ["1.5"])
    assert row.words == {0: "a", 6: "08:15", 7: "b\nc"}
    assert [own.line for own in below] == [4, 5, 6]
    assert (row.recurring(below), row.heads_numbers(below)) == (1, True)
    assert [own.is_mostly_numbers for own in rows_of("1,a\n1,2,a\n1,,")] == [False, True, True]


@pytest.mark.parametrize(
    ("text", "heads"),
    [
        ("a\n1\n2\nb", True),
        ("a\n1\nb", False),
        ("a\n$1\nNA\nNA", True),
        ("a\n2024-03-09", True),
        ("a\n1\n2\na", False),
    ],
)
def test_a_word_that_stands_over_numbers(text, heads):
    row, *below = rows_of(text)
    assert row.heads_numbers(below) == heads


def test_the_usual_width_is_that_of_the_later_rows_and_else_the_widest():
    assert usual_width(rows_of("a\nb\nc\nd\n1,2\n1,2\n1,2,3")) == 2
    assert usual_width(rows_of("a\nb\n1,2\n1,2,3")) == 3


@pytest.mark.parametrize(
    ("text", "decimal", "delimiter"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5", None, ";"),
        ("1,5\t2,5\n3,5\t4,5", None, "\t"),
        ("1,5 2,5\n3,5 4,5", None, SPACES),
        ("1 \t2\n3 4\n5 6", None, SPACES),
        ("New York  8\nOslo      1\nSan Jose  2", None, WIDE_SPACES),
        ("New York,8\nSan Jose,2", None, ","),
        ("name\nNew York\nSan Jose\nOslo", None, NO_DELIMITER),
        ("name|note\nAl|a, b\nBo|c, d", None, "|"),
        ("# a;b;c\n# d;e;f\n# g;h;i\n1,2", None, ","),
        ("# a;b\n# c;d", None, ";"),
        ("1,5\n2,5", None, ","),
        ("1,5\n2,5", ",", NO_DELIMITER),
        ("a,1\nb,2", ",", ","),
        (",,\n,,", None, ","),
        ("a,b\n,\nNA,NA", None, ","),
        ("a,b,c\n1.5,2\n3,4", None, ","),
        ("a;b\n1;\n2;", None, ";"),
        ("wait\n1 day, 01:00:00\n2 days, 02:00:00", None, NO_DELIMITER),
        ("when\nMar 9, 2024\nNA\nMar 10, 2024\nNA", None, NO_DELIMITER),
        ("seen at\n2024-03-09 10:00\n2024-03-10 11:00", None, NO_DELIMITER),
        ("day,at\n2024-03-09,10:00\n2024-03-10,11:00", None, ","),
    ],
)
def test_delimiters(text, decimal, delimiter):
    assert find_delimiter(text.split("\n"), decimal) == delimiter


@pytest.mark.parametrize(
    ("text", "delimiter", "mark"),
    [
        ("1,5\t2,5\t3.5", "\t", ","),
        ("1,5\t3.5", "\t", "."),
        ("1,234\t5.678", "\t", None),
        ("1,234;5", ";", ","),
        ("1.234;a,b", ";", None),
        ("1,234;5.5", ";", "."),
    ],
)
def test_decimal_marks(text, delimiter, mark):
    assert find_decimal_mark(rows_of(text, delimiter), delimiter) == mark


@pytest.mark.parametrize(
    ("text", "delimiter", "swallows"),
    [
        ('1,"a\nb" c', ",", True),
        ('1 "a\nb"c', SPACES, True),
        ('1\t"a\nb"c', SPACES, True),
        ('"a"b,"c\nd"', ",", False),
        ('1,"a\n\n2,b"', ",", True),
        ('1,"a\nNA,b\n2,c"', ",", True),
        ('1,"a\nNA,b"', ",", False),
        ('1,"a\n2,b,c"', ",", False),
        ('a,"b\nc,d"', ",", False),
        ('a,"b\nc,d\ne,f"', ",", True),
        ('1,"b\nc,d\ne,f"', ",", False),
        ('"a\nb\nc"', ",", False),
    ],
)
def test_a_stray_quote_is_told_from_a_cell_of_several_lines(text, delimiter, swallows):
    assert swallows_rows(text.split("\n"), delimiter, {1, 2}) == swallows


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("a,b,c" + NUMBERS, 0),
        ("1,2" + NUMBERS, 0),
        ("a,b" + NUMBERS, 0),
        ("a,b,c,d" + NUMBERS, 0),
        ("Title" + NUMBERS, 1),
        ("2024" + NUMBERS, 1),
        ("# a,b" + NUMBERS, 1),
        ("# 1,2,3" + NUMBERS, 1),
        ("a,b\n" + NUMBERS, 1),
        ("By,us\na,b,c" + NUMBERS, 1),
        ("By,us,today\na,b,c" + NUMBERS, 0),
        ("By,us,today\n\na,b,c" + NUMBERS, 1),
        ("# By,us,today\na,b,c" + NUMBERS.replace("1.5", "0"), 1),
        ("Made by hand,by us,today\na,b,c" + NUMBERS, 1),
        ("Made by hand,by us,today\nbill length,bill depth,body mass" + NUMBERS, 0),
        ("Title,,\na,b,c" + NUMBERS, 1),
        (",Title,\na,b,c" + NUMBERS, 1),
        ("Title,,\nand more,,\na,b,c" + NUMBERS, 2),
        ("Title,," + NUMBERS, 1),
        (",b," + NUMBERS, 0),
        ("a,,\nb,p,q\na,p,r\nb,s,q", 0),
        ("a,\n1,\n2,\n3,", 0),
        ("a\n1,2\n3,4\n5,6", 0),
        ("Title\na,b\np,q\nr,s", 1),
        ("5\nx\n1\n2", 0),
        ("Title\n\nAnother\n\na,b", 2),
    ],
)
def test_the_table_starts_below_its_titles(text, start):
    assert table_start(rows_of(text)) == start


def reading_of(text):
    try:
        headed, told = heard(is_header, rows_of(text), "here")
    except DensifyError:
        return "refused"
    return ("names" if headed else "data") + "?" * bool(told)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("a,b", "names"),
        ("1,2", "data"),
        ("a,b,7" + NUMBERS, "names"),
        ("a,,7" + NUMBERS, "refused"),
        ("a,950,1000,1050.5\n1,2,3,4\n5,6,7,8", "names"),
        ("a,950,1000,1000\n1,2,3,4\n5,6,7,8", "refused"),
        ("a,950,1000" + NUMBERS, "refused"),
        ("a,2019,2020" + NUMBERS, "names"),
        ("a,2019\n1,5\n2,6", "names"),
        ("a,2019,2019" + NUMBERS, "refused"),
        ("a,2019,2020\n1,2001,2002\n2,2003,2004", "refused"),
        ("a,2019,2020\n1,,\n2,,", "refused"),
        ("2019,2020,2021" + NUMBERS, "data?"),
        ("2019,2020\n2001,2002\n2003,2004", "data"),
        ("2019,2020\n5001,5002\n5003,5004", "data?"),
        ("2019,20\n5,6\n7,8", "data"),
        ("2019\n5\n6", "data"),
        ("p,2019,2020\np,5,6\nq,7,8", "data?"),
        ("r,2019,2020\np,5,6\nq,7,8", "refused"),
        ("1,2,3\n4,5,6\n7,8,9", "data?"),
        ("1,2,3\n4,5,6\n7,2,3", "data"),
        ("2,3,4\n4,5,6\n7,8,9", "data"),
        ("0,2,3\n4,5,6\n7,8,9", "data"),
        ("0,1\n4,5\n7.5,8.5", "data"),
        ("1,2\n4.5,5.5\n7.5,8.5", "data"),
        (",0,1,2\n0,4,5,6\n1,7,8,9", "names"),
        (",1,2,3\n0,4,5,6\n1,7,8,9", "data?"),
        ("a,b,c\np,q,r", "names"),
        ("a,b,c\na,q,r", "names?"),
        ("a,b\na,q", "names?"),
        ("a,b,c\na,b,r", "data"),
        ("NA,NA\n1,2", "data"),
        ("NA,NA", "names"),
        (",2024-03-09\n1,2", "names"),
    ],
)
def test_whether_the_first_row_holds_names(text, reading):
    assert reading_of(text) == reading


@pytest.mark.parametrize(
    ("text", "headed", "names"),
    [
        ("a,,b,,\n1,2,,,", True, ["a", "", "b"]),
        ("a,,\n1,2,", True, ["a", ""]),
        ("1,,2,,\n1,,,3,", False, ["x1", "x2", "x3", "x4"]),
        ("a\n0,5\n1,7", True, ["", "a"]),
        ('a\n"p",5\n"q",7', True, ["", "a"]),
        ("a\np  ,5\nq  ,7", True, ["", "a"]),
        ('a\n"p",5\n"p",7', True, ["a"]),
        ('a\n"p",5\nq,7', True, ["a"]),
        ('a\n"1.5",5\n"2",7', True, ["a"]),
        ("a\n1,\n2,", True, ["a"]),
        ("a\n1,5", True, ["a"]),
        ("5\n0,5\n1,7", False, ["x1"]),
    ],
)
def test_the_names_of_the_columns(text, headed, names):
    assert column_names(rows_of(text), headed) == names


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("a,b,c\nmm,kg,-" + NUMBERS, [1]),
        ("a,b,c\nmm,kg,other" + NUMBERS, [1]),
        ("a,b,c\nmm,other," + NUMBERS, []),
        ("Title\na,b,c\nmm,kg,s\nAvg,Avg,Sum" + NUMBERS, [2, 3]),
        ("a,b,\nmm,kg,s" + NUMBERS, []),
        ("a,b,c,d\nmm,kg,s" + NUMBERS, []),
        ("# a,b,c\nmm,kg,s" + NUMBERS, []),
        ("1,2,3\nmm,kg,s" + NUMBERS, []),
        ("a,b,c\n1,2,3\nd,e,f\nmm,kg,s" + NUMBERS, []),
        ("a,b,c\nmm,kg,7" + NUMBERS, []),
        ("a,b\nmm,kg", []),
    ],
)
def test_rows_of_units(text, dropped):
    rows = rows_of(text)
    assert without_units(rows) == [row for row in rows if row.line not in dropped]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("mm,1/s,-" + NUMBERS, ["notice"]),
        ("mm,kg,s\nAvg,Avg,Avg" + NUMBERS, ["notice", "warning"]),
        ("Avg,Avg,Avg" + NUMBERS, []),
        ("Age,Pay,p\n1,2,p\n3,4,q", []),
        ("1,2,3\nmm,kg,s" + NUMBERS, []),
        ("[mm],[kg]", ["notice"]),
        ("mm,kg", []),
    ],
)
def test_rows_between_the_header_and_the_data(text, told):
    rows = rows_of(text)
    found, remarks = heard(second_headers, rows, ["here"] * len(rows))
    assert found == rows[: len(told)]
    assert [remark.split(":")[0] for remark in remarks.splitlines()] == told


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("a,b\n1,2\nB,A\n3,4", [2]),
        ("a,b\na,b\n1,2", [1]),
        ("a,b\np,q\na,b\nr,s", [2]),
        ("a,b\na,b\np,q", []),
        ("a,b\np,q\na,b\na,s", []),
        ("1,2\n3,4\n1,2", []),
        ("a,1\na,1\n2,3", []),
        ("a,b\np,1\nq,2\nr,3\nq,2", []),
        ("Run,7\na,b\n1,2\na,b\n3,4", [3]),
    ],
)
def test_later_copies_of_the_first_rows(text, dropped):
    rows = rows_of(text)
    assert without_repeats(rows) == [row for row in rows if row.line not in dropped]


def query_of(names, categories="", delimiter=","):
    return Expected(
        tuple(names.split()), frozenset(categories.split()), Origin(delimiter=delimiter)
    )


@pytest.mark.parametrize(
    ("text", "skip"),
    [
        ("7,8\nx,y\n1,2", 1),
        ("Title\n1,2", 1),
        ("Run,7,b\n1,2", 1),
        ("x,y\n1,2", None),
        ("X,other\n1,2", None),
        ("3,4\n1,2", None),
        ("red,big\n1,2", None),
        ("Title", None),
    ],
)
def test_a_query_s_lines_are_skipped_only_if_they_hold_no_names_or_data(text, skip):
    assert skip_that_fits(rows_of(text), 1, query_of("x y", "red")) == skip


@pytest.mark.parametrize(
    ("text", "start", "names"),
    [
        ("x\nx,y\n1,2", 1, ("x", "y")),
        ("x,y\ny,other\n1,2", 0, ("x", "y")),
        ("y,1\nz,2\ny,3", 0, ("x1", "x2")),
        ("y,z,1\nq,r,2", 0, ("y", "z", "1")),
        ("spam,big\nham,small", 0, ("x1", "x2")),
        ("1,2\n3,4\nx,y\n5,6", 0, ("x1", "x2")),
        ("x,,z\nham,a,b\nx,y,z", 0, ("x", "", "z")),
    ],
)
def test_a_query_s_header_is_the_row_with_the_training_names(text, start, names):
    layout, _ = sniff("q", text.split("\n"), ReadOptions(), query_of("x y spam", "spam ham"))
    assert (layout.start, layout.names) == (start, names)


@pytest.mark.parametrize(
    ("text", "options", "expected", "dialect"),
    [
        ("x;y\n1,234;2", {}, None, (";", ",", False, True)),
        ("x;y\n1,25;2", {}, None, (";", ",", False, False)),
        ("x;y\n1,234;2", {"decimal": "."}, None, (";", ".", True, False)),
        ("sep=;\nx,y\n1,2", {"delimiter": ","}, None, (",", None, False, True)),
        ("sep=;\nx;y\n1;2", {"delimiter": ","}, query_of("x y"), (";", None, False, True)),
        ("x,y\n1,2", {"decimal": ","}, query_of("x y", "", ";"), (",", None, False, True)),
        ('x,y\n"1,234",2', {"decimal": ","}, query_of("x y"), (",", ",", True, False)),
        ("x;y\n1,234;2", {"decimal": "."}, query_of("x y"), (";", ",", False, True)),
        ("x\n1:2", {"delimiter": ";"}, query_of("x"), (";", None, False, True)),
        ("1,5\n2,5", {"decimal": ","}, query_of("x"), (NO_DELIMITER, ",", True, False)),
    ],
)
def test_the_dialect_of_a_file_or_its_query(text, options, expected, dialect):
    _, origin = sniff("t", text.split("\n"), ReadOptions(**options), expected)
    assert (
        origin.delimiter,
        origin.decimal,
        origin.decimal_given,
        origin.decimal_guessed,
    ) == dialect


@pytest.mark.parametrize(
    ("text", "options", "told"),
    [
        ("Title\nand more\n\na,b\n1,2\n3,4\n5,6", {}, "notice: t: skipped 2 title rows"),
        ("1,2\n3,4", {}, "notice: t has no header, so its columns are x1, x2, …"),
        ("1,2\n3,4", {"header": False}, ""),
        (
            "\nTitle\na,b\nmm,kg\n1,2",
            {"skip_rows": 2},
            "notice: t, line 4: skipped a row of units, 'mm', 'kg'",
        ),
        ("x\n1,5\n2,5", {"decimal": ","}, ""),
        ("x\n1,5\n2,05", {}, ""),
        ("x", {}, ""),
    ],
)
def test_what_is_said_of_a_layout(text, options, told):
    assert heard(sniff, "t", text.split("\n"), ReadOptions(**options), None)[1] == told


def test_the_user_s_word_on_the_layout_is_final():
    def layout_of(text, **options):
        return sniff("t", text.split("\n"), ReadOptions(**options), None)[0]

    assert layout_of("Title,,\na,b,c" + NUMBERS, skip_rows=0).names == ("Title", "", "")
    assert len(layout_of("a,b\n1,2\na,b", header=False).data) == 3
    assert layout_of("-,2\n1,3\n4,5", na=("-",)).names == ("x1", "x2")
    assert layout_of("a,b,c\n1,p,q\n2,r,s").worded == [False, True]
    assert layout_of("a,b").worded == [False, False]
    with pytest.raises(DensifyError, match="no rows after skip_rows="):
        layout_of("a,b\n1,2", skip_rows=2)
