"""Identifiers and counters are recognised, and measurements are not, even if they are sorted."""

import numpy as np
import pandas as pd
import pytest

from densify._data.schema import ColumnChoice, is_counter, is_identifier, without_counters
from densify._feedback import Recorder, listening
from densify._io.frames import as_table
from tests.data.tables import table_with

COUNTERS = {
    "row numbers": lambda rng, n: np.arange(n),
    "shuffled numbers": lambda rng, n: rng.permutation(n) + 5000,
    "with skips": lambda rng, n: np.cumsum(rng.integers(1, 9, n)),
    "newest first": lambda rng, n: np.cumsum(rng.uniform(1, 2, n))[::-1],
    "even seconds": lambda rng, n: np.arange(n) * 0.25,
    "epoch seconds": lambda rng, n: 1_700_000_000 + rng.integers(0, 10**6, n),
    "epoch milliseconds": lambda rng, n: 1.7e12 + np.cumsum(rng.exponential(1e4, n)),
}
MEASUREMENTS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "whole heights": lambda rng, n: rng.normal(170, 9, n).round(),
    "incomes": lambda rng, n: rng.lognormal(10, 0.6, n).round(),
    "ages": lambda rng, n: rng.integers(18, 80, n),
    "waits": lambda rng, n: rng.exponential(size=n),
    "two humps": lambda rng, n: rng.normal(rng.choice([0, 6], n)),
    "shares": lambda rng, n: rng.beta(0.5, 2, n),
}


def share_caught(draw, rows, name="v"):
    draws = (draw(np.random.default_rng(seed), rows) for seed in range(40))
    return np.mean([is_counter(as_table(pd.DataFrame({name: values})), 0) for values in draws])


@pytest.mark.parametrize("rows", [60, 2000])
@pytest.mark.parametrize("draw", COUNTERS.values(), ids=COUNTERS)
def test_counters_are_caught_under_any_name(draw, rows):
    assert share_caught(draw, rows) >= 0.9


def test_a_running_total_with_uneven_steps_is_caught():
    assert share_caught(lambda rng, n: np.cumsum(rng.lognormal(size=n)), 500) >= 0.95


@pytest.mark.parametrize("rows", [25, 60, 150, 2000])
@pytest.mark.parametrize("draw", MEASUREMENTS.values(), ids=MEASUREMENTS)
def test_measurements_are_not_caught_sorted_or_not(draw, rows):
    assert share_caught(draw, rows) == 0
    assert share_caught(lambda rng, n: np.sort(draw(rng, n)), rows) <= 0.025


@pytest.mark.parametrize(
    "name",
    ["OrderID", "Ticket ID", "orderId", "customer_id", "USERID", "uuid", "order_no", "Order #"],
)
def test_names_of_identifiers(name, rng):
    assert is_identifier(as_table(pd.DataFrame({name: rng.integers(10**6, size=50)})), 0)


@pytest.mark.parametrize("name", ["paid", "PAID", "lipid", "idle", "casino", "Idaho"])
def test_other_names(name, rng):
    assert not is_counter(as_table(pd.DataFrame({name: rng.integers(10**6, size=50)})), 0)


def test_a_name_alone_is_not_enough(rng):
    columns = {"StoreID": rng.integers(4, size=50), "room_number": rng.integers(1, 6, 50)}
    table = as_table(pd.DataFrame(columns | {"mach_number": rng.random(50)}))
    assert not any(is_counter(table, column) for column in range(3))


def test_counters_are_left_out_unless_named_or_alone(rng):
    frame = pd.DataFrame({"n": np.arange(50), "t": np.arange(50), "x": rng.normal(size=50)})
    table, recorder = as_table(frame), Recorder()
    with listening(recorder):
        assert without_counters(table, ColumnChoice(), taken=[1]).exclude == ("n",)
    assert "left out 'n'" in recorder.remarks[0].message
    for choice in (ColumnChoice(("n", "x")), ColumnChoice(exclude=("x",))):
        assert without_counters(table, choice) == choice


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("shop_id", [1, 1, 2], True),
        ("ShopID", [1, 1, 2], False),
        ("ShopID", [1, 2, 3], True),
        ("ShopID", list(range(30)) * 3, True),
        ("shop_no", list(range(30)) * 3, False),
        ("v", [], False),
        ("v", [f"word {n}" for n in range(60)], False),
        ("v", [np.nan, *range(60)], True),
        ("v", list(range(15)), False),
        ("v", [1_700_000_000 + n for n in range(30)] * 3, True),
        ("v", [1_700_000_000 + n for n in range(5)] * 9, False),
        ("v", [1.7e9 + n * 7 % 60 + 0.5 for n in range(60)], False),
        ("v", [1_700_000_000 + n * 10**8 for n in range(30)] * 3, False),
        ("v", [1_700_000_000 - n * 5 * 10**7 for n in range(30)] * 3, False),
        ("v", [n * 7 % 60 * 1000 for n in range(60)], False),
        ("v", [n * 7 % 60 / 4 for n in range(60)], False),
        ("v", [2.5, *np.arange(60) / 4], True),  # One entry is out of order.
        ("v", np.arange(300) // 3, False),
    ],
)
def test_what_counts_as_a_counter(name, cells, expected):
    assert is_counter(table_with({name: cells}), 0) == expected


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_epoch_times_are_counters_in_any_unit(ticks):
    times = [(1_700_000_000 + n * 7 % 30) * ticks for n in range(90)]
    assert is_counter(table_with({"v": times}), 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_clock_that_sometimes_stands_still_is_in_order(sign):
    assert is_counter(table_with({"v": sign * np.floor(np.arange(80) * 0.8) / 4}), 0)
