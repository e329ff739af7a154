"""Which columns of two tables a drift test compares, and how it reads them."""

import numpy as np
import pandas as pd
import pytest

from densify._data.drift import pool_columns
from densify._data.schema import ColumnChoice
from densify._io.frames import as_table
from tests.reference import csv_text

NAN = np.nan
ROWS = 60
NUMBERS = np.sin(np.arange(ROWS)).round(3)
BLANK = [None] * ROWS
CLOCK = [f"{n // 3:02}:{n % 3 * 20:02}" for n in range(ROWS)]
DAYS = [f"2024-03-{1 + n % 28:02}" for n in range(ROWS)]


def pooled(old, new, taken=(), **choice):
    """The pooled columns, and the words for those that do not match, each by name."""
    tables = [as_table(pd.DataFrame(own)) for own in (old, new)]
    columns, mismatches = pool_columns(tables, ColumnChoice(**choice), taken)
    return {own.name: own for own in columns}, {own.name: own.change for own in mismatches}


def one_column(old, new, **choice):
    columns, mismatches = pooled({"x": old}, {"x": new}, columns=("x",), **choice)
    return (columns | mismatches)["x"]


def test_columns_are_matched_by_exact_name_before_any_case():
    old, new = (
        {"a": [1], "A": [2], "Size": [3], "c": [4]},
        {"A": [5], "SIZE": [6], "a": [7], "d": [8]},
    )
    columns, mismatches = pooled(old, new)
    values = {name: own.values.tolist() for name, own in columns.items()}
    assert values == {"a": [1, 7], "A": [2, 5], "Size": [3, 6]}
    assert mismatches == {"c": "lost column", "d": "new column"}


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ({"exclude": ("b", "extra")}, ["a", "c"]),
        ({"columns": ("c", "extra", "a", "c")}, ["c", "a", "extra"]),
        ({"columns": ("c", "a"), "exclude": ("c",)}, ["a"]),
        ({"taken": ["a"]}, ["b", "c", "extra"]),
    ],
)
def test_options_name_the_columns_of_either_table(choice, names):
    old = dict.fromkeys("abc", NUMBERS)
    columns, mismatches = pooled(old, old | {"extra": NUMBERS}, **choice)
    assert [*columns, *mismatches] == names


def test_two_columns_of_one_name_are_refused(cli):
    result = cli("drift t.csv t.csv", t=csv_text("a,a", NUMBERS, -NUMBERS))
    assert result.status == 1 and "'a'" in result.err


NOTES = [f"left at door {n}" for n in range(2 * ROWS)]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (DAYS, NUMBERS, "dates"),
        (BLANK, DAYS, "dates"),
        (np.arange(ROWS), NUMBERS, "identifiers or counters"),
        (BLANK, np.arange(ROWS), "identifiers or counters"),
        (NOTES[:ROWS], NOTES[ROWS:], "free text"),
        (NOTES[:ROWS], BLANK, "free text"),
        ([[1.0] * (1 + n % 3) for n in range(ROWS)], NUMBERS, "uneven lists"),
        (BLANK, BLANK, "empty"),
        (NUMBERS, np.arange(ROWS), None),
        (NUMBERS, DAYS, None),
        (BLANK, NUMBERS, None),
        (NOTES[:ROWS], NOTES[:1] * ROWS, None),
    ],
)
def test_the_first_table_with_values_decides_what_is_left_out(cli, old, new, reason):
    for name, values in (("old", old), ("new", new)):
        pd.DataFrame({"a": NUMBERS, "x": values}).to_parquet(f"{name}.parquet")
    result = cli("drift old.parquet new.parquet")
    assert ("x" in result.column("column")) == (reason is None)
    assert reason is None or f"left out 'x' ({reason})" in result.err


def test_a_counter_is_compared_if_it_is_named_as_a_category():
    table = {"a": NUMBERS, "n": np.arange(ROWS)}
    columns, _ = pooled(table, table, categorical=("n",))
    assert (columns["a"].levels, len(columns["n"].levels)) == (None, ROWS)


def test_a_saved_index_is_named_by_its_place(cli):
    text = pd.DataFrame({"a": NUMBERS}).to_csv()
    assert "left out 'column 1' (identifiers" in cli("drift t.csv t.csv", t=text).err


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (["p", "q"], [1, 2], "text → numbers"),
        (DAYS, NUMBERS, "dates → numbers"),
        (DAYS, ["high", "low"], "dates → text"),
        ([[1.0, 2.0]], [1.5], "lists → numbers"),
        (NUMBERS, [str(NUMBERS[1]), "high", "low"], "numbers → text"),
        (["$5.00", "$6.50"], ["€5.00", "€7.00"], "unit $ → €"),
    ],
)
def test_a_change_of_type_or_unit_is_put_in_words(old, new, change):
    assert one_column(old, new) == change


@pytest.mark.parametrize(
    ("old", "new", "choice", "values", "unit"),
    [
        ([f"{n} kg" for n in NUMBERS], [7], {}, [*NUMBERS, 7], "number"),
        (
            ["0,5", "2,25"],
            [f"{n},250" for n in range(1, 61)],
            {},
            [0.5, 2.25, *np.arange(1.25, 61)],
            "number",
        ),
        ([None], [1.5], {}, [NAN, 1.5], "number"),
        (CLOCK, ["12:15", None], {}, [*np.arange(ROWS) / 3, 12.25, NAN], "clock"),
        ([None], CLOCK, {}, [NAN, *np.arange(ROWS) / 3], "clock"),
        (["06h30"], ["18h00"], {"date_format": "%Hh%M"}, [6.5, 18], "clock"),
        (["13/01/1970"], ["02/01/1970"], {}, [12, 1], "date"),
        (["01/13/1970"], ["02/01/1970"], {}, [12, 31], "date"),
        (["1970|3|1"], ["1970|1|2"], {"date_format": "%Y|%d|%m"}, [2, 31], "date"),
    ],
)
def test_the_new_table_is_read_in_the_style_of_the_reference(old, new, choice, values, unit):
    column = one_column(old, new, **choice)
    np.testing.assert_allclose(column.values, values)
    assert (column.time_unit, column.variable.is_categorical) == (unit, False)


def test_levels_are_those_of_both_tables():
    column = one_column(["q", None, "p"], ["r", "q", "NA"])
    assert (column.levels, column.variable.is_categorical) == (("p", "q", "r"), True)
    np.testing.assert_array_equal(column.values, [1, NAN, 0, 2, 1, NAN])


def test_a_few_times_of_day_are_levels():
    assert one_column(["06:00", "14:00"], ["22:00"]).levels == ("06:00", "14:00", "22:00")


def test_lists_are_compared_by_place_even_if_one_table_has_none():
    old = {"v": [[1.0, 2.0], [3.0, 4.0]]}
    for new, last in (([[5.0, 6.0]], [5, 6]), ([None], [NAN, NAN]), ([NAN], [NAN, NAN])):
        columns, _ = pooled(old, {"v": new})
        assert list(columns) == ["v[0]", "v[1]"]
        found = [own.values for own in columns.values()]
        np.testing.assert_array_equal(np.transpose(found), [[1, 2], [3, 4], last])


def test_lists_of_another_length_are_a_finding():
    assert one_column([[1.0, 2.0]], [[1.0, 2.0, 3.0]]) == "length of lists 2 → 3"


@pytest.mark.parametrize(
    ("old", "new", "levels"),
    [
        ([1, 2], ["1", "2", "2", "oops"], ("1", "2", "oops")),
        ([1, 2, 3], ["1", "low", "high"], ("1", "2", "3", "high", "low")),
    ],
)
def test_a_few_numbers_among_words_are_levels(old, new, levels):
    assert one_column(old, new).levels == levels


def test_a_column_of_one_table_is_a_finding_whatever_it_holds_unless_it_is_a_saved_index():
    names = ("order", "", "Unnamed: 0", "__index_level_0__")
    _, mismatches = pooled({"a": NUMBERS}, {"a": NUMBERS} | dict.fromkeys(names, range(ROWS)))
    assert mismatches == {"order": "new column"}
