"""The judgements that find a delimiter, a decimal mark, titles, a header and units."""

import math

import pytest

from densify import DensifyError
from densify._io.csv.dialect import (
    HEADER_WIDTH_WEIGHT,
    NO_DELIMITER,
    NUMBER_REWARD,
    ONE_COLUMN_PENALTY,
    SPACES,
    SPACES_PENALTY,
    WIDE_SPACES,
    _is_uncut,
    _merit,
    find_decimal_mark,
    find_delimiter,
    sample_rows,
    swallows_rows,
    table_start,
    usual_width,
)
from densify._io.csv.extra_headers import second_headers, without_repeats, without_units
from densify._io.csv.layout import column_names, is_header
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
        ("x\t\ty\n1.5\t\t2\n1234567.5\t3\n2345678.5\t4", None, SPACES),
        ("x\ty\tz\n1\t\t2\n3\t4\t5", None, "\t"),
        ("2024-03-09 10:00,a\n2024-03-10 11:00,b", None, ","),
        ("Mar 9, 2024\n\nMar 10, 2024\n\n", None, NO_DELIMITER),
        ("08:15 pm\n09:30 pm", None, NO_DELIMITER),
        ("seen at\n2024-03-09 10:00 CET\n2024-03-10 11:00 [Europe/Berlin]", None, NO_DELIMITER),
        ("month sales\nJan 12\nFeb 14", None, SPACES),
        ("2024-02-13 1234\n2024-02-14 1250", None, SPACES),
        ("13/02/24,1234\n14/02/24,1250", None, ","),
        ("Jan 12\nFeb 14\nMar 11\nAll 37", None, SPACES),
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
    ("text", "delimiter", "merit"),
    [
        ("a,b\n1,NA\n2,c;d", ",", HEADER_WIDTH_WEIGHT + (2 * NUMBER_REWARD - 1) / 5),
        ("NA,NA", ",", HEADER_WIDTH_WEIGHT),
        ("a b\np q", SPACES, HEADER_WIDTH_WEIGHT - SPACES_PENALTY),
        ("a  b\np  q", WIDE_SPACES, HEADER_WIDTH_WEIGHT - SPACES_PENALTY),
        ("a\np", NO_DELIMITER, HEADER_WIDTH_WEIGHT - ONE_COLUMN_PENALTY),
        ("a\np", ";", -math.inf),
        (";;", ";", -math.inf),
        ("Title\na,b\np,q\nr,s", ",", HEADER_WIDTH_WEIGHT * 3 / 4),
        ("Title\n\n1,2,3\n4,5,6", ",", HEADER_WIDTH_WEIGHT * 2 / 3 + NUMBER_REWARD),
        ("Title\n1,2,3\n4,5,6", ",", 2 / 3 + NUMBER_REWARD * 6 / 7),
    ],
)
def test_a_delimiter_s_merit_is_even_rows_and_clean_cells(text, delimiter, merit):
    assert _merit(text.split("\n"), delimiter) == pytest.approx(merit)


@pytest.mark.parametrize(
    ("delimiter", "whole", "uncut"),
    [
        ("\t", ["a, b", "a 1", "1,234", "-1,5e3", ",5"], ["a;b", "a|b", "a,b", "a,", "1 -2"]),
        (SPACES, ["a"], ["a\tb"]),
        (NO_DELIMITER, ["New York", "1,5"], ["a, b", "a 1", "a  b", "1 2"]),
    ],
)
def test_cells_that_look_like_several(delimiter, whole, uncut):
    assert [cell for cell in whole + uncut if _is_uncut(cell, delimiter)] == uncut


@pytest.mark.parametrize(
    ("text", "delimiter", "cells"),
    [
        ("# x y\n\t1\t \t2 ", SPACES, [["x", "y"], ["1", "2"]]),
        ("#  a b  c\n  1\t\t2  ", WIDE_SPACES, [["a b", "c"], ["1", "2"]]),
        ('#, "a,b"', ",", [["#", "a,b"]]),
        ('1,"a\n2,b"\n3,c', ",", [["1", "a"], ["2", 'b"'], ["3", "c"]]),
    ],
)
def test_the_cells_of_the_first_rows(text, delimiter, cells):
    assert [row.cells for row in rows_of(text, delimiter)] == cells


@pytest.mark.parametrize(
    ("text", "recurring"), [("08:15\nlate\n9:30 pm", 1), ("08:15\nlate", 0), ("late\n08:15", 0)]
)
def test_a_time_of_day_recurs_only_in_another(text, recurring):
    row, *below = rows_of(text)
    assert row.recurring(below) == recurring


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
        ('"p","a\nb" c', ",", True),
        ('1  "a\nb"c', WIDE_SPACES, True),
        ('1  "a\nb"  c', WIDE_SPACES, False),
        ('1|"a ""b""\nc"|d', "|", False),
        ('1,"a\n2,b\nc,d"', ",", False),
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
        ("a,b\n\n1,2,,\n3,4,,", 0),
        ("1,2\n" + NUMBERS, 0),
        ("5\n\nx\n1\n2", 0),
        ("a,b,c\n\noops,2,3" + NUMBERS, 0),
        ("a,b,c\n\nnote" + NUMBERS, 0),
        ("a,b\n\np,q\nr,s", 0),
        ("Made by,us,today\na,b,c" + NUMBERS, 0),
        ("# a,b,c" + NUMBERS, 0),
        ("Title,\na,b\n1,2\n3,4", 1),
        (",b\na,c\n1,2\n3,4", 0),
        ("Title,,\na,b,c\np,q,r\ns,t,u", 1),
        (",Title,\na,2019,2020" + NUMBERS, 1),
        ("a,,\np,1,2\nq,3,4", 0),
        (",Title,\n,1,2\n,3,4", 1),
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
        ("0,1,2\n4,5,6\n7,8,9", "data?"),
        ("0,1\n4.5,5.5\n7.5,8.5", "data?"),
        ("1800,2100\n5,6\n7,8", "data?"),
        ("1799,1800\n5,6\n7,8", "data"),
        ("2019,2020\n2001,5\n2003,6", "data"),
        ("2019,2020\n2001,5\n7,6", "data?"),
        ("a,950,1050,1000\n1,2,3,4\n5,6,7,8", "refused"),
        ('a,"9,5","9,75",10\n1,2,3,4\n5,6,7,8', "names"),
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
        ("a,b\n0,5\n1,7", True, ["a", "b"]),
        ("a,b\n1,\n2,", True, ["a", "b"]),
        ('a\n"7",5\n"3",', True, ["", "a"]),
        ('a\n"p",5', True, ["a"]),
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
        ("Title\nminutes\n1\n2", []),
        ("wait\n[minutes]\n1\n2", [1]),
        ("a,b,c\nmm,kg,s\n1,2,3", [1]),
        ("a,b,c\nmm,kg,s\np,q,r\n1,2,3\n4,5,6", [1, 2]),
        ("a,b,c\nmm,kg,s\np,q,r\nt,u,v\n1,2,3", []),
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
        ("Age,Pay", []),
        ("Age,Pay,Size" + NUMBERS, ["warning"]),
        ("mm,other," + NUMBERS, ["warning"]),
        ("mm,-,–" + NUMBERS, ["notice"]),
        ("mm,kg,s\n-,—,–" + NUMBERS, ["notice"]),
        ("mm,kg,$5" + NUMBERS, []),
        ("m\n1\n2\n3\nm", []),
        ("m\np\nq", []),
        ("mm,kg,s\nm,g,h\ncm,t,d\nkm,oz,yr" + NUMBERS, ["notice"] * 3),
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
        ("Title\na,b\nmm,kg\n1,2\nTitle\na,b\nmm,kg\n3,4", [4, 5, 6]),
    ],
)
def test_later_copies_of_the_first_rows(text, dropped):
    rows = rows_of(text)
    assert without_repeats(rows) == [row for row in rows if row.line not in dropped]
