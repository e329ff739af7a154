"""Predictive mean matching: what is predicted, what a donor gives, and which donor a row gets."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from densify._core.conditional import matching
from densify._core.conditional.constraints import Formula, Order
from densify._core.conditional.matching import (
    ColumnSampler,
    Donations,
    Half,
    Inputs,
    MatchingSpace,
    Pool,
    column_targets,
    fit_sampler,
    formula_for,
    machine_for,
)
from densify._core.kernel_machine.coordinates import MOST_INDICATORS, mixed_scores
from densify._core.kernel_machine.kernel_sums import partition
from densify._core.sample import Feature

NAN = np.nan
NUMBER, LEVEL = Feature("number"), Feature("level", tuple("abcdefghij"))
AFTER_THE_FIRST = Formula(np.array([0]), np.ones(1), 2, is_exact=False)


def test_a_number_is_predicted_with_its_point_masses_and_whether_it_is_missing():
    values = np.array([0, 0, 3, NAN, 9, 4.5])
    scores = np.insert(mixed_scores(np.delete(values, 3), np.ones(5)), 3, 0)
    assert_allclose(column_targets(values, NUMBER), np.c_[scores, values == 0, np.isnan(values)])
    assert column_targets(np.array([7.0, 7]), NUMBER).tolist() == [[0, 1], [0, 1]]
    assert column_targets(np.array([NAN, NAN]), NUMBER).tolist() == [[0, 1], [0, 1]]


def test_levels_are_as_far_apart_as_their_indicators_however_many_they_are():
    assert (
        column_targets(np.array([4, NAN, 1, 4]), LEVEL).tolist() == np.eye(3)[[1, 2, 0, 1]].tolist()
    )
    most = np.arange(MOST_INDICATORS)
    assert_allclose(column_targets(most, LEVEL), np.eye(MOST_INDICATORS))
    many = column_targets(np.tile(np.arange(200.0), 2), LEVEL)
    assert many.shape[1] == MOST_INDICATORS and np.array_equal(many[:200], many[200:])
    assert pdist(many[:200], "sqeuclidean").mean() == pytest.approx(2, rel=0.02)


def test_no_machine_is_fitted_where_there_is_nothing_to_learn(rng):
    x, few = rng.normal(size=(20, 1)), matching.FEWEST_FITTED_ROWS
    assert machine_for(x, [NUMBER], np.c_[x, np.ones(20)], few) is not None
    assert machine_for(x, [NUMBER], x, few - 1) is None
    assert machine_for(x, [NUMBER], np.ones((20, 2)), 20) is None
    assert machine_for(x[:, :0], [], x, 20) is None


def test_a_point_is_the_predictions_and_a_small_copy_of_the_learned_metric(rng, monkeypatch):
    monkeypatch.setattr(matching, "PLACED_ROWS", 25)
    x = rng.normal(size=(60, 2))
    machine = machine_for(x, [NUMBER] * 2, np.c_[x[:, 0] * x[:, 1], x[:, 0]], 60)
    x = x[x[:, 0] > 0]
    points, positions = MatchingSpace.of(machine, x).points(x), machine.positions(x)
    assert_allclose(points[:, :2], machine.predict(x), atol=1e-5)
    scale = matching.METRIC_SHARE / np.sqrt(positions.var(axis=0).sum())
    assert_allclose(pdist(points[:, 2:]), scale * pdist(positions), rtol=1e-4)


def test_the_inputs_are_columns_and_durations():
    inputs, features = Inputs((2, 0), ((1, AFTER_THE_FIRST),)), [Feature(name) for name in "abc"]
    assert inputs.of(np.array([[10.0, 17, 3]])).tolist() == [[3, 10, 5]]
    assert [own.name for own in inputs.features(features)] == ["c", "a", "b"]


def test_categories_take_no_part_in_formulas():
    x = np.c_[np.arange(30.0) % 10, 2 * (np.arange(30) % 10)]
    assert formula_for(x, [NUMBER, NUMBER], 1, [0]).coefficients.tolist() == [2]
    assert (
        formula_for(x, [LEVEL, NUMBER], 1, [0]) is formula_for(x, [NUMBER, LEVEL], 1, [0]) is None
    )


def test_a_donor_gives_its_remainder_or_where_the_formula_has_no_value_its_own():
    """The ends are 3 more than multiples of 7, and so must the new ones be."""
    ends = np.array([10, 24, 38, 45, 73, 80, NAN])
    x = np.c_[ends - [2, 9, 16, 2, 2, NAN, 0], ends]
    donations = Donations.of(x, 1, AFTER_THE_FIRST)
    found = donations.to(np.array([[100.0, NAN], [NAN, NAN]]), np.array([0, 1, 2, 5, 6]))
    assert_allclose(found, [[101, 108, 115, 101, NAN], [10, 24, 38, 80, NAN]])
    assert_allclose(donations.remainders, [0, 7, 14, 0, 0, NAN, NAN])
    assert donations.limits == (10, 80)


@pytest.mark.parametrize(
    ("decimals", "is_exact", "remainder"), [(16, True, 0), (16, False, 0.1), (1, True, 0.1)]
)
def test_the_remainder_of_an_exact_formula_on_unrounded_values_is_noise(
    decimals, is_exact, remainder
):
    x = (np.pi + np.array([[0, 2.1], [NAN, 1]])).round(decimals)
    donations = Donations.of(x, 1, replace(AFTER_THE_FIRST, is_exact=is_exact))
    assert_allclose(donations.remainders, [remainder, NAN])


class FirstInput:
    """A space in which a row's point is its first input."""

    def points(self, inputs):
        return inputs[:, :1]


def sampler_of(x, reuse_cost=1.0, rules=(), pools=None, cell=100):
    """It draws the last column. Each list in `pools` holds the donors of one half's pools."""
    x = np.array(x, float)

    def pool(donors):
        return Pool(np.array(donors), x[donors, :1], *partition(x[donors, :1], cell, seed=0))

    halves = [
        Half(FirstInput(), list(map(pool, own)), reuse_cost)
        for own in pools or [[np.arange(len(x))]]
    ]
    return ColumnSampler(x, Inputs((0,)), Donations.of(x, -1, None), tuple(rules), halves)


DONORS = [[0, 10], [1, 11], [3, 13]]
NO_EARLIER = np.empty((3, 0), int)


@pytest.mark.parametrize(
    ("earlier", "reuse_cost", "expected"),
    [
        (None, 99, [0, 0, 1]),
        (NO_EARLIER, 2.7, [0, 1, 2]),  # That adds 0.2 and 2.4 to the squared distances.
        (NO_EARLIER, 2.5, [0, 0, 1]),
        (np.array([[0, 2], [2, 2], [1, 1]]), 99, [1, 0, 2]),
    ],
)
def test_synthetic_rows_share_out_the_donors_and_other_rows_take_the_nearest(
    rng, earlier, reuse_cost, expected
):
    rows = np.array([[-2, NAN], [0.4, NAN], [1.4, NAN]])
    draws = sampler_of(DONORS, reuse_cost).draw(rows, rng, earlier)
    assert draws.donors.tolist() == expected
    assert draws.values.tolist() == [DONORS[donor][1] for donor in expected]


def test_provisional_values_guide_the_match_but_bind_no_rule(rng):
    sampler = sampler_of([[0, 5, 10], [1, 5, 11], [3, 5, 13]], rules=[Order(1, 1, strict=True)])
    rows, completed = np.array([[NAN, 10, NAN], [NAN, NAN, NAN]]), np.array([[0.0, 10, 0]] * 2)
    assert sampler.draw(rows, rng, completed=completed).values.tolist() == [11, 10]


def test_equally_near_donors_are_drawn_evenly(rng):
    draws = sampler_of(np.c_[np.zeros(4), :4]).draw(np.zeros((400, 2)), rng)
    assert np.bincount(draws.donors) == pytest.approx([100] * 4, abs=30)


def test_each_pool_serves_rows_in_proportion_to_its_donors(rng):
    x, pools = np.c_[np.zeros(10), :10], [[[0], [1, 2, 3]], [[4, 5], [6, 7, 8, 9]]]
    draws = sampler_of(x, pools=pools).draw(np.zeros((30, 2)), rng, np.empty((30, 0), int))
    assert np.bincount(draws.donors).tolist() == [3] * 10
    assert len(sampler_of(x, pools=pools).draw(np.zeros((1, 2)), rng).values) == 1


def test_a_row_finds_its_donor_in_the_cell_that_it_falls_in(rng):
    x = np.c_[rng.permutation(64), :64]
    assert sampler_of(x, cell=8).draw(x[::-1] * 1.0, rng).donors.tolist() == [*range(64)][::-1]


def test_each_limit_and_rule_that_a_value_breaks_is_counted():
    sampler = sampler_of(DONORS, rules=[Order(0, 1, strict=False), Order(0, 1, strict=True)])
    found = sampler.breaches(np.array([[0, NAN], [11, NAN]]), np.array([9, 10, 11, 13, 14, NAN]))
    assert found.tolist() == [[1, 0, 0, 0, 1, 0], [3, 2, 1, 0, 1, 0]]


def test_a_row_whose_pool_has_no_fit_donor_takes_one_that_shares_its_value(rng):
    x = [[0, 30, 31], [0, 1, 2], [0, 20, 29], [0, 20, 25], [0, 10, 40], [0, 1, 3]]
    sampler = sampler_of(x, rules=[Order(1, 1, strict=True)], pools=[[[1]]])
    rows = np.c_[np.zeros(44), [1, 10, 30, 50] + [20] * 40, np.full(44, NAN)]
    values = sampler.draw(rows, rng).values
    assert values[:4].tolist() == [2, 40, 31, 2] and set(values[4:]) == {25, 29}


@pytest.mark.parametrize(
    ("formula", "is_completed"),
    [(None, False), (AFTER_THE_FIRST, False), (replace(AFTER_THE_FIRST, is_exact=True), True)],
)
def test_each_half_of_the_donors_is_placed_by_a_fit_to_the_other(
    rng, monkeypatch, formula, is_completed
):
    fits = []

    def fit(x, features, targets, most_rows):
        fits.append((x, targets, machine_for(x, features, targets, most_rows)))
        return fits[-1][2]

    monkeypatch.setattr(matching, "machine_for", fit)
    start = rng.normal(size=31)
    x = np.c_[start, start + 2 + rng.exponential(size=31)].round(6)
    inputs = x * 2 if is_completed else x
    sampler = fit_sampler(
        x, [NUMBER] * 2, 1, Inputs((0,)), formula, rng, (), inputs if is_completed else None
    )
    targets = column_targets(x[:, 1] - x[:, 0] if formula is AFTER_THE_FIRST else x[:, 1], NUMBER)
    donors = [half.pools[0].donors for half in sampler.halves]
    assert sorted(np.concatenate(donors)) == [*range(31)] and len(donors[1]) == 15
    for half, own, others, (seen, fitted, machine) in zip(
        sampler.halves, donors, donors[::-1], fits, strict=True
    ):
        assert_allclose(np.c_[seen, fitted], np.c_[inputs[:, 0], targets][others], atol=1e-9)
        predicted = machine.predict(inputs[own, :1])
        assert_allclose(half.pools[0].points[:, :1], predicted, atol=1e-5)
        error = np.mean((targets[own] - predicted) ** 2)
        assert half.reuse_cost == pytest.approx(matching.REUSE_COST * error, rel=1e-4)


@pytest.mark.parametrize(
    ("feature", "rows", "pools"),
    [(NUMBER, 40, 1), (NUMBER, 320, 3), (LEVEL, 320, 2), (LEVEL, 2000, 4)],
)
def test_more_donors_make_more_pools_and_more_levels_make_fewer(rng, feature, rows, pools):
    x = np.c_[np.arange(rows) % 10.0]
    sampler = fit_sampler(x, [feature], 0, Inputs(()), None, rng, ())
    assert [len(half.pools) for half in sampler.halves] == [pools] * 2
    cells = [cell for half in sampler.halves for pool in half.pools for cell in pool.cells]
    assert sum(map(len, cells)) == rows and max(map(len, cells)) <= matching.CELL_DONORS
    error = column_targets(x[:, 0], feature).var(axis=0).sum()
    mean_cost = np.mean([half.reuse_cost for half in sampler.halves])
    assert mean_cost == pytest.approx(matching.REUSE_COST * error)
