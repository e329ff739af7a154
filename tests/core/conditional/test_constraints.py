from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from densify._core.conditional import constraints
from densify._core.conditional.constraints import (
    Combinations,
    Formula,
    Order,
    Ranges,
    Rounding,
    RuleFinder,
    States,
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


@pytest.mark.parametrize(
    ("values", "step"),
    [
        (np.arange(6) * 0.25 - 0.6, 0.25),
        (np.arange(5) * 50, 1),
        ([3e-9, 1], 1e-9),
        ([3e-10, 1], 0),
        ([0.5, 2e15], 0),
    ],
)
def test_the_step_is_that_between_possible_values(values, step):
    assert Rounding.of(np.array(values, float)).step == pytest.approx(step, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("values", "masses"), [([7, 7, 3, 3, 3, *range(10, 20), *[NAN] * 5], [3]), ([1, 2, 2], [2])]
)
def test_a_point_mass_holds_more_than_a_tenth_of_all_the_rows_and_more_than_one(values, masses):
    assert point_masses(np.array(values, float)).tolist() == masses


def test_values_that_are_not_listed_share_a_state_and_missing_ones_have_another():
    states = States(np.array([2.0, 5]))
    assert (len(states), states.of(np.array([5, 1, NAN, 2, 3, 9])).tolist()) == (
        4,
        [1, 2, 3, 0, 2, 2],
    )


def plain_rules(values, others, is_category, other_is_category, binds_missing):
    """The kind of each rule that breaks often enough on shuffled rows, found row by row."""
    shuffled = np.random.default_rng(0).permutation(len(values))

    def groupings(column, is_category):
        named = np.nan_to_num(column, nan=np.inf)
        known, masses = set(column[~np.isnan(column)]), point_masses(column)
        if is_category or len(known) <= len(column) / 2:
            yield named
        if not is_category and len(masses) < len(known) and (len(masses) or np.inf in named):
            yield np.where(np.isin(named, [*masses, np.inf]), named, -np.inf)

    def recurs(states):
        return np.sum(states[:, None] == states, axis=1) > 1

    def ranges(states, numbers, states_now, numbers_now):
        losses = breaches = 0
        for state in set(states[recurs(states)]) - (set() if binds_missing else {np.inf}):
            own, now = numbers[(states == state) & ~np.isnan(numbers)], states_now == state
            if len(own):
                losses += sum(np.sum(own == limit) == 1 for limit in (own.min(), own.max()))
                breaches += np.sum(now & ((numbers_now < own.min()) | (numbers_now > own.max())))
        return Ranges, breaches, losses

    found = []
    for sign in () if is_category or other_is_category else (1, -1):
        if not np.any(sign * values < sign * others):
            breaks = np.less if np.any(values == others) else np.less_equal
            found.append((Order, breaks(sign * values, sign * others[shuffled]).sum(), 0))
    for theirs in groupings(others, other_is_category):
        is_binding = recurs(theirs) & (binds_missing | (theirs != np.inf))
        for own in groupings(values, is_category):
            pairs = Counter(zip(theirs, own, strict=True))
            losses = sum(n == 1 and np.sum(theirs == state) > 1 for (state, _), n in pairs.items())
            is_new = [pair not in pairs for pair in zip(theirs[shuffled], own, strict=True)]
            found.append((Combinations, np.sum(is_binding[shuffled] & is_new), losses))
        if not is_category:
            found.append(ranges(theirs, values, theirs[shuffled], values))
    for own in () if other_is_category else groupings(values, is_category):
        found.append(ranges(own, others, own, others[shuffled]))
    return [kind for kind, breaches, losses in found if breaches >= 5 + 10 * losses]


@pytest.mark.parametrize("binds_missing", [True, False])
@pytest.mark.parametrize("rows", [12, 25, 40, 70, 120])
def test_a_rule_is_kept_if_shuffled_rows_break_it_more_than_fresh_ones_would(
    rng, rows, binds_missing
):
    size = rng.uniform(0, 9, rows)
    band = np.r_[7, 8, np.digitize(size[2:], [2, 6])]
    numbers = [size, size.round(), np.maximum(size, 3), np.where(size > 5, NAN, size + 0.5)]
    x = np.column_stack([*numbers, band, np.where(band == 0, NAN, rng.integers(2, size=rows))])
    is_category = np.arange(6) >= 4
    finder = RuleFinder(x, features_of(is_category), binds_missing)
    for column, other in permutations(range(6), 2):
        found = finder.rules(column, [other])
        values, others = x[:, column], x[:, other]
        expected = plain_rules(values, others, *is_category[[column, other]], binds_missing)
        assert list(map(type, found)) == expected, (column, other)
        assert not any(rule.is_broken(others, values).any() for rule in found)
        assert {rule.other for rule in found} <= {other}


@pytest.mark.parametrize(
    ("total", "terms", "coefficients", "constant"),
    [
        (lambda a, b, c: (a + c).round(), [0, 2], [1, 1], 0),
        (lambda a, b, c: (1.8 * b + 32).round(2), [1], [1.8], 32),
        (lambda a, b, c: (a + 0.002 * b - 5).round(4), [0, 1], [1, 0.002], -5),
        (lambda a, b, c: (a - 3 * b).astype("f4"), [0, 1], [1, -3], 0),
        (lambda a, b, c: (7000 * c / a**2).round(3), [0, 2], [-2, 1], np.log(7000)),
    ],
)
def test_a_formula_has_only_its_terms_and_whole_coefficients_where_rounding_allows(
    rng, total, terms, coefficients, constant
):
    parts = rng.uniform(100, 300, (3, 150))
    x = np.column_stack([*parts, np.full(150, 4), total(*parts)])
    x[:3, 4] = NAN
    formula = find_formula(x, 4, range(4))
    assert (formula.terms.tolist(), formula.is_exact) == (terms, True)
    is_whole = np.array(coefficients) % 1 == 0
    assert np.array_equal(formula.coefficients[is_whole], np.array(coefficients)[is_whole])
    assert formula.coefficients == pytest.approx(coefficients, rel=1e-4)
    assert formula.constant == pytest.approx(constant, rel=1e-4, abs=0)


@pytest.mark.parametrize(("rows", "is_found"), [(9, True), (8, False)])
def test_a_formula_needs_two_rows_for_each_term_and_five_more(rng, rows, is_found):
    x = rng.normal(size=(rows, 3))
    x[2:, 0] = NAN
    assert (find_formula(np.c_[x, x[:, 1] - x[:, 2]], 3, range(3)) is not None) == is_found


def test_a_formula_must_hold_in_every_row_and_explain_more_than_rounding_does(rng, monkeypatch):
    monkeypatch.setattr(constraints, "FORMULA_ROWS", 20)
    x = rng.normal(size=(400, 2))
    total = x.sum(axis=1)
    assert find_formula(np.c_[x, total.round(3)], 2, [0, 1]).terms.tolist() == [0, 1]
    for values in (total.round(), total + (np.arange(400) == 7) / 10, np.ones(400)):
        assert find_formula(np.c_[x, values], 2, [0, 1]) is None


def test_a_factor_that_is_not_positive_gives_no_product():
    formula = Formula(np.array([2, 0]), np.array([1.0, -2]), np.log(3), is_product=True)
    found = formula.of(np.array([[2, -1, 8], [0, 1, 8], [2, 1, -8], [NAN, 1, 8]]))
    np.testing.assert_allclose(found, [6, NAN, NAN, NAN])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_start_is_the_nearest_column_that_is_always_on_one_side(rng, sign):
    end, gaps = rng.uniform(0, 1000, 101), rng.exponential(size=(6, 101))
    gaps[3, 5:] = NAN
    durations = [30 * gaps[0], 10 * gaps[1], 20 * gaps[2], gaps[4] - 0.5, gaps[3], 400 * gaps[5]]
    x = np.column_stack([*(end - sign * np.array(durations)), end])
    formula = find_formula(x, 6, range(6))
    assert formula.of(x) == pytest.approx(x[:, 1] + sign * np.median(durations[1]))
    assert find_formula(x, 6, [3, 4, 5]) is None


@pytest.mark.parametrize(("factor", "tight"), [(0.99, True), (1.01, False)])
def test_a_tight_formula_errs_by_a_small_part_of_the_mean_deviation(factor, tight):
    """The deviations from the median have the mean 6, and the errors a root mean square of 2.5."""
    column, errors = np.array([1, 2, 4, 7, 26, NAN]), np.array([3, -4, 0, 0, NAN, 0])
    x = np.c_[column + errors * factor * constraints.TIGHT * 6 / 2.5, column]
    assert is_tight(Formula(np.array([0]), np.ones(1), 0), x, 1) == tight
