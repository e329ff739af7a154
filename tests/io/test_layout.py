"""The layout and the dialect of a whole file or of its query, and what is said of them."""

import pytest

from densify import DensifyError
from densify._data.table import Origin
from densify._io.csv.dialect import NO_DELIMITER, sample_rows
from densify._io.csv.layout import has_comments, skip_that_fits, sniff
from densify._io.request import Expected, ReadOptions
from tests.data.tables import heard
from tests.io.files import refusal

NUMBERS = "\n1.5,2,3\n4.5,5,6\n7.5,8,9\n2.5,3,4\n5.5,6,7"
OF_A_MODEL = Expected(("x", "y"), frozenset(), None)  # The options were given for this query.


def rows_of(text):
    return sample_rows(text.split("\n"), ",")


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
        ("By,us\n1,2", 1),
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
        ("Run,7\nx,y\n1,2", 1, ("x", "y")),
        ("a,b\n1,2", 0, ("a", "b")),
        ("x,y,spam\nham,a,b", 0, ("x", "y", "spam")),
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
        ("\nsep=:\nx:y\n1:2", {}, None, (":", None, False, True)),
        ("sep=:\nx:y\n1:2", {}, query_of("x y"), (":", None, False, True)),
        ("x:y\n1:2", {"delimiter": ":"}, query_of("x y"), (":", None, False, True)),
        ("At 9:30\nx,y\n1,2", {"delimiter": ":"}, query_of("x y"), (",", None, False, True)),
        ("x;y\n1,234;2", {"decimal": "."}, query_of("x y", "", ";"), (";", ".", True, False)),
        ("x;y\n1.5;2", {"decimal": ","}, query_of("x y", "", ";"), (";", ".", False, False)),
        ("x\ty\n1.234\t2", {"decimal": ","}, query_of("x y"), ("\t", ",", True, False)),
        ("x;y\n1.5;2", {"decimal": ","}, OF_A_MODEL, (";", ",", True, False)),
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
        ("x\n1,5\n2", {}, ""),
        ("x;y\n1,5;a\n2,5;b", {}, ""),
        (
            "\nx\n-1,5\n2,0",
            {},
            "warning: t is read as one column with decimal commas, such as '-1,5'; if that is "
            "right, say --decimal ,; if there are two columns, say --delimiter , --skip-rows 2",
        ),
        (
            "\na,b,c,d,e\na,q,r,s,t",
            {},
            "warning: t, line 2: 'a', 'b', 'c', 'd' and 1 more is read as the header; "
            "if it is data, say --no-header",
        ),
        (
            "2019,2020\n5,6\n7,8",
            {},
            "warning: t, line 1: '2019', '2020' is read as data; if it names the columns, say "
            "--header\nnotice: t has no header, so its columns are x1, x2, …",
        ),
        (
            "a,b,c\nmm,kg,s\nAvg,Sum," + NUMBERS,
            {},
            "notice: t, line 2: skipped a row of units, 'mm', 'kg', 's'\n"
            "warning: t, line 3: 'Avg', 'Sum' stand over numbers, so the row is skipped as units "
            "or a second header; if it is the real header, skip the lines above it with "
            "--skip-rows",
        ),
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


def roles_of(text, expected=None, **options):
    """The lines, counted from 0, of the headings and of the data."""
    layout, _ = sniff("t", text.split("\n"), ReadOptions(**options), expected)
    return [row.line for row in layout.headings], [row.line for row in layout.data]


@pytest.mark.parametrize(
    ("text", "expected", "options", "roles"),
    [
        ("\nsep=;\nx;y\n1;2", None, {}, ([2], [3])),
        ("# run 7\n\n# x y\n1 2\n# 3 4\n5 6", None, {}, ([2], [3, 5])),
        ("a,b\n1,2\na,b\n3,4", None, {}, ([0], [1, 3])),
        ("\n" * 300 + "a,b\n1,2", None, {}, ([300], [301])),
        ("x,y\n1,2", OF_A_MODEL, {"header": False}, ([], [0, 1])),
        ("3,4\n1,2", OF_A_MODEL, {"skip_rows": 1}, ([], [1])),
        ("3,4\n1,2", query_of("x y"), {"skip_rows": 1, "header": True}, ([], [0, 1])),
        ("Title\nx,y\n1,2", query_of("x y"), {"skip_rows": 2}, ([1], [2])),
        ("By,us\n1,2\n3,4", query_of("x y"), {"skip_rows": 1}, ([], [1, 2])),
        ("By,us\n\na,b\n1,2\n3,4", query_of("x y"), {"skip_rows": 0}, ([2], [3, 4])),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_the_role_of_each_line(text, expected, options, roles):
    assert roles_of(text, expected, **options) == roles


@pytest.mark.parametrize("skip", [None, 0])
def test_a_query_s_titles_are_found_if_the_training_file_skipped_nothing(skip):
    assert skip_that_fits(rows_of("Title\n1,2"), skip, query_of("x y")) is None


def test_a_query_of_one_column_is_not_warned_of_as_pairs():
    assert heard(roles_of, "x\n1,5\n2,5", query_of("x")) == (([0], [1, 2]), "")


@pytest.mark.parametrize(
    ("text", "expected", "message"),
    [
        (" \n", None, "t is empty: it has no rows"),
        (" \n", query_of("x y"), "t is empty: it has no rows"),
        (
            "a,,7" + NUMBERS,
            None,
            "t, line 1: 'a', '', '7' could be names or data; say --header or --no-header",
        ),
    ],
)
def test_a_layout_that_is_refused(text, expected, message):
    assert refusal(roles_of, text, expected) == message


def test_only_an_opening_comment_makes_a_file_one_with_comments():
    files = [["", " # a"], ["#"], ["##a"], ["#a"], ["a", "# b"], []]
    assert list(map(has_comments, files)) == [True, True, True, False, False, False]


def test_the_titles_and_units_that_may_come_again_are_those_with_words():
    lines = f"sep=,\nTitle\n2024\na,b,c\nmm,kg,s{NUMBERS}".split("\n")
    repeats = sniff("t", lines, ReadOptions(), None)[0].repeat_filter()
    assert repeats.names == ("a", "b", "c")
    assert repeats.companions == [["sep=", ""], ["Title"], ["mm", "kg", "s"]]
    assert sniff("t", ["1,2"], ReadOptions(), None)[0].repeat_filter().names == ("", "")
