"""Distances, against norms of the points with their categories written out as one-hot columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from densify._core import distances
from densify._core.distances import (
    MINKOWSKI_POWER,
    NO_CODE,
    ProductSquares,
    differing_indicators,
    joined_squares,
    log_unit_ball_volume,
    pairwise_squares,
    split_codes,
)
from tests import reference

LEVELS = 5
every_distance = pytest.mark.parametrize("distance", reference.NORMS)


def one_hot(points, coded_columns):
    numbers, codes = np.hsplit(points, [points.shape[1] - coded_columns])
    return np.hstack([numbers, *(column[:, None] == np.arange(LEVELS) for column in codes.T)])


def points_and_queries(rng, coded_columns, unit=1.0):
    """Two columns are mostly 0. Some queries have a level that is unseen, or not among these."""

    def drawn(n, lowest_code, highest_code):
        numbers = np.c_[rng.normal([1e4, -3], [1, 2], (n, 2)), rng.random((n, 2)) < 0.15]
        codes = rng.integers(lowest_code, highest_code + 1, (n, coded_columns))
        return np.c_[numbers * unit, codes]

    return drawn(50, 0, LEVELS - 2), drawn(20, NO_CODE, LEVELS - 1)


@every_distance
@pytest.mark.parametrize("d", [1, 2, 5])
def test_the_volume_of_a_unit_ball(distance, d):
    volume = np.exp(log_unit_ball_volume(d, MINKOWSKI_POWER[distance]))
    assert volume == pytest.approx(reference.ball_volume(d, distance))


@pytest.mark.parametrize("distance", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("d", [1, 4])
def test_squares_by_differences_keep_their_digits_far_from_0(distance, d, rng):
    x, queries = 1e9 + rng.normal(size=(7, d)), 1e9 + rng.normal(size=(5, d))
    got = pairwise_squares(queries, x, MINKOWSKI_POWER[distance])
    assert_allclose(got, reference.distances(x, queries, distance) ** 2, rtol=1e-12)


@every_distance
@pytest.mark.parametrize("coded_columns", [1, 3])
def test_codes_count_as_their_one_hot_columns_would(distance, coded_columns, rng):
    points, queries = points_and_queries(rng, coded_columns, unit=0.4)
    (x, codes), (q, query_codes) = (split_codes(p, coded_columns) for p in (points, queries))
    indicators = differing_indicators(query_codes[:, None], query_codes[:, None] != codes)
    squares = reference.distances(x, q, distance) ** 2
    expected = reference.distances(
        *(one_hot(p, coded_columns) for p in (points, queries)), distance
    )
    assert_allclose(joined_squares(squares, indicators, MINKOWSKI_POWER[distance]), expected**2)


@pytest.mark.parametrize(
    ("coded_columns", "unit"), [(0, 1e-60), (0, 1), (0, 1e60), (2, 1e-60), (2, 0.1), (2, 3)]
)
def test_squares_by_products_are_within_their_bound(coded_columns, unit, rng, monkeypatch):
    monkeypatch.setattr(distances, "CHUNK_ROWS", 4)
    points, queries = points_and_queries(rng, coded_columns, unit)
    queries[:, 3], order = 0, rng.permutation(len(points))
    products = ProductSquares(points, coded_columns, order)
    plain = reference.distances(*(one_hot(p, coded_columns) for p in (points[order], queries)))
    expected = (plain.T / products.unit) ** 2
    bounds = np.array([products.rounding(queries, row) for row in expected])
    got = np.vstack([block.copy() for block in products.blocks(queries)])
    assert np.all(np.abs(got - expected) <= bounds)
    assert bounds.max() < 1e-5 * expected.max()
    some = np.vstack([block.copy() for block in products.blocks(queries, -3, np.array([12, 1]))])
    assert_allclose(some, -3 * expected[[48, 49, 4, 5, 6, 7]], atol=3 * bounds.max())


def test_the_bound_is_that_of_a_sum_of_so_many_products():
    """The median is 0 and the spread 2. The terms are the query's nonzero ones, and five more."""
    products = ProductSquares(np.array([[-2.0, 0], [0, 0], [1, 1]]), 0, np.arange(3))
    queries, squares = np.array([[6.0, 8], [0, 2], [0, 0]]), np.array([9, -1e-9, 0])
    assert products.unit == 2
    got = products.rounding(queries, squares)
    assert_allclose(got * 2**24, [7 * (2 * 5 + 3) ** 2, 6 * 2**2, 0], atol=1e-20)
    assert got[-1] > 0


@pytest.mark.parametrize("sign", [1, -1])
def test_a_far_point_or_query_overflows_nothing(sign):
    points = sign * np.array([[0.0], [1], [2], [1e40]])
    products, queries = ProductSquares(points, 0, np.arange(4)), sign * np.array([[0], [1e90]])
    [block] = products.blocks(queries)
    assert np.isfinite(block).all()
    assert float(block[3, 0]) * products.unit**2 == pytest.approx(1e80)
    assert np.isinf(products.rounding(queries, np.ones(2))).tolist() == [False, True]


def test_identical_points_have_a_unit_of_1():
    [block] = ProductSquares(np.full((2, 1), 7.0), 0, np.arange(2)).blocks(np.array([[10.0]]))
    assert block.tolist() == [[9], [9]]


def test_queries_with_the_same_zeros_are_visited_together(rng):
    points, queries = points_and_queries(rng, 1)
    order = ProductSquares(points, 1, np.arange(50)).visiting_order(queries)
    patterns = queries[order, 2:4] @ [1, 2]
    assert sorted(order) == list(range(20))
    assert np.count_nonzero(np.diff(patterns)) == len(set(patterns)) - 1
