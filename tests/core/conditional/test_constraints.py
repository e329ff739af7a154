import numpy as np
import pytest

from densify._core.conditional.constraints import (
    Rounding,
    RuleFinder,
    find_formula,
    is_tight,
    point_masses,
)
from densify._core.sample import Feature

NAN = np.nan


@pytest.mark.parametrize(
    ("values", "given", "rounded"),
    [
        ([1, 2, 7, NAN], 3.6, 4),
        ([0.1, 0.25, 3], 1.23456, 1.23),
        ([0.1 + 0.2, 0.5], 0.26, 0.3),
        ([100, 300, 400, 900, 1200, 1300], 651, 700),
        ([0.25, 0.5, 1, 1.75, 3, 4], 2.2, 2.25),
        ([4, 11, 18, 32, 39, 60], 23, 25),
        ([10, 20], 14, 14),
        ([np.pi, np.e], 1 / 3, 1 / 3),
    ],
)
def test_rounding_is_that_of_the_column(values, given, rounded):
    assert Rounding.of(np.array(values, float)).apply(np.array([given])) == rounded


def test_point_masses_are_the_values_that_many_rows_share():
    assert point_masses(np.r_[np.zeros(20), 1:70, 5, 5, [NAN] * 20]).tolist() == [0]


def features_of(categories):
    return [Feature("", () if is_category else None) for is_category in categories]


def breaks(columns, categories, other, value, **keywords):
    """Whether the second column may not have that value, given the first's."""
    finder = RuleFinder(np.column_stack(columns).astype(float), features_of(categories), **keywords)
    pair = np.array([other], float), np.array([value], float)
    return any(rule.is_broken(*pair)[0] for rule in finder.rules(1, [0]))


@pytest.mark.parametrize("sign", [1, -1])
def test_an_order_is_a_rule_and_is_strict_where_no_row_ties(rng, sign):
    start = rng.normal(size=200)
    end = start + sign * rng.exponential(size=200)
    assert [breaks([start, end], [False, False], 0, sign * v) for v in (-1, 0, 1)] == [1, 1, 0]
    end[0] = start[0]
    assert [breaks([start, end], [False, False], 0, sign * v) for v in (-1, 0, 1)] == [1, 0, 0]


def test_a_pair_of_levels_that_never_occurs_is_a_rule(rng):
    sex = rng.integers(2, size=300)
    pregnant = sex * rng.integers(2, size=300)
    verdicts = [breaks([sex, pregnant], [True, True], a, b) for a in (0, 1) for b in (0, 1)]
    assert verdicts == [False, True, False, False]


def test_a_band_limits_its_number_in_either_direction(rng):
    mass = rng.uniform(10, 40, 300)
    band = np.digitize(mass, [20, 30])
    assert [breaks([band, mass], [True, False], 1, v) for v in (19, 25, 31)] == [1, 0, 1]
    assert [breaks([mass, band], [False, True], 25, v) for v in (0, 1, 2)] == [1, 0, 1]


def test_missing_values_follow_a_rule_unless_they_are_to_be_filled(rng):
    has_loan = rng.integers(2, size=300)
    rate = np.where(has_loan, rng.uniform(size=300), NAN)
    assert breaks([has_loan, rate], [True, False], 0, 0.5)
    assert breaks([has_loan, rate], [True, False], 1, NAN)
    assert breaks([rate, has_loan], [False, True], NAN, 1)
    assert not breaks([rate, has_loan], [False, True], NAN, 1, missing_is_a_value=False)


def test_independent_columns_have_no_rules(rng):
    x = np.column_stack([rng.normal(size=(300, 3)), rng.integers([2, 30, 100], size=(300, 3))])
    finder = RuleFinder(x, features_of(np.arange(6) >= 3))
    assert [finder.rules(j, [k for k in range(6) if k != j]) for j in range(6)] == [()] * 6


@pytest.mark.parametrize("rows", [60, 1500])
def test_a_sum_is_found_among_other_columns(rng, rows):
    x = rng.normal(size=(rows, 5)).round(2)
    x[:, 4] = (x[:, 0] - 2 * x[:, 2] + 7).round(2)
    x[:5, 1] = NAN
    formula = find_formula(x, 4, range(4))
    assert formula.of(np.array([[10, NAN, 100, NAN, NAN]])) == pytest.approx(-183)


def test_a_product_is_found(rng):
    price, number = rng.uniform(1, 50, 200).round(2), rng.integers(0, 9, 200)
    formula = find_formula(np.column_stack([price, number, (price * number).round(2)]), 2, [0, 1])
    assert formula.of(np.array([[2.5, 100, NAN]])) == pytest.approx(250)


@pytest.mark.parametrize(("duration", "tight"), [(1, True), (50, False)])
def test_an_end_is_its_start_and_a_duration(rng, duration, tight):
    start = rng.uniform(0, 2000, 200)
    x = np.column_stack([rng.normal(size=200), start, start + rng.exponential(duration, 200)])
    formula = find_formula(x, 2, [0, 1])
    assert (formula.terms.tolist(), formula.is_exact) == ([1], False)
    assert is_tight(formula, x, 2) == tight


def test_a_mere_correlation_is_no_formula(rng):
    a = rng.normal(size=200)
    assert find_formula(np.column_stack([a, a + 0.05 * rng.normal(size=200)]), 1, [0]) is None
