"""The k-nearest-neighbour density, against sorted distances to every observation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densify._core.densities import knn
from densify._core.densities.base import DensitySample, TooLittleData, constant_columns
from densify._core.sums.sources import NO_ROW
from densify._core.weights import RowWeights
from densify._feedback import collected_warnings
from tests.reference import NORMS, ball_volume

INF = np.inf


def fitted(x, k=None, counts=None, periods=None, alpha=None, distance="euclidean", scale="none"):
    x = np.reshape(x, (len(x), -1)).astype(float)
    weights = RowWeights(len(x), None, None if counts is None else np.array(counts))
    sample = DensitySample(x, list("abc")[: x.shape[1]], weights, periods)
    return knn.fit(sample, knn.Options(k, alpha, distance, scale))


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize(
    ("periods", "distance"),
    [
        ([INF], "euclidean"),
        ([24], "manhattan"),
        ([INF, INF], "chebyshev"),
        ([INF, 24], "euclidean"),
        ([24, INF, 20], "manhattan"),
    ],
    ids=str,
)
def test_the_plain_formula_with_ties_periods_and_rows_left_out(
    periods, distance, scale, counted, rng
):
    periods, d, k = np.array(periods), len(periods), 9
    turns, counts = np.nan_to_num(periods, posinf=0), rng.integers(1, 5 if counted else 2, 30)
    opened = rng.normal(1, [2, 1, 1.5][:d], (30, d))
    opened[1] = opened[0]
    x = opened + turns * rng.integers(-2, 3, (30, d))
    queries = np.vstack([x, rng.normal(1, 2, (50, d)) + turns * rng.integers(-3, 4, (50, d))])
    leave_out = np.r_[np.arange(30), np.full(50, NO_ROW)]
    spreads = opened.repeat(counts, axis=0).std(axis=0) if scale == "standard" else np.ones(d)
    apart = np.abs(queries[:, None] - x) % periods
    lengths = np.linalg.norm(np.minimum(apart, periods - apart) / spreads, NORMS[distance], axis=2)
    model = fitted(x, k, counts if counted else None, periods, distance=distance, scale=scale)
    for own in (leave_out, None):
        kept = counts - (np.arange(30) == leave_out[:, None]) * (own is not None)
        radius = np.array([np.sort(r.repeat(n))[k - 1] for r, n in zip(lengths, kept, strict=True)])
        volume = ball_volume(d, distance) * radius**d * spreads.prod()
        expected = np.log(k / kept.sum(axis=1) / volume)
        assert_allclose(model.measures(queries, own)["radius"], radius)
        assert_allclose(model.log_density(queries, own), expected)
        offsets = rng.normal(size=80)
        found, log_density = model.lowest(queries, 20, own, offsets)
        assert_array_equal(found, np.argsort(expected + offsets)[:20])
        assert_allclose(log_density, expected[found])


@pytest.mark.parametrize("k", range(1, 14))
def test_every_k_on_a_line_of_counted_values(k):
    x, counts, queries = np.array([7, 0, 1.0, 3, 15]), [4, 1, 5, 2, 1], np.arange(-2, 18, 0.3)
    expected = np.sort(np.abs(queries[:, None] - x.repeat(counts)))[:, k - 1]
    for model in (fitted(x, k, counts), fitted(x.repeat(counts), k)):
        assert_allclose(model.measures(queries[:, None])["radius"], expected)


def test_scaling_costs_no_digits_far_from_0(rng):
    x = rng.integers(0, 1000, (30, 2)) * [1.0, 3]
    near, far = (fitted(x + shift, 3, scale="standard") for shift in (0, 2.0**50))
    assert_allclose(far.log_density(x + 2.0**50), near.log_density(x), rtol=1e-6)


@pytest.mark.parametrize(("alpha", "k"), [(None, 5), (0.49, 2), (0.5, 3), (0.01, 1), (5, 25)])
def test_k_is_the_integer_nearest_to_alpha_root_n(alpha, k):
    model = fitted([0, 1], counts=[20, 5], alpha=alpha, distance="manhattan")
    assert model.summary() == {"k": k, "distance": "manhattan"}
    assert model.description() == f"k = {k}, manhattan distance"
    assert (model.fewest_rows, model.weights.tolist()) == (k, [20, 5])


def test_too_few_rows_for_k_are_refused():
    with pytest.raises(TooLittleData, match="k = 4 is more than the 3 rows"):
        fitted([0, 1], 4, [2, 1])
    model, x = fitted([0, 1], 3, [2, 1]), np.zeros((1, 1))
    assert_allclose(model.log_density(x, np.array([NO_ROW])), np.log(1 / 2))
    with pytest.raises(TooLittleData, match="leaves 2, too few for k = 3"):
        model.log_density(x, np.array([0]))


@pytest.mark.parametrize(
    ("x", "leave_out", "rows", "remedy"),
    [
        ([1, 25, 5, 9], None, "3 rows", "k=7 would do"),
        ([1, 25, 5, 9], np.arange(4), "2 rows", "k=6 would do"),
        ([1, 25, 1, 1], None, "4 rows", "no k would do: all rows are the same"),
    ],
)
def test_an_infinite_density_names_the_least_k_that_avoids_it(x, leave_out, rows, remedy):
    model = fitted(x, 3, [4, 2, 3, 1], np.array([24.0]))
    with collected_warnings() as said:
        assert model.log_density(model.rows, leave_out)[0] == INF
        model.log_density(np.array([[2.0]]))
    assert said == [
        f"in {rows}, k = 3 rows lie at that very point, so the density is inf; {remedy}"
    ]


def test_the_extent_is_the_range_with_a_margin_or_the_period():
    model = fitted([[10, 5, 3], [30, 5, 4]], 1, periods=np.array([INF, INF, 24]))
    assert_allclose(model.extent(), [[8, 4, 0], [32, 6, 24]])
    assert model.resolution().tolist() == [INF] * 3


def test_widely_different_spreads_are_warned_of_and_a_constant_cannot_be_scaled():
    with collected_warnings() as said:
        for widest in (18, 24):
            fitted([[0, 7, 0], [2, 7, widest]], 1)
        fitted([[0, 0], [2, 99]], 1, scale="standard")
    assert [message.split(" and ")[0] for message in said] == [
        "'c' spreads 12 times as widely as 'a'"
    ]
    with pytest.raises(TooLittleData, match="constant 'b' cannot"):
        fitted([[0, 7, 0], [2, 7, 1]], 1, scale="standard")


def test_a_column_is_constant_but_for_round_off_at_either_sign():
    x = np.array([[0.3, -0.3, 0, 1e9, -1e-20], [0.1 + 0.2, -0.1 - 0.2, 0, 1e9 + 1e-3, 1e-20]])
    assert constant_columns(x).tolist() == [True, True, True, False, False]


def test_a_subset_of_a_sample_keeps_its_weights_and_counts():
    weights = RowWeights(3, np.array([2, 9, 8.0]), np.array([3, 1, 2]))
    some = DensitySample(np.eye(3), list("abc"), weights).subset(np.array([True, False, True]))
    assert_array_equal(some.x, np.eye(3)[::2])
    assert (some.masses.tolist(), some.counts.tolist()) == ([3 / 4, 2], [3, 2])
