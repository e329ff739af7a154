"""Columns of a query that are blank, stuck or moved, and the limits of each verdict."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from densify._core.outliers import column_checks
from densify._core.outliers.column_checks import FEWEST_ROWS, VANISHED, faults, profiles_of
from tests.core.outliers.monitors import kinds_of

NAN = np.nan
EVEN = np.arange(200.0)


def profile(values):
    return profiles_of(np.c_[values].astype(float), np.ones(len(values)))


def found(fitted, values, groups=None, **kinds):
    groups = np.zeros(len(values), int) if groups is None else groups
    checked = faults(list(map(profile, fitted)), np.c_[values], groups, kinds_of(1, **kinds))
    return [astuple(fault)[1:] for fault in checked]


def kinds_found(*arguments, **kinds):
    return [fault[0] for fault in found(*arguments, **kinds)]


def test_a_profile_holds_evenly_spaced_order_statistics_of_each_column(monkeypatch):
    x, counts = np.array([[3, NAN, NAN], [1, 8, NAN], [2, 5, NAN]]), np.array([3.0, 1, 2])
    whole = profiles_of(x, counts)
    np.testing.assert_array_equal(
        whole.values.T, [[1, 2, 2, 3, 3, 3], [5] * 4 + [8] * 2, [NAN] * 6]
    )
    assert (whole.present.tolist(), whole.n) == ([6, 3, 0], 6)
    monkeypatch.setattr(column_checks, "QUANTILES", 2)
    np.testing.assert_array_equal(profiles_of(x, counts).values.T, [[2, 3], [5, 8], [NAN] * 2])


@pytest.mark.parametrize(("fitted_rows", "blank"), [(40, 8), (60, 24), (1000, 600), (200, 0)])
@pytest.mark.parametrize("filled", [0, 2])
def test_a_column_is_blank_once_its_share_has_vanished_beyond_chance(fitted_rows, blank, filled):
    fitted, verdicts = np.r_[[NAN] * blank, [1] * (fitted_rows - blank)], set()
    for rows in range(FEWEST_ROWS - 2, 70):
        table = [[filled, rows - filled], [fitted_rows - blank, blank]]
        is_fault = (
            rows >= FEWEST_ROWS
            and filled / rows < VANISHED * (1 - blank / fitted_rows)
            and stats.chi2_contingency(table, False, "log-likelihood").statistic
            > column_checks.LEAST_G_STATISTIC
        )
        expected = [pytest.approx((1 - filled / rows, blank / fitted_rows))] * int(is_fault)
        query = np.r_[[1] * filled, [NAN] * (rows - filled)]
        assert [fault[1:3] for fault in found([fitted], query)] == expected, rows
        verdicts.add(is_fault)
    assert verdicts == {False, True}


def test_a_large_query_is_no_fault_while_the_share_holds_up():
    kept = round(1000 * VANISHED)
    for filled, kinds in ((kept + 1, []), (kept - 1, ["blank"])):
        assert kinds_found([np.ones(1000)], np.where(np.arange(1000) < filled, 1, NAN)) == kinds


def test_the_fitted_share_is_that_of_the_groups_that_the_rows_name():
    half_sevens = np.r_[[7] * 50, 100:150, [NAN] * 100]
    fitted = [np.full(200, 7), np.arange(10, 210), np.full(50, NAN), half_sevens]
    groups = np.repeat([3, 1, 2], [30, 90, 80])
    (blank,) = found(fitted, np.full(200, NAN), groups)
    assert blank[:3] == ("blank", 1, pytest.approx((30 / 2 + 80) / 200))
    (stuck,) = found(fitted, np.r_[[NAN] * 10, [7] * 107, 1, 2, 3, [9] * 80], groups)
    assert stuck == ("stuck", pytest.approx(107 / 110), pytest.approx(10 / 110), 7)


@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        (EVEN[:100], ["moved"]),
        (EVEN[100:], ["moved"]),
        (EVEN[50:151], ["moved"]),
        (np.r_[0:50, 151:200], ["moved"]),
        (EVEN[:115], []),
        (EVEN[85:], []),
        (EVEN[35:151], []),
        (EVEN[50:166], []),
        (np.r_[0:50, [50] * 20, 151:200], []),
        (np.r_[0:50, [150] * 20, 151:200], []),
        (np.r_[0:100, [100] * 20], []),
    ],
)
def test_a_column_has_moved_if_one_side_of_its_median_or_its_quartiles_is_empty(values, kinds):
    assert kinds_found([EVEN], values) == kinds
    assert kinds_found([EVEN], values, categorical=[0]) == []
    assert kinds_found([EVEN], values, periods=[200]) == []


def test_each_group_has_its_own_quartiles():
    groups = np.arange(200) % 2
    assert kinds_found([EVEN, EVEN + 1000], EVEN + 1000 * groups, groups) == []
    assert kinds_found([EVEN, EVEN + 1000], EVEN / 2 + 1000 * groups, groups) == ["moved"]


def test_a_small_group_is_weak_evidence_whatever_the_size_of_the_others():
    fitted, groups = [np.arange(4), np.arange(5000)], np.repeat([0, 1], [20, 20])
    assert kinds_found(fitted, np.r_[[9] * 20, [NAN] * 20], groups) == []
    assert kinds_found(fitted, np.r_[[NAN] * 20, [9] * 20], groups) == ["stuck"]
