"""Rows and numbers that would mislead get one warning, and ordinary ones get none."""

import numpy as np
import pytest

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
