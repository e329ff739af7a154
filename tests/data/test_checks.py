"""Rows and numbers that would mislead get one warning, and ordinary ones get none."""

import numpy as np
import pytest

from densify._data.dates import Times
from densify._data.schema import checks
from tests.data.tables import said, table_with
from tests.reference import csv_text

SALES = [12, 7, 30, 18, 9, 21, 14, 5, 26, 11, 8, 17]
SHOPS = list("abcdefghijkl")


def warnings(cli, names, values):
    return cli("parzen t.csv -q -b 1", t=csv_text("shop,sales", names, values)).err


def with_subtotals(name):
    names, values = [], []
    for start in range(0, 12, 4):
        names += [*SHOPS[start : start + 4], name]
        values += [*SALES[start : start + 4], sum(SALES[start : start + 4])]
    return names, values


@pytest.mark.parametrize("name", ["Total", "", "Összesen", "GESAMT:"])
def test_a_last_row_of_sums_under_any_name(name, cli):
    said = warnings(cli, [*SHOPS, name], [*SALES, sum(SALES)])
    assert "line 14: " in said
    assert "looks like a total of other rows;" in said


def test_a_first_row_of_sums(cli):
    assert "line 2: 'All'" in warnings(cli, ["All", *SHOPS], [sum(SALES), *SALES])


def test_a_short_table_needs_a_sign_besides_the_sum(cli):
    assert warnings(cli, "abc", [1, 2, 3]) == ""
    assert "line 4: this row" in warnings(cli, ["a", "b", ""], [1, 2, 3])
    assert "line 4: 'Total'" in warnings(cli, ["a", "b", "Total"], [1, 2, 9])
    assert "line 4: 'Mean'" in warnings(cli, ["a", "b", "Mean"], [1, 2, 1.5])


@pytest.mark.parametrize("name", ["Subtotal", "Total", "Částka", ""])
def test_subtotals(name, cli):
    names, values = with_subtotals(name)
    assert "line 6: " in (said := warnings(cli, names, values))
    assert "as do 2 other rows" in said
    assert "as do 3 other rows" in warnings(cli, [*names, "Grand total"], [*values, sum(SALES)])


def test_categories_and_patterns_that_are_no_totals(cli):
    assert warnings(cli, ["Total", "Partial", "Average"] * 4, SALES) == ""
    assert warnings(cli, SHOPS * 2, [1, 2, 3] * 8) == ""
    assert warnings(cli, SHOPS * 2, np.repeat(SALES, 2)) == ""


def classify(cli, name, values, options=""):
    labels = ["ab"[row % 2] for row in range(len(values))]
    text = csv_text(f"{name},y", values, labels)
    return cli(f"classify t.csv -q -m baseline --report summary {options}", t=text).err


@pytest.mark.parametrize("code", [-9999, 999, -999.25, 32767])
def test_a_code_for_a_gap(code, cli):
    values = [*SALES * 2, code, code]
    said = classify(cli, "x", values)
    assert f"'x' is {code} in 2 rows, and otherwise between 5 and 30" in said
    assert f"--na {code}" in said
    assert classify(cli, "x", values, f"--na {code}") == ""


def test_other_values_must_recur_and_lie_much_further_off(cli, rng):
    pressure = rng.normal(1000, 5, 60).round(1)
    assert "'x' is 0 in 3 rows" in classify(cli, "x", [*pressure, 0, 0, 0])
    assert classify(cli, "x", [*pressure, 0]) == ""
    assert classify(cli, "x", [*pressure, 800, 800]) == ""
    assert classify(cli, "x", [*range(40, 98), 99, 99]) == ""


@pytest.mark.parametrize(
    ("name", "values", "are_codes"),
    [
        ("zip", [11, 25, 73], True),
        ("PostalCode", [2134, 9021, 6060], True),
        ("x", ["02134", "90210", "60601"], True),
        ("x", [10001, 94105, 60614, 30303, 73301], True),
        ("wage", [25000, 31500, 42000, 60000], False),
        ("year", [1999, 2004, 2011, 2023], False),
        ("people", [9871, 94105, 60614, 30303], False),
        ("serial", [10001, 10002, 10003, 10004], False),
        ("zipper_length", [11, 25, 73], False),
        ("code", [0.5, 1.5, 4], False),
    ],
)
def test_codes_that_are_fitted_as_quantities(name, values, are_codes, cli):
    assert ("--categorical" in classify(cli, name, values * 7)) == are_codes
    assert classify(cli, name, values * 7, f"--categorical {name}") == ""


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([np.nan, 999, 110, 120, 300], "999 in 1 row, and otherwise between 110 and 300"),
        ([999, 110, 120, 600], ""),
        ([-99, 500, 510, 520], "-99 in 1 row"),
        ([999, 999, 999, 999, 1, 2, 3], "999 in 4 rows"),
        ([999, 0, 1, 0, 1], ""),
        ([5000, 5000, *range(30)], "5000 in 2 rows"),
        ([5000, 5000, *range(10)], ""),
        ([*[0] * 40, *range(5000, 5030)], ""),
    ],
)
def test_what_counts_as_a_code_for_a_gap(values, words):
    told = said(checks.warn_of_missing_value_codes, "x", np.array(values, float))
    assert words in told if words else not told


def test_placeholder_timestamps_and_clock_times():
    days = np.array([0, 19_000.5, 19_001, 19_002])
    told = said(checks.warn_of_placeholder_dates, "t", Times(days, unit="timestamp"))
    assert "'t' is 1970-01-01 in 1 row, and otherwise between 2022-01-08T12:00:00 and" in told
    hours = np.r_[0, 0, np.linspace(12, 12.1, 30)]
    assert said(checks.warn_of_placeholder_dates, "t", Times(hours, unit="clock")) == ""


@pytest.mark.parametrize(
    ("name", "values", "are_codes"),
    [
        ("shipCode", [11, 25, 73, np.nan], True),
        ("zip", [11, 25], False),
        ("zip", [-11, 25, 73], False),
        ("x", [10001, 94105, 60614, 30303, 73301], False),
        ("x", [10001, 94105, 60614] * 7, False),
        ("x", [1001, 9415, 6014, 3303, 7301] * 7, False),
        ("x", [10001, 94105, 60614, 303031] * 7, False),
        ("x", [19999, 24995, 31990, 45050, 60614] * 7, False),
        ("x", [10000, 94105, 60614, 30303, 73301] * 7, True),
    ],
)
def test_what_counts_as_the_codes_of_categories(name, values, are_codes):
    table = table_with({name: values})
    assert (
        bool(said(checks.warn_of_coded_categories, table, 0, table.columns[0].values)) == are_codes
    )


@pytest.mark.parametrize(
    ("names", "values", "words"),
    [
        (
            "a b Subtotal c d",
            [1, 2, 9, 4, 20],
            "row 3: 'Subtotal' looks like a total of other rows;",
        ),
        (
            "a Total b Total",
            [1, 1, 5, 5],
            "row 2: 'Total' looks like a total of other rows, as do 1",
        ),
        ("a Total b Total", [0, 0, 0, 0], ""),
        ("Mean a b c d", [1, 2, 9, 4, 30], ""),
        ("a Mean Mean", [1, 2, 9], ""),
        ("a b c d e f", [3, np.nan, 5, -2, 9, 15], "row 6: 'f'"),
        ("a b c d 5", [1000, 2000, 4000, 3000.4, 10_000], "row 5: this row"),
        ("a b c d e", [1000, 2000, 4000, 3050, 10_000], ""),
        ("a b c d e", [3, -3, 5, -5, 0], ""),
        ("a b c d e f", [1, 0, 0, 0, 2, 3], ""),
        ("a b _", [0, 5, 5], ""),
        ("a b c d e f", [1, 2, 3, 4, 5, 9], ""),
        ("a " * 15, [7, 1, 2, 3, 4, 10, 5, 6, 7, 18, 1, 9, 2, 8, 20], ""),
        ("a " * 14, [1, 2, 3, 4, 10, 5, 6, 7, 18, 1, 9, 2, 8, 20], "row 5: 'a'"),
        ("a " * 14, [1, 2, 3, 4, 10, 5, 6, 7, 19, 1, 9, 2, 8, 20], ""),
    ],
)
def test_what_counts_as_a_total(names, values, words):
    table = table_with({"shop": names, "sales": values})
    told = said(checks.warn_of_totals, table, [np.array(values, float)])
    assert words in told if words else not told


def test_a_total_may_be_named_in_the_second_column_and_summed_in_any():
    named = table_with({"n": [1, 2, 3], "shop": "a b Total", "kind": "Total a b"})
    assert "row 3: 'Total' looks like a total of other rows;" in said(
        checks.warn_of_totals, named, []
    )
    numeric = [np.array([1.0, 5, 2, 7, 3]), np.array([1.0, 5, 2, 7, 15]), np.ones(5)]
    assert "row 5: 'e'" in said(checks.warn_of_totals, table_with({"shop": "a b c d e"}), numeric)


def summed(*runs):
    """Each run of parts, and then its subtotal."""
    return [value for run in runs for value in (*run, sum(run))]


@pytest.mark.parametrize(
    ("values", "are_subtotals"),
    [
        (summed([1, 0, 2, 4, 9], [5, 6, 8], [3, 7, 2]), True),
        (summed([1, 0, 2, 4], [5, 6, 8], [3, 7, 2]), False),
        ([*summed([1, 2, 4], [5, 6, 8], [3, 7, 2]), 38], False),
        (summed(*[[1, 2, 4, 9]] * 4), False),
        (summed([1, 2], *([n] for n in range(5, 15))), False),
        (summed([9, -1, 2, 4, 9], [5, 6, 8], [3, 7, 2]), False),
    ],
)
def test_subtotals_need_ten_parts_that_vary_and_two_parts_each(values, are_subtotals):
    told = said(checks.warn_of_totals, table_with({"x": values}), [np.array(values, float)])
    assert ("as do 2 other rows" in told) if are_subtotals else not told


def test_a_total_that_recurs_need_hold_half_of_only_one_column():
    table, numeric = table_with({"shop": "a Total b Total"}), [[1.0, 1, 5, 5], [1.0, 2, 4, 9]]
    assert "row 2: 'Total'" in said(checks.warn_of_totals, table, np.array(numeric))


@pytest.mark.parametrize(
    ("cells", "are_codes"), [("0123 4567 89", True), ("012 45 89", False), ("0123 4 8.5", False)]
)
def test_one_long_padded_number_shows_codes_unless_there_is_a_fraction(cells, are_codes):
    table, values = table_with({"x": cells}), np.array(cells.split(), float)
    assert bool(said(checks.warn_of_coded_categories, table, 0, values)) == are_codes
