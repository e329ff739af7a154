"""The small numerical helpers, at the edges that they exist for."""

import math
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from densify._core import arrays


@pytest.mark.parametrize(
    ("length", "size", "expected"),
    [
        (7, 3, [(0, 3), (3, 6), (6, 7)]),
        (6, 3, [(0, 3), (3, 6)]),
        (2, 0, [(0, 1), (1, 2)]),
        (2, 9, [(0, 2)]),
        (0, 4, []),
    ],
)
def test_spans_cover_a_range_once(length, size, expected):
    assert [(span.start, span.stop) for span in arrays.spans(length, size)] == expected


def test_sums_of_exponentials_neither_overflow_nor_lose_small_terms():
    x = np.array([[1e3, 999, -np.inf], [-1e4, -1e4 - 2, -1e4 - 30], [0.5, -600, 2]])
    assert_allclose(arrays.log_sum_exp(x), special.logsumexp(x, axis=1), rtol=1e-15)
    assert_allclose(arrays.softmax(x), special.softmax(x, axis=1), rtol=1e-13)
    assert arrays.log_sum_exp(np.full((1, 2), -np.inf)).tolist() == [-np.inf]


def test_a_column_varies_if_any_two_values_differ():
    x = np.array([[0.1, 1, 0], [0.1, 1, 0], [0.1, np.nextafter(1, 2), -1]])
    assert arrays.varying(x).tolist() == [False, True, True]


def test_groups_with_no_values_sum_to_zero():
    group, values = np.array([[2, 0], [2, 2]]), np.array([[1, 2], [4, 8.5]])
    assert arrays.sums_by(group, values, 4).tolist() == [2, 0, 13.5, 0]


def test_the_rest_of_a_group_keeps_its_digits_beside_a_dominant_value():
    group = np.array([0, 1, 0, 2, 1, 0, 1, 3, 3])
    values = np.array([1e20, 2, 3, 5, 7, 0.25, 8, 4, 4])
    expected = [math.fsum(values[(group == group[i]) & (np.arange(9) != i)]) for i in range(9)]
    assert_allclose(arrays.sums_of_others(group, values), expected, rtol=1e-15)


@pytest.mark.parametrize(
    ("typed", "centre"),
    [
        ("1700000000.1", 1_700_000_000),
        ("-1700000000.12347", -1_700_000_003),
        ("48000.007", 48_000),
        ("1.7e308", 0),
    ],
)
def test_offsets_are_those_of_the_decimals_as_typed(typed, centre):
    found = arrays.typed_offsets(np.array([float(typed)]), np.array([float(centre)]))
    assert_allclose(found, float(Decimal(typed) - Decimal(centre)), rtol=1e-12)


def test_a_number_of_more_digits_is_not_rounded():
    x = np.array([1000 + np.pi, -np.e * 1e6])
    assert_array_equal(arrays.typed_offsets(x, np.rint(x)), x - np.rint(x))


@pytest.mark.parametrize("order", ["C", "F"])
def test_rows_are_taken_in_either_layout(order, rng):
    x, index = np.asarray(rng.normal(size=(5, 3)), order=order), np.array([2, 0, 2, 1])
    assert_array_equal(arrays.take_rows(x, index), x[index])


def test_thinning_takes_evenly_spaced_rows():
    assert arrays.thinned(np.arange(12), 4).tolist() == [0, 3, 6, 9]
    assert arrays.thinned(np.arange(3), 4).tolist() == [0, 1, 2]


@pytest.mark.parametrize("rows", [4, 30])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_principal_axes_leave_out_a_dependence_and_name_its_columns(rows, unit, rng):
    a, b, c, d = rng.normal(size=(4, rows))
    x = unit * np.column_stack([a, b, 1e-4 * c, a - 2 * b, d])
    singular, axes = arrays.principal_axes(x)
    assert_allclose(singular, np.linalg.svd(x, compute_uv=False)[:4], rtol=1e-8)
    assert_allclose(axes * singular**2 @ axes.T / unit**2, x.T @ x / unit**2, atol=1e-12)
    assert arrays.redundant_columns(axes).tolist() == [True, True, False, True, False]


@pytest.mark.parametrize("least", [0.1, 1e-6])
def test_the_least_singular_value_keeps_its_digits(least, rng):
    left, right = (np.linalg.qr(rng.normal(size=(rows, 3)))[0] for rows in (40, 3))
    singular, axes = arrays.quick_axes(left * [3, 1, least] @ right.T)
    assert_allclose(singular, [3, 1, least], rtol=1e-8)
    assert_allclose(np.abs(axes.T @ right), np.eye(3), atol=1e-8)
