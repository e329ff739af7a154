"""What each rule by name makes of ties, circles, bounds and too few rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, stats

from densify._core.bandwidths.multivariate import CrossValidation
from densify._core.bandwidths.preparation import WHOLE_LINE, Interval, prepare
from densify._core.bandwidths.selection import select_bandwidth
from densify._core.weights import RowWeights
from densify._feedback import collected_warnings
from tests.core.bandwidths.plain import PlainPairs, normal_scores, table_of


def selected(rule, x, weights=None, **more):
    x = np.reshape(x, (len(x), -1)).astype(float)
    return select_bandwidth(rule, x, RowWeights(len(x), weights), list("abc")[: x.shape[1]], **more)


def plain_root(x, spread=None, **ends):
    spread = spread or table_of(x).spread()
    return PlainPairs(x, np.ones(len(x))).sheather_jones(spread, **ends)


@pytest.mark.parametrize("rule", ["sj", "lscv"])
def test_one_column_rules_go_round_a_circle_and_ignore_bounds(rule, rng):
    x, weights = rng.vonmises(0, 0.8, 50) + np.pi, rng.uniform(1, 3, 50)
    for wraps, turns in ((True, (-2, -1, 0, 1, 2)), (False, (0,))):
        plain = PlainPairs(x, weights, [x + 2 * np.pi * turn for turn in turns])
        expected = plain.sheather_jones(table_of(x, weights).spread())
        if rule == "lscv":
            expected = optimize.minimize_scalar(plain.least_squares_score, bounds=(0.3, 2)).x
        got = selected(rule, x, weights, intervals=[Interval(0, 2 * np.pi, wraps)])
        assert got == pytest.approx([expected], rel=2e-3)


@pytest.mark.parametrize(
    ("rule", "method", "wraps"),
    [
        *[("mlcv", "likelihood", wraps) for wraps in (False, True)],
        *[("lscv", "least_squares", wraps) for wraps in (False, True)],
        ("auto", "likelihood", False),
    ],
)
def test_several_columns_are_validated_with_their_tilt_and_intervals(rule, method, wraps, rng):
    """Only `auto` takes account of bounds."""
    x = np.c_[rng.permutation(normal_scores(60)), rng.normal(0, 9, 60)]
    weights, tilt = rng.uniform(1, 3, 60), linalg.sqrtm([[1, 0.5], [0.5, 1]])
    intervals = [Interval(-2.4, 2.5, wraps), WHOLE_LINE]
    data = prepare(x, RowWeights(60, weights))
    known = intervals if wraps or rule == "auto" else [WHOLE_LINE] * 2
    expected = getattr(CrossValidation(data, tilt, known), method)(*data.search_range())
    assert_allclose(selected(rule, x, weights, tilt=tilt, intervals=intervals), expected)


@pytest.mark.parametrize("rule", ["sj", "lscv", "mlcv"])
def test_one_effective_row_gets_silvermans_rule_above_the_floor(rule):
    x, weights = np.array([0, 1, 3.0]), np.array([50, 1, 1.0])
    assert selected(rule, x, weights) == selected("silverman", x, weights)
    assert selected(rule, [0, 3, 3], weights) == pytest.approx([2])


def test_few_rows_of_several_columns_get_silvermans_rule_above_the_floor():
    x = np.c_[[0, 1, 2, 3, 4, 5, 5], [0, 1, 3, 7, 15, 31, 63]]
    weights = np.array([1, 1, 999, 999, 1, 1, 1.0])
    assert_allclose(selected("auto", x, weights), [2 / 3, selected("silverman", x, weights)[1]])


@pytest.mark.parametrize(
    "spoilt",
    [lambda x: x.repeat(2), lambda x: np.r_[x, np.zeros(20)], lambda x: np.r_[x, 1.1 * x + 100]],
    ids=["pairs", "some zeros", "two clusters"],
)
def test_sheather_jones_is_the_published_one_unless_that_fails(spoilt, rng):
    x = spoilt(rng.normal(size=80))
    assert selected("sj", x) == pytest.approx([plain_root(x)], rel=2e-3)


@pytest.mark.parametrize("zeros", [80, 300])
def test_sheather_jones_counts_a_value_once_if_it_would_draw_spikes(zeros, rng):
    x = np.r_[rng.normal(size=80), 0]
    assert selected("sj", np.r_[x, np.zeros(zeros)]) == pytest.approx([plain_root(x)], rel=2e-3)


def test_sheather_jones_does_not_blur_far_clusters(rng):
    x = np.r_[rng.normal(size=60), rng.normal(1e6, 1, 60)]
    [spread] = prepare(x[:, None], RowWeights(120)).spread
    assert selected("sj", x) == pytest.approx([plain_root(x, spread)], rel=2e-3)


@pytest.mark.parametrize("rule", ["sj", "lscv", "mlcv"])
def test_a_search_stops_at_two_thirds_of_the_rounding_step_and_says_so(rule):
    with collected_warnings() as said:
        assert selected(rule, 3 * normal_scores(900).round()) == pytest.approx([2])
    assert [message.split(" of its search")[0] for message in said] == [
        f"for 'a', {rule} stopped at the edge: the narrow end"
    ]


def test_only_the_columns_at_an_edge_are_named(rng):
    wild = np.r_[normal_scores(16), 10 * np.arange(1, 8), -10 * np.arange(1, 8)]
    x = np.c_[rng.permutation(normal_scores(30)), wild]
    with collected_warnings() as said:
        selected("mlcv", x)
        for rule in ("sj", "lscv", "mlcv"):
            selected(rule, x[:, 0])
    assert [message.split(" of its search")[0] for message in said] == [
        "for 'b', mlcv stopped at the edge: the wide end"
    ]


@pytest.mark.parametrize(
    ("draw", "interval", "gets_its_own"),
    [
        (lambda rng: rng.normal(size=30).repeat(10), WHOLE_LINE, True),
        (lambda rng: np.r_[np.zeros(150), 3 + rng.normal(size=150)], WHOLE_LINE, True),
        (lambda rng: stats.beta(0.2, 0.2).rvs(300, rng), Interval(0, 1), True),
        (lambda rng: stats.beta(0.2, 0.2).rvs(300, rng), WHOLE_LINE, False),
        (lambda rng: stats.beta(0.2, 0.2).rvs(300, rng), Interval(0, 1, wraps=True), False),
        (lambda rng: rng.normal(size=300), Interval(-9, 9), False),
        (lambda rng: np.array([0, 1, 2, 30, 40]).repeat([200, 5, 80, 5, 10]), WHOLE_LINE, False),
    ],
    ids=["heaps", "zeros", "pole", "no bound", "circle", "no jump", "five values"],
)
def test_among_several_a_troubled_column_gets_at_least_its_own_bandwidth(
    draw, interval, gets_its_own, rng
):
    """Each column follows the other so closely that the likelihood would take a narrow one."""
    column = draw(rng)
    x, intervals = np.c_[column + rng.normal(0, 0.01, 300), column], [WHOLE_LINE, interval]
    data = prepare(x, RowWeights(300))
    expected = CrossValidation(data, None, intervals).likelihood(*data.search_range())[1]
    if gets_its_own:
        [own] = selected("auto", column, intervals=[interval])
        assert own > 1.2 * expected
        expected = own
    assert selected("auto", x, intervals=intervals)[1] == pytest.approx(expected)
